// SPDX-License-Identifier: GPL-2.0
#include "export/text.h"
#include "report/data.h"

#define MOST_EDGES	300

static void put_edge(json_t *object, const struct capture *capture, const struct wait_edge *edge)
{
	const struct sketch_wait *wait = &edge->example;
	struct str carrier = carrier_str(wait->kind, wait->object);
	struct str waker = waker_str(capture, wait);
	bool queued = wait->reason == SKETCH_WHY_CPU;

	put_string(object, "waiter", tier_str(capture, wait->tier).text);
	put_string(object, "reason", ske_reason_name(wait->reason));
	put_string(object, "object", queued ? "" : carrier.text);
	put_string(object, "waker", queued ? "[cpu]" : waker.text);
	put(object, "by_task", json_boolean(wait->waker_tier != SKETCH_TIER_NONE));
	put_number(object, "count", edge->count);
	put_number(object, "total_ns", edge->ns);
	put_number(object, "max_ns", edge->max_ns);
}

void put_waits(json_t *root, const struct page *page)
{
	const struct waitfor *graph = &page->waitfor;
	json_t *list = put_child(root, "waits", json_array());

	for (size_t i = 0; i < min(graph->count, MOST_EDGES); i++)
		put_edge(add_object(list), page->first, graph->edges[i]);
	if (graph->count > MOST_EDGES)
		add_note(root, "waits", "Only the longest %d of %zu kinds of wait are here.",
			 MOST_EDGES, graph->count);
	if (graph->folded)
		add_note(root, "waits", "%llu waits are left out, past the first %d kinds.",
			 graph->folded, MAX_ENTRIES);
}
