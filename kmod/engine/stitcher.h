/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One shard of the stitcher: it reads one ring of every CPU, collects records by
 * sketch id in any order, and adds finished sketches to its shapes. The caller
 * runs one function at a time on it.
 */
#ifndef SKE_ENGINE_STITCHER_H
#define SKE_ENGINE_STITCHER_H

#include "edges.h"
#include "linker.h"
#include "list.h"
#include "shapes.h"

/* A sketch that is still being collected. */
struct ske_pending {
	struct ske_list list;
	struct ske_pending *next;	/* in its hash chain, or among the free */
	u64 id;
	struct ske_member *members, *root;
	u32 balance;
	s32 open_replies;
	u32 nr_members;
	u16 flags;			/* of all its slices */
	u16 marks;			/* SKE_MARK_* */
	bool in_pass;
	u64 touched_ns;

	/* A provisional sketch: how it stood. */
	u32 published_members;
	u64 latency_ns;

	/* These are zero while the entry is free. See reparent.c. */
	struct ske_member *verdicts;
	u64 into;
	u32 forwarded_balance;
	s32 forwarded_replies;
};

/* Longer than it takes for an open slice to be flushed and stitched. */
#define SKE_QUIET_NS		SKE_SECOND

static __always_inline struct ske_pending *ske_pending_of(struct ske_list *node)
{
	return container_of(node, struct ske_pending, list);
}

/* One end of the time for which a stage had the work. */
struct ske_bound {
	u64 ns;
	u16 stage;
	bool opens;
};

struct ske_stitcher_config {
	u32 pending, shapes, edges, tiers;	/* powers of two */
	u32 nr_rings;
	u64 max_age_ns;
};

/* Where finished records go besides the tables, while anybody listens. */
struct ske_sink {
	void (*sketch)(void *data, const struct sketch_sketch *sketch,
		       const struct ske_member *members);
	void (*record)(void *data, const struct sketch_header *record);	/* any other kind */
	void (*flush)(void *data);	/* a batch has ended */
	void *data;
};

struct ske_stitcher {
	struct ske_pending **buckets;
	struct ske_pending *free_pending;
	struct ske_member *free_members;
	u32 bucket_mask;
	struct ske_list touched;	/* by the pass under way */
	struct ske_list open;		/* rooted, and waiting for more; the stalest first */
	struct ske_list closing;	/* the others, which a short silence ends */
	struct ske_list quiet;		/* silent for that long, but a reply may go on */
	struct ske_list blocked;	/* grafted, but their request's inbox was full */
	const struct ske_sink *sink;
	u64 now, last_loss_ns;
	u64 last_cut_ns;		/* when members were let go before their root came */
	u64 counters[SKE_COUNTERS];
	struct ske_edges edges;
	struct ske_shapes shapes;
	u64 shown_sketches;		/* the counter, as the last view had it with its previews */

	struct ske_linker *linker;
	struct ske_ring inbox;		/* from the linkers and grafts of all shards */
	ske_spinlock inbox_lock;	/* among its writers */
	struct ske_stitcher *const *shards;	/* NULL if this is the only one */
	u32 shard_mask;

	struct ske_stitcher_config config;
	struct ske_ring **rings;	/* the caller fills these in */
	struct ske_pending *pending;
	struct ske_member *members;

	struct ske_exemplar stuck[SKE_UNFINISHED];
	u32 next_stuck, exemplar_hand, exemplar_members;
	struct ske_bound bounds[4 * SKETCH_MAX_MEMBERS];
};

struct ske_stitcher *ske_stitcher_create(const struct ske_stitcher_config *config);
void ske_stitcher_destroy(struct ske_stitcher *s);
void ske_stitcher_reset(struct ske_stitcher *s);
void ske_stitcher_move(struct ske_stitcher *into, struct ske_stitcher *from);
void ske_stitcher_inherit(struct ske_stitcher *s, struct ske_stitcher *old);
u32 ske_stitcher_begin(struct ske_stitcher *s, u64 now);
void ske_stitcher_pass(struct ske_stitcher *s, u32 passes_left);
void ske_stitcher_expire(struct ske_stitcher *s);
void ske_stitcher_decide_all(struct ske_stitcher *s);
void ske_stitcher_finish_all(struct ske_stitcher *s);
void ske_pending_finish_early(struct ske_stitcher *s, struct ske_pending *p);
u16 ske_pending_flags(const struct ske_stitcher *s, const struct ske_pending *p);

/* Has the shard records from other shards to stitch? */
static inline bool ske_inbox_has_records(const struct ske_stitcher *s)
{
	return READ_ONCE(s->inbox.head) != READ_ONCE(s->inbox.tail);
}

/* reparent.c */
bool ske_inbox_has_room(struct ske_stitcher *s, u32 verdicts);
void ske_verdict_post(struct ske_stitcher *s, struct ske_verdict verdict, u16 flags);
void ske_verdicts_apply(struct ske_stitcher *s, struct ske_pending *p);
bool ske_call_reparent(struct ske_stitcher *s, struct ske_pending *p);

/* fold.c */
void ske_fold_middle(struct ske_stitcher *s, struct ske_pending *p);
void ske_fold_complete(struct ske_stitcher *s, struct ske_pending *p);

/* preview.c */
bool ske_pending_is_streaming(const struct ske_pending *p, u64 now);
void ske_pending_publish(struct ske_stitcher *s, struct ske_pending *p);
void ske_pending_conclude(struct ske_stitcher *s, struct ske_pending *p, bool stands);
void ske_stitcher_preview(struct ske_stitcher *s, struct ske_stitcher *first, u64 before);

/* prune.c */
void ske_sketch_prune(struct ske_stitcher *s, struct ske_pending *p);

/* sketch.c */
u64 ske_sketch_describe(struct ske_stitcher *s, const struct ske_pending *p, u16 flags, u64 now,
			struct sketch_sketch *sketch);
bool ske_sketch_is_background(const struct ske_pending *p, u16 flags);
u64 ske_sketch_prepare(struct ske_stitcher *s, struct ske_pending *p, u16 flags,
		       struct sketch_sketch *sketch);
struct ske_shape *ske_shape_of(struct ske_stitcher *s, u64 key, const struct sketch_sketch *sketch);
void ske_shape_add(struct ske_shape *shape, const struct sketch_sketch *sketch,
		   const struct ske_member *members, u64 *counters);
void ske_sketch_finish(struct ske_stitcher *s, struct ske_pending *p, u16 flags);
bool ske_sketch_finish_call(struct ske_stitcher *s, const struct ske_pending *p);
void ske_background_add(struct ske_stitcher *s, const struct sketch_slice *slice);

/* forget.c */
void ske_stitcher_forget(struct ske_stitcher *s, bool (*is_gone)(u16 tier));

/* latency.c */
void ske_latency_compute(struct ske_stitcher *s, const struct ske_member *members,
			 struct sketch_sketch *sketch);

#endif
