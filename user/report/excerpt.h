/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Chosen sketches with their critical paths, from a capture too large to hold. Between its two
 * readings they are chosen; the second keeps them, and every wait that overlaps one.
 */
#ifndef SKETCH_REPORT_EXCERPT_H
#define SKETCH_REPORT_EXCERPT_H

#include "model/path.h"
#include "report/census.h"

#define EXCERPT_SKETCHES	2000
#define EXCERPT_WAITS		500000
#define EXCERPT_STEPS		1000	/* in one path */

/* Starts zeroed, but for the first two. */
struct excerpt {
	const struct density *waits;
	__u64 first_ns;

	struct details details;	/* in the order chosen */
	struct map chosen, threads;
	bool marked[DENSITY_BINS];
	__u32 marked_before[DENSITY_BINS + 1];
	__u64 cost, records;
	struct capture held;	/* only its arrays of records are filled */
};

/* Does nothing if @stub is NULL, or no longer fits. */
void excerpt_choose(struct excerpt *excerpt, const struct stub *stub);

/* After the last choice. */
struct visitor excerpt_visitor(struct excerpt *excerpt);
void excerpt_finish(struct excerpt *excerpt, const struct capture *capture);
void excerpt_free(struct excerpt *excerpt);

#endif
