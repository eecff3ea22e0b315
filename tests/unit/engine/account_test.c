// SPDX-License-Identifier: GPL-2.0
/* The time accounts of threads and slices. */
#include "audit.h"

static void assert_account(const struct task *task)
{
	struct ske_snapshot snapshot;

	ske_thread_snapshot(&task->t, machine.now, &snapshot);
	assert_int_equal(snapshot.state, SKE_RUNNING);
	assert_int_equal(snapshot.run_ns, task->run_ns + machine.now - task->since);
	assert_int_equal(snapshot.queued_ns, task->queued_ns);
	assert_int_equal(snapshot.blocked_ns, task->blocked_ns);
	assert_int_equal(snapshot.run_ns + snapshot.queued_ns + snapshot.blocked_ns,
			 machine.now - BOOT_NS);
}

static void the_three_states_add_up_to_wall_time(void **state)
{
	struct task *task = spawn(CLIENT);
	u64 seed = 1;
	u32 i;

	for (i = 0; i < 1000; i++) {
		elapse(random_below(&seed, SKE_MS));
		assert_account(task);
		if (random_below(&seed, 2)) {
			preempt(task);
		} else {
			idle(task, SKE_OP_POLL);
			elapse(random_below(&seed, SKE_MS));
			interrupt(task, SKE_FROM_TIMER, 0);
		}
		elapse(random_below(&seed, SKE_MS));
		tick();
		task->cpu = random_below(&seed, CPUS);
		run(task);
	}
	stop();
}

static void a_wake_before_the_switch_out_leaves_no_blocked_time(void **state)
{
	struct task *task = spawn(CLIENT), *waker = spawn(FRONT);

	enter_futex_wait(task, 0x1000, MUTEX_VALUE);
	elapse(10 * US);
	futex_wake(waker, 0x1000, task);
	elapse(2 * US);
	block(task);
	elapse(5 * US);
	leave(task, 0);
	assert_account(task);
	assert_int_equal(task->t.queued_ns, 5 * US);
	stop();
	assert_int_equal(edges_between(FRONT, CLIENT, SKETCH_KIND_FUTEX, SKETCH_WHY_LOCK).count, 1);
}

static void a_snapshot_includes_the_wait_in_progress(void **state)
{
	struct task *task = spawn(CLIENT);
	struct ske_snapshot snapshot;

	idle(task, SKE_OP_SLEEP);
	elapse(7 * SKE_MS);
	ske_thread_snapshot(&task->t, machine.now, &snapshot);
	assert_int_equal(snapshot.state, SKE_BLOCKED);
	assert_int_equal(snapshot.blocked_ns, 7 * SKE_MS);
	interrupt(task, SKE_FROM_TIMER, 0);
	elapse(SKE_MS);
	ske_thread_snapshot(&task->t, machine.now, &snapshot);
	assert_int_equal(snapshot.state, SKE_QUEUED);
	assert_int_equal(snapshot.blocked_ns, 7 * SKE_MS);
	assert_int_equal(snapshot.queued_ns, SKE_MS);
}

static void each_wait_of_a_job_has_its_part(void **state)
{
	static const u64 expected[SKETCH_TIMES] = {
		[SKETCH_TIME_RUN] = 1 * US, [SKETCH_TIME_QUEUED] = 2 * US,
		[SKETCH_TIME_SLEEP] = 4 * US, [SKETCH_TIME_IO] = 8 * US,
		[SKETCH_TIME_LOCK] = 16 * US,
	};
	struct task *client = spawn(CLIENT), *server = spawn(FRONT), *holder = spawn(BACK);
	struct link link;

	open_link(&link, SKETCH_KIND_TCP);
	await(server, &link.server);
	elapse(SKE_MS);
	put(client, &link.client, 1);
	await(client, &link.client);
	get(server, &link.server, 1);
	elapse(1 * US);
	preempt(server);
	elapse(2 * US);
	nap(server, 4 * US);
	idle(server, SKE_OP_NONE);
	elapse(8 * US);
	interrupt(server, SKE_FROM_INTERRUPT, SKE_WAKE_UNINTERRUPTIBLE | SKE_WAKE_IOWAIT);
	futex_wait(server, 0x1000, MUTEX_VALUE);
	elapse(16 * US);
	futex_wake(holder, 0x1000, server);
	leave(server, 0);
	put(server, &link.server, 1);
	get(client, &link.client, 1);
	stop();
	assert_int_equal(machine.nr_results, 1);
	assert_path(results, CLIENT, FRONT);
	assert_int_equal(results->sketch.latency_ns, 31 * US);
	assert_int_equal(results->time_ns[0][SKETCH_TIME_PEER], 31 * US);
	assert_memory_equal(results->time_ns[1], expected, sizeof(expected));
	assert_int_equal(results->waits, 3);
}

static void a_vector_overflows_without_losing_events(void **state)
{
	struct task *task = spawn(CLIENT);
	u32 i;

	for (i = 0; i < (1 << (32 - SKETCH_EVENT_BITS)) + 5; i++)
		count(task, CALL_OTHER);
	for (i = 1; i < 200; i++)
		count(task, CALL_OTHER + i);
	stop();
	assert_int_equal(counter(SKE_FOLDED_EVENTS), 200 - SKE_VECTOR_SIZE);
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		TEST(the_three_states_add_up_to_wall_time),
		TEST(a_wake_before_the_switch_out_leaves_no_blocked_time),
		TEST(a_snapshot_includes_the_wait_in_progress),
		TEST(each_wait_of_a_job_has_its_part),
		TEST(a_vector_overflows_without_losing_events),
	};

	return cmocka_run_group_tests_name("accounts", tests, NULL, NULL);
}
