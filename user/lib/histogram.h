/* SPDX-License-Identifier: GPL-2.0 */
/* Summaries of many durations: their sum and maximum, or their whole distribution. */
#ifndef SKETCH_LIB_HISTOGRAM_H
#define SKETCH_LIB_HISTOGRAM_H

#include "lib/util.h"

struct durations {
	__u64 count, total_ns, max_ns;
};

static inline void durations_merge(struct durations *into, const struct durations *from)
{
	into->count += from->count;
	into->total_ns += from->total_ns;
	into->max_ns = max(into->max_ns, from->max_ns);
}

static inline void durations_add(struct durations *durations, __u64 ns)
{
	durations_merge(durations, &(struct durations){ 1, ns, ns });
}

#define HISTOGRAM_ROWS	40

/*
 * Log-linear, and within 0.8% of every value. It takes memory only for the powers of two that are
 * used, because each thread has several. Starts zeroed.
 */
struct histogram {
	__u64 count, total_ns, min_ns, max_ns;
	__u32 *rows[HISTOGRAM_ROWS];
};

void histogram_add(struct histogram *histogram, __u64 ns);
void histogram_merge(struct histogram *into, const struct histogram *from);
void histogram_free(struct histogram *histogram);

/* By nearest rank: 500 is the median, 999 p99.9, and 1000 the exact maximum. 0 if it is empty. */
__u64 histogram_quantile(const struct histogram *histogram, unsigned int permille);

#endif
