/* SPDX-License-Identifier: GPL-2.0 */
/* The stacks of a capture, joined to its waits and requests. Without stacks it stays empty. */
#ifndef SKETCH_MODEL_PROFILE_H
#define SKETCH_MODEL_PROFILE_H

#include "model/model.h"

/* Of stacks, of waits and of slices. What does not fit is counted in profile.dropped. */
#define PROFILE_MAX_RECORDS	(1 << 24)

enum sample_type {
	SAMPLE_ON_CPU,
	SAMPLE_WAIT,
	SAMPLE_OPEN,	/* a wait that had not ended */
	SAMPLE_OUTSIDE,	/* a wait that began while no stacks were taken */
};

/* Some of a thread's time, on the CPU or blocked. */
struct stack_sample {
	__u64 start_ns, ns, ran_ns;
	__u64 futex;		/* that it waited on, or 0 */
	__u32 tid, tgid, waker_tid;
	__u32 stack, waker_stack;
	__u32 sketch;		/* 1 + an index of profile.sketches, or 0 */
	__u16 tier, waker_tier;
	__u8 type, kind, reason;
	bool idle;
};

/* All that a row of clustering knows of its sketch. */
struct sketch_key {
	__u64 start_ns, latency_ns;
	__u32 shape;
} __packed;

struct profile {
	const struct model *model;
	const struct capture *capture;
	struct stack_sample *samples;
	struct sketch_key *sketches;
	size_t nr_samples, nr_sketches;
	__u64 dropped;

	struct stack_event *events;
	struct request_slice *slices;
	size_t nr_events, nr_slices;
};

struct profile *profile_new(struct model *model);
/* After the model's. False if the capture was recorded without --stacks. */
bool profile_finish(struct profile *profile);
void profile_free(struct profile *profile);

#endif
