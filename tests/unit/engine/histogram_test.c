// SPDX-License-Identifier: GPL-2.0
/* The latency histogram, against sorted samples. */
#include "machine.h"

#define SAMPLES	2000

static int compare(const void *a, const void *b)
{
	return (*(const u64 *)a > *(const u64 *)b) - (*(const u64 *)a < *(const u64 *)b);
}

/* Spread evenly over the powers of two from 256 ns. */
static u64 sample(u64 *seed, u32 powers)
{
	u64 base = 256ULL << random_below(seed, powers);

	return base + random_below(seed, base);
}

static void quantiles_are_within_the_documented_error(void **state)
{
	u64 samples[SAMPLES], seed = 1;
	u32 powers, n, i;

	for (powers = 1; powers <= 34; powers++) {
		struct ske_histogram h = {};
		u64 sum = 0;

		n = 1 + random_below(&seed, SAMPLES);
		for (i = 0; i < n; i++) {
			samples[i] = sample(&seed, powers);
			sum += samples[i];
			ske_histogram_add(&h, samples[i]);
		}
		qsort(samples, n, sizeof(*samples), compare);
		assert_int_equal(h.count, n);
		assert_int_equal(h.sum, sum);
		assert_int_equal(h.max, samples[n - 1]);
		for (i = 1; i <= 100; i++) {
			u64 exact = samples[(n * i + 99) / 100 - 1], error = exact * 32 / 1000;

			assert_in_range(ske_histogram_quantile(&h, NULL, i), exact - error, exact + error);
		}
	}
}

static void merging_equals_adding_to_one(void **state)
{
	struct ske_histogram whole = {}, halves[2] = {};
	u64 seed = 2;
	u32 i;

	for (i = 0; i < SAMPLES; i++) {
		u64 ns = sample(&seed, 40);

		ske_histogram_add(&whole, ns);
		ske_histogram_add(&halves[random_below(&seed, 2)], ns);
	}
	ske_histogram_merge(&halves[0], &halves[1]);
	assert_memory_equal(&halves[0], &whole, sizeof(whole));
}

static void the_extremes_have_buckets(void **state)
{
	struct ske_histogram h = {};

	assert_int_equal(ske_histogram_quantile(&h, NULL, 50), 0);
	ske_histogram_add(&h, 0);
	assert_int_equal(ske_histogram_quantile(&h, NULL, 100), 0);
	ske_histogram_add(&h, ~0ULL);
	assert_in_range(ske_histogram_quantile(&h, NULL, 50), 0, 15);
	assert_int_equal(ske_histogram_quantile(&h, NULL, 100), ~0ULL);
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(quantiles_are_within_the_documented_error),
		cmocka_unit_test(merging_equals_adding_to_one),
		cmocka_unit_test(the_extremes_have_buckets),
	};

	return cmocka_run_group_tests_name("histogram", tests, NULL, NULL);
}
