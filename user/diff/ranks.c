// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <stdlib.h>

#include "diff/ranks.h"
#include "lib/util.h"

static int ascending(const void *left, const void *right)
{
	return compare_reals(*(const double *)left, *(const double *)right);
}

void sort_values(double *values, size_t count)
{
	array_sort(values, count, sizeof(*values), ascending);
}

double sample_median(struct sample sample)
{
	return (sample.values[(sample.count - 1) / 2] + sample.values[sample.count / 2]) / 2;
}

/* For each sum up to @most, the chance that @take of the @scores add up to no more. */
static double *sum_chances(const size_t *scores, size_t count, size_t take, size_t most)
{
	size_t width = most + 1, reach = 0;
	double *ways = must_zalloc((take + 1) * width, sizeof(*ways));
	double choices = 1, below = 0;

	ways[0] = 1;
	for (size_t i = 0; i < count; i++) {
		reach = min(reach + scores[i], most);
		for (size_t taken = min(i + 1, take); taken; taken--)
			for (size_t sum = scores[i]; sum <= reach; sum++)
				ways[taken * width + sum] +=
					ways[(taken - 1) * width + sum - scores[i]];
	}
	for (size_t i = 1; i <= take; i++)
		choices = choices * (count - take + i) / i;
	for (size_t sum = 0; sum <= most; sum++) {
		below += ways[take * width + sum];
		ways[sum] = below / choices;
	}
	return ways;
}

/* Ranks are doubled, so that those of ties are whole numbers too. */
struct ranking {
	size_t *scores;
	size_t sum_a;
	double ties;	/* the sum of t^3 - t over groups of t equal values */
};

static struct ranking rank(struct sample a, struct sample b)
{
	struct ranking ranking = { .scores = must_zalloc(a.count + b.count, sizeof(size_t)) };
	size_t i = 0, j = 0;

	while (i < a.count || j < b.count) {
		double value = fmin(i < a.count ? a.values[i] : INFINITY,
				    j < b.count ? b.values[j] : INFINITY);
		size_t first = i + j, first_a = i, score;

		while (i < a.count && a.values[i] == value)
			i++;
		while (j < b.count && b.values[j] == value)
			j++;
		score = first + 1 + i + j;
		for (size_t at = first; at < i + j; at++)
			ranking.scores[at] = score;
		ranking.sum_a += (i - first_a) * score;
		ranking.ties += pow(i + j - first, 3) - (i + j - first);
	}
	return ranking;
}

static double exact_tail(const struct ranking *ranking, size_t count, size_t take)
{
	double *chances = sum_chances(ranking->scores, count, take, ranking->sum_a);
	double tail = fmin(chances[ranking->sum_a], 1 - chances[ranking->sum_a - 1]);

	free(chances);
	return tail;
}

/* The chance that U lies @distance or more to one side of its mean. */
static double normal_tail(double distance, double m, double n, double ties)
{
	double variance = m * n / 12 * (m + n + 1 - ties / ((m + n) * (m + n - 1)));

	return variance > 0 ? erfc((distance - 0.5) / sqrt(2 * variance)) / 2 : 1;
}

double rank_test(struct sample a, struct sample b)
{
	struct ranking ranking = rank(a, b);
	size_t count = a.count + b.count;
	double distance = fabs(ranking.sum_a / 2.0 - a.count * (count + 1) / 2.0);
	double tail = count <= RANKS_EXACT ? exact_tail(&ranking, count, a.count) :
					     normal_tail(distance, a.count, b.count, ranking.ties);

	free(ranking.scores);
	return fmin(2 * tail, 1);
}

/* How many of U's values, from 0 up, have a chance of @tail at most between them. */
static size_t rare_values(size_t m, size_t n, double tail)
{
	size_t ranks[RANKS_EXACT], least = m * (m + 1) / 2, half = m * n / 2, u = 0;
	double *chances;

	if (m + n > RANKS_EXACT) {
		while (u < half && normal_tail(m * n / 2.0 - u, m, n, 0) <= tail)
			u++;
		return u;
	}
	for (size_t i = 0; i < m + n; i++)
		ranks[i] = i + 1;
	chances = sum_chances(ranks, m + n, m, least + half);
	while (u < half && chances[least + u] <= tail)
		u++;
	free(chances);
	return u;
}

struct shift rank_shift(struct sample a, struct sample b, double alpha)
{
	size_t count = a.count * b.count, rare = rare_values(a.count, b.count, alpha / 2);
	double *gaps = must_zalloc(count, sizeof(*gaps));
	struct shift shift;

	for (size_t i = 0; i < count; i++)
		gaps[i] = b.values[i % b.count] - a.values[i / b.count];
	sort_values(gaps, count);
	shift.estimate = sample_median((struct sample){ gaps, count });
	shift.low = rare ? gaps[rare - 1] : -INFINITY;
	shift.high = rare ? gaps[count - rare] : INFINITY;
	free(gaps);
	return shift;
}

size_t least_sample(double alpha)
{
	double arrangements = 2;
	size_t n = 1;

	for (; 2 / arrangements > alpha; n++)
		arrangements *= 2.0 * (2 * n + 1) / (n + 1);
	return n;
}

static int smallest_first(const void *left, const void *right)
{
	return ascending(*(double *const *)left, *(double *const *)right);
}

void holm(double *p, size_t *divisors, size_t count, double alpha)
{
	double **order = must_zalloc(count, sizeof(*order)), adjusted = 0;
	size_t divisor = count;

	for (size_t i = 0; i < count; i++)
		order[i] = &p[i];
	array_sort(order, count, sizeof(*order), smallest_first);
	for (size_t i = 0; i < count; i++) {
		/* The first test that fails ends the steps. */
		if (adjusted <= alpha)
			divisor = count - i;
		adjusted = fmax(adjusted, fmin(*order[i] * (count - i), 1));
		divisors[order[i] - p] = divisor;
		*order[i] = adjusted;
	}
	free(order);
}
