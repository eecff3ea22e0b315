/* SPDX-License-Identifier: GPL-2.0 */
/* What a profile holds: each sample and each wait, with its stacks and its sketch. */
#ifndef SKETCH_MODEL_PROFILE_H
#define SKETCH_MODEL_PROFILE_H

#include "flame/flame.h"

/* Of stacks, of waits and of slices. What does not fit is counted in profile.dropped. */
#define PROFILE_MAX_RECORDS	(1 << 24)

enum piece_type {
	PIECE_SAMPLE,
	PIECE_WAIT,
	PIECE_OPEN,	/* a wait that had not ended */
	PIECE_OUTSIDE,	/* a wait that began while no stacks were taken */
};

/* Some of a thread's time. */
struct piece {
	__u64 start_ns, ns, ran_ns;
	__u64 futex;		/* that it waited on, or 0 */
	__u32 tid, tgid, waker_tid;
	__u32 stack, waker_stack;
	__u32 sketch;		/* 1 + an index of profile.sketches, or 0 */
	__u16 tier, waker_tier;
	__u8 type, kind, reason;
	bool idle;		/* it waited for new work */
};

struct mark;
struct stay;

struct profile {
	const struct capture *capture;
	struct piece *pieces;
	struct key *sketches;
	size_t nr_pieces, nr_sketches;
	__u64 dropped;
	struct map labels;	/* the names that are no symbol */
	struct mark *marks;
	struct stay *stays;
	size_t nr_marks, nr_stays;
};

/* All that a row of clustering knows of its sketch. */
static inline struct key sketch_key(__u32 shape, __u64 start_ns, __u64 latency_ns)
{
	return (struct key){ shape, start_ns, latency_ns };
}

/* notes.c */
void flame_add_notes(struct flame *flame, const struct profile *profile);

#endif
