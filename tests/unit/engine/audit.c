// SPDX-License-Identifier: GPL-2.0
/* Records are well formed, totals are conserved, and pools are refilled. */
#include "audit.h"

/* Catches a subtraction that wrapped. */
static void audit_duration(u64 ns)
{
	assert_in_range(ns, 0, machine.now - BOOT_NS + (machine.skewed ? SKE_SECOND : 0));
}

void audit_wait(void *data, const struct sketch_wait *wait)
{
	assert_int_equal(wait->header.type, SKETCH_REC_WAIT);
	assert_int_equal(wait->header.size, sizeof(*wait));
	assert_in_range(wait->woken_ns, wait->start_ns, wait->ran_ns);
	assert_true(wait->kind < SKETCH_KINDS && wait->reason < SKETCH_REASONS);
	assert_true(wait->tier < TIERS && wait->waker_tier < TIERS);
	audit_duration(wait->ran_ns - wait->start_ns);
}

static void audit_slice(const struct sketch_slice *slice)
{
	u32 i;

	assert_int_not_equal(slice->id, 0);
	assert_true(slice->kind < SKETCH_KINDS && slice->tier < TIERS);
	assert_in_range(slice->nr_events, 0, SKETCH_MAX_EVENTS);
	assert_int_equal(slice->header.size % 8, 0);
	assert_in_range(slice->header.size,
			offsetof(struct sketch_slice, events) + 4 * slice->nr_events,
			sizeof(*slice));
	if (!machine.skewed)
		assert_in_range(slice->end_ns, slice->start_ns, machine.now);
	for (i = 0; i < slice->nr_events; i++)
		assert_true(SKETCH_EVENT_ID(slice->events[i]) &&
			    SKETCH_EVENT_COUNT(slice->events[i]));
	for (i = 0; i < SKETCH_TIMES; i++)
		audit_duration(slice->time_ns[i]);
}

static void audit_stages(const struct sketch_sketch *sketch)
{
	u64 total = 0;
	u32 i, j;

	assert_in_range(sketch->nr_stages, 1, SKETCH_MAX_TIERS);
	for (i = 0; i < sketch->nr_stages; i++) {
		assert_in_range(sketch->stages[i].caller, 0, i ? i - 1 : 0);
		assert_in_range(sketch->stages[i].true_ns, 0, sketch->latency_ns);
		total += sketch->stages[i].true_ns;
		for (j = 0; j < i; j++)
			assert_int_not_equal(sketch->stages[i].tier, sketch->stages[j].tier);
	}
	/*
	 * Every instant is some stage's, or several parallel ones'. A doubtful sketch
	 * blames none.
	 */
	if (sketch->header.flags & SKETCH_UNCERTAIN)
		assert_int_equal(total, 0);
	else if (!(sketch->header.flags & SKETCH_BACKGROUND))
		assert_true(total >= sketch->latency_ns);
}

void audit_sketch(void *data, const struct sketch_sketch *sketch, const struct ske_member *member)
{
	bool background = sketch->header.flags & SKETCH_BACKGROUND;
	u32 roots = 0;

	assert_in_range(sketch->nr_members, 1, SKETCH_MAX_MEMBERS);
	assert_int_equal(list_length(member), sketch->nr_members);
	audit_duration(sketch->latency_ns);
	audit_stages(sketch);
	for (; member; member = member->next) {
		if (!ske_member_is_slice(member)) {
			audit_wait(data, member->wait);
			assert_int_equal(member->wait->sketch, sketch->id);
			continue;
		}
		audit_slice(member->slice);
		if (background)
			continue;
		assert_int_equal(member->slice->sketch, sketch->id);
		assert_in_range(member->stage, 0, sketch->nr_stages - 1);
		if (sketch->nr_stages < SKETCH_MAX_TIERS)
			assert_int_equal(sketch->stages[member->stage].tier, member->slice->tier);
		roots += member->header->flags & SKETCH_SLICE_ROOT;
	}
	assert_int_equal(roots, !background);
}

u32 list_length(const struct ske_member *member)
{
	u32 length = 0;

	for (; member; member = member->next)
		assert_true(++length < 1 << 20);
	return length;
}

static void audit_exemplar(void *held, const struct sketch_sketch *sketch,
			   const struct ske_member *members)
{
	audit_sketch(NULL, sketch, members);
	assert_true(sketch->header.flags & SKETCH_EXEMPLAR);
	*(u32 *)held += sketch->nr_members;
}

static void audit_pools(struct ske_stitcher *s)
{
	const struct ske_pending *p;
	u32 held = 0, unused = 0;

	ske_exemplars_visit(s, machine.now, audit_exemplar, &held);
	assert_int_equal(held, s->exemplar_members);
	assert_in_range(held, 0, SKE_EXEMPLAR_MEMBERS);
	assert_int_equal(list_length(s->free_members) + held, machine.pool_size);
	for (p = s->free_pending; p && unused <= s->config.pending; p = p->next)
		unused++;
	assert_int_equal(unused, s->config.pending);
}

static void audit_backlogs(const struct ske_objects *objects)
{
	u32 lent = 0, borrowed = 0, i;

	for (i = 0; i < objects->nr_backlogs; i++)
		lent += objects->backlogs[i].taken;
	for (i = 0; i < 2 * objects->size; i++) {
		const struct ske_channel *channel = &objects->objects[i / 2].channels[i % 2];

		borrowed += channel->messages != channel->embedded;
		assert_in_range(channel->head - channel->tail, 0, channel->mask + 1);
	}
	assert_int_equal(lent, borrowed);
}

/* An event is in a vector under its own id, or among the "other" events. */
static void audit_shapes(const struct ske_shapes *shapes)
{
	u64 events[EVENTS] = {}, other = 0, missing = 0, run_ns = 0, samples = 0;
	const struct ske_shape *shape;
	const struct ske_part *part;
	u32 i;

	for (shape = shapes->shapes; shape <= &shapes->shapes[shapes->size]; shape++) {
		samples += shape->latency.count;
		run_ns += ske_shape_run_ns(shape, false);
		for (part = shape->parts; part < &shape->parts[shape->nr_parts]; part++) {
			other += part->other_events;
			for (i = 0; i < SKE_VECTOR_SIZE; i++)
				events[SKETCH_EVENT_ID(part->vector[i])] +=
					SKETCH_EVENT_COUNT(part->vector[i]);
		}
	}
	assert_int_equal(samples, counter(SKE_SKETCHES));
	for (i = 0; i < EVENTS; i++) {
		assert_in_range(events[i], 0, machine.events[i]);
		missing += machine.events[i] - events[i];
	}
	if (machine.filtered || counter(SKE_LOST_RING))
		return;
	assert_int_equal(missing, other);
	if (!machine.skewed)
		assert_int_equal(run_ns, machine.run_ns);
}

static void audit_edges(const struct ske_edges *edges)
{
	u64 wakeups = edges->other.count, blocked_ns = edges->other.wait_ns, queued_ns = 0;
	u32 i;

	for (i = 0; i < edges->size; i++) {
		if (!edges->keys[i])
			continue;
		wakeups += edges->edges[i].count;
		blocked_ns += edges->edges[i].wait_ns;
	}
	for (i = 0; i < TIERS; i++)
		queued_ns += edges->queueing[i].total_ns;
	assert_in_range(wakeups, 0, machine.wakeups);
	if (machine.filtered || counter(SKE_LOST_WAITS))
		return;
	assert_int_equal(wakeups, machine.wakeups);
	if (machine.skewed)
		return;
	assert_int_equal(blocked_ns, machine.blocked_ns);
	assert_int_equal(queued_ns, machine.queued_ns);
}

/* Tracing has stopped, and the first shard holds all totals. */
void audit_books(void)
{
	u32 i;

	assert_int_equal(counter(SKE_SLICES), counter(SKE_SLICES_KEPT) + counter(SKE_LOST_RING));
	for (i = 0; i < machine.setup.shards; i++)
		audit_pools(machine.shards[i]);
	audit_backlogs(machine.objects);
	audit_shapes(&machine.shards[0]->shapes);
	audit_edges(&machine.shards[0]->edges);
}
