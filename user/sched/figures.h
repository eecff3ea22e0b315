/* SPDX-License-Identifier: GPL-2.0 */
/* What is measured of a thread, and of any set of threads. sketch-sched(1) defines each. */
#ifndef SKETCH_SCHED_FIGURES_H
#define SKETCH_SCHED_FIGURES_H

#include <stdbool.h>

#include "lib/histogram.h"

enum spread_id {
	SPREAD_WAKEUP,		/* from being woken or forked until running; its count is of wake-ups */
	SPREAD_PREEMPT,		/* from losing the CPU while runnable until running again */
	SPREAD_RUN,		/* from getting a CPU until leaving it */
	SPREADS
};

enum sum_id {
	SUM_WAKEUPS,
	SUM_PREEMPTIONS,
	SUM_BUSY_WAKEUPS,	/* that took the CPU over from another thread */
	SUM_MISPLACED,		/* wake-ups that queued while an allowed CPU idled */
	SUM_MIGRATIONS,		/* all of them; with no topology, they are in none of the next four */
	SUM_MIGRATIONS_SMT,	/* within a core */
	SUM_MIGRATIONS_CACHE,	/* within a last-level cache */
	SUM_MIGRATIONS_NODE,	/* within a node */
	SUM_MIGRATIONS_REMOTE,	/* between nodes */
	SUM_RUN_NS,		/* this and the rest are times */
	SUM_QUEUED_NS,
	SUM_BESIDE_IDLE_NS,	/* queued while an allowed CPU idled */
	SUM_THROTTLED_NS,
	SUMS
};

/* Starts zeroed. */
struct figures {
	struct histogram spreads[SPREADS];
	__u64 sums[SUMS];
	__u64 unfinished_ns;	/* the longest that one had been queued when the recording ended */
};

struct quantile {
	const char *name;
	unsigned int permille;
};

#define QUANTILES	4

/* p50, p99, p99.9 and max. */
extern const struct quantile quantiles[QUANTILES];

/* As in limits; JSON adds "_ns" to those of times. */
extern const char *const spread_names[SPREADS], *const sum_names[SUMS];

static inline bool sum_is_time(enum sum_id sum)
{
	return sum >= SUM_RUN_NS;
}

void figures_merge(struct figures *into, const struct figures *from);
void figures_free(struct figures *figures);

#endif
