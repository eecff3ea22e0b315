// SPDX-License-Identifier: GPL-2.0
/*
 * The wait-for graph: how long each tier waited for each other tier, by object and
 * reason. Also each tier's time in the run queue.
 *
 * The table has a fixed size. Each set is a weighted Space-Saving summary: a new edge
 * evicts the lightest and inherits its weight, so an edge that becomes hot late still
 * stays. Evicted totals go to the "other" row.
 */
#include "edges.h"

int ske_edges_init(struct ske_edges *edges, u32 size, u32 nr_tiers, u64 *counters)
{
	edges->size = size;
	edges->nr_tiers = nr_tiers;
	edges->counters = counters;
	edges->keys = ske_zalloc(size, sizeof(*edges->keys));
	edges->edges = ske_zalloc(size, sizeof(*edges->edges));
	edges->queueing = ske_zalloc(nr_tiers, sizeof(*edges->queueing));
	if (!edges->keys || !edges->edges || !edges->queueing)
		return -ENOMEM;
	ske_edges_reset(edges);
	return 0;
}

void ske_edges_destroy(struct ske_edges *edges)
{
	ske_zfree(edges->keys);
	ske_zfree(edges->edges);
	ske_zfree(edges->queueing);
}

void ske_edges_reset(struct ske_edges *edges)
{
	memset(edges->keys, 0, edges->size * sizeof(*edges->keys));
	memset(edges->queueing, 0, edges->nr_tiers * sizeof(*edges->queueing));
	edges->queueing[SKETCH_TIER_OTHER].tier = SKETCH_TIER_OTHER;
	edges->other = (struct ske_edge){ .waker = SKETCH_TIER_OTHER, .wakee = SKETCH_TIER_OTHER };
}

static void add_edge_totals(struct ske_edge *into, const struct ske_edge *from)
{
	into->count += from->count;
	into->wait_ns += from->wait_ns;
	into->delay_ns += from->delay_ns;
	ske_checkpoints_add(&into->waited, &from->waited);
	ske_checkpoints_add(&into->delayed, &from->delayed);
	into->max_ns = max(into->max_ns, from->max_ns);
}

static u64 edge_weight(const struct ske_edge *edge)
{
	return edge->wait_ns + edge->error_ns;
}

static void fold(struct ske_edges *edges, u32 index)
{
	add_edge_totals(&edges->other, &edges->edges[index]);
	edges->keys[index] = 0;
	edges->counters[SKE_FOLDED_EDGES]++;
}

/* Returns an empty entry for @key, evicting another if necessary. */
static struct ske_edge *claim_edge(struct ske_edges *edges, u64 key)
{
	u32 home = ske_table_home(key, edges->size), set = ske_table_set(home);
	long i = ske_table_find(edges->keys, home, 0);
	u64 weights[SKE_WAYS], inherited = 0;
	u32 stale = 0;

	if (i < 0) {
		for (i = 0; i < SKE_WAYS; i++) {
			const struct ske_edge *edge = &edges->edges[set + i];

			weights[i] = edge_weight(edge);
			stale |= (edge->wait_ns && !ske_recent(edge->wait_ns, &edge->waited)) << i;
		}
		i = set + ske_table_victim(weights, stale);
		inherited = edge_weight(&edges->edges[i]);
		fold(edges, i);
	}
	edges->keys[i] = key;
	edges->edges[i] = (struct ske_edge){ .error_ns = inherited };
	return &edges->edges[i];
}

static void vote(u16 *leader, u64 *lead_ns, u16 choice, u64 ns)
{
	if (*leader == choice) {
		*lead_ns += ns;
	} else if (*lead_ns >= ns) {
		*lead_ns -= ns;
	} else {
		*lead_ns = ns - *lead_ns;
		*leader = choice;
	}
}

static void add_reasons(struct ske_queueing *queueing, const u64 *part_ns, u32 nr_allowed)
{
	unsigned int i;

	for (i = 0; i < SKETCH_QUEUE_REASONS; i++)
		queueing->part_ns[i] += part_ns[i];
	queueing->nr_allowed = nr_allowed ?: queueing->nr_allowed;
}

static void add_queueing(struct ske_queueing *into, const struct ske_queueing *from)
{
	into->total_ns += from->total_ns;
	ske_checkpoints_add(&into->checkpoints, &from->checkpoints);
	into->max_ns = max(into->max_ns, from->max_ns);
	vote(&into->behind, &into->vote_ns, from->behind, from->vote_ns);
	vote(&into->reason, &into->reason_vote_ns, from->reason, from->reason_vote_ns);
	add_reasons(into, from->part_ns, from->nr_allowed);
}

static void fold_queueing(struct ske_edges *edges, struct ske_queueing *queueing)
{
	add_queueing(&edges->queueing[SKETCH_TIER_OTHER], queueing);
	*queueing = (struct ske_queueing){};
}

/* Tier ids reuse table entries. If two ids share one, the newer tier gets the row. */
static noinline struct ske_queueing *claim_queueing(struct ske_edges *edges,
						    struct ske_queueing *place, u16 tier)
{
	if (place->total_ns && (s16)(tier - place->tier) < 0)
		return &edges->queueing[SKETCH_TIER_OTHER];
	fold_queueing(edges, place);
	place->tier = tier;
	return place;
}

static __always_inline struct ske_queueing *queueing_of(struct ske_edges *edges, u16 tier)
{
	struct ske_queueing *place = &edges->queueing[tier & (edges->nr_tiers - 1)];

	return likely(place->tier == tier) ? place : claim_queueing(edges, place, tier);
}

static struct ske_edge *edge_of(struct ske_edges *edges, const struct ske_wait_sum *sum)
{
	u16 wakee = sum->tiers;
	u64 key = ske_mix(ske_mix(ske_hash64(sum->cause.word), sum->object), wakee) | 1;
	long i = ske_table_find(edges->keys, ske_table_home(key, edges->size), key);
	struct ske_edge *edge;

	if (likely(i >= 0))
		return &edges->edges[i];
	edge = claim_edge(edges, key);
	edge->object = sum->object;
	edge->space = sum->cause.space;
	edge->waker = sum->cause.waker_tier;
	edge->wakee = wakee;
	edge->kind = sum->cause.kind;
	edge->reason = sum->cause.reason;
	return edge;
}

void ske_edges_add_sum(struct ske_edges *edges, const struct ske_wait_sum *sum, bool in_sketch)
{
	struct ske_queueing *queueing = queueing_of(edges, sum->tiers);
	struct ske_edge *edge;

	queueing->total_ns += sum->queued_ns;
	queueing->max_ns = max(queueing->max_ns, sum->max_queued_ns);
	vote(&queueing->behind, &queueing->vote_ns, sum->tiers >> 16, sum->queued_ns);
	if (sum->cause.reason == SKETCH_WHY_CPU)
		return;
	edge = edge_of(edges, sum);
	edge->count += sum->count;
	edge->wait_ns += sum->wait_ns;
	edge->max_ns = max(edge->max_ns, sum->max_wait_ns);
	if (in_sketch)
		edge->delay_ns += sum->wait_ns;
}

void ske_edges_add(struct ske_edges *edges, const struct sketch_wait *wait)
{
	struct ske_wait_sum sum = {
		.object = wait->object,
		.cause = {
			.waker_tier = wait->waker_tier,
			.kind = wait->kind,
			.reason = wait->reason,
			.space = wait->space,
		},
		.tiers = (u32)wait->behind_tier << 16 | wait->tier,
		.count = 1,
		.wait_ns = wait->woken_ns - wait->start_ns,
		.max_wait_ns = wait->woken_ns - wait->start_ns,
		.queued_ns = wait->ran_ns - wait->woken_ns,
		.max_queued_ns = wait->ran_ns - wait->woken_ns,
	};

	ske_edges_add_sum(edges, &sum, wait->sketch);
}

/* Only adds the reasons. The thread's wait record adds the time to the total. */
void ske_edges_add_queue(struct ske_edges *edges, const struct sketch_queue *queue)
{
	struct ske_queueing *queueing = queueing_of(edges, queue->tier);
	unsigned int i;

	add_reasons(queueing, queue->part_ns, queue->nr_allowed);
	for (i = 0; i < SKETCH_QUEUE_REASONS; i++)
		vote(&queueing->reason, &queueing->reason_vote_ns, i, queue->part_ns[i]);
}

static void move_edge(struct ske_edges *into, u64 key, const struct ske_edge *from)
{
	long i = ske_table_find(into->keys, ske_table_home(key, into->size), key);
	struct ske_edge *edge;
	u64 inherited;

	if (i >= 0) {
		add_edge_totals(&into->edges[i], from);
		into->edges[i].error_ns += from->error_ns;
		return;
	}
	edge = claim_edge(into, key);
	inherited = edge->error_ns;
	*edge = *from;
	edge->error_ns += inherited;
}

/* Add the totals of @from to @into, and empty @from. */
void ske_edges_move(struct ske_edges *into, struct ske_edges *from)
{
	u32 i;

	for (i = 0; i < from->size; i++) {
		if (from->keys[i])
			move_edge(into, from->keys[i], &from->edges[i]);
		ske_cond_resched(i);
	}
	add_edge_totals(&into->other, &from->other);
	for (i = 0; i < from->nr_tiers; i++)
		if (from->queueing[i].tier || from->queueing[i].total_ns)
			add_queueing(queueing_of(into, from->queueing[i].tier), &from->queueing[i]);
	ske_edges_reset(from);
}

/* Move the totals that refer to a forgotten tier to "other". */
void ske_edges_forget(struct ske_edges *edges, bool (*is_gone)(u16 tier))
{
	u32 i;

	for (i = 0; i < edges->size; i++) {
		const struct ske_edge *edge = &edges->edges[i];

		if (edges->keys[i] && (is_gone(edge->waker) || is_gone(edge->wakee)))
			fold(edges, i);
		ske_cond_resched(i);
	}
	for (i = 0; i < edges->nr_tiers; i++) {
		struct ske_queueing *queueing = &edges->queueing[i];

		if (is_gone(queueing->behind))
			queueing->behind = SKETCH_TIER_OTHER;
		if (is_gone(queueing->tier))
			fold_queueing(edges, queueing);
	}
}

static void checkpoint_edge(struct ske_edge *edge)
{
	ske_checkpoints_take(&edge->waited, edge->wait_ns);
	ske_checkpoints_take(&edge->delayed, edge->delay_ns);
}

static void checkpoint_queueing(struct ske_queueing *queueing)
{
	u64 recent_ns;

	ske_checkpoints_take(&queueing->checkpoints, queueing->total_ns);
	recent_ns = ske_recent(queueing->total_ns, &queueing->checkpoints);
	/* Old votes fade, so that the results follow a change. */
	queueing->vote_ns = min(queueing->vote_ns, recent_ns);
	queueing->reason_vote_ns = min(queueing->reason_vote_ns, recent_ns);
}

void ske_edges_checkpoint(struct ske_edges *edges)
{
	u32 i;

	for (i = 0; i < edges->size; i++) {
		if (edges->keys[i])
			checkpoint_edge(&edges->edges[i]);
		ske_cond_resched(i);
	}
	checkpoint_edge(&edges->other);
	for (i = 0; i < edges->nr_tiers; i++) {
		if (edges->queueing[i].total_ns)
			checkpoint_queueing(&edges->queueing[i]);
		ske_cond_resched(i);
	}
}
