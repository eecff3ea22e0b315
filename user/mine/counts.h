/* SPDX-License-Identifier: GPL-2.0 */
/* The event counts that 'sketch mine' gathers, and the matrix that it makes of them. */
#ifndef SKETCH_MINE_COUNTS_H
#define SKETCH_MINE_COUNTS_H

#include "capture/capture.h"
#include "capture/event.h"
#include "lib/map.h"
#include "lib/util.h"
#include "mine/itemsets.h"
#include "mine/mine.h"
#include "model/model.h"
#include "model/names.h"
#include "uapi/trace.h"

#define GRID_MAX_SERIES	16384

/* The capture's events[], then one for each enum sketch_trace_type, then preemption. */
#define KIND_OF_TYPE(type)	(CAPTURE_EVENTS + (type))
#define KIND_PREEMPT		KIND_OF_TYPE(SKETCH_EV_TYPES)
#define KINDS			(KIND_PREEMPT + 1)

/* Time is cut into cells, so that every window is a whole number of them. */
struct ruler {
	__u64 cell_ns;
	unsigned int length, step;	/* of windows, in cells */
	size_t nr_cells;		/* the most that are kept */
};

struct series {
	__u16 tier, kind;
	__u64 count;
	__u32 **pages;			/* of cells; NULL if all would be zero */
	size_t nr_pages;
};

/* Starts zeroed, but for the ruler. */
struct grid {
	struct ruler ruler;
	__u16 *places[CAPTURE_TIERS];	/* by tier and kind: 1 + an index of series[] */
	struct series *series;
	size_t nr_series, nr_pages;
	__u64 count;
	__u64 spread;			/* of those, how many may be in the wrong cell */
	__u64 late, crowded;		/* left out: past the last cell, or for lack of room */
};

struct ruler ruler_of(__u64 window_ns, __u64 overlap_ns);

/* The events in a window's length from this cell on. */
__u32 series_sum(const struct series *series, const struct ruler *ruler, size_t cell);

/* Between two tiers, in either direction. */
struct contact {
	struct key key;		/* the two */
	__u64 messages, wakeups;
};

/* An item has only its tier's name, so the first tier of each name stands for the others. */
struct fold {
	const struct capture *capture;
	struct grid slices, events;
	struct map contacts;
	__u64 lost_contacts;			/* between more pairs of tiers than fit */
	struct map names;
	struct trace_threads threads;
	__u16 stands_for[CAPTURE_TIERS];	/* 0 until looked up */
	__u64 first_event_ns, last_event_ns;	/* from the start of the capture */
	__u16 recorder;				/* its tier, or 0 */
};

struct fold *fold_new(const struct capture *capture, struct ruler ruler);
void fold_free(struct fold *fold);

/* A visitor's functions, for a fold. */
void fold_sketch(void *data, const struct sketch *sketch, const struct sketch_slice *slices,
		 const struct sketch_wait *copies);
void fold_wait(void *data, const struct sketch_wait *wait);
void fold_event(void *data, const struct event *event);

struct str kind_str(const struct capture *capture, unsigned int kind);

/* The recorder and the module's stitcher only follow what everybody else does. */
bool is_observer(const struct fold *fold, __u16 tier);

/* Most messages wake their reader, so the two are not added. */
static inline __u64 contact_count(const struct contact *contact)
{
	return max(contact->messages, contact->wakeups);
}

/* An item that may be in a pattern. */
struct column {
	const struct item *item;
	const struct series *series;
	__u64 *windows;		/* a bit for each that has it */
	__u64 sum;		/* over all windows; more than its count, if they overlap */
	__u16 group;
};

struct table {
	struct mining *mining;
	const struct ruler *ruler;
	size_t first_cell;		/* of what is mined */
	__u64 length_ns;
	__u64 *busiest;			/* by tier: the count of its busiest contact */
	struct column *columns;
	size_t nr_columns;
};

int patterns_find(struct table *table, struct error *error);
void patterns_drop(struct mining *mining, size_t kept);

static inline __u32 window_count(const struct table *table, const struct series *series,
				 size_t window)
{
	return series_sum(series, table->ruler, table->first_cell + window * table->ruler->step);
}

/* From the start of the capture, for a time from the start of what is mined. */
static inline __u64 capture_ns(const struct table *table, __u64 ns)
{
	return table->first_cell * table->ruler->cell_ns + min(ns, table->length_ns);
}

/* The first and the last window may be cut short, so one may be missing even of a few. */
static inline bool is_always_on(const struct mining *mining, unsigned int support)
{
	unsigned int all = mining->nr_windows;

	return support + max(all / 10, all > 4) >= all;
}

/* How many events this rate makes in the time. */
static inline __u64 at_rate(unsigned int per_second, __u64 ns)
{
	return (double)ns / SEC * per_second;
}

#endif
