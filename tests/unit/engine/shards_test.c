// SPDX-License-Identifier: GPL-2.0
/* On a large machine every request is stitched, and no shard does much more than its share. */
#include "machine.h"
#include "traffic.h"

static void expect_balance(struct traffic_plan plan, u32 requests)
{
	struct traffic *traffic = traffic_start(plan);
	struct traffic_totals totals;

	traffic_run(traffic, requests);
	totals = traffic_stop(traffic);
	assert_int_equal(totals.counters[SKE_SKETCHES], totals.requests);
	assert_int_equal(totals.counters[SKE_PARTIAL], 0);
	assert_int_equal(totals.counters[SKE_LOST_RING] + totals.counters[SKE_LOST_WAITS], 0);
	assert_in_range(100 * traffic_imbalance(&totals), 0, 9);
}

static void like_requests_on_2_to_256_cpus(void **state)
{
	for (u32 cpus = 2; cpus <= 256; cpus *= 2)
		expect_balance((struct traffic_plan){ .cpus = cpus }, 20000);
}

/* Sketches go to the shards in turn, which a rhythm in the load must not fall in with. */
static void heavy_requests_in_a_rhythm(void **state)
{
	expect_balance((struct traffic_plan){ .cpus = 32, .heavy_every = 2 }, 50000);
	expect_balance((struct traffic_plan){ .cpus = 256, .heavy_every = 4 }, 100000);
	expect_balance((struct traffic_plan){ .cpus = 256, .heavy_every = 16 }, 100000);
}

/* As when a load is bound to one of the nodes whose CPUs are numbered alternately. */
static void waits_on_every_other_cpu(void **state)
{
	for (u32 cpus = 32; cpus <= 256; cpus *= 2)
		for (u32 every = 2; every <= 4; every *= 2)
			expect_balance((struct traffic_plan) {
				.cpus = cpus, .busy_every = every, .has_sink = true
			}, 10000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(like_requests_on_2_to_256_cpus),
		cmocka_unit_test(heavy_requests_in_a_rhythm),
		cmocka_unit_test(waits_on_every_other_cpu),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
