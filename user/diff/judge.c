// SPDX-License-Identifier: GPL-2.0
/* The test, the interval and the verdict of each figure in a family. */
#include <math.h>
#include <stdlib.h>

#include "diff/diff.h"
#include "lib/util.h"

/* Gives zero a logarithm. */
#define SHORTEST_NS	100

struct pair {
	struct sample sides[SIDES];
};

static struct pair prepare(struct change *change, bool as_ratios)
{
	struct pair pair;

	for (unsigned int side = 0; side < SIDES; side++) {
		struct sample from = change->series->sides[side];
		double *values = must_zalloc(from.count, sizeof(*values));

		for (size_t i = 0; i < from.count; i++)
			values[i] = from.values[i];
		sort_values(values, from.count);
		pair.sides[side] = (struct sample){ values, from.count };
		change->medians[side] = sample_median(pair.sides[side]);
		for (size_t i = 0; as_ratios && i < from.count; i++)
			values[i] = log(fmax(values[i], SHORTEST_NS));
	}
	return pair;
}

static double tolerance_of(const struct change *change)
{
	return log1p(metrics[change->series->metric].tolerance);
}

/*
 * An interval narrows with the root of the number of runs. It must come to exclude zero, or to
 * fit the tolerance, whichever is nearer.
 */
static size_t runs_needed(const struct change *change, struct pair pair)
{
	size_t have = min(pair.sides[SIDE_A].count, pair.sides[SIDE_B].count);
	double size = fabs(change->shift.estimate), noise = change_noise(change);
	double room = fmax(size, tolerance_of(change) - size);

	if (isinf(noise))
		return least_sample(change->alpha);
	return fmax(ceil(have * pow(noise / room, 2)), have + 1);
}

static void judge(struct change *change, struct pair pair)
{
	struct shift shift = rank_shift(pair.sides[SIDE_A], pair.sides[SIDE_B], change->alpha);

	change->shift = shift;
	if (change->p <= DIFF_ALPHA && fabs(shift.estimate) >= change->least)
		change->verdict = shift.estimate > 0 ? VERDICT_WORSE : VERDICT_BETTER;
	else if (fmax(-shift.low, shift.high) <= tolerance_of(change))
		change->verdict = VERDICT_SAME;
	else if (tolerance_of(change))
		change->runs_needed = runs_needed(change, pair);
}

void judge_family(struct changes *family, bool as_ratios, double alpha)
{
	struct pair *pairs = must_zalloc(family->count, sizeof(*pairs));
	size_t *divisors = must_zalloc(family->count, sizeof(*divisors));
	double *p = must_zalloc(family->count, sizeof(*p));

	for (size_t i = 0; i < family->count; i++) {
		pairs[i] = prepare(&family->items[i], as_ratios);
		p[i] = rank_test(pairs[i].sides[SIDE_A], pairs[i].sides[SIDE_B]);
	}
	holm(p, divisors, family->count, alpha);
	for (size_t i = 0; i < family->count; i++) {
		family->items[i].p = fmin(p[i] * DIFF_ALPHA / alpha, 1);
		family->items[i].alpha = alpha / divisors[i];
		judge(&family->items[i], pairs[i]);
		free(pairs[i].sides[SIDE_A].values);
		free(pairs[i].sides[SIDE_B].values);
	}
	free(p);
	free(divisors);
	free(pairs);
}
