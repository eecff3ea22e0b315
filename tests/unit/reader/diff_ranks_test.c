// SPDX-License-Identifier: GPL-2.0
/*
 * The expected values are SciPy 1.10.1's, from the samples below:
 *
 *	mannwhitneyu(a, b, method='exact'), mannwhitneyu(a[:4], b, method='exact')
 *	permutation_test((t, u), lambda p, q: mannwhitneyu(p, q).statistic, n_resamples=np.inf)
 *	mannwhitneyu(x, y, method='asymptotic')
 *
 * SciPy has no Hodges-Lehmann interval, so that is the shifts which its test does not reject:
 *
 *	d = np.sort(np.subtract.outer(b, a).ravel())
 *	keep = [i for i in range(99) if d[i + 1] - d[i] > 1e-9 and
 *		mannwhitneyu(a, b - (d[i] + d[i + 1]) / 2, method='exact').pvalue > alpha]
 *	np.median(d), d[keep[0]], d[keep[-1] + 1]
 */
#include <math.h>

#include "diff/ranks.h"

#include "common.h"

#define SAMPLE(...) \
	sorted((double[]){ __VA_ARGS__ }, sizeof((double[]){ __VA_ARGS__ }) / sizeof(double))
#define A	SAMPLE(12.1, 9.8, 11.4, 10.3, 25.0, 10.9, 9.1, 11.9, 10.05, 13.3)
#define B	SAMPLE(12.7, 14.2, 11.0, 13.85, 12.2, 41.0, 15.6, 10.6, 13.1, 14.9)

#define assert_near(value, wanted)	assert_true(fabs((value) - (wanted)) < 1e-12)

static struct sample sorted(double *values, size_t count)
{
	sort_values(values, count);
	return (struct sample){ values, count };
}

static void exact_test_agrees(void **state)
{
	assert_near(rank_test(A, B), 0.028805559765312086);
	assert_near(rank_test(B, A), 0.028805559765312086);
	assert_near(rank_test(SAMPLE(12.1, 9.8, 11.4, 10.3), B), 0.023976023976023976);
}

static void ties_agree(void **state)
{
	assert_near(rank_test(SAMPLE(3, 3, 4, 5, 5, 5, 7, 9), SAMPLE(4, 5, 7, 7, 8, 9, 9, 9, 12)),
		    0.03652817770464829);
	assert_near(rank_test(SAMPLE(1, 1, 1), SAMPLE(1, 1)), 1);
}

static void large_samples_agree(void **state)
{
	double x[40], y[35];

	for (int i = 0; i < 40; i++)
		x[i] = i * 37 % 23;
	for (int i = 0; i < 35; i++)
		y[i] = i * 29 % 31 + 1;
	assert_near(rank_test(sorted(x, 40), sorted(y, 35)), 0.008021340938749831);
}

static void shift_agrees(void **state)
{
	struct shift shift = rank_shift(A, B, 0.05);

	assert_near(shift.estimate, 2.25);
	assert_near(shift.low, 0.3);
	assert_near(shift.high, 4.15);
	shift = rank_shift(A, B, 0.01);
	assert_near(shift.low, -0.8);
	assert_near(shift.high, 5.1);
}

static void large_interval_ends_where_the_test_rejects(void **state)
{
	double x[40], y[35], moved[35];
	struct shift shift;

	for (int i = 0; i < 40; i++)
		x[i] = sqrt(i + 2);
	for (int i = 0; i < 35; i++)
		y[i] = log(i + 2) * 2;
	shift = rank_shift(sorted(x, 40), sorted(y, 35), 0.05);
	for (int step = -1; step <= 1; step += 2) {
		for (int i = 0; i < 35; i++)
			moved[i] = y[i] - shift.low - step * 1e-9;
		assert_int_equal(rank_test(sorted(x, 40), sorted(moved, 35)) > 0.05, step > 0);
	}
}

/* Three against three have 20 arrangements, and four against four have 70. */
static void small_samples_bound_nothing(void **state)
{
	assert_true(isinf(rank_shift(SAMPLE(1, 2, 3), SAMPLE(7, 8, 9), 0.05).low));
	assert_near(rank_shift(SAMPLE(1, 2, 3, 4), SAMPLE(7, 8, 9, 10), 0.05).low, 3);
	assert_int_equal(least_sample(0.05), 4);
	assert_int_equal(least_sample(2.0 / 184756 * 1.001), 10);
}

static void holm_steps_down_and_stops(void **state)
{
	double p[] = { 0.04, 0.005, 0.03, 0.01, 0.9 }, wanted[] = { 0.09, 0.025, 0.09, 0.04, 0.9 };
	size_t divisors[5], steps[] = { 3, 5, 3, 4, 3 };

	holm(p, divisors, 5, 0.05);
	for (int i = 0; i < 5; i++) {
		assert_near(p[i], wanted[i]);
		assert_int_equal(divisors[i], steps[i]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(exact_test_agrees),
		cmocka_unit_test(ties_agree),
		cmocka_unit_test(large_samples_agree),
		cmocka_unit_test(shift_agrees),
		cmocka_unit_test(large_interval_ends_where_the_test_rejects),
		cmocka_unit_test(small_samples_bound_nothing),
		cmocka_unit_test(holm_steps_down_and_stops),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
