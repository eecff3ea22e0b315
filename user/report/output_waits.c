// SPDX-License-Identifier: GPL-2.0
/* Which tier waited for which. Stalls are those that the diagnosis weighed, so the two agree. */
#include "report/output.h"

#define MOST_EDGES	300

struct edge {
	struct edge_key {
		__u64 object;
		__u32 space;
		__u16 waiter, waker;
		__u8 kind, reason;
		__u8 end;	/* what held up the waker; END_OWN if it is to blame itself */
		bool is_lock;
	} __packed key;
	const struct blame *blame;	/* one of those that it sums, if it is a stall */
	struct durations time;
};

DEFINE_HASHMAP(edges, struct edge);

static void add_stalls(union edges *edges, const struct evidence *evidence)
{
	const struct blame *blame;

	hashmap_for_each(blame, &evidence->blames) {
		bool is_passed_on = blame->holder != SKETCH_TIER_NONE && !ends_at_holder(blame);
		struct edge *edge = hashmap_get(edges, (struct edge_key){
			blame->object, blame->space, blame->victim, blame->holder, blame->kind,
			blame->reason, is_passed_on ? blame->end.type : END_OWN,
			is_for_lock(evidence, blame),
		});

		edge->blame = blame;
		durations_merge(&edge->time, &(struct durations){
			.count = blame->count, .total_ns = blame->ns, .max_ns = blame->max_ns,
		});
	}
}

/* Waiting for input is only of interest between tiers that work together. */
static bool is_sleep_or_input(const struct evidence *evidence, const struct wait_key *key)
{
	if (key->idle)
		return key->reason == SKETCH_WHY_EMPTY &&
		       are_partners(evidence, key->tier, key->by_tier);
	return key->reason == SKETCH_WHY_SLEEP || key->reason == SKETCH_WHY_EMPTY;
}

/* All of a tier's time queued is one edge, with no waker. */
static void add_other_waits(union edges *edges, const struct evidence *evidence)
{
	const struct thread *thread;
	const struct wait_sum *sum;

	hashmap_for_each(sum, &evidence->model->waits) {
		const struct wait_key *key = &sum->key;

		if (key->watched && sum->time.total_ns && is_sleep_or_input(evidence, key))
			durations_merge(&hashmap_get(edges, (struct edge_key){
				key->object, key->space, key->tier, key->by_tier, key->kind,
				key->reason,
			})->time, &sum->time);
	}
	hashmap_for_each(thread, &evidence->model->threads.all) {
		struct edge_key key = { .waiter = thread->key.tier, .reason = SKETCH_WHY_CPU };

		if (thread->time_ns[TIME_QUEUED] && is_in_question(evidence, thread))
			durations_merge(&hashmap_get(edges, key)->time,
					&thread->waits[SKETCH_WHY_CPU]);
	}
}

static struct str awaited_by(const struct edge *edge)
{
	const struct edge_key *key = &edge->key;

	if (key->is_lock || key->reason == SKETCH_WHY_LOCK || key->reason == SKETCH_WHY_FULL)
		return awaited_str(edge->blame);
	return key->reason == SKETCH_WHY_CPU ? strf("%s", "") : carrier_str(key->kind, key->object);
}

static void put_edge(json_t *object, const struct evidence *evidence, const struct edge *edge)
{
	const struct edge_key *key = &edge->key;
	struct sketch_wait wait = { .waker_tier = key->waker, .kind = key->kind };

	put_string(object, "waiter", name_of(evidence, key->waiter).text);
	put_string(object, "reason", ske_reason_name(key->reason));
	put_string(object, "object", awaited_by(edge).text);
	put_string(object, "waker", key->reason == SKETCH_WHY_CPU ?
					    "[cpu]" : waker_str(evidence->capture, &wait).text);
	put(object, "by_task", json_boolean(key->waker != SKETCH_TIER_NONE));
	if (key->end != END_OWN)
		put_string(object, "waker_reason",
			   key->end == END_CPU ? "cpu" : key->end == END_MEMORY ? "memory" : "io");
	/* A finding takes all the locks of a server as one. */
	if (key->is_lock)
		put_string(object, "lock", serves_requests(evidence, key->waiter) ? "any" : "this");
	put_number(object, "count", edge->time.count);
	put_number(object, "total_ns", edge->time.total_ns);
	put_number(object, "max_ns", edge->time.max_ns);
}

static int longest_first(const void *left, const void *right)
{
	const struct edge *a = left, *b = right;

	return compare(b->time.total_ns, a->time.total_ns);
}

void put_waits(json_t *root, const struct page *page)
{
	const struct evidence *evidence = &page->diagnosis->evidence;
	json_t *list = put_child(root, "waits", json_array());
	union edges edges = {};

	add_stalls(&edges, evidence);
	add_other_waits(&edges, evidence);
	hashmap_sort(&edges, longest_first);
	for (size_t i = 0; i < min(edges.count, MOST_EDGES); i++)
		put_edge(add_object(list), evidence, edges.entries[i]);
	if (edges.count > MOST_EDGES)
		add_note(root, "waits", "Only the longest %d of %zu kinds of wait are here.",
			 MOST_EDGES, edges.count);
	if (page->model->folded)
		add_note(root, "waits",
			 "%llu records did not fit, and have lost their thread or object.",
			 page->model->folded);
	hashmap_free(&edges);
}
