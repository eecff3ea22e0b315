/* SPDX-License-Identifier: GPL-2.0 */
/* The critical path: at each instant of a sketch, the one thing that it waited for. */
#ifndef SKETCH_MODEL_PATH_H
#define SKETCH_MODEL_PATH_H

#include "capture/capture.h"
#include "model/select.h"

/* The slices of one sketch, each before its children. */

struct tree_node {
	const struct sketch_slice *slice;
	int parent;		/* an earlier node, or -1 */
	unsigned int depth;	/* a further piece has that of the first */
};

struct tree {
	struct tree_node *nodes;
	unsigned int count;
};

/* Every slice appears once, whatever its parent field says. */
struct tree tree_of(const struct capture *capture, const struct sketch *sketch);
void tree_free(struct tree *tree);

/* Every wait of a capture, by thread and time. */

struct timeline {
	const struct sketch_wait **waits;
	size_t count;
	bool whole_threads;	/* it has all waits, not only those inside sketches */
	__u64 from_ns;		/* but not those that ended before this */
};

struct timeline timeline_of(const struct capture *capture);
void timeline_free(struct timeline *timeline);

/* The index of the thread's last wait to start by @ns, or else of its first. */
size_t timeline_seek(const struct timeline *timeline, __u32 tid, __u64 ns);

/* The wait at @index, if it is the thread's and starts before @before_ns. */
const struct sketch_wait *timeline_at(const struct timeline *timeline, size_t index, __u32 tid,
				      __u64 before_ns);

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

/* Chosen sketches, each with its tree and critical path. */

struct detail {
	const struct sketch *sketch;
	struct tree tree;
	struct path path;
};

struct details {
	struct detail *items;
	size_t count;
	size_t left_out;
};

/* The first @limit of a selection, which this frees. */
struct details details_of(const struct capture *capture, const struct timeline *timeline,
			  struct selection selection, size_t limit);
void details_free(struct details *details);

#endif
