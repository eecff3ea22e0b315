// SPDX-License-Identifier: GPL-2.0
/* The reasons for a time queued, given what the CPUs did meanwhile. */
#include "machine.h"

#define FROM	(BOOT_NS + SKE_SECOND)
#define AT(ms)	(FROM + (ms) * SKE_MS)

static struct ske_history *history = &machine.cpus[0].history;

static void idles(u64 from, u64 until)
{
	history->idle.since = from;
	ske_history_wake(history, until);
}

static void runs(struct task *task, u64 from, u64 until)
{
	task->t.since = from;
	ske_history_ran(history, &task->t, until);
}

/* Of the ten milliseconds after FROM. */
static struct sketch_queue explain(struct task *task, struct ske_queue_evidence survey)
{
	struct sketch_queue queue = {};
	u64 total = 0;

	survey.from = FROM;
	survey.until = AT(10);
	ske_queue_explain(&machine.cpus[0], &task->t, &survey, &queue);
	for (int i = 0; i < SKETCH_QUEUE_REASONS; i++)
		total += queue.part_ns[i];
	assert_int_equal(total, 10 * SKE_MS);
	return queue;
}

static struct task *process(u16 tier)
{
	struct task *task = spawn(tier);

	task->t.tgid = task->t.tid;
	return task;
}

static void idling_is_cut_to_the_wait(void **state)
{
	idles(FROM - SKE_MS, AT(2));
	idles(AT(4), AT(5));
	history->idle.since = AT(7);
	assert_int_equal(ske_history_idled(history, FROM, AT(10)), 6 * SKE_MS);
	assert_int_equal(ske_history_idled(history, AT(5), AT(7)), 0);
}

static void forgotten_idling_is_like_the_rest(void **state)
{
	for (u64 ms = 0; ms < 100; ms += 2)
		idles(AT(ms), AT(ms + 1));
	assert_int_equal(ske_history_idled(history, FROM, AT(100)), 50 * SKE_MS);
}

static void own_kind_is_affinity_while_a_cpu_outside_idles(void **state)
{
	struct sketch_queue queue;

	runs(process(FRONT), FROM, AT(10));
	queue = explain(process(FRONT), (struct ske_queue_evidence){ .outside_ns = 7 * SKE_MS });
	assert_int_equal(queue.part_ns[SKETCH_QUEUE_AFFINITY], 7 * SKE_MS);
	assert_int_equal(queue.part_ns[SKETCH_QUEUE_SATURATION], 3 * SKE_MS);
}

static void the_longest_runner_is_the_neighbour(void **state)
{
	struct ske_queue_evidence survey = { .last.tier = STORE, .inside_ns = SKE_MS };
	struct sketch_queue queue;

	runs(process(BACK), FROM, AT(3));
	runs(process(BACK), AT(3), AT(6));
	runs(process(STORE), AT(6), AT(10));
	queue = explain(process(FRONT), survey);
	assert_int_equal(queue.behind_tier, BACK);
	assert_int_equal(queue.part_ns[SKETCH_QUEUE_IDLE_CPU], SKE_MS);
	assert_int_equal(queue.part_ns[SKETCH_QUEUE_NEIGHBOUR], 9 * SKE_MS);
}

static void its_own_idle_cpu_is_a_quota_only_in_a_limited_group(void **state)
{
	struct ske_queue_evidence survey = { .inside_ns = 10 * SKE_MS };
	struct task *task = process(FRONT);

	idles(FROM, AT(10));
	assert_int_equal(explain(task, survey).part_ns[SKETCH_QUEUE_WAKING], 10 * SKE_MS);
	survey.throttled_ns = FROM - SKE_MS;
	assert_int_equal(explain(task, survey).part_ns[SKETCH_QUEUE_QUOTA], 10 * SKE_MS);
	survey = (struct ske_queue_evidence){ .moved = true };
	assert_int_equal(explain(task, survey).part_ns[SKETCH_QUEUE_IDLE_CPU], 10 * SKE_MS);
}

static void the_latest_throttled_groups_are_remembered(void **state)
{
	char groups[SKE_THROTTLES + 1];

	for (int i = 0; i <= SKE_THROTTLES; i++) {
		ske_history_throttle(history, &groups[i], AT(i));
		ske_history_throttle(history, &groups[0], AT(i) + 1);
	}
	assert_int_equal(ske_history_throttled(history, &groups[0]), AT(SKE_THROTTLES) + 1);
	assert_int_equal(ske_history_throttled(history, &groups[1]), 0);
	assert_int_equal(ske_history_throttled(history, &groups[2]), AT(2));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(idling_is_cut_to_the_wait),
		TEST(forgotten_idling_is_like_the_rest),
		TEST(own_kind_is_affinity_while_a_cpu_outside_idles),
		TEST(the_longest_runner_is_the_neighbour),
		TEST(its_own_idle_cpu_is_a_quota_only_in_a_limited_group),
		TEST(the_latest_throttled_groups_are_remembered),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
