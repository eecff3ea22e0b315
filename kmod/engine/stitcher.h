/* SPDX-License-Identifier: GPL-2.0 */
/* One shard of the stitcher; see stitcher.c. The caller serializes all functions on a shard. */
#ifndef SKE_ENGINE_STITCHER_H
#define SKE_ENGINE_STITCHER_H

#include "edges.h"
#include "linker.h"
#include "list.h"
#include "shapes.h"

/* A sketch that is still being collected. */
struct ske_pending {
	struct ske_list list;
	struct ske_pending *next;	/* in its hash chain, or in the free list */
	u64 id;
	struct ske_member *members, *root;
	u32 balance;
	s32 open_replies;
	u32 nr_members;
	u16 flags;			/* union of its slices' flags */
	u16 marks;			/* SKE_MARK_* */
	bool in_pass;
	u64 touched_ns;

	/* The state in which a provisional sketch was published. */
	u32 published_members;
	u64 latency_ns;

	/* Zero while the entry is free. See reparent.c. */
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

/* The start or end of a span in which a stage had the work. */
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

/* Receives finished records while the stream has a reader. */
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
	struct ske_list touched;	/* got records in the current pass */
	struct ske_list open;		/* has a root and awaits more; stalest first */
	struct ske_list closing;	/* answered or rootless; ends after SKE_QUIET_NS */
	struct ske_list quiet;		/* silent for that long, but a reply may go on */
	struct ske_list blocked;	/* to be reparented, but the inbox was full */
	const struct ske_sink *sink;
	u64 now, last_loss_ns;
	u64 last_cut_ns;		/* when members were last dropped ahead of their root */
	u64 counters[SKE_COUNTERS];
	struct ske_edges edges;
	struct ske_shapes shapes;
	u64 shown_sketches;		/* SKE_SKETCHES plus previews, at the last view */

	struct ske_linker *linker;
	struct ske_ring inbox;		/* verdicts and reparented records, from all shards */
	ske_spinlock inbox_lock;	/* serializes the inbox's writers */
	struct ske_stitcher *const *shards;	/* NULL if there is only one shard */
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

/* prune.c. A tier that has a slice with one of these flags is never pruned. */
#define SKE_ON_ANSWER_PATH	(SKETCH_SLICE_ROOT | SKETCH_SLICE_ANSWER | SKETCH_SLICE_ACCEPT | \
				 SKETCH_SLICE_DUE | SKETCH_SLICE_RESPONSE | SKETCH_SLICE_FOLDED)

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
void ske_sketch_finish_whole(struct ske_stitcher *s, struct ske_pending *p);
void ske_background_add(struct ske_stitcher *s, const struct sketch_slice *slice);

/* forget.c */
void ske_stitcher_forget(struct ske_stitcher *s, bool (*is_gone)(u16 tier));

/* latency.c */
void ske_latency_compute(struct ske_stitcher *s, const struct ske_member *members,
			 struct sketch_sketch *sketch);

#endif
