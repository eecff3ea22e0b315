// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "report/waitfor.h"

static void add_time(struct waitfor *graph, const struct sketch_wait *wait, __u64 from_ns,
		     __u64 until_ns)
{
	__u64 ns = recorded_ns(graph->evidence->capture, from_ns, until_ns);
	struct key key = {
		(__u64)wait->tier << 32 | (__u64)wait->waker_tier << 16 | wait->reason << 8 |
			wait->kind,
		wait->object,
		wait->space,
	};
	struct wait_edge *edge;

	if (!ns)
		return;
	edge = map_get_within(&graph->all, key, sizeof(*edge), MAX_ENTRIES);
	if (!edge) {
		graph->folded++;
		return;
	}
	if (!edge->count++)
		edge->example = *wait;
	edge->ns += ns;
	edge->max_ns = max(edge->max_ns, ns);
}

void waitfor_add(void *data, const struct sketch_wait *wait)
{
	struct waitfor *graph = data;
	struct thread thread = { .tid = wait->tid, .tgid = wait->tgid, .tier = wait->tier };
	struct sketch_wait queued = { .tier = wait->tier, .reason = SKETCH_WHY_CPU };

	if (!in_focus(graph->evidence, &thread))
		return;
	if (wait->reason != SKETCH_WHY_CPU && wait->reason != SKETCH_WHY_SLEEP)
		add_time(graph, wait, wait->start_ns, wait->woken_ns);
	add_time(graph, &queued, wait->woken_ns, wait->ran_ns);
}

/* Waiting for input is only of interest between tiers that work together. */
static bool is_idleness(const struct evidence *evidence, const struct sketch_wait *wait)
{
	return wait->reason == SKETCH_WHY_EMPTY &&
	       !are_partners(evidence, wait->tier, wait->waker_tier);
}

static int longest_first(const void *left, const void *right)
{
	const struct wait_edge *a = *(void *const *)left, *b = *(void *const *)right;

	return compare(b->ns, a->ns) ?: compare(a->key.a, b->key.a) ?: compare(a->key.b, b->key.b);
}

void waitfor_finish(struct waitfor *graph)
{
	const struct wait_edge *edge;

	map_for_each(edge, &graph->all)
		if (!is_idleness(graph->evidence, &edge->example))
			*array_add(graph->edges, graph->count) = edge;
	array_sort(graph->edges, graph->count, sizeof(*graph->edges), longest_first);
}

void waitfor_free(struct waitfor *graph)
{
	map_free(&graph->all);
	free(graph->edges);
}
