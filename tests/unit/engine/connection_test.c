// SPDX-License-Identifier: GPL-2.0
/* Calls over connections, with each tier's true latency against the simulated delays. */
#include "audit.h"

#define QUEUE_ADDRESS	0x1000

#define assert_true_us(result, ...) assert_shares(result, (const u64[]){ __VA_ARGS__ })

static void assert_shares(const struct result *result, const u64 *us)
{
	u32 i;

	for (i = 0; i < result->sketch.nr_stages; i++)
		assert_int_equal(result->sketch.stages[i].true_ns, us[i] * US);
}

static void put_after(u64 us, struct task *task, struct end *end)
{
	elapse(us * US);
	put(task, end, 100);
}

static void get_after(u64 us, struct task *task, struct end *end)
{
	elapse(us * US);
	get(task, end, 100);
}

static void a_flush_spares_a_root_that_has_just_had_its_answer(void **state)
{
	struct task *client = spawn(CLIENT), *server = spawn(FRONT);
	struct link link;

	open_link(&link, SKETCH_KIND_TCP);
	put(client, &link.client, 100);
	get(server, &link.server, 100);
	put_after(150000, server, &link.server);
	get(client, &link.client, 100);
	elapse(10 * US);
	flush(false);
	elapse(20 * US);
	stop();
	assert_int_equal(result_at(BOOT_NS)->time_ns[0][SKETCH_TIME_AFTER], 30 * US);
}

static void an_event_loop_answers_out_of_order(void **state)
{
	struct task *clients[3], *loop = spawn(FRONT);
	struct link links[3];
	int i;

	for (i = 0; i < 3; i++) {
		clients[i] = spawn(CLIENT);
		open_link(&links[i], SKETCH_KIND_TCP);
		put_after(1, clients[i], &links[i].client);
		await(clients[i], &links[i].client);
	}
	for (i = 0; i < 3; i++)
		get_after(0, loop, &links[i].server);
	for (i = 2; i >= 0; i--) {
		put_after(100, loop, &links[i].server);
		get_after(5, clients[i], &links[i].client);
	}
	stop();
	assert_int_equal(machine.nr_results, 3);
	for (i = 0; i < 3; i++) {
		const struct result *result = result_at(BOOT_NS + (i + 1) * US);

		assert_path(result, CLIENT, FRONT);
		assert_true_us(result, 5, 100 + (2 - i) * 106);
	}
	assert_int_equal(edges_between(FRONT, CLIENT, SKETCH_KIND_TCP, SKETCH_WHY_EMPTY).count, 3);
}

static void a_proxy_keeps_interleaved_calls_apart(void **state)
{
	struct task *clients[2], *servers[2], *proxy = spawn(FRONT);
	struct link outer[2], inner[2];
	int i;

	for (i = 0; i < 2; i++) {
		clients[i] = spawn(CLIENT);
		servers[i] = spawn(BACK + i);
		open_link(&outer[i], SKETCH_KIND_TCP);
		open_link(&inner[i], SKETCH_KIND_UNIX);
		put_after(0, clients[i], &outer[i].client);
		get_after(1, proxy, &outer[i].server);
		put_after(2, proxy, &inner[i].client);
		get_after(4, servers[i], &inner[i].server);
	}
	for (i = 1; i >= 0; i--) {
		put_after(100, servers[i], &inner[i].server);
		get_after(8, proxy, &inner[i].client);
		put_after(16, proxy, &outer[i].server);
		get_after(32, clients[i], &outer[i].client);
	}
	stop();
	assert_path(result_at(BOOT_NS), CLIENT, FRONT, BACK);
	assert_true_us(result_at(BOOT_NS), 32, 27, 4 + 7 + 156 + 100);
	assert_path(result_at(BOOT_NS + 7 * US), CLIENT, FRONT, STORE);
	assert_true_us(result_at(BOOT_NS + 7 * US), 32, 27, 104);
}

static void a_pool_worker_answers_for_the_thread_that_read(void **state)
{
	struct task *client = spawn(CLIENT), *reader = spawn(FRONT), *worker = spawn(BACK);
	struct link link;
	u32 i;

	open_link(&link, SKETCH_KIND_TCP);
	for (i = 0; i < 5; i++) {
		await(reader, &link.server);
		futex_wait(worker, QUEUE_ADDRESS, SIGNAL_VALUE);
		put_after(1000, client, &link.client);
		get_after(1, reader, &link.server);
		elapse(2 * US);
		futex_wake(reader, QUEUE_ADDRESS, worker);
		elapse(4 * US);
		leave(worker, 0);
		put_after(8, worker, &link.server);
		get_after(16, client, &link.client);
	}
	stop();
	assert_int_equal(machine.nr_results, 5);
	for (i = 0; i < 5; i++) {
		assert_path(&results[i], CLIENT, FRONT, BACK);
		assert_true_us(&results[i], 16, 3, 12);
	}
}

/* Each worker is woken for one request, and finds the other in the queue. */
static void swap_jobs(u64 slow_us, bool is_viewed)
{
	struct task *clients[] = { spawn(CLIENT), spawn(CLIENT) }, *reader = spawn(FRONT);
	struct task *workers[] = { spawn(BACK), spawn(BACK) };
	u64 work_us[] = { 8, slow_us }, asked_ns[2];
	struct link links[2];
	u32 i;

	for (i = 0; i < 2; i++) {
		open_link(&links[i], SKETCH_KIND_TCP);
		await(reader, &links[i].server);
		futex_wait(workers[i], QUEUE_ADDRESS, SIGNAL_VALUE);
		put_after(1000, clients[i], &links[i].client);
		asked_ns[i] = machine.now;
		get_after(1, reader, &links[i].server);
		elapse(2 * US);
		futex_wake(reader, QUEUE_ADDRESS, workers[i]);
	}
	for (i = 0; i < 2; i++) {
		leave(workers[i], 0);
		if (is_viewed)
			view();
		pass_time((work_us[!i] - 1) * US);
		put_after(1, workers[i], &links[!i].server);
		futex_wait(workers[i], QUEUE_ADDRESS, SIGNAL_VALUE);
		get_after(16, clients[!i], &links[!i].client);
	}
	stop();
	assert_int_equal(machine.nr_results, 2);
	for (i = 0; i < 2; i++) {
		assert_path(result_at(asked_ns[i]), CLIENT, FRONT, BACK);
		assert_int_equal(result_at(asked_ns[i])->time_ns[2][SKETCH_TIME_RUN], work_us[i] * US);
	}
}

static void a_pool_worker_has_the_job_that_it_answers(void **state)
{
	swap_jobs(400, false);
}

static void also_if_the_job_is_slow(void **state)
{
	swap_jobs(4 * SKE_FLUSH_NS / US, false);
}

static void also_if_a_view_flushes_its_slice(void **state)
{
	swap_jobs(400, true);
}

static void a_remote_clients_request_lasts_to_the_last_piece_of_the_reply(void **state)
{
	struct task *server = spawn(FRONT);
	struct link link;
	u32 i;

	open_remote(&link);
	for (i = 0; i < 3; i++) {
		await(server, &link.server);
		elapse(SKE_MS);
		arrive(&link.server, 200);
		get_after(0, server, &link.server);
		get_after(1, server, &link.server);
		put_after(10, server, &link.server);
		stitch();
		put_after(20, server, &link.server);
	}
	stop();
	assert_int_equal(machine.nr_results, 3);
	for (i = 0; i < 3; i++) {
		assert_path(&results[i], FRONT);
		assert_true_us(&results[i], 31);
	}
}

static void a_remote_server_gets_a_stand_in(void **state)
{
	struct task *client = spawn(CLIENT);
	struct link link;
	u32 i;

	open_remote(&link);
	for (i = 0; i < 3; i++) {
		put_after(1, client, &link.client);
		await(client, &link.client);
		elapse(500 * US);
		arrive(&link.client, 100);
		get_after(7, client, &link.client);
	}
	stop();
	assert_int_equal(machine.nr_results, 3);
	for (i = 0; i < 3; i++) {
		assert_path(&results[i], CLIENT, SKETCH_TIER_REMOTE);
		assert_true_us(&results[i], 7, 500);
	}
}

static void fan_out_subtracts_the_union_of_its_waits(void **state)
{
	struct task *client = spawn(CLIENT), *front = spawn(FRONT), *leaves[2];
	struct link outer, inner[2];
	u32 first, i;

	open_link(&outer, SKETCH_KIND_TCP);
	for (i = 0; i < 2; i++) {
		leaves[i] = spawn(BACK + i);
		open_link(&inner[i], SKETCH_KIND_TCP);
	}
	for (first = 0; first < 2; first++) {
		put_after(1, client, &outer.client);
		get_after(1, front, &outer.server);
		for (i = 0; i < 2; i++) {
			put_after(2, front, &inner[i ^ first].client);
			get_after(0, leaves[i ^ first], &inner[i ^ first].server);
		}
		for (i = 0; i < 2; i++) {
			put_after(100, leaves[i ^ first], &inner[i ^ first].server);
			get_after(0, front, &inner[i ^ first].client);
		}
		put_after(4, front, &outer.server);
		get_after(8, client, &outer.client);
	}
	stop();
	assert_int_equal(machine.nr_results, 2);
	assert_path(result_at(BOOT_NS + US), CLIENT, FRONT, BACK, STORE);
	for (i = 0; i < 2; i++) {
		assert_true_us(&results[i], 8, 7, 102, 200);
		assert_int_equal(results[i].sketch.stages[3].caller, 1);
	}
	assert_int_equal(shape_of(results)->latency.count, 2);
}

static void accept_is_the_first_step_of_the_request(void **state)
{
	struct task *client = spawn(CLIENT), *server = spawn(FRONT);
	struct link link;
	u32 early;

	for (early = 0; early < 2; early++) {
		open_link(&link, SKETCH_KIND_TCP);
		connect_end(client, &link.client);
		if (early)
			accept_end(server, &link.server);
		put_after(1, client, &link.client);
		if (!early)
			accept_end(server, &link.server);
		get_after(2, server, &link.server);
		put_after(4, server, &link.server);
		close_end(server, &link.server);
		get_after(8, client, &link.client);
		close_end(client, &link.client);
	}
	stop();
	assert_int_equal(machine.nr_results, 2);
	for (early = 0; early < 2; early++) {
		assert_path(&results[early], CLIENT, FRONT);
		assert_true_us(&results[early], 8, 6);
		assert_true(results[early].slice_flags & SKETCH_SLICE_ACCEPT);
		assert_true(results[early].slice_flags & SKETCH_SLICE_CLOSE);
	}
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		TEST(a_flush_spares_a_root_that_has_just_had_its_answer),
		TEST(an_event_loop_answers_out_of_order),
		TEST(a_proxy_keeps_interleaved_calls_apart),
		TEST(a_pool_worker_answers_for_the_thread_that_read),
		TEST(a_pool_worker_has_the_job_that_it_answers),
		TEST(also_if_the_job_is_slow),
		TEST(also_if_a_view_flushes_its_slice),
		TEST(a_remote_clients_request_lasts_to_the_last_piece_of_the_reply),
		TEST(a_remote_server_gets_a_stand_in),
		TEST(fan_out_subtracts_the_union_of_its_waits),
		TEST(accept_is_the_first_step_of_the_request),
	};

	return cmocka_run_group_tests_name("connections", tests, NULL, NULL);
}
