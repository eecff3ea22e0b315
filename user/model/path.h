/* SPDX-License-Identifier: GPL-2.0 */
/* The critical path: at each instant of a sketch, the one thing that it waited for. */
#ifndef SKETCH_ANALYSIS_PATH_H
#define SKETCH_ANALYSIS_PATH_H

#include "model/timeline.h"
#include "model/tree.h"

#define PATH_MAX_DEPTH	8	/* of wakers' wakers */

enum step_state {
	STEP_RUN,
	STEP_QUEUED,	/* runnable, off the CPU */
	STEP_BLOCKED,	/* on a timer, a device, or a waker that cannot be followed */
	STEP_INBOX,	/* a message was sent and not yet read */
	STEP_BUSY,	/* the thread had put this sketch aside for other work */
	STEP_REMOTE,	/* in a server that is not traced */
	STEP_OPEN,	/* the rest of an unfinished sketch */
	STEP_UNKNOWN,	/* the records are missing */
	STEP_NETWORK,	/* on its way between two hosts */
	STEP_STATES
};

struct step {
	enum step_state state;
	__u64 start_ns, ns;
	__u32 tid;
	__u16 tier;
	unsigned int depth;			/* 0 in the sketch's own threads */
	const struct sketch_slice *slice;	/* that it delays, or NULL */
	const struct sketch_wait *wait;		/* if queued or blocked */
	const struct sketch_wait *via;		/* the wait that this thread ended, or NULL */
};

struct path {
	struct step *steps;	/* end to end: they add up to the latency */
	size_t count;
};

struct path path_of(const struct timeline *timeline, const struct sketch *sketch,
		    const struct tree *tree);
void path_free(struct path *path);

#endif
