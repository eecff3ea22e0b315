/* SPDX-License-Identifier: GPL-2.0 */
/* How many records fell when: what it would cost to keep a stretch of the capture. */
#ifndef SKETCH_REPORT_DENSITY_H
#define SKETCH_REPORT_DENSITY_H

#include <stdbool.h>

#include "lib/util.h"

#define DENSITY_BINS	65536

struct window {
	__u64 from_ns, until_ns;
};

/* Starts zeroed. Times count from the capture's start, and bins widen as they grow. */
struct density {
	unsigned int shift;
	__u64 total;
	__u64 bins[DENSITY_BINS];
};

void density_add(struct density *density, __u64 ns);

/* A time past the last bin counts as in it. */
static inline size_t density_bin(const struct density *density, __u64 ns)
{
	return min(ns >> density->shift, DENSITY_BINS - 1);
}

/* The longest stretch of @length_ns around @ns with at most @most records, but one bin at least. */
struct window density_window(const struct density *density, __u64 length_ns, __u64 ns, __u64 most);

static inline bool window_overlaps(const struct window *window, __u64 from_ns, __u64 until_ns)
{
	return from_ns <= window->until_ns && until_ns >= window->from_ns;
}

#endif
