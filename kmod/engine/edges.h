/* SPDX-License-Identifier: GPL-2.0 */
/* Who waits on whom, and who queues behind whom. */
#ifndef SK_ENGINE_EDGES_H
#define SK_ENGINE_EDGES_H

#include "counters.h"
#include "recent.h"
#include "ring.h"
#include "table.h"

struct sk_edge {
	u64 object;
	u32 space;
	u16 waker, wakee;
	u8 kind, reason;
	u64 count, wait_ns, max_ns;
	u64 error_ns;		/* the weight of the edge that it replaced */
	u64 delay_ns;		/* the part of @wait_ns that was inside a sketch */
	struct sk_marks waited, delayed;
};

/* One tier's time runnable but off the CPU. @behind is a majority vote, by time. */
struct sk_queueing {
	u64 total_ns, max_ns;
	struct sk_marks marks;
	u64 lead_ns;
	u16 tier, behind;
	u32 nr_allowed;				/* at the last of the longer times, or 0 */
	u64 part_ns[SKETCH_QUEUE_REASONS];	/* of the longer times */
};

struct sk_edges {
	u64 *keys;
	struct sk_edge *edges;
	struct sk_queueing *queueing;	/* by the low bits of a tier's id */
	u32 size, nr_tiers;
	struct sk_edge other;
	u64 *counters;
};

int sk_edges_init(struct sk_edges *edges, u32 size, u32 nr_tiers, u64 *counters);
void sk_edges_destroy(struct sk_edges *edges);
void sk_edges_reset(struct sk_edges *edges);
void sk_edges_move(struct sk_edges *into, struct sk_edges *from);
void sk_edges_forget(struct sk_edges *edges, bool (*is_gone)(u16 tier));
void sk_edges_mark(struct sk_edges *edges);
void sk_edges_add_tally(struct sk_edges *edges, const struct sk_tally *tally, bool in_sketch);
void sk_edges_add_queue(struct sk_edges *edges, const struct sketch_queue *queue);
void sk_edges_add(struct sk_edges *edges, const struct sketch_wait *wait);

#endif
