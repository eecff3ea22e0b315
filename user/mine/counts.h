/* SPDX-License-Identifier: GPL-2.0 */
/* The event counts that 'sketch mine' gathers, and the matrix that it makes of them. */
#ifndef SKETCH_MINE_COUNTS_H
#define SKETCH_MINE_COUNTS_H

#include "capture/capture.h"
#include "capture/event.h"
#include "lib/hashmap.h"
#include "lib/util.h"
#include "mine/itemsets.h"
#include "mine/mine.h"
#include "model/model.h"
#include "model/where.h"
#include "uapi/trace.h"

/* The capture's events[], then one for each enum sketch_trace_type, then preemption. */
#define KIND_OF_TYPE(type)	(CAPTURE_EVENTS + (type))
#define KIND_PREEMPT		KIND_OF_TYPE(SKETCH_EV_TYPES)
#define KINDS			(KIND_PREEMPT + 1)

/* Time is cut into bins, so that every window is a whole number of them. */
struct binning {
	__u64 bin_ns;
	unsigned int length, step;	/* of windows, in bins */
	size_t nr_bins;			/* the most that are kept */
};

/* How often one tier had one kind of event, by time. */
struct series {
	__u16 tier, kind;
	__u64 count;
	__u32 **pages;			/* of bins; NULL if all would be zero */
	size_t nr_pages;
};

/* Starts zeroed, but for the binning. */
struct series_set {
	struct binning binning;
	__u16 *index[CAPTURE_TIERS];	/* by tier and kind: 1 + an index of series[] */
	struct series *series;
	size_t nr_series, nr_pages;
	__u64 count;
	__u64 spread;			/* of those, how many may be in the wrong bin */
	__u64 late, dropped;		/* left out: past the last bin, or for lack of room */
};

/* The events in a window's length from this bin on. */
__u32 series_sum(const struct series *series, const struct binning *binning, size_t bin);

/* The traffic between two tiers, in either direction. */
struct edge {
	struct edge_key {
		__u16 low, high;
	} __packed key;
	__u64 messages, wakeups;
};

struct plain_name {
	const char *key;
	unsigned int places;	/* in which tiers of this name run */
};

/* The first tier of each name and place stands for its replicas and restarts. */
struct counts {
	const struct capture *capture;
	struct series_set slices, events;

	DECLARE_HASHMAP(struct edge) edges;
	__u64 lost_edges;			/* between more pairs of tiers than fit */

	DECLARE_HASHMAP(struct { const char *key; __u16 tier; }) names;
	DECLARE_HASHMAP(struct plain_name) plain_names;
	struct trace_threads threads;
	__u16 first_of_name[CAPTURE_TIERS];	/* 0 until looked up */
	__u64 first_event_ns, last_event_ns;	/* from the start of the capture */
	__u16 recorder;				/* its tier, or 0 */
};

/* Observes the model. */
struct counts *counts_new(struct model *model, const struct mine_settings *settings);
void counts_free(struct counts *counts);

/* The tier's name, and where it runs if another has that name. */
struct str counted_tier_str(const struct counts *counts, __u16 tier);
struct str kind_str(const struct capture *capture, unsigned int kind);

/* Is it the recorder or the module's stitcher? Their activity only mirrors that of others. */
bool is_tracer(const struct counts *counts, __u16 tier);

/* Most messages wake their reader, so the two are not added. */
static inline __u64 edge_count(const struct edge *edge)
{
	return max(edge->messages, edge->wakeups);
}

/* An item that may be in a pattern. */
struct column {
	const struct item *item;
	const struct series *series;
	__u64 *windows;		/* a bit for each that has it */
	__u64 sum;		/* over all windows; more than its count, if they overlap */
	__u16 group;
};

/* A row for each window, and a column for each item that is mined. */
struct matrix {
	struct mining *mining;
	const struct binning *binning;
	size_t first_bin;		/* of what is mined */
	__u64 length_ns;
	__u64 *busiest;			/* by tier: the count of its busiest edge */
	struct column *columns;
	size_t nr_columns;
};

int patterns_find(struct matrix *matrix, struct error *error);
void patterns_drop(struct mining *mining, size_t kept);

static inline __u32 window_count(const struct matrix *matrix, const struct series *series,
				 size_t window)
{
	return series_sum(series, matrix->binning,
			  matrix->first_bin + window * matrix->binning->step);
}

/* From the start of the capture, for a time from the start of what is mined. */
static inline __u64 capture_ns(const struct matrix *matrix, __u64 ns)
{
	return matrix->first_bin * matrix->binning->bin_ns + min(ns, matrix->length_ns);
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
