// SPDX-License-Identifier: GPL-2.0
/* A simulated service, whose module spends all that it may, on a budget of 2%. */
#include "watch/watch.h"

#include "common.h"

#define ROUND_NS	(10 * SEC)
#define HOUR		360	/* in rounds */
#define STANDING_NS	(2 * MSEC)

static struct purse purse;
static struct spending totals;
static __u64 workers_ns, reviews;

static void begin(double percent)
{
	totals = (struct spending){};
	workers_ns = 0;
	reviews = 0;
	purse_init(&purse, percent, 0);
}

/* A review costs as much as the tracing of its round. Returns that. */
static __u64 run_round(__u64 busy_ns)
{
	__u64 traced_ns = busy_ns * purse_module_percent(&purse) / 100 * 0.7;

	totals.now_ns += ROUND_NS;
	totals.busy_ns += busy_ns;
	totals.module_ns += traced_ns / 2;
	totals.readers_ns += traced_ns / 2;
	totals.service_ns += traced_ns / 2 + STANDING_NS;
	purse_end_round(&purse, &totals);
	if (purse_grant_review(&purse)) {
		purse_pay_review(&purse, traced_ns + MSEC);
		workers_ns += traced_ns + MSEC;
		reviews++;
	}
	return traced_ns;
}

static void run_rounds(unsigned int count, __u64 busy_ns)
{
	while (count--)
		run_round(busy_ns);
}

static void assert_within_budget(void)
{
	assert_in_range(totals.module_ns + totals.service_ns + workers_ns, 0, totals.busy_ns / 50);
}

static void reviews_take_what_the_module_leaves(void **state)
{
	begin(2);
	run_rounds(HOUR, ROUND_NS);
	assert_within_budget();
	assert_in_range(reviews, HOUR / 12, HOUR / 6);
	assert_int_equal(purse.halvings, 0);
}

/* Each holds a minute, at twice the cost of tracing it. */
static void the_module_pays_for_saves(void **state)
{
	for (unsigned int gap = 6; gap <= 60; gap += 6) {
		__u64 past_ns[6] = {};

		begin(2);
		for (unsigned int round = 1; round <= HOUR; round++) {
			past_ns[round % 6] = run_round(ROUND_NS);
			for (unsigned int i = 0; round % gap == 0 && i < 6; i++) {
				purse_pay_save(&purse, 2 * past_ns[i]);
				workers_ns += 2 * past_ns[i];
			}
		}
		assert_within_budget();
		run_rounds(HOUR / 6, ROUND_NS);
		assert_true(purse_module_percent(&purse) == 2);
	}
}

/* One round in five has a window, and the save ends in a pause. */
static void rounds_may_be_shorter_than_pauses(void **state)
{
	begin(2);
	purse_pay_save(&purse, SEC);
	for (unsigned int round = 1; round <= 50; round++) {
		totals.now_ns += SEC;
		totals.busy_ns += SEC;
		totals.module_ns += round % 5 ? 0 : 5 * 14 * MSEC;
		purse_end_round(&purse, &totals);
	}
	assert_int_equal(purse.halvings, 1);
	assert_in_range(purse_debt_ns(&purse), 899 * MSEC, 901 * MSEC);
}

static void a_quiet_night_is_reviewed_and_so_is_the_morning(void **state)
{
	begin(2);
	run_rounds(8 * HOUR, 10 * MSEC);
	assert_int_equal(reviews, 8 * HOUR);
	reviews = 0;
	run_rounds(12, ROUND_NS);
	assert_in_range(reviews, 1, 8);
}

static void a_commands_hold_is_no_debt(void **state)
{
	begin(2);
	totals.module_ns += ROUND_NS / 10;
	totals.held_ns += ROUND_NS;
	run_round(ROUND_NS);
	assert_in_range(purse_debt_ns(&purse), 0, purse.review_ns);
}

static void with_no_budget_reviews_take_a_hundredth_of_a_cpu(void **state)
{
	begin(0);
	run_round(ROUND_NS);
	purse_pay_review(&purse, SEC);
	purse_pay_save(&purse, 100 * SEC);
	run_rounds(9, ROUND_NS);
	assert_int_equal(reviews, 1);
	run_rounds(5, ROUND_NS);
	assert_int_equal(reviews, 6);
	assert_int_equal(purse_debt_ns(&purse), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(reviews_take_what_the_module_leaves),
		TEST(the_module_pays_for_saves),
		TEST(rounds_may_be_shorter_than_pauses),
		TEST(a_quiet_night_is_reviewed_and_so_is_the_morning),
		TEST(a_commands_hold_is_no_debt),
		TEST(with_no_budget_reviews_take_a_hundredth_of_a_cpu),
	};

	return cmocka_run_group_tests_name("purse", tests, NULL, NULL);
}
