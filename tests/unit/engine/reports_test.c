// SPDX-License-Identifier: GPL-2.0
/* Whatever a service reports, in whatever order, the linker ends, and gives all its memory back. */
#include "audit.h"
#include "engine/tracks.h"

#define RUNS		48
#define REPORTS		6000

static struct sk_io random_report(u64 *seed, u32 run, u32 number)
{
	static const u8 types[] = {
		SK_IO_REQUEST, SK_IO_REQUEST, SK_IO_RESULT, SK_IO_RESULT, SK_IO_RESULT, SK_IO_CALL, SK_IO_CALL,
		SK_IO_CALL, SK_IO_ANSWER, SK_IO_ANSWER, SK_IO_CONNECT, SK_IO_OVERLAP, SK_IO_JOIN,
		SK_IO_OWN_CALL, SK_IO_DROP,
	};
	u32 span = 4U << run % 6, goroutine = run & 8 ? random_below(seed, 4) : 0;

	return (struct sk_io) {
		.header.flags = types[random_below(seed, run & 1 ? 10 : ARRAY_SIZE(types))],
		.ns = machine.now - random_below(seed, 50 * US),
		.sketch = 1 + (run & 4 ? 0 : number / 8) + random_below(seed, span),
		.asked_ns = machine.now - random_below(seed, SK_SECOND),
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
		struct sk_linker *linker;
		u64 seed = (u64)run << 32;

		boot((struct setup){ .pending = run % 5 ? 1024 : 128 });
		linker = machine.shards[0]->linker;
		for (u32 i = 0; i < REPORTS; i++) {
			struct sk_io io = random_report(&seed, run, i);

			/* The engine makes these with no connection. */
			io.is_of_loop &= io.header.flags != SK_IO_JOIN;
			sk_linker_add(linker, &io);
			elapse(random_below(&seed, 2 * SK_MS));
			if (!random_below(&seed, 200))
				tick();
		}
		stop();
		assert_int_equal(linker->nr_free_nodes, linker->nr_nodes);
		assert_int_equal(linker->nr_free_tracks, linker->nr_tracks);
	}
}

int main(void)
{
	static const struct CMUnitTest tests[] = { TEST(any_reports_leave_the_pools_whole) };

	return cmocka_run_group_tests_name("reports", tests, NULL, NULL);
}
