/* SPDX-License-Identifier: GPL-2.0 */
/* Everything that "show" and "export" present, worked out once for any format. */
#ifndef SKETCH_SHOW_REPORT_H
#define SKETCH_SHOW_REPORT_H

#include "model/losses.h"
#include "model/path.h"
#include "model/shapes.h"

#define SLOWEST_OF_ONE_SHAPE	3
#define MAX_UNFINISHED		16

enum subject {
	SUBJECT_SHAPES,
	SUBJECT_SKETCH,
	SUBJECT_SLOWEST,
};

struct query {
	enum subject subject;
	__u64 sketch;		/* for SUBJECT_SKETCH */
	__u64 shape;		/* or ANY_SHAPE */
	size_t limit;		/* on the sketches in each list */
};

struct report {
	const struct capture *capture;
	struct query query;
	struct losses losses;
	struct shapes shapes;
	struct details sketches, unfinished;
	size_t nr_unfinished;
};

/* Shapes are summed as they are read, so that a file need not fit in memory. */
struct report_sums {
	struct query query;
	struct shapes shapes;
	struct map unfinished;	/* a sketch that reached the age cap comes twice */
};

/* A visitor's function, for a struct report_sums. */
void report_sums_add(void *data, const struct sketch *sketch, const struct sketch_slice *slices,
		     const struct sketch_wait *copies);

/* The report points into the capture. report_of_sums() uses up the sums. */
void report_make(struct report *report, const struct capture *capture, struct query query);
void report_of_sums(struct report *report, const struct capture *capture, struct report_sums *sums);
void report_free(struct report *report);

#endif
