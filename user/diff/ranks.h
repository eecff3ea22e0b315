/* SPDX-License-Identifier: GPL-2.0 */
/* Rank statistics on two samples. They assume independent values, and no distribution. */
#ifndef SKETCH_DIFF_RANKS_H
#define SKETCH_DIFF_RANKS_H

#include <stddef.h>

/* Up to this many values in all, arrangements are counted; a double still holds every count. */
#define RANKS_EXACT	50

/* Sorted, and never empty. */
struct sample {
	double *values;
	size_t count;
};

struct shift {
	double estimate;
	double low, high;	/* infinite if the samples are too small */
};

void sort_values(double *values, size_t count);
double sample_median(struct sample sample);

/* The two-sided p-value of the Mann-Whitney test. Ties share their mean rank. */
double rank_test(struct sample a, struct sample b);

/* Hodges-Lehmann: what added to @a gives @b. The interval misses with chance @alpha at most. */
struct shift rank_shift(struct sample a, struct sample b, double alpha);

/* The least size of two equal samples with which rank_test() can reach @alpha. */
size_t least_sample(double alpha);

/*
 * Holm's correction: replaces each of @p with its adjusted value. Each of @divisors becomes the
 * number by which @alpha was divided to judge that test.
 */
void holm(double *p, size_t *divisors, size_t count, double alpha);

#endif
