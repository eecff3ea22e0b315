// SPDX-License-Identifier: GPL-2.0
/* Whatever a service reports, in whatever order, the linker ends, and gives all its memory back. */
#include "audit.h"
#include "engine/tracks.h"

#define RUNS		48
#define REPORTS		6000

static struct ske_io random_report(u64 *seed, u32 run, u32 number)
{
	static const u8 types[] = {
		SKE_IO_REQUEST, SKE_IO_REQUEST,  SKE_IO_RESULT,  SKE_IO_RESULT,
		SKE_IO_RESULT,  SKE_IO_CALL,     SKE_IO_CALL,    SKE_IO_CALL,
		SKE_IO_ANSWER,  SKE_IO_ANSWER,   SKE_IO_CONNECT, SKE_IO_OVERLAP,
		SKE_IO_JOIN,    SKE_IO_OWN_CALL, SKE_IO_DROP,    SKE_IO_LAST,
	};
	u32 span = 4U << run % 6, goroutine = run & 8 ? random_below(seed, 4) : 0;

	return (struct ske_io) {
		.header.flags = types[random_below(seed, run & 1 ? 10 : ARRAY_SIZE(types))],
		.ns = machine.now - random_below(seed, 50 * US),
		.sketch = 1 + (run & 4 ? 0 : number / 8) + random_below(seed, span),
		.asked_ns = machine.now - random_below(seed, SKE_SECOND),
		.slice = 100 + number,
		.read = 100 + number - random_below(seed, 4),
		.input = 100 + number - random_below(seed, 4),
		.request = 100 + number - random_below(seed, 99),
		.tgid = 1 + random_below(seed, run % 12 == 11 ? 400 : 1 + run % 2),
		.tid = 1 + random_below(seed, 1 + run % 3),
		.goroutine = goroutine,
		.polls = number >> run % 10,
		.port = random_below(seed, 3),
		.is_shared = !random_below(seed, 50),
		.is_of_loop = !goroutine && (run & 16 ? random_below(seed, 2) : run & 2),
	};
}

static void any_reports_leave_the_pools_whole(void **state)
{
	for (u32 run = 0; run < RUNS; run++) {
		struct ske_linker *linker;
		u64 seed = (u64)run << 32;

		boot((struct setup){ .pending = run % 5 ? 1024 : 128 });
		linker = machine.shards[0]->linker;
		for (u32 i = 0; i < REPORTS; i++) {
			struct ske_io io = random_report(&seed, run, i);

			/* The engine makes these with no connection. */
			io.is_of_loop &= io.header.flags != SKE_IO_JOIN;
			ske_linker_add(linker, &io);
			elapse(random_below(&seed, 2 * SKE_MS));
			if (!random_below(&seed, 200))
				tick();
		}
		stop();
		assert_int_equal(linker->nr_free_nodes, linker->nr_nodes);
		assert_int_equal(linker->nr_free_tracks, linker->nr_tracks);
	}
}

/* A loop that makes no calls always has a further request in hand. Returns how many it answered. */
static u32 answer_with_one_in_hand(u32 requests)
{
	static struct link links[2];
	struct task *clients[] = { spawn(CLIENT), spawn(CLIENT) };
	struct task *loop = spawn_in(FRONT, 200 + machine.nr_tasks);

	for (u32 i = 0; i < requests; i++) {
		struct link *new = &links[i % 2], *old = &links[!(i % 2)];

		if (i < 2)
			open_link(new, SKETCH_KIND_TCP);
		elapse(US);
		put(clients[i % 2], &new->client, 1);
		get(loop, &new->server, 1);
		if (!i)
			continue;
		put(loop, &old->server, 1);
		get(clients[!(i % 2)], &old->client, 1);
	}
	return requests - 1;
}

static void a_service_with_no_calls_holds_no_answer_back(void **state)
{
	for (u32 requests = 8; requests <= 64; requests *= 2) {
		u32 answered;

		boot((struct setup){});
		answered = answer_with_one_in_hand(requests);
		view();
		/* The last may have more of its reply to come. */
		assert_in_range(machine.nr_results, answered - 1, answered);
	}
}

static void a_service_that_stops_reporting_keeps_no_track(void **state)
{
	struct ske_linker *linker;

	boot((struct setup){});
	linker = machine.shards[0]->linker;
	answer_with_one_in_hand(64);
	tick();
	assert_int_equal(linker->nr_free_tracks, linker->nr_tracks);

	/* This one falls silent in mid-request, as one that is killed does. */
	answer_with_one_in_hand(8);
	tick();
	assert_int_not_equal(linker->nr_free_tracks, linker->nr_tracks);
	elapse(SKE_REPORTING_NS);
	tick();
	assert_int_equal(linker->nr_free_tracks, linker->nr_tracks);
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		TEST(any_reports_leave_the_pools_whole),
		TEST(a_service_with_no_calls_holds_no_answer_back),
		TEST(a_service_that_stops_reporting_keeps_no_track),
	};

	return cmocka_run_group_tests_name("reports", tests, NULL, NULL);
}
