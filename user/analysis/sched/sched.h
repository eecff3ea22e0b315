/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the scheduler did, in one pass and in bounded memory:
 *
 *	sched = sched_new(capture, focus);
 *	capture->visitor = &sched->visitor;	(or one that passes all three kinds of record on)
 *	... read the capture ...
 *	sched_finish(sched);
 *
 * Then sched->total, and the figures of each struct sched_row in sched->rows[BY_TIER], are ready.
 */
#ifndef SKETCH_SCHED_SCHED_H
#define SKETCH_SCHED_SCHED_H

#include "analysis/focus.h"
#include "analysis/losses.h"
#include "analysis/sched/figures.h"

#define SCHED_MAX_ROWS	8192	/* of each table */

enum sched_table { BY_TIER, BY_CGROUP, BY_CPU, BY_THREAD, SCHED_TABLES };

struct sched_row {
	struct key key;
	struct figures figures;
	__u16 tier;		/* in capture->tiers[]; a thread's latest, or one in the cgroup */
	__u32 id;		/* of a thread or a CPU */
};

struct sched {
	struct visitor visitor;
	const struct capture *capture;
	struct focus focus;

	/* Of the threads in focus, which without one is all but the recorder. */
	struct figures total;
	struct map rows[SCHED_TABLES];
	__u64 folded[SCHED_TABLES];	/* records left out of a full table, though not of @total */
	struct losses losses;
};

struct sched *sched_new(const struct capture *capture, struct focus focus);
void sched_finish(struct sched *sched);
void sched_free(struct sched *sched);

#endif
