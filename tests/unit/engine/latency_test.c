// SPDX-License-Identifier: GPL-2.0
/* A request's latency is whole, however long it is and whenever it is looked at. */
#include "audit.h"

#define BYTES		100
#define QUEUE_ADDRESS	0x1000

static struct task *client, *server;
static struct link outer;

static int start_pair(void **state)
{
	start_test(state);
	client = spawn_in(CLIENT, 1);
	server = spawn_in(FRONT, 2);
	open_link(&outer, SKETCH_KIND_TCP);
	return 0;
}

#define PAIR_TEST(name)	cmocka_unit_test_setup_teardown(name, start_pair, end_test)

/* Returns when. */
static u64 ask(void)
{
	u64 asked_ns;

	elapse(US);
	asked_ns = machine.now;
	put(client, &outer.client, BYTES);
	await(client, &outer.client);
	elapse(US);
	get(server, &outer.server, BYTES);
	return asked_ns;
}

static void send_piece(bool is_last)
{
	put(server, &outer.server, BYTES);
	get(client, &outer.client, BYTES);
	if (!is_last)
		await(client, &outer.client);
}

static void work_for(u64 ns, bool views)
{
	idle(server, SKE_OP_SLEEP);
	for (; views && ns > 2 * TICK_NS; ns -= 2 * TICK_NS) {
		pass_time(2 * TICK_NS);
		view();
	}
	pass_time(ns);
	interrupt(server, SKE_FROM_TIMER, 0);
	run(server);
}

static const struct ske_shape *shown_shape(void)
{
	const struct ske_shapes *shapes = &machine.shards[0]->shapes;
	const struct ske_shape *found = NULL;

	view();
	for (u32 i = 0; i < shapes->size; i++) {
		if (!shapes->keys[i] || shapes->shapes[i].background)
			continue;
		assert_null(found);
		found = ske_shape_shown(shapes, i);
	}
	assert_non_null(found);
	return found;
}

static void requests_do_not_fuse_after_a_start_in_mid_request(void **state)
{
	/* The first was sent and read before tracing. */
	outer.client.out->written += BYTES;
	outer.server.in->read += BYTES;
	await(client, &outer.client);
	for (u32 i = 0; i <= 16; i++) {
		if (i)
			ask();
		work_for(200 * SKE_MS, false);
		send_piece(true);
	}
	stop();
	assert_int_equal(counter(SKE_SKETCHES), 16);
	for (u32 i = 0; i < machine.nr_results; i++)
		if (!results[i].sketch.header.flags)
			assert_int_equal(results[i].sketch.latency_ns, 200 * SKE_MS + US);
}

static void a_paused_reply_lasts_to_its_last_piece(void **state)
{
	static const u64 pauses[] = { 300 * SKE_MS, 1500 * SKE_MS, 20 * SKE_SECOND };

	for (u32 i = 0; i < 2 * ARRAY_SIZE(pauses); i++) {
		u64 asked_ns = ask();

		send_piece(false);
		work_for(pauses[i / 2], i % 2);
		send_piece(true);
		pass_time(2 * SKE_SECOND);
		assert_int_equal(result_at(asked_ns)->sketch.latency_ns, pauses[i / 2] + US);
		assert_path(result_at(asked_ns), CLIENT, FRONT);
	}
	stop();
	assert_int_equal(counter(SKE_SKETCHES), 2 * ARRAY_SIZE(pauses));
	assert_int_equal(machine.nr_results, 2 * ARRAY_SIZE(pauses));
}

static void the_last_piece_counts_though_the_close_is_stitched_first(void **state)
{
	u64 asked_ns = ask();

	send_piece(false);
	work_for(1500 * SKE_MS, true);
	put(server, &outer.server, BYTES);
	get(client, &outer.client, BYTES);
	close_end(client, &outer.client);
	stitch();
	stop();
	assert_int_equal(result_at(asked_ns)->sketch.latency_ns, 1500 * SKE_MS + US);
}

static void a_view_shows_an_answered_request_once(void **state)
{
	ask();
	send_piece(true);
	assert_int_equal(shown_shape()->latency.count, 1);
	assert_int_equal(shown_shape()->latency.count, 1);
	ask();
	send_piece(true);
	assert_int_equal(shown_shape()->latency.count, 2);
}

static void an_endless_stream_is_open(void **state)
{
	ask();
	for (u32 i = 0; i < 400; i++) {
		send_piece(false);
		work_for(250 * SKE_MS, false);
	}
	assert_int_equal(shown_shape()->open, 1);
	assert_int_equal(shown_shape()->latency.count, 0);
	stop();
	assert_int_equal(counter(SKE_SKETCHES), 0);
}

static void a_request_of_minutes_keeps_its_start(void **state)
{
	u64 asked_ns = ask();

	work_for(300 * SKE_SECOND, false);
	assert_int_equal(shown_shape()->open, 1);
	assert_int_equal(shown_shape()->open_ns, 300 * SKE_SECOND + US);
	work_for(300 * SKE_SECOND, false);
	send_piece(true);
	stop();
	assert_path(result_at(asked_ns), CLIENT, FRONT);
	assert_int_equal(result_at(asked_ns)->sketch.latency_ns, 600 * SKE_SECOND + US);
	assert_int_equal(counter(SKE_CAPPED_AGE), 0);
}

static void a_request_of_many_calls_is_one_with_their_count_and_total(void **state)
{
	static const u32 counts[] = { 300, 1000, 5000 };
	struct task *store = spawn_in(STORE, 3);
	u64 asked_ns[ARRAY_SIZE(counts)];
	struct link inner;

	open_link(&inner, SKETCH_KIND_TCP);
	for (u32 i = 0; i < ARRAY_SIZE(counts); i++) {
		asked_ns[i] = ask();
		for (u32 call = 0; call < counts[i]; call++) {
			elapse(10 * US);
			put(server, &inner.client, BYTES);
			await(server, &inner.client);
			get(store, &inner.server, BYTES);
			elapse(9 * SKE_MS);
			put(store, &inner.server, BYTES);
			await(store, &inner.server);
			get(server, &inner.client, BYTES);
			if (call % 10 == 0)
				tick();
		}
		send_piece(true);
	}
	stop();
	assert_int_equal(machine.nr_results, ARRAY_SIZE(counts));
	for (u32 i = 0; i < ARRAY_SIZE(counts); i++) {
		const struct result *result = result_at(asked_ns[i]);

		assert_path(result, CLIENT, FRONT, STORE);
		assert_int_equal(result->sketch.stages[2].calls, counts[i]);
		assert_int_equal(result->sketch.stages[2].true_ns, counts[i] * 9 * SKE_MS);
		assert_int_equal(result->sketch.stages[1].true_ns, counts[i] * 10 * US + US);
	}
	assert_int_not_equal(counter(SKE_FOLDED_SLICES), 0);
}

static void exchange(u32 request, u32 reply)
{
	elapse(SKE_MS);
	put(client, &outer.client, request);
	get(server, &outer.server, request);
	elapse(SKE_MS);
	put(server, &outer.server, reply);
	get(client, &outer.client, reply);
}

static void converse(u32 first, u32 second, u32 last)
{
	open_link(&outer, SKETCH_KIND_TCP);
	connect_end(client, &outer.client);
	accept_end(server, &outer.server);
	exchange(first, 2300);
	exchange(second, 500);
	exchange(BYTES, BYTES);
	exchange(last, last);
	close_end(client, &outer.client);
	close_end(server, &outer.server);
}

static void a_tls_handshake_is_no_request(void **state)
{
	converse(517, 80, 24);
	converse(169, 158, 31);
	stop();
	assert_int_equal(counter(SKE_SKETCHES), 2);
	assert_int_equal(counter(SKE_HANDSHAKES), 6);
}

static void other_first_exchanges_are_requests(void **state)
{
	converse(517, 517, 24);
	converse(80, 80, 31);
	stop();
	assert_int_equal(counter(SKE_SKETCHES), 8);
	assert_int_equal(counter(SKE_HANDSHAKES), 0);
}

/* Requests come at random, up to eight at once, and each reply is to any of them. */
static void a_multiplexed_connection_gives_no_latency(void **state)
{
	u32 in_flight = 0;
	u64 seed = 0;

	for (u32 i = 0; i < 1000; i++) {
		elapse(SKE_MS);
		if (!in_flight || (in_flight < 8 && random_below(&seed, 2))) {
			await(server, &outer.server);
			put(client, &outer.client, BYTES);
			get(server, &outer.server, BYTES);
			in_flight++;
		} else {
			put(server, &outer.server, BYTES);
			get(client, &outer.client, BYTES);
			in_flight--;
		}
	}
	stop();
	assert_in_range(counter(SKE_SKETCHES), 0, 25);
	assert_in_range(counter(SKE_MULTIPLEXED), 200, 500);
}

static void a_remote_request_begins_when_it_arrived(void **state)
{
	u64 arrived_ns = machine.now;

	open_remote(&outer);
	outer.server.ref.flags |= SKE_REF_REMOTE_IO;
	arrive(&outer.server, BYTES);
	elapse(800 * SKE_MS);
	accept_end(server, &outer.server);
	server->t.remote_io.arrived_ns = arrived_ns;
	get(server, &outer.server, BYTES);
	elapse(100 * SKE_MS);
	put(server, &outer.server, BYTES);
	stop();
	assert_int_equal(result_at(arrived_ns)->sketch.latency_ns, 900 * SKE_MS);
	assert_int_equal(counter(SKE_REMOTE_REQUESTS), 1);
	assert_int_equal(counter(SKE_UNLINKED), 0);
}

/* As with io_uring, or a request that comes with the SYN. */
static void a_send_that_is_seen_after_its_read_is_marked(void **state)
{
	arrive(&outer.server, BYTES);
	get(server, &outer.server, BYTES);
	outer.client.out->written -= BYTES;
	elapse(US);
	put(client, &outer.client, BYTES);
	send_piece(true);
	stop();
	assert_true(result_at(BOOT_NS + US)->sketch.header.flags & SKETCH_UNCERTAIN);
	assert_int_not_equal(counter(SKE_UNLINKED), 0);
}

static void a_runtimes_helper_neither_splits_a_shape_nor_makes_one(void **state)
{
	struct task *helper = spawn_in(BACK, 2), *timer = spawn_in(STORE, 2);

	for (u32 i = 0; i < 10; i++) {
		futex_wait(helper, QUEUE_ADDRESS, SIGNAL_VALUE);
		ask();
		futex_wake(i % 2 ? server : timer, QUEUE_ADDRESS, helper);
		leave(helper, 0);
		elapse(50 * US);
		send_piece(true);
	}
	assert_int_equal(shown_shape()->nr_parts, 2);
	stop();
	assert_int_equal(shown_shape()->latency.count, 10);
}

/* The waiter has left its call by the time that the waker's hand-off is in its slot. */
static void a_late_hand_off_is_not_taken_at_the_next_wait(void **state)
{
	struct task *worker = spawn_in(BACK, 1);
	struct ske_message late;

	enter_futex_wait(worker, QUEUE_ADDRESS, SIGNAL_VALUE);
	futex_wake(client, QUEUE_ADDRESS, worker);
	late = worker->t.handoff;
	assert_int_not_equal(late.tid, 0);
	worker->t.handoff.tid = 0;
	leave(worker, 0);
	worker->t.handoff = late;

	futex_wait(worker, QUEUE_ADDRESS, SIGNAL_VALUE);
	elapse(SKE_MS);
	interrupt(worker, SKE_FROM_TIMER, 0);
	leave(worker, 0);
	elapse(SKE_MS);
	stop();
	assert_int_equal(counter(SKE_SKETCHES), 0);
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		PAIR_TEST(requests_do_not_fuse_after_a_start_in_mid_request),
		PAIR_TEST(a_paused_reply_lasts_to_its_last_piece),
		PAIR_TEST(the_last_piece_counts_though_the_close_is_stitched_first),
		PAIR_TEST(a_view_shows_an_answered_request_once),
		PAIR_TEST(an_endless_stream_is_open),
		PAIR_TEST(a_request_of_minutes_keeps_its_start),
		PAIR_TEST(a_request_of_many_calls_is_one_with_their_count_and_total),
		PAIR_TEST(a_tls_handshake_is_no_request),
		PAIR_TEST(other_first_exchanges_are_requests),
		PAIR_TEST(a_multiplexed_connection_gives_no_latency),
		PAIR_TEST(a_remote_request_begins_when_it_arrived),
		PAIR_TEST(a_send_that_is_seen_after_its_read_is_marked),
		PAIR_TEST(a_runtimes_helper_neither_splits_a_shape_nor_makes_one),
		PAIR_TEST(a_late_hand_off_is_not_taken_at_the_next_wait),
	};

	return cmocka_run_group_tests_name("latencies", tests, NULL, NULL);
}
