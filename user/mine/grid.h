/* SPDX-License-Identifier: GPL-2.0 */
/* How often each tier had each kind of event in each window. Counts may come in any order. */
#ifndef SKETCH_MINE_GRID_H
#define SKETCH_MINE_GRID_H

#include "capture/capture.h"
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

/* Times count from the start of the capture. The events are spread evenly between the two. */
void grid_add(struct grid *grid, __u16 tier, __u16 kind, __u64 count, __u64 from_ns,
	      __u64 until_ns);
void grid_free(struct grid *grid);

/* The events in a window's length from this cell on. */
__u32 series_sum(const struct series *series, const struct ruler *ruler, size_t cell);

#endif
