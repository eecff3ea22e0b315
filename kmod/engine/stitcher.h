/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One shard of the stitcher: it reads one ring of every CPU, collects records by
 * sketch id in any order, and adds finished sketches to its shapes. The caller
 * runs one function at a time on it.
 */
#ifndef SK_ENGINE_STITCHER_H
#define SK_ENGINE_STITCHER_H

#include "edges.h"
#include "linker.h"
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
	u16 marks;			/* SK_MARK_* */
	bool in_pass;
	u64 touched_ns;

	/* A provisional sketch: how it stood. */
	u32 published_members;
	u64 latency_ns;

	/* These are zero while the entry is free. See graft.c. */
	struct sk_member *verdicts;
	u64 into;
	u32 forwarded_balance;
	s32 forwarded_holds;
};

/* Longer than it takes for an open slice to be flushed and stitched. */
#define SK_QUIET_NS		SK_SECOND

static __always_inline struct sk_pending *sk_pending_of(struct sk_list *node)
{
	return container_of(node, struct sk_pending, list);
}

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
	struct sk_list lingering;	/* silent for that long, but a reply may go on */
	struct sk_list blocked;		/* grafted, but their request's inbox was full */
	const struct sk_sink *sink;
	u64 now, last_loss_ns;
	u64 last_cut_ns;		/* when members were let go before their root came */
	u64 counters[SK_COUNTERS];
	struct sk_edges edges;
	struct sk_shapes shapes;
	u64 shown_sketches;		/* the counter, as the last view had it with its previews */

	struct sk_linker *linker;
	struct sk_ring inbox;		/* from the linkers and grafts of all shards */
	sk_spinlock inbox_lock;		/* among its writers */
	struct sk_stitcher *const *shards;	/* NULL if this is the only one */
	u32 shard_mask;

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
void sk_stitcher_decide_all(struct sk_stitcher *s);
void sk_stitcher_finish_all(struct sk_stitcher *s);
void sk_pending_finish_early(struct sk_stitcher *s, struct sk_pending *p);
u16 sk_pending_flags(const struct sk_stitcher *s, const struct sk_pending *p);

/* Has the shard records from other shards to stitch? */
static inline bool sk_stitcher_has_mail(const struct sk_stitcher *s)
{
	return READ_ONCE(s->inbox.head) != READ_ONCE(s->inbox.tail);
}

/* graft.c */
bool sk_inbox_has_room(struct sk_stitcher *s, u32 verdicts);
void sk_verdict_post(struct sk_stitcher *s, struct sk_verdict verdict, u16 flags);
void sk_verdicts_apply(struct sk_stitcher *s, struct sk_pending *p);
bool sk_graft_forward(struct sk_stitcher *s, struct sk_pending *p);

/* fold.c */
void sk_fold_middle(struct sk_stitcher *s, struct sk_pending *p);
void sk_fold_complete(struct sk_stitcher *s, struct sk_pending *p);

/* preview.c */
bool sk_pending_is_streaming(const struct sk_pending *p, u64 now);
void sk_pending_publish(struct sk_stitcher *s, struct sk_pending *p);
void sk_pending_conclude(struct sk_stitcher *s, struct sk_pending *p, bool stands);
void sk_stitcher_preview(struct sk_stitcher *s, struct sk_stitcher *first, u64 before);

/* prune.c */
void sk_prune(struct sk_stitcher *s, struct sk_pending *p);

/* sketch.c */
u64 sk_sketch_describe(struct sk_stitcher *s, const struct sk_pending *p, u16 flags, u64 now,
		       struct sketch_sketch *sketch);
bool sk_sketch_is_background(const struct sk_pending *p, u16 flags);
u64 sk_sketch_prepare(struct sk_stitcher *s, struct sk_pending *p, u16 flags,
		      struct sketch_sketch *sketch);
struct sk_shape *sk_shape_of(struct sk_stitcher *s, u64 key, const struct sketch_sketch *sketch);
void sk_shape_add(struct sk_shape *shape, const struct sketch_sketch *sketch,
		  const struct sk_member *members, u64 *counters);
void sk_sketch_finish(struct sk_stitcher *s, struct sk_pending *p, u16 flags);
bool sk_sketch_finish_call(struct sk_stitcher *s, const struct sk_pending *p);
void sk_background_add(struct sk_stitcher *s, const struct sketch_slice *slice);

/* forget.c */
void sk_stitcher_forget(struct sk_stitcher *s, bool (*is_gone)(u16 tier));

/* latency.c */
void sk_true_latency(struct sk_stitcher *s, const struct sk_member *members,
		     struct sketch_sketch *sketch);

#endif
