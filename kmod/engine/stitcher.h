/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One shard of the stitcher: it reads one ring of every CPU, collects records by
 * sketch id in any order, and adds finished sketches to its shapes. The caller
 * runs one function at a time on it.
 */
#ifndef SK_ENGINE_STITCHER_H
#define SK_ENGINE_STITCHER_H

#include "edges.h"
#include "list.h"
#include "shapes.h"

/* A sketch that is still being collected. */
struct sk_pending {
	struct sk_list list;
	struct sk_pending *next;	/* in its hash chain, or among the free */
	u64 id;
	struct sk_member *members, *root;
	u32 balance;
	s32 holds;
	u32 nr_members;
	u16 flags;			/* of all its slices */
	bool in_pass;
	u64 touched_ns;
};

/* One end of the time for which a stage had the work. */
struct sk_bound {
	u64 ns;
	u16 stage;
	bool opens;
};

struct sk_stitcher_config {
	u32 pending, shapes, edges, tiers;	/* powers of two */
	u32 nr_rings;
	u64 max_age_ns;
};

/* Where finished records go besides the tables, while anybody listens. */
struct sk_sink {
	void (*sketch)(void *data, const struct sketch_sketch *sketch,
		       const struct sk_member *members);
	void (*record)(void *data, const struct sketch_header *record);	/* any other kind */
	void (*flush)(void *data);	/* a batch has ended */
	void *data;
};

struct sk_stitcher {
	struct sk_pending **buckets;
	struct sk_pending *free_pending;
	struct sk_member *free_members;
	u32 bucket_mask;
	struct sk_list touched;		/* by the pass under way */
	struct sk_list open;		/* rooted, and waiting for more; the stalest first */
	struct sk_list settled;		/* the others, which a short silence ends */
	const struct sk_sink *sink;
	u64 now, last_loss_ns;
	u64 last_cut_ns;		/* when members were let go before their root came */
	u64 counters[SK_COUNTERS];
	struct sk_edges edges;
	struct sk_shapes shapes;

	struct sk_stitcher_config config;
	struct sk_ring **rings;		/* the caller fills these in */
	struct sk_pending *pending;
	struct sk_member *members;

	struct sk_exemplar stuck[SK_UNFINISHED];
	u32 next_stuck, exemplar_hand, exemplar_members;
	struct sk_bound bounds[4 * SKETCH_MAX_MEMBERS];
};

struct sk_stitcher *sk_stitcher_create(const struct sk_stitcher_config *config);
void sk_stitcher_destroy(struct sk_stitcher *s);
void sk_stitcher_reset(struct sk_stitcher *s);
void sk_stitcher_move(struct sk_stitcher *into, struct sk_stitcher *from);
void sk_stitcher_inherit(struct sk_stitcher *s, struct sk_stitcher *old);
u32 sk_stitcher_begin(struct sk_stitcher *s, u64 now);
void sk_stitcher_pass(struct sk_stitcher *s, u32 passes_left);
void sk_stitcher_expire(struct sk_stitcher *s);
void sk_stitcher_finish_answered(struct sk_stitcher *s, u64 before);
void sk_stitcher_finish_all(struct sk_stitcher *s);

/* sketch.c */
u64 sk_sketch_describe(struct sk_stitcher *s, const struct sk_pending *p, u16 flags, u64 now,
		       struct sketch_sketch *sketch);
void sk_sketch_finish(struct sk_stitcher *s, const struct sk_pending *p, u16 flags);
bool sk_sketch_finish_call(struct sk_stitcher *s, const struct sk_pending *p);
void sk_background_add(struct sk_stitcher *s, const struct sketch_slice *slice);

/* forget.c */
void sk_stitcher_forget(struct sk_stitcher *s, bool (*is_gone)(u16 tier));

/* latency.c */
void sk_true_latency(struct sk_stitcher *s, const struct sk_member *members,
		     struct sketch_sketch *sketch);

#endif
