// SPDX-License-Identifier: GPL-2.0
/* Where a service's latency went, against the times that each test plants. */
#include "audit.h"
#include "engine/breakdown.h"

#define BYTES		100
#define REQUESTS	20

static struct task *client, *front, *back;
static struct link outer, inner;
static struct ske_breakdown breakdown;

static int start_tiers(void **state)
{
	boot((struct setup){ .no_sink = true });
	client = spawn_in(CLIENT, 1);
	front = spawn_in(FRONT, 2);
	back = spawn_in(BACK, 3);
	open_link(&outer, SKETCH_KIND_TCP);
	open_link(&inner, SKETCH_KIND_TCP);
	return 0;
}

#define TIERS_TEST(name)	cmocka_unit_test_setup_teardown(name, start_tiers, end_test)

static bool is_same_program(u16 tier, u16 other)
{
	return tier == other;
}

static u64 doing_ns(u16 tier, unsigned int doing)
{
	for (u32 i = 0; i < breakdown.nr_tiers; i++)
		if (breakdown.tiers[i].tier == tier)
			return breakdown.tiers[i].doing_ns[doing] / breakdown.latency.count;
	return 0;
}

static void assert_near(u64 ns, u64 expected_ms)
{
	assert_in_range(ns + 10 * US, expected_ms * SKE_MS, expected_ms * SKE_MS + 20 * US);
}

/* Whatever else holds, the parts add up. */
static void break_down(bool recent)
{
	struct ske_breakdown_source source = { &machine.shards[0]->shapes, recent,
					       is_same_program };
	u64 ns;

	view();
	ske_breakdown_make(&breakdown, &source, (struct ske_group){ .server = FRONT });
	ns = breakdown.unknown_ns + breakdown.unlisted_ns;
	for (u32 i = 0; i < breakdown.nr_tiers * SKE_DOINGS; i++)
		ns += breakdown.tiers[i / SKE_DOINGS].doing_ns[i % SKE_DOINGS];
	assert_in_range(ns, ske_elapsed(US, breakdown.latency.sum), breakdown.latency.sum);
}

static void ask(u64 unread_ns)
{
	elapse(US);
	put(client, &outer.client, BYTES);
	await(client, &outer.client);
	elapse(unread_ns);
	get(front, &outer.server, BYTES);
}

static void answer(void)
{
	put(front, &outer.server, BYTES);
	get(client, &outer.client, BYTES);
}

static void call_back(u64 sleep_ns)
{
	put(front, &inner.client, BYTES);
	await(front, &inner.client);
	get(back, &inner.server, BYTES);
	nap(back, sleep_ns);
	put(back, &inner.server, BYTES);
	get(front, &inner.client, BYTES);
}

static void wait_for_disk(u64 ns)
{
	idle(front, SKE_OP_NONE);
	elapse(ns);
	interrupt(front, SKE_FROM_INTERRUPT, SKE_WAKE_UNINTERRUPTIBLE | SKE_WAKE_IOWAIT);
	run(front);
}

/* As a runtime does whose request waits for a lock of its own. */
static void park(u64 ns)
{
	idle(front, SKE_OP_POLL);
	elapse(ns);
	interrupt(front, SKE_FROM_INTERRUPT, 0);
	run(front);
}

static void the_wait_for_a_peer_is_a_part(void **state)
{
	for (u32 i = 0; i < REQUESTS; i++) {
		ask(3 * SKE_MS);
		elapse(2 * SKE_MS);
		call_back(20 * SKE_MS);
		call_back(20 * SKE_MS);
		answer();
	}
	break_down(false);
	assert_int_equal(breakdown.latency.count, REQUESTS);
	assert_int_equal(breakdown.client, CLIENT);
	assert_int_equal(breakdown.tiers[0].ports.numbers[0], PORT);
	assert_near(doing_ns(FRONT, SKE_DOING_UNREAD), 3);
	assert_near(doing_ns(FRONT, SKETCH_TIME_RUN), 2);
	assert_near(doing_ns(BACK, SKETCH_TIME_SLEEP), 40);
	assert_int_equal(breakdown.tiers[2].calls, 2 * REQUESTS);
	assert_near(breakdown.tiers[2].call_ns / breakdown.tiers[2].calls, 20);
}

static void a_wait_after_the_answer_is_no_part(void **state)
{
	for (u32 i = 0; i < REQUESTS; i++) {
		ask(0);
		elapse(4 * SKE_MS);
		wait_for_disk(SKE_MS);
		answer();
		wait_for_disk(30 * SKE_MS);
	}
	break_down(false);
	assert_near(doing_ns(FRONT, SKETCH_TIME_RUN), 4);
	assert_near(doing_ns(FRONT, SKETCH_TIME_IO), 1);
}

static void an_open_request_changes_no_part(void **state)
{
	for (u32 i = 0; i < REQUESTS; i++) {
		ask(0);
		elapse(4 * SKE_MS);
		answer();
	}
	ask(0);
	nap(front, 2 * SKE_SECOND);
	nap(front, 2 * SKE_SECOND);
	break_down(false);
	assert_int_equal(breakdown.open, 1);
	assert_near(doing_ns(FRONT, SKETCH_TIME_RUN), 4);
	assert_int_equal(doing_ns(FRONT, SKETCH_TIME_SLEEP), 0);
}

static void a_farewell_is_no_open_request(void **state)
{
	put(client, &outer.client, BYTES);
	close_end(client, &outer.client);
	get(front, &outer.server, BYTES);
	end_task(front);
	pass_time(3 * SKE_SECOND);
	break_down(false);
	assert_int_equal(breakdown.open, 0);
}

static void uncertain_calls_blame_no_tier_but_bound_the_rest(void **state)
{
	for (u32 i = 0; i < REQUESTS; i++) {
		ask(0);
		ske_cpu_mark(cpu_of(front), front->t.ctx.sketch, SKE_MARK_UNCERTAIN);
		park(60 * SKE_MS);
		call_back(10 * SKE_MS);
		answer();
	}
	break_down(false);
	assert_near(doing_ns(FRONT, SKE_DOING_REST), 60);
	assert_near(breakdown.unknown_ns / REQUESTS, 10);
	assert_int_equal(doing_ns(BACK, SKETCH_TIME_SLEEP), 0);
}

/* The call that each request waits for is given to none, so its time could pass for the front's. */
static void unclaimed_calls_are_not_the_services_own_time(void **state)
{
	struct task *helper = spawn_in(FRONT, 4);

	for (u32 i = 0; i < REQUESTS; i++) {
		ask(0);
		ske_cpu_mark(cpu_of(front), front->t.ctx.sketch, SKE_MARK_UNCERTAIN);
		idle(front, SKE_OP_POLL);
		swap(front, helper);
		call_back(50 * SKE_MS);
		swap(front, helper);
		interrupt(front, SKE_FROM_INTERRUPT, 0);
		run(front);
		answer();
	}
	break_down(false);
	assert_near(breakdown.unknown_ns / REQUESTS, 50);
}

static void recent_parts_leave_the_past_out(void **state)
{
	for (u32 i = 0; i < 2 * REQUESTS; i++) {
		if (i == REQUESTS) {
			close_end(front, &outer.server);
			close_end(client, &outer.client);
			open_link(&outer, SKETCH_KIND_TCP);
			view();
			ske_shapes_checkpoint(&machine.shards[0]->shapes);
			ske_shapes_checkpoint(&machine.shards[0]->shapes);
		}
		ask(0);
		if (i < REQUESTS)
			nap(front, 50 * SKE_MS);
		else
			elapse(5 * SKE_MS);
		answer();
	}
	break_down(true);
	assert_int_equal(breakdown.latency.count, REQUESTS);
	assert_int_equal(doing_ns(FRONT, SKETCH_TIME_SLEEP), 0);
	assert_near(doing_ns(FRONT, SKETCH_TIME_RUN), 5);
	break_down(false);
	assert_near(doing_ns(FRONT, SKETCH_TIME_SLEEP), 25);
}

static void queue_for(enum sketch_queue_reason reason, u64 ns)
{
	struct sketch_queue queue = { .tier = FRONT };

	queue.part_ns[reason] = ns;
	ske_edges_add(&machine.shards[0]->edges, &(struct sketch_wait){ .tier = FRONT,
									.reason = SKETCH_WHY_CPU,
									.ran_ns = ns });
	ske_edges_add_queue(&machine.shards[0]->edges, &queue);
}

static void the_reason_for_queueing_follows_a_change(void **state)
{
	struct ske_edges *edges = &machine.shards[0]->edges;

	queue_for(SKETCH_QUEUE_SATURATION, 100 * SKE_SECOND);
	ske_edges_checkpoint(edges);
	ske_edges_checkpoint(edges);
	queue_for(SKETCH_QUEUE_QUOTA, SKE_SECOND);
	assert_int_equal(edges->queueing[FRONT].reason, SKETCH_QUEUE_QUOTA);
	assert_int_equal(edges->queueing[FRONT].reason_vote_ns, SKE_SECOND);
	/* No thread was behind these records, so the books would not balance. */
	ske_edges_reset(edges);
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		TIERS_TEST(the_wait_for_a_peer_is_a_part),
		TIERS_TEST(a_wait_after_the_answer_is_no_part),
		TIERS_TEST(an_open_request_changes_no_part),
		TIERS_TEST(a_farewell_is_no_open_request),
		TIERS_TEST(uncertain_calls_blame_no_tier_but_bound_the_rest),
		TIERS_TEST(unclaimed_calls_are_not_the_services_own_time),
		TIERS_TEST(recent_parts_leave_the_past_out),
		TIERS_TEST(the_reason_for_queueing_follows_a_change),
	};

	return cmocka_run_group_tests_name("breakdown", tests, NULL, NULL);
}
