/* SPDX-License-Identifier: GPL-2.0 */
/* Who waits on whom, and who queues behind whom. */
#ifndef SK_ENGINE_EDGES_H
#define SK_ENGINE_EDGES_H

#include "counters.h"
#include "table.h"

struct sk_edge {
	u64 object;
	u32 space;
	u16 waker, wakee;
	u8 kind, reason;
	u64 count, wait_ns, max_ns;
	u64 error_ns;		/* the weight of the edge that it replaced */
	u64 delay_ns;		/* the part of @wait_ns that was inside a sketch */
};

/* One tier's time runnable but off the CPU. @behind is a majority vote, by time. */
struct sk_queueing {
	u64 total_ns, max_ns;
	u64 lead_ns;
	u64 behind;
};

struct sk_edges {
	u64 *keys;
	struct sk_edge *edges;
	struct sk_queueing *queueing;
	u32 size, nr_tiers;
	struct sk_edge other;
	u64 *counters;
};

int sk_edges_init(struct sk_edges *edges, u32 size, u32 nr_tiers, u64 *counters);
void sk_edges_destroy(struct sk_edges *edges);
void sk_edges_reset(struct sk_edges *edges);
void sk_edges_move(struct sk_edges *into, struct sk_edges *from);
struct sk_edge *sk_edges_insert(struct sk_edges *edges, u64 key, const struct sketch_wait *wait);

static __always_inline void sk_queueing_vote(struct sk_queueing *queueing, u64 behind, u64 ns)
{
	if (likely(queueing->behind == behind)) {
		queueing->lead_ns += ns;
	} else if (queueing->lead_ns >= ns) {
		queueing->lead_ns -= ns;
	} else {
		queueing->lead_ns = ns - queueing->lead_ns;
		queueing->behind = behind;
	}
}

static __always_inline void sk_edges_add(struct sk_edges *edges, const struct sketch_wait *wait)
{
	struct sk_queueing *queueing = &edges->queueing[wait->tier];
	u64 queued = wait->ran_ns - wait->woken_ns, waited = wait->woken_ns - wait->start_ns;
	struct sk_edge *edge;
	u64 who = 0, key;
	long i;

	queueing->total_ns += queued;
	if (unlikely(queued > queueing->max_ns))
		queueing->max_ns = queued;
	sk_queueing_vote(queueing, wait->behind_tier, queued);
	if (wait->reason == SKETCH_WHY_CPU)
		return;

	/* The two tiers, the kind and the reason lie side by side. */
	__builtin_memcpy(&who, &wait->tier, offsetof(struct sketch_wait, behind_tier) -
					    offsetof(struct sketch_wait, tier));
	key = sk_mix(sk_mix(sk_stir(who), wait->object), wait->space) | 1;
	i = sk_table_find(edges->keys, sk_table_set(key, edges->size), key);
	edge = likely(i >= 0) ? &edges->edges[i] : sk_edges_insert(edges, key, wait);
	edge->count++;
	edge->wait_ns += waited;
	if (unlikely(waited > edge->max_ns))
		edge->max_ns = waited;
	if (unlikely(wait->sketch))
		edge->delay_ns += waited;
}

#endif
