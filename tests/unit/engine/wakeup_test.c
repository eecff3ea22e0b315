// SPDX-License-Identifier: GPL-2.0
/* Which wake-ups hand work over: futexes, forks and exits. */
#include "audit.h"

#define ADDRESS	0x7f0000001000

static void wait_and_wake(struct task *waiter, struct task *waker, u32 value)
{
	futex_wait(waiter, ADDRESS, value);
	elapse(10 * US);
	futex_wake(waker, ADDRESS, waiter);
	elapse(US);
	leave(waiter, 0);
	elapse(3 * US);
}

static void a_mutex_names_its_holder_and_joins_nothing(void **state)
{
	struct ske_edge edge;

	wait_and_wake(spawn(FRONT), spawn(CLIENT), MUTEX_VALUE);
	stop();
	edge = edges_between(CLIENT, FRONT, SKETCH_KIND_FUTEX, SKETCH_WHY_LOCK);
	assert_int_equal(edge.object, ADDRESS);
	assert_int_equal(edge.wait_ns, 10 * US);
	assert_int_equal(machine.nr_results, 0);
}

static void an_owners_id_marks_a_lock_but_minus_one_does_not(void **state)
{
	wait_and_wake(spawn(FRONT), spawn(CLIENT), 0x80000000U | 4321);
	wait_and_wake(spawn(BACK), spawn(CLIENT), -1);
	stop();
	assert_int_equal(edges_between(CLIENT, FRONT, SKETCH_KIND_FUTEX, SKETCH_WHY_LOCK).count, 1);
	assert_int_equal(edges_between(CLIENT, BACK, SKETCH_KIND_FUTEX, SKETCH_WHY_EMPTY).count, 1);
}

static void a_signal_hands_work_off(void **state)
{
	struct task *worker = spawn(FRONT);

	wait_and_wake(worker, spawn(CLIENT), SIGNAL_VALUE);
	futex_wait(worker, ADDRESS, SIGNAL_VALUE);
	stop();
	assert_int_equal(edges_between(CLIENT, FRONT, SKETCH_KIND_FUTEX, SKETCH_WHY_EMPTY).count, 1);
	assert_path(result_at(BOOT_NS + 10 * US), CLIENT, FRONT);
	assert_int_equal(results->sketch.latency_ns, 4 * US);
}

static struct task *serve(struct link *link)
{
	struct task *server = spawn(FRONT);

	open_link(link, SKETCH_KIND_TCP);
	put(spawn(CLIENT), &link->client, 10);
	get(server, &link->server, 10);
	return server;
}

static u64 lock_ns(u8 kind)
{
	stop();
	return edges_between(FRONT, FRONT, kind, SKETCH_WHY_LOCK).wait_ns;
}

static void a_server_that_another_lets_go_on_waited_for_a_lock(void **state)
{
	struct link links[2];
	struct task *waiter = serve(&links[0]);

	wait_and_wake(waiter, serve(&links[1]), SIGNAL_VALUE);
	assert_int_equal(lock_ns(SKETCH_KIND_FUTEX), 10 * US);
}

static void so_did_one_that_is_signalled_in_a_poll(void **state)
{
	struct link links[2];
	struct task *waiter = serve(&links[0]), *holder = serve(&links[1]);

	enter(waiter, SKE_OP_POLL, CALL_OTHER);
	block(waiter);
	elapse(10 * US);
	enter(holder, SKE_OP_KILL, CALL_OTHER);
	wake(holder, waiter, 0);
	leave(holder, 0);
	leave(waiter, 0);
	assert_int_equal(lock_ns(SKETCH_KIND_SIGNAL), 10 * US);
}

static void but_not_one_that_had_answered(void **state)
{
	struct link links[2];
	struct task *waiter = serve(&links[0]);

	put(waiter, &links[0].server, 10);
	wait_and_wake(waiter, serve(&links[1]), SIGNAL_VALUE);
	assert_int_equal(lock_ns(SKETCH_KIND_FUTEX), 0);
}

static void nor_one_that_a_helper_wakes(void **state)
{
	struct link link;

	wait_and_wake(serve(&link), spawn(FRONT), SIGNAL_VALUE);
	assert_int_equal(lock_ns(SKETCH_KIND_FUTEX), 0);
}

static void nor_a_thread_of_goroutines(void **state)
{
	struct link links[2];
	struct task *waiter = serve(&links[0]);

	waiter->t.activity.goroutine = 1;
	wait_and_wake(waiter, serve(&links[1]), SIGNAL_VALUE);
	assert_int_equal(lock_ns(SKETCH_KIND_FUTEX), 0);
}

static void a_counter_that_passes_two_is_no_mutex(void **state)
{
	struct task *producer = spawn(CLIENT), *worker = spawn(FRONT);
	u32 value;

	for (value = 0; value < 6; value++)
		wait_and_wake(worker, producer, value);
	futex_wait(worker, ADDRESS, value);
	stop();
	assert_int_equal(edges_between(CLIENT, FRONT, SKETCH_KIND_FUTEX, SKETCH_WHY_EMPTY).count, 6);
	assert_int_equal(counter(SKE_SKETCHES), 6);
}

static void a_thread_that_owes_a_reply_takes_no_other_work(void **state)
{
	struct task *client = spawn(CLIENT), *server = spawn(FRONT);
	struct link link;

	open_link(&link, SKETCH_KIND_TCP);
	put(client, &link.client, 1);
	get(server, &link.server, 1);
	wait_and_wake(server, spawn(BACK), SIGNAL_VALUE);
	put(server, &link.server, 1);
	get(client, &link.client, 1);
	stop();
	assert_int_equal(machine.nr_results, 1);
	assert_path(results, CLIENT, FRONT);
	assert_int_equal(results->sketch.stages[1].true_ns, 14 * US);
}

/* The client calls a server, whose child runs as STORE from @exec_after on. */
static void serve_by_child(u64 exec_after)
{
	struct task *client = spawn(CLIENT), *server = spawn(FRONT), *child;
	struct link link;

	open_link(&link, SKETCH_KIND_TCP);
	put(client, &link.client, 1);
	await(client, &link.client);
	elapse(US);
	get(server, &link.server, 1);
	child = fork_task(server);
	enter_wait_child(server);
	block(server);
	run(child);
	elapse(exec_after);
	tick();
	child->t.ctx.tier = STORE;
	elapse(SKE_MS);
	wake(child, server, SKE_WAKE_EXITING);
	end_task(child);
	leave(server, 0);
	put(server, &link.server, 1);
	get(client, &link.client, 1);
	stop();
	assert_int_equal(machine.nr_results, 1);
	assert_path(results, CLIENT, FRONT, STORE);
	assert_int_equal(results->sketch.stages[2].caller, 1);
	assert_int_equal(results->sketch.stages[2].true_ns, exec_after < SKE_FLUSH_NS ?
			 exec_after + SKE_MS : SKE_MS);
}

static void a_child_joins_its_parents_sketch(void **state)
{
	serve_by_child(US);
	assert_int_equal(edges_between(STORE, FRONT, SKETCH_KIND_EXIT, SKETCH_WHY_EMPTY).count, 1);
}

static void a_tier_reached_by_exec_in_a_further_piece_has_its_caller(void **state)
{
	serve_by_child(SKE_FLUSH_NS + SKE_MS);
	assert_true(results->slice_flags & SKETCH_SLICE_CONTINUED);
}

static void a_daemon_leaves_its_parents_sketch_at_the_age_cap(void **state)
{
	struct task *child = fork_task(spawn(CLIENT));

	run(child);
	elapse(SKE_FLUSH_NS);
	tick();
	assert_int_equal(child->t.ctx.sketch, 0);
	stop();
	assert_int_equal(counter(SKE_CAPPED_AGE), 1);
	assert_int_equal(counter(SKE_SKETCHES), 0);
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		TEST(a_mutex_names_its_holder_and_joins_nothing),
		TEST(an_owners_id_marks_a_lock_but_minus_one_does_not),
		TEST(a_signal_hands_work_off),
		TEST(a_server_that_another_lets_go_on_waited_for_a_lock),
		TEST(so_did_one_that_is_signalled_in_a_poll),
		TEST(but_not_one_that_had_answered),
		TEST(nor_one_that_a_helper_wakes),
		TEST(nor_a_thread_of_goroutines),
		TEST(a_counter_that_passes_two_is_no_mutex),
		TEST(a_thread_that_owes_a_reply_takes_no_other_work),
		TEST(a_child_joins_its_parents_sketch),
		TEST(a_tier_reached_by_exec_in_a_further_piece_has_its_caller),
		TEST(a_daemon_leaves_its_parents_sketch_at_the_age_cap),
	};

	return cmocka_run_group_tests_name("wake-ups", tests, NULL, NULL);
}
