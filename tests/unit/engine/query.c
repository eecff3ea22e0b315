// SPDX-License-Identifier: GPL-2.0
/* Finding one figure in the engine's output. */
#include "audit.h"

u64 counter(enum ske_counter which)
{
	u64 total = 0;
	u32 i;

	for (i = 0; i < CPUS; i++)
		total += machine.cpus[i].counters[which];
	for (i = 0; i < machine.setup.shards; i++)
		total += machine.shards[i]->counters[which];
	return total;
}

/* The only sketch that began at @start_ns. */
const struct result *result_at(u64 start_ns)
{
	const struct result *found = NULL;
	u32 i;

	for (i = 0; i < machine.nr_results; i++) {
		if (results[i].sketch.start_ns != start_ns)
			continue;
		assert_null(found);
		found = &results[i];
	}
	assert_non_null(found);
	return found;
}

const struct ske_shape *shape_of(const struct result *result)
{
	const struct ske_shapes *shapes = &machine.shards[0]->shapes;
	u32 i;

	for (i = 0; i < shapes->size; i++)
		if (shapes->keys[i] && shapes->shapes[i].id == result->sketch.shape)
			break;
	assert_true(i < shapes->size);
	return &shapes->shapes[i];
}

/* The sum over all objects, and the last of those. */
struct ske_edge edges_between(u16 waker, u16 wakee, enum sketch_kind kind, enum sketch_reason why)
{
	const struct ske_edges *edges = &machine.shards[0]->edges;
	struct ske_edge sum = {};
	u32 i;

	for (i = 0; i < edges->size; i++) {
		const struct ske_edge *edge = &edges->edges[i];

		if (!edges->keys[i] || edge->waker != waker || edge->wakee != wakee ||
		    edge->kind != kind || edge->reason != why)
			continue;
		sum.object = edge->object;
		sum.count += edge->count;
		sum.wait_ns += edge->wait_ns;
		sum.delay_ns += edge->delay_ns;
		sum.error_ns += edge->error_ns;
	}
	return sum;
}

/* @result is a latency sample, through just these @tiers. */
void assert_stages(const struct result *result, const u16 *tiers)
{
	u32 i;

	assert_int_equal(result->sketch.header.flags, 0);
	for (i = 0; tiers[i] != SKETCH_TIER_NONE; i++)
		assert_int_equal(result->sketch.stages[i].tier, tiers[i]);
	assert_int_equal(result->sketch.nr_stages, i);
}
