// SPDX-License-Identifier: GPL-2.0
/* Chatter, and the busy servers that it must not be taken for, at the speed of real hardware. */
#include "why/why.h"

#include "common.h"

#define LENGTH	(200 * MSEC)
#define OPEN	3

struct load {
	__u64 client_ns, server_ns, server_sleep_ns, pause_ns;
	unsigned int server_event, server_calls, threads, in_flight;
	__u16 server_flags;
};

static const struct load flood = {
	.client_ns = 10 * USEC, .server_ns = 10 * USEC, .server_event = READ, .server_calls = 3,
	.threads = 1, .in_flight = 1,
};

/* Waking either side takes 5 us. Returns when the next request can be sent. */
static __u64 add_exchange(struct load load, __u64 start, unsigned int number)
{
	__u64 ns = load.client_ns + load.server_ns + load.server_sleep_ns + 10 * USEC;
	struct sketch_sketch *sketch = add_sketch(&chunk, (struct sketch_sketch){
		.id = number, .start_ns = start, .latency_ns = ns, .nr_stages = 2,
		.stages = { { .tier = CLIENT }, { .tier = APP } },
	});

	add_slice(&chunk, sketch, (struct sketch_slice){
		.header.flags = SKETCH_SLICE_ROOT | SKETCH_SLICE_ANSWER, .id = 1, .tier = CLIENT,
		.kind = SKETCH_KIND_TCP, .object = 6000, .start_ns = start, .end_ns = start + ns,
		.time_ns = { load.client_ns, 5 * USEC },
	})->tid += number % load.threads;
	add_slice(&chunk, sketch, (struct sketch_slice){
		.header.flags = load.server_flags, .id = 2, .parent = 1, .tier = APP,
		.kind = SKETCH_KIND_TCP, .sent_ns = start, .start_ns = start, .end_ns = start + ns,
		.time_ns = { load.server_ns, 5 * USEC, [SKETCH_TIME_SLEEP] = load.server_sleep_ns },
		.nr_events = 1,
		.events = { load.server_calls << SKETCH_EVENT_BITS | load.server_event },
	});
	put_chunk(CHUNK_RECORDS, T0);
	return start + ns / load.in_flight + load.pause_ns;
}

static struct diagnosis *diagnose(struct load load)
{
	struct sketch_event open = { .id = OPEN, .name = "openat" };
	struct diagnosis *diagnosis = diagnosis_new(observe((struct focus){}));
	unsigned int number = 1;

	add_record(&chunk, SKETCH_REC_EVENT, &open, sizeof(open));
	put_chunk(CHUNK_RECORDS, T0);
	for (__u64 at = T0; at < T0 + LENGTH;)
		at = add_exchange(load, at, number++);
	put_chunk(CHUNK_END, T0 + LENGTH);
	model_finish(model);
	diagnosis_finish(diagnosis);
	return diagnosis;
}

static void a_flood_names_both_programs(void **state)
{
	struct diagnosis *diagnosis = diagnose(flood);
	const struct finding *finding = diagnosis->findings.items;

	assert_int_equal(diagnosis->findings.count, 1);
	assert_string_equal(finding->cause, "chatter");
	assert_string_equal(finding->culprit, "client");
	assert_string_equal(finding->victim, "app");
	assert_contains(finding->object, "6000");
	assert_contains(finding->evidence, "6667 requests");
	assert_int_equal(finding->lost_ns, 6667 * 30 * USEC);
	diagnosis_free(diagnosis);
}

static void busy_servers_are_no_chatter(void **state)
{
	struct load loads[] = { flood, flood, flood, flood, flood, flood, flood, flood, flood };

	loads[0].server_ns = 30 * USEC;
	loads[1].server_ns = 50 * USEC;
	loads[1].client_ns = 50 * USEC;
	loads[2].server_sleep_ns = 50 * USEC;
	loads[3].server_event = OPEN;
	loads[4].server_calls = 20;
	loads[5].server_flags = SKETCH_SLICE_ACCEPT;
	loads[6].in_flight = 2;
	loads[7].threads = 2;
	loads[8].pause_ns = 200 * USEC;
	for (size_t i = 0; i < ARRAY_SIZE(loads); i++) {
		struct diagnosis *diagnosis = diagnose(loads[i]);

		if (diagnosis->findings.count)
			fail_msg("load %zu: %s", i, diagnosis->findings.items->evidence);
		diagnosis_free(diagnosis);
		end_test(state);
		start_test(state);
	}
}

static void the_time_of_a_sketch_still_open_is_counted(void **state)
{
	struct diagnosis *diagnosis = diagnosis_new(observe((struct focus){}));
	struct sketch_sketch *open = add_sketch(&chunk, (struct sketch_sketch){
		.header.flags = SKETCH_UNFINISHED | SKETCH_EXEMPLAR, .id = 1 });

	for (__u64 start = T0 - LENGTH; start <= T0; start += LENGTH)
		add_slice(&chunk, open, (struct sketch_slice){
			.tier = APP, .start_ns = start, .end_ns = start + LENGTH,
			.time_ns = { LENGTH } });
	put_chunk(CHUNK_RECORDS, T0);
	put_chunk(CHUNK_END, T0 + LENGTH);
	model_finish(model);
	diagnosis_finish(diagnosis);
	assert_contains(diagnosis->time_spent, "200 ms running (100% app)");
	diagnosis_free(diagnosis);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_flood_names_both_programs),
		TEST(busy_servers_are_no_chatter),
		TEST(the_time_of_a_sketch_still_open_is_counted),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
