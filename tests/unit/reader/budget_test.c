// SPDX-License-Identifier: GPL-2.0
/* A simulated service, whose module spends all that it may, on a budget of 2%. */
#include "watch/watch.h"

#include "common.h"

#define INTERVAL_NS	(10 * SEC)
#define HOUR		360	/* in intervals */
#define OVERHEAD_NS	(2 * MSEC)

static struct budget budget;
static struct cpu_totals totals;
static __u64 workers_ns, reviews;

static void begin(double percent)
{
	totals = (struct cpu_totals){};
	workers_ns = 0;
	reviews = 0;
	budget_init(&budget, percent, 0);
}

/* A review costs as much as the tracing of its interval. Returns that. */
static __u64 run_interval(__u64 busy_ns)
{
	__u64 traced_ns = busy_ns * budget_module_percent(&budget) / 100 * 0.7;

	totals.now_ns += INTERVAL_NS;
	totals.busy_ns += busy_ns;
	totals.module_ns += traced_ns / 2;
	totals.readers_ns += traced_ns / 2;
	totals.service_ns += traced_ns / 2 + OVERHEAD_NS;
	budget_end_interval(&budget, &totals);
	if (budget_grant_review(&budget)) {
		budget_pay_review(&budget, traced_ns + MSEC);
		workers_ns += traced_ns + MSEC;
		reviews++;
	}
	return traced_ns;
}

static void run_intervals(unsigned int count, __u64 busy_ns)
{
	while (count--)
		run_interval(busy_ns);
}

static void assert_within_budget(void)
{
	assert_in_range(totals.module_ns + totals.service_ns + workers_ns, 0, totals.busy_ns / 50);
}

static void reviews_take_what_the_module_leaves(void **state)
{
	begin(2);
	run_intervals(HOUR, INTERVAL_NS);
	assert_within_budget();
	assert_in_range(reviews, HOUR / 12, HOUR / 6);
	assert_int_equal(budget.halvings, 0);
}

/* Each holds a minute, at twice the cost of tracing it. */
static void the_module_pays_for_saves(void **state)
{
	for (unsigned int gap = 6; gap <= 60; gap += 6) {
		__u64 history_ns[6] = {};

		begin(2);
		for (unsigned int interval = 1; interval <= HOUR; interval++) {
			history_ns[interval % 6] = run_interval(INTERVAL_NS);
			for (unsigned int i = 0; interval % gap == 0 && i < 6; i++) {
				budget_pay_save(&budget, 2 * history_ns[i]);
				workers_ns += 2 * history_ns[i];
			}
		}
		assert_within_budget();
		run_intervals(HOUR / 6, INTERVAL_NS);
		assert_true(budget_module_percent(&budget) == 2);
	}
}

/* One interval in five has a window, and the save ends in a pause. */
static void intervals_may_be_shorter_than_pauses(void **state)
{
	begin(2);
	budget_pay_save(&budget, SEC);
	for (unsigned int interval = 1; interval <= 50; interval++) {
		totals.now_ns += SEC;
		totals.busy_ns += SEC;
		totals.module_ns += interval % 5 ? 0 : 5 * 14 * MSEC;
		budget_end_interval(&budget, &totals);
	}
	assert_int_equal(budget.halvings, 1);
	assert_in_range(budget_debt_ns(&budget), 899 * MSEC, 901 * MSEC);
}

static void a_quiet_night_is_reviewed_and_so_is_the_morning(void **state)
{
	begin(2);
	run_intervals(8 * HOUR, 10 * MSEC);
	assert_int_equal(reviews, 8 * HOUR);
	reviews = 0;
	run_intervals(12, INTERVAL_NS);
	assert_in_range(reviews, 1, 8);
}

static void a_commands_hold_is_no_debt(void **state)
{
	begin(2);
	totals.module_ns += INTERVAL_NS / 10;
	totals.held_ns += INTERVAL_NS;
	run_interval(INTERVAL_NS);
	assert_in_range(budget_debt_ns(&budget), 0, budget.review_ns);
}

static void with_no_budget_reviews_take_a_hundredth_of_a_cpu(void **state)
{
	begin(0);
	run_interval(INTERVAL_NS);
	budget_pay_review(&budget, SEC);
	budget_pay_save(&budget, 100 * SEC);
	run_intervals(9, INTERVAL_NS);
	assert_int_equal(reviews, 1);
	run_intervals(5, INTERVAL_NS);
	assert_int_equal(reviews, 6);
	assert_int_equal(budget_debt_ns(&budget), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(reviews_take_what_the_module_leaves),
		TEST(the_module_pays_for_saves),
		TEST(intervals_may_be_shorter_than_pauses),
		TEST(a_quiet_night_is_reviewed_and_so_is_the_morning),
		TEST(a_commands_hold_is_no_debt),
		TEST(with_no_budget_reviews_take_a_hundredth_of_a_cpu),
	};

	return cmocka_run_group_tests_name("budget", tests, NULL, NULL);
}
