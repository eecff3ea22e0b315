// SPDX-License-Identifier: GPL-2.0
/* Matching a pipe's reads to its writes by byte range. */
#include "audit.h"

static struct task *writer, *reader;
static struct link fifo;

static int start_pipe(void **state)
{
	boot((struct setup){});
	writer = spawn(CLIENT);
	reader = spawn(FRONT);
	open_link(&fifo, SKETCH_KIND_PIPE);
	return 0;
}

#define PIPE_TEST(name)	cmocka_unit_test_setup_teardown(name, start_pipe, end_test)

static u64 produce(u32 length)
{
	elapse(US);
	put(writer, &fifo.client, length);
	return machine.now;
}

static void consume(u32 length)
{
	elapse(US);
	get(reader, &fifo.server, length);
}

/* A job still in hand when tracing stops would be cut short. */
static void finish(void)
{
	await(reader, &fifo.server);
	stop();
}

static void a_split_read_extends_one_slice(void **state)
{
	u64 sent = produce(100);

	consume(10);
	consume(60);
	consume(30);
	finish();
	assert_int_equal(machine.nr_results, 1);
	assert_path(result_at(sent), CLIENT, FRONT);
	assert_int_equal(results->slices, 2);
	assert_int_equal(results->sketch.latency_ns, 3 * US);
}

static void a_read_belongs_to_the_message_of_its_first_byte(void **state)
{
	u64 first = produce(10), last;

	produce(10);
	produce(10);
	last = produce(10);
	consume(25);
	consume(5);
	consume(10);
	finish();
	assert_int_equal(counter(SKE_MERGED), 2);
	assert_int_equal(counter(SKE_UNLINKED), 0);
	assert_int_equal(machine.nr_results, 2);
	assert_path(result_at(first), CLIENT, FRONT);
	assert_path(result_at(last), CLIENT, FRONT);
}

static void the_reader_may_return_before_the_writer(void **state)
{
	await(reader, &fifo.server);
	elapse(5 * US);
	enter_write(writer, &fifo.client, 10);
	deliver(writer, 10);
	consume(10);
	leave(writer, 0);
	finish();
	assert_path(result_at(BOOT_NS + 5 * US), CLIENT, FRONT);
	assert_int_equal(edges_between(CLIENT, FRONT, SKETCH_KIND_PIPE, SKETCH_WHY_EMPTY).wait_ns,
			 5 * US);
}

/* Each message is read @messages microseconds after it was sent, and worked on for one. */
static u32 linked_of_backlog(u32 messages)
{
	u32 linked = 0, i;

	for (i = 0; i < messages; i++)
		produce(1 + i % 7);
	for (i = 0; i < messages; i++)
		consume(1 + i % 7);
	elapse(US);
	finish();
	for (i = 0; i < machine.nr_results; i++) {
		if (results[i].sketch.stages[0].tier != CLIENT)
			continue;
		assert_path(&results[i], CLIENT, FRONT);
		assert_int_equal(results[i].sketch.latency_ns, (messages + 1) * US);
		linked++;
	}
	return linked;
}

static void a_backlog_keeps_its_order(void **state)
{
	assert_int_equal(linked_of_backlog(300), 300);
	assert_int_equal(counter(SKE_FOLDED_MESSAGES), 0);
	assert_int_equal(counter(SKE_UNLINKED), 0);
}

static void messages_past_the_backlog_are_counted_and_unlinked(void **state)
{
	u32 linked = linked_of_backlog(600);

	assert_in_range(linked, SKE_BACKLOG_MESSAGES - 1, SKE_BACKLOG_MESSAGES);
	assert_int_equal(counter(SKE_FOLDED_MESSAGES), 600 - linked);
	assert_int_equal(counter(SKE_UNLINKED), 600 - linked);
}

/* A rival's 20 bytes overtake the writer's 10. */
static void overlap_writes(void)
{
	struct task *rival = spawn(BACK);

	enter_write(writer, &fifo.client, 10);
	enter_write(rival, &fifo.client, 20);
	deliver(rival, 20);
	deliver(writer, 10);
	leave(writer, 0);
	leave(rival, 0);
}

static void overlapping_writers_stay_unlinked(void **state)
{
	u64 later;

	overlap_writes();
	later = produce(5);
	consume(20);
	consume(10);
	consume(5);
	finish();
	assert_int_equal(counter(SKE_UNLINKED), 2);
	assert_int_equal(machine.nr_results, 3);
	assert_path(result_at(later + US), FRONT);
	assert_path(result_at(later + 2 * US), FRONT);
	assert_path(result_at(later), CLIENT, FRONT);
}

/* Two requests overlap, and the server has read the writer's. */
static void lose_a_request(void)
{
	overlap_writes();
	consume(20);
	consume(10);
}

static void reply_by_pipe(struct link *replies)
{
	put(reader, &replies->client, 2);
	await(reader, &fifo.server);
	elapse(US);
	get(writer, &replies->server, 1);
	get(writer, &replies->server, 1);
}

static void reply_by_futex(struct link *replies)
{
	futex_wait(writer, 0x1000, SIGNAL_VALUE);
	futex_wake(reader, 0x1000, writer);
	await(reader, &fifo.server);
	elapse(US);
	leave(writer, 0);
}

static void check_roles_after_a_lost_request(void (*reply)(struct link *replies))
{
	struct link replies;
	u64 sent[3];

	open_link(&replies, SKETCH_KIND_PIPE);
	lose_a_request();
	reply(&replies);
	for (int i = 0; i < 3; i++) {
		sent[i] = produce(10);
		consume(10);
		elapse(US);
		reply(&replies);
	}
	stop();
	for (int i = 0; i < 3; i++)
		assert_path(result_at(sent[i]), CLIENT, FRONT);
}

static void a_reply_to_an_unlinked_request_is_no_job(void **state)
{
	check_roles_after_a_lost_request(reply_by_pipe);
}

static void a_signal_that_answers_an_unlinked_request_is_no_job(void **state)
{
	check_roles_after_a_lost_request(reply_by_futex);
}

static void an_unlinked_request_is_followed_to_the_next_stage(void **state)
{
	struct task *next = spawn(STORE);
	struct link onward;
	u64 read;

	open_link(&onward, SKETCH_KIND_PIPE);
	lose_a_request();
	read = machine.now;
	elapse(US);
	put(reader, &onward.client, 1);
	get(next, &onward.server, 1);
	await(next, &onward.server);
	finish();
	assert_path(result_at(read), FRONT, STORE);
}

static void a_write_that_has_been_read_overlaps_no_other(void **state)
{
	struct task *rival = spawn(BACK);
	u64 later;

	enter_write(writer, &fifo.client, 10);
	deliver(writer, 10);
	preempt(writer);
	consume(10);
	put(rival, &fifo.client, 20);
	leave(writer, 0);
	later = produce(5);
	consume(20);
	consume(5);
	finish();
	assert_int_equal(counter(SKE_UNLINKED), 0);
	assert_path(result_at(BOOT_NS), CLIENT, FRONT);
	assert_path(result_at(BOOT_NS + US), BACK, FRONT);
	assert_path(result_at(later), CLIENT, FRONT);
}

static void readers_that_return_out_of_order_stay_unlinked(void **state)
{
	struct task *slow = spawn(BACK);
	u64 later;

	produce(10);
	produce(10);
	enter_read(slow, &fifo.server);
	collect(slow, 10);
	consume(10);
	elapse(US);
	leave(slow, 0);
	await(slow, &fifo.server);
	later = produce(10);
	consume(10);
	finish();
	assert_int_equal(counter(SKE_UNLINKED), 2);
	assert_int_equal(machine.nr_results, 3);
	assert_path(result_at(later), CLIENT, FRONT);
}

/* @slow is a known reader of the pipe, and has the first of two messages but has not returned. */
static void overtake(struct task *slow)
{
	produce(10);
	get(slow, &fifo.server, 10);
	produce(10);
	produce(10);
	enter_read(slow, &fifo.server);
	collect(slow, 10);
	consume(10);
}

static void an_overtaken_reader_does_not_take_a_later_message(void **state)
{
	struct task *slow = spawn(BACK);
	u64 later;

	overtake(slow);
	elapse(US);
	later = produce(10);
	elapse(US);
	leave(slow, 0);
	await(slow, &fifo.server);
	consume(10);
	finish();
	assert_int_equal(counter(SKE_UNLINKED), 2);
	assert_path(result_at(later), CLIENT, FRONT);
}

static void an_overtaken_reader_that_never_returns_is_given_up(void **state)
{
	u64 last = 0;

	overtake(spawn(BACK));
	for (u32 i = 0; i <= SKE_MAX_BEHIND; i++) {
		elapse(US);
		last = produce(10);
		consume(10);
	}
	finish();
	assert_int_equal(counter(SKE_UNLINKED), SKE_MAX_BEHIND + 1);
	assert_path(result_at(last), CLIENT, FRONT);
}

static void bytes_from_before_tracing_delay_linking_until_the_pipe_is_empty(void **state)
{
	u64 sent;

	arrive(&fifo.server, 10);
	produce(10);
	consume(10);
	consume(10);
	sent = produce(10);
	consume(10);
	finish();
	assert_int_equal(counter(SKE_UNLINKED), 2);
	assert_int_equal(machine.nr_results, 3);
	assert_path(result_at(sent), CLIENT, FRONT);
}

static void a_failed_write_is_no_message(void **state)
{
	u64 sent;

	enter_write(writer, &fifo.client, 10);
	leave(writer, 0);
	sent = produce(10);
	consume(10);
	finish();
	assert_int_equal(machine.nr_results, 1);
	assert_path(result_at(sent), CLIENT, FRONT);
}

static void draining_a_full_pipe_is_a_wait_and_no_hand_off(void **state)
{
	enter_write(writer, &fifo.client, 8192);
	deliver(writer, 4096);
	block(writer);
	elapse(9 * US);
	enter_read(reader, &fifo.server);
	wake(reader, writer, 0);
	leave(reader, 4096);
	leave(writer, 0);
	finish();
	assert_int_equal(machine.nr_results, 1);
	assert_int_equal(results->time_ns[0][SKETCH_TIME_FULL], 9 * US);
	assert_int_equal(edges_between(FRONT, CLIENT, SKETCH_KIND_PIPE, SKETCH_WHY_FULL).wait_ns,
			 9 * US);
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		PIPE_TEST(a_split_read_extends_one_slice),
		PIPE_TEST(a_read_belongs_to_the_message_of_its_first_byte),
		PIPE_TEST(the_reader_may_return_before_the_writer),
		PIPE_TEST(a_backlog_keeps_its_order),
		PIPE_TEST(messages_past_the_backlog_are_counted_and_unlinked),
		PIPE_TEST(overlapping_writers_stay_unlinked),
		PIPE_TEST(a_reply_to_an_unlinked_request_is_no_job),
		PIPE_TEST(a_signal_that_answers_an_unlinked_request_is_no_job),
		PIPE_TEST(an_unlinked_request_is_followed_to_the_next_stage),
		PIPE_TEST(a_write_that_has_been_read_overlaps_no_other),
		PIPE_TEST(readers_that_return_out_of_order_stay_unlinked),
		PIPE_TEST(an_overtaken_reader_does_not_take_a_later_message),
		PIPE_TEST(an_overtaken_reader_that_never_returns_is_given_up),
		PIPE_TEST(bytes_from_before_tracing_delay_linking_until_the_pipe_is_empty),
		PIPE_TEST(a_failed_write_is_no_message),
		PIPE_TEST(draining_a_full_pipe_is_a_wait_and_no_hand_off),
	};

	return cmocka_run_group_tests_name("pipes", tests, NULL, NULL);
}
