/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A histogram of durations. Unlike the module's, it takes memory only for the powers of two that
 * are used, as each thread has several, and is fine enough (0.8%) to compare runs by.
 */
#ifndef SKETCH_LIB_HISTOGRAM_H
#define SKETCH_LIB_HISTOGRAM_H

#include <linux/types.h>

#define HISTOGRAM_ROWS	40

/* Starts zeroed. */
struct histogram {
	__u64 count, total_ns, min_ns, max_ns;
	__u32 *rows[HISTOGRAM_ROWS];
};

void histogram_add(struct histogram *spread, __u64 ns);
void histogram_merge(struct histogram *into, const struct histogram *from);
void histogram_free(struct histogram *spread);

/* By nearest rank: 500 is the median, 999 p99.9, and 1000 the exact maximum. 0 if it is empty. */
__u64 histogram_quantile(const struct histogram *spread, unsigned int permille);

#endif
