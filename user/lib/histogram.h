/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A histogram of durations. Unlike the module's, it takes memory only for the powers of two that
 * are used, as each thread has several, and is fine enough (0.8%) to compare runs by.
 */
#ifndef SKETCH_SCHED_SPREAD_H
#define SKETCH_SCHED_SPREAD_H

#include <linux/types.h>

#define SPREAD_ROWS	40

/* Starts zeroed. */
struct spread {
	__u64 count, total_ns, min_ns, max_ns;
	__u32 *rows[SPREAD_ROWS];
};

void spread_add(struct spread *spread, __u64 ns);
void spread_merge(struct spread *into, const struct spread *from);
void spread_free(struct spread *spread);

/* By nearest rank: 500 is the median, 999 p99.9, and 1000 the exact maximum. 0 if it is empty. */
__u64 spread_quantile(const struct spread *spread, unsigned int permille);

#endif
