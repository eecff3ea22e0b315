/* SPDX-License-Identifier: GPL-2.0 */
/* Single sketches in full. The critical path is the one thing that each instant waited for. */
#ifndef SKETCH_MODEL_PATH_H
#define SKETCH_MODEL_PATH_H

#include "model/model.h"

struct tree_node {
	const struct sketch_slice *slice;
	int parent;		/* an earlier node, or -1 */
	unsigned int depth;	/* a further piece has that of the first */
};

/* The slices of one sketch, each before its children, and once whatever its parent field says. */
struct tree {
	struct tree_node *nodes;
	unsigned int count;
};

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

	/* If queued: for which CPU, the tier that had that longest, and for how long. */
	__u32 cpu;
	__u16 behind_tier;
	__u64 behind_ns;	/* 0 if no run is on record; the tier is then the last to have it */
};

struct path {
	struct step *steps;	/* end to end: they add up to the latency */
	size_t count;
};

/* Waits, by thread and time. */
struct timeline {
	const struct sketch_wait **waits;
	size_t count;
	bool whole_threads;	/* it has all waits, not only those inside sketches */
	__u64 from_ns;		/* but not those that ended before this */
};

struct detail {
	struct request_key key;
	bool with_waits;	/* there is room for all the waits around it */
	struct sketch sketch;
	struct sketch_slice *slices;
	struct sketch_wait *copies;
	struct tree tree;
	struct path path;
};

/*
 * Chosen sketches, from a capture that may be too large to hold. A second reading keeps them, and
 * the waits and runs that overlap them. Starts zeroed.
 */
struct excerpt {
	DECLARE_HASHMAP(struct detail) details;	/* in the order chosen */
	__u64 without_waits;		/* details whose paths go by their own records alone */

	const struct model *model;
	DECLARE_HASHMAP(struct excerpt_thread) threads;
	bool marked[DENSITY_BINS];
	__u32 marked_before[DENSITY_BINS + 1];
	__u64 cost;
	struct sketch_wait *waits;
	size_t nr_waits;
	struct model *of_runs;		/* turns all the waits into runs, while they are read */
	struct excerpt_run *runs;
	size_t nr_runs;
	bool saw_stream;		/* it had waits of its own, not only copies in sketches */
};

/* The model must have its table of requests. The detail is filled in by excerpt_read(). */
struct detail *excerpt_choose(struct excerpt *excerpt, const struct model *model,
			      const struct request *request);
int excerpt_read(struct excerpt *excerpt, struct error *error);
void excerpt_free(struct excerpt *excerpt);

/* The caller frees its nodes. */
struct tree tree_of(const struct sketch *sketch, const struct sketch_slice *slices);

const char *step_name(enum step_state state);

/* Sorts the array, which it takes over, and drops repeats. */
struct timeline timeline_of(const struct sketch_wait **waits, size_t count);
/* Work out the tree and the path of a detail that has its sketch and slices. */
void detail_trace(struct detail *detail, const struct timeline *timeline);

#endif
