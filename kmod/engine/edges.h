/* SPDX-License-Identifier: GPL-2.0 */
/* The wait-for graph and per-tier queueing totals; see edges.c. */
#ifndef SKE_ENGINE_EDGES_H
#define SKE_ENGINE_EDGES_H

#include "counters.h"
#include "recent.h"
#include "ring.h"
#include "table.h"

struct ske_edge {
	u64 object;
	u32 space;
	u16 waker, wakee;
	u8 kind, reason;
	u64 count, wait_ns, max_ns;
	u64 error_ns;		/* weight inherited from the evicted edge */
	u64 delay_ns;		/* the part of @wait_ns that was inside a sketch */
	struct ske_checkpoints waited, delayed;
};

/* One tier's time runnable but off the CPU. @behind and @reason are majority votes, by time. */
struct ske_queueing {
	u64 total_ns, max_ns;
	struct ske_checkpoints checkpoints;
	u64 vote_ns;
	u16 tier, behind;
	u32 nr_allowed;				/* at the last long wait, or 0 */
	u64 part_ns[SKETCH_QUEUE_REASONS];	/* of the long waits only */
	u64 reason_vote_ns;
	u16 reason;
};

struct ske_edges {
	u64 *keys;
	struct ske_edge *edges;
	struct ske_queueing *queueing;	/* by the low bits of a tier's id */
	u32 size, nr_tiers;
	struct ske_edge other;
	u64 *counters;
};

int ske_edges_init(struct ske_edges *edges, u32 size, u32 nr_tiers, u64 *counters);
void ske_edges_destroy(struct ske_edges *edges);
void ske_edges_reset(struct ske_edges *edges);
void ske_edges_move(struct ske_edges *into, struct ske_edges *from);
void ske_edges_forget(struct ske_edges *edges, bool (*is_gone)(u16 tier));
void ske_edges_checkpoint(struct ske_edges *edges);
void ske_edges_add_sum(struct ske_edges *edges, const struct ske_wait_sum *sum, bool in_sketch);
void ske_edges_add_queue(struct ske_edges *edges, const struct sketch_queue *queue);
void ske_edges_add(struct ske_edges *edges, const struct sketch_wait *wait);

#endif
