// SPDX-License-Identifier: GPL-2.0
/* Traced time, against a count of every nanosecond. */
#include <stdlib.h>

#include "capture/capture.h"
#include "common.h"

#define END	200

static void tell(struct gaps *gaps, __u64 from_ns, __u64 until_ns)
{
	gaps_add(gaps, &(struct sketch_gap){ .from_ns = from_ns, .until_ns = until_ns });
}

static void check_interval(const struct gaps *gaps, const bool *paused, __u64 from, __u64 until)
{
	__u64 traced = 0, first = from, last = until;

	for (__u64 ns = from; ns < until; ns++)
		traced += !paused[ns];
	assert_int_equal(traced_between(gaps, from, until), traced);

	last_traced(gaps, &first, &last);
	if (!traced) {
		assert_true(last <= first);
		return;
	}
	assert_true(from <= first && first < last && last <= until);
	assert_true(first == from || paused[first - 1]);
	for (__u64 ns = first; ns < until; ns++)
		assert_int_equal(paused[ns], ns >= last);
}

static void agrees_with_counting(void **state)
{
	for (unsigned int seed = 0; seed < 200; seed++) {
		unsigned int random = seed;
		bool paused[END + 60] = {};
		struct gaps gaps = {};

		for (__u64 from = 1 + seed % 30, until; from < END;
		     from = until + 1 + rand_r(&random) % 30) {
			until = from + 1 + rand_r(&random) % 30;
			for (__u64 ns = from; ns < until; ns++)
				paused[ns] = true;
			/* A reader that opened inside a gap only hears of its end. */
			if (until >= END || rand_r(&random) % 4)
				tell(&gaps, from, 0);
			if (until < END)
				tell(&gaps, from, until);
		}
		for (__u64 from = 0; from < END; from += 7)
			for (__u64 until = from; until < END; until += 3)
				check_interval(&gaps, paused, from, until);
		free(gaps.items);
	}
}

static void contradictions_are_left_out(void **state)
{
	struct gaps gaps = {};

	tell(&gaps, 10, 20);
	tell(&gaps, 15, 30);
	tell(&gaps, 50, 40);
	tell(&gaps, 10, 20);
	assert_int_equal(traced_between(&gaps, 0, 100), 90);
	free(gaps.items);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(agrees_with_counting),
		cmocka_unit_test(contradictions_are_left_out),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
