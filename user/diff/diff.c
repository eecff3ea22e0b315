// SPDX-License-Identifier: GPL-2.0
/* Testing each figure that was chosen. */
#include <math.h>
#include <stdlib.h>

#include "diff/diff.h"

/* These give zero a logarithm. */
#define SHORTEST_NS	100
#define LEAST_SCORE	1e-30

/* Of the chance of a false alarm, when there are figures of both roles. */
#define FIRST_SHARE	0.8

/* Below this p-value, a score is too near to a change to be called the same. */
#define SUSPECT_P	0.1

/* A figure under test. Its values are sorted, and for a ratio they are logarithms. */
struct test {
	struct change *change;
	struct sample sides[SIDES];
	double shift;		/* between the medians */
	double p;		/* not corrected */
};

struct tests {
	struct test *items;
	size_t count;
};

static double logarithm_of(const struct change *change, double value)
{
	return log(fmax(value, change_is_score(change) ? LEAST_SCORE : SHORTEST_NS));
}

static double variation_of(struct sample sample)
{
	double mean = 0, squares = 0;

	for (size_t i = 0; i < sample.count; i++)
		mean += sample.values[i] / sample.count;
	for (size_t i = 0; i < sample.count; i++)
		squares += pow(sample.values[i] - mean, 2);
	return sample.count > 1 && mean ? sqrt(squares / (sample.count - 1)) / mean : NAN;
}

static void add_test(struct tests *tests, struct change *change, bool as_ratio)
{
	struct test *test = array_add(tests->items, tests->count);
	double *medians = change->medians;

	test->change = change;
	for (unsigned int side = 0; side < SIDES; side++) {
		struct sample from = change->series->sides[side];
		double *values = must_zalloc(from.count, sizeof(*values));

		for (size_t i = 0; i < from.count; i++)
			values[i] = from.values[i];
		sort_values(values, from.count);
		test->sides[side] = (struct sample){ values, from.count };
		medians[side] = sample_median(test->sides[side]);
		change->variations[side] = variation_of(test->sides[side]);
		for (size_t i = 0; as_ratio && i < from.count; i++)
			values[i] = logarithm_of(change, values[i]);
	}
	test->p = rank_test(test->sides[SIDE_A], test->sides[SIDE_B]);
	test->shift = !as_ratio ? medians[SIDE_B] - medians[SIDE_A] :
		      logarithm_of(change, medians[SIDE_B]) - logarithm_of(change, medians[SIDE_A]);
}

/*
 * An interval narrows with the root of the number of runs. It must come to exclude zero, or to
 * fit the margin, whichever is nearer.
 */
static size_t runs_needed(const struct test *test, bool is_suspect)
{
	const struct change *change = test->change;
	size_t have = min(test->sides[SIDE_A].count, test->sides[SIDE_B].count);
	double size = fabs(change->shift.low + change->shift.high) / 2;
	double room = is_suspect ? fmax(size, change->least) : fmax(size, change->margin - size);
	double noise = change_noise(change);

	if (isinf(noise))
		return least_sample(change->alpha);
	if (change_rounding(change) > change->margin)
		return 0;
	return fmax(ceil(have * pow(noise / room, 2)), have + 1);
}

/*
 * The change that is shown is that between the medians, which are shown beside it. The interval
 * is stretched to hold it, and to hold what a score's last digit hides.
 */
static void judge(const struct test *test)
{
	struct change *change = test->change;
	struct shift ranks = rank_shift(test->sides[SIDE_A], test->sides[SIDE_B], change->alpha);
	double rounding = change_rounding(change);
	bool is_large = fabs(ranks.estimate) >= change->least &&
			copysign(1, ranks.estimate) * test->shift > rounding;
	bool is_suspect = change_is_score(change) && is_large && test->p < SUSPECT_P;

	change->shift = (struct shift){ test->shift, fmin(ranks.low, test->shift - rounding),
					fmax(ranks.high, test->shift + rounding) };
	if (is_large && change->p <= DIFF_ALPHA && ranks.low * ranks.high > 0)
		change->verdict = change_loss(change) > 0 ? VERDICT_WORSE : VERDICT_BETTER;
	else if (change_bound(change) <= change->margin && !is_suspect)
		change->verdict = VERDICT_SAME;
	else if (change->margin)
		change->runs_needed = runs_needed(test, is_suspect);
}

/* With a chance of @alpha that any of them is wrongly found to have moved. Frees @tests. */
static void judge_together(struct tests *tests, double alpha)
{
	size_t *divisors = must_zalloc(tests->count, sizeof(*divisors));
	double *p = must_zalloc(tests->count, sizeof(*p));

	for (size_t i = 0; i < tests->count; i++)
		p[i] = tests->items[i].p;
	holm(p, divisors, tests->count, alpha);
	for (size_t i = 0; i < tests->count; i++) {
		struct test *test = &tests->items[i];

		test->change->p = fmin(p[i] * DIFF_ALPHA / alpha, 1);
		test->change->alpha = alpha / divisors[i];
		judge(test);
		free(test->sides[SIDE_A].values);
		free(test->sides[SIDE_B].values);
	}
	free(p);
	free(divisors);
	free(tests->items);
}

/* Figures that decide are corrected by role. Those that explain are, table by table. */
static void judge_all(struct diff *diff)
{
	double alpha = DIFF_ALPHA / max(diff->rules.comparisons, 1), share;
	struct tests roles[ROLES] = {};

	for (enum family_id id = 0; id < FAMILIES; id++) {
		for (size_t i = 0; i < diff->families[id].count; i++) {
			struct change *change = &diff->families[id].items[i];

			add_test(&roles[change->role], change, family_has_ratios(id));
		}
		judge_together(&roles[ROLE_EXPLAINS], alpha);
		roles[ROLE_EXPLAINS] = (struct tests){};
	}
	share = !roles[ROLE_FIRST].count ? 0 : !roles[ROLE_SECOND].count ? 1 : FIRST_SHARE;
	judge_together(&roles[ROLE_FIRST], alpha * share);
	judge_together(&roles[ROLE_SECOND], alpha * (1 - share));
}

static void keep_moved(struct changes *family)
{
	size_t kept = 0;

	for (size_t i = 0; i < family->count; i++)
		if (change_moved(&family->items[i]))
			family->items[kept++] = family->items[i];
	family->count = kept;
}

/* In units of @least, so that unlike figures compare. */
static int largest_first(const void *left, const void *right)
{
	const struct change *a = left, *b = right;
	double gap = fabs(b->shift.estimate) / b->least - fabs(a->shift.estimate) / a->least;

	return compare_reals(gap, 0);
}

const struct change *nth_ratio(const struct diff *diff, size_t index)
{
	for (enum family_id id = 0; family_has_ratios(id); index -= diff->families[id++].count)
		if (index < diff->families[id].count)
			return &diff->families[id].items[index];
	return NULL;
}

size_t largest_moves(const struct changes *family, const struct change **moved, size_t room)
{
	size_t count = 0;

	for (size_t i = 0; i < family->count; i++) {
		const struct change *change = &family->items[i];
		size_t at = min(count, room);

		if (!change_moved(change))
			continue;
		for (; at && largest_first(change, moved[at - 1]) < 0; at--)
			if (at < room)
				moved[at] = moved[at - 1];
		if (at < room)
			moved[at] = change;
		count++;
	}
	return count;
}

void diff_runs(struct diff *diff, struct runs *runs, struct rules rules)
{
	struct changes *parts = &diff->families[FAMILY_PARTS];

	*diff = (struct diff){ .runs = runs, .rules = rules };
	runs_match(runs);
	choose_figures(diff);
	judge_all(diff);
	keep_moved(parts);
	keep_moved(&diff->families[FAMILY_TOTALS]);
	array_sort(parts->items, parts->count, sizeof(*parts->items), largest_first);
	reach_verdict(diff);
	write_notes(diff);
}

void diff_free(struct diff *diff)
{
	for (unsigned int id = 0; id < FAMILIES; id++)
		free(diff->families[id].items);
	texts_free(&diff->notes);
	free(diff->unmatched);
}
