/* SPDX-License-Identifier: GPL-2.0 */
/* A recording in memory, checked so that analysis can trust every index in it. */
#ifndef SKETCH_CAPTURE_CAPTURE_H
#define SKETCH_CAPTURE_CAPTURE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

#include "capture/facts.h"
#include "capture/format.h"
#include "capture/symbols.h"
#include "capture/trace.h"
#include "kmod/engine/ports.h"
#include "uapi/sketch.h"

#define GAP_OPEN	(~0ULL)

/* The times at which the module was not tracing: in order, and apart. Starts zeroed. */
struct gaps {
	struct gap {
		__u64 from_ns, until_ns;	/* GAP_OPEN if it never ended */
		__u64 before_ns;		/* the length of all earlier ones */
	} *items;
	size_t count;
};

/* What contradicts the earlier records is left out. */
void gaps_add(struct gaps *gaps, const struct sketch_gap *record);

/* How much of an interval was traced. */
__u64 traced_between(const struct gaps *gaps, __u64 from_ns, __u64 until_ns);

/* Narrow an interval to the last stretch of it that was traced. */
void last_traced(const struct gaps *gaps, __u64 *from_ns, __u64 *until_ns);

/* Provisional sketches are held back until the stream says that they stand, or ends. */
struct provisional {
	void *tree;
	size_t bytes;
};

#define CAPTURE_TIERS		65536
#define CAPTURE_EVENTS		(1U << SKETCH_EVENT_BITS)
#define CAPTURE_COUNTERS	128

struct sketch {
	struct sketch_sketch head;
	size_t first_slice, first_copy;
	unsigned int nr_slices, nr_copies;
};

/* One key of the stats view, as first and last read. */
struct counter {
	char name[32];
	__u64 first, last;
};

/* What a tier's record does not hold. Outputs fill in all but the ports: see model/labels.c. */
struct tier_note {
	struct ske_ports ports;
	bool is_mentioned;
	__u8 qualifier;
	__u32 among;		/* how many tiers there were when @qualifier was chosen */
};

struct hosts;

enum capture_state {
	CAPTURE_CUT,		/* no end was seen */
	CAPTURE_WHOLE,
	CAPTURE_DAMAGED,	/* reading stopped at a bad chunk or record */
};

/*
 * Takes records as they are read, in place of the capture's arrays, so that memory does not
 * grow with the file. What it is given is gone when it returns. Any function may be NULL.
 */
struct visitor {
	/* With its sketch->nr_slices slices, and the sketch->nr_copies waits that delayed it. */
	void (*sketch)(void *data, const struct sketch *sketch, const struct sketch_slice *slices,
		       const struct sketch_wait *copies);
	/* A sketch whose reply may go on. If it stands, it is given to sketch() as well. */
	void (*provisional)(void *data, const struct sketch_sketch *head);
	void (*wait)(void *data, const struct sketch_wait *wait);
	void (*queue)(void *data, const struct sketch_queue *queue);
	void (*message)(void *data, const struct sketch_message *message);
	void (*loss)(void *data, const struct sketch_loss *loss);
	/* In order of time. Events are never kept, and are only decoded for this function. */
	void (*event)(void *data, const struct event *event);
	void *data;
	__u32 classes;		/* of the events that a sample of the live system should have */
	/* No slice or wait is read, and a sketch that was provisional keeps that flag. */
	bool heads_only;
};

/*
 * The module reuses tier ids after a reset, so every tier field of every
 * record here has been changed into an index of tiers[].
 */
struct capture {
	enum capture_state state;
	__u64 good_bytes;		/* of the file, before a cut or damage */
	__u64 first_ns, last_ns;
	const struct visitor *visitor;	/* or NULL, to keep the records */
	const char *path;		/* of the file, if its records went to a visitor */
	struct sketch_hello hello;
	struct sketch_loss loss;	/* the latest; its counts are cumulative */
	struct facts facts;
	struct gaps gaps;
	struct provisional provisional;
	__u64 nr_samples, nr_uncertain;	/* of the streamed sketches that have a latency */
	struct trace trace;
	struct symbols symbols;
	struct hosts *hosts;		/* NULL unless it joins several: see hosts/hosts.h */

	struct sketch_tier *tiers;
	struct tier_note *tier_notes;	/* CAPTURE_TIERS of them */
	bool uses_labels;		/* its one output is for people: see tier_str() */
	struct sketch *sketches;
	struct sketch_slice *slices;
	struct sketch_wait *waits;
	struct sketch_wait *copies;	/* the waits inside sketches */
	struct sketch_message *messages;
	size_t nr_tiers, nr_sketches, nr_slices, nr_waits, nr_copies, nr_messages;
	size_t slices_room, copies_room;
	size_t max_tiers;		/* more are "[other]" */
	__u64 nr_chunks, max_chunks;	/* of the file, a damaged one included */

	struct sketch_event events[CAPTURE_EVENTS];
	struct counter counters[CAPTURE_COUNTERS];
	unsigned int nr_counters, nr_stats;
	char *filter;			/* the module's, as escaped words of the control file; or NULL */
	__u16 tier_of_id[CAPTURE_TIERS];	/* 0 until named */
};

struct capture *capture_new(void);
void capture_free(struct capture *capture);

/* A sink's put(). Malformed data is no failure: it sets CAPTURE_DAMAGED. */
int capture_put(void *target, const struct chunk *chunk, struct error *error);

/* A tier id of the module's, as an index of tiers[]. */
static inline __u16 capture_tier(const struct capture *capture, __u16 id)
{
	return id < SKETCH_FIXED_TIERS ? id : capture->tier_of_id[id] ?: SKETCH_TIER_OTHER;
}

static inline struct sink capture_sink(struct capture *capture)
{
	return (struct sink){ capture_put, capture, capture->visitor };
}

/* A cut or damage is no failure: see capture->state. */
int capture_read(struct capture *capture, FILE *file, const char *name, struct error *error);
int capture_load(struct capture *capture, const char *path, struct error *error);

/*
 * Give @visitor the records of a capture that has been read: the sketches and waits that it holds,
 * or else all of its file again.
 */
int capture_replay(const struct capture *capture, const struct visitor *visitor,
		   struct error *error);

#endif
