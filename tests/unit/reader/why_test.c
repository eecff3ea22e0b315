// SPDX-License-Identifier: GPL-2.0
/* The rules of "sketch why" that planted faults in a guest reach seldom, or never. */
#include "lib/reorder.h"
#include "why/why.h"
#include "why/detector.h"

#include "common.h"

#define ROUND		(2 * SEC)
#define ROUNDS		LEAST_CASES
#define PROCESS		7
#define MUTEX		0x5000
#define DISK		(8 << 20)
#define NORMAL		120

static struct diagnosis *diagnosis;
static unsigned int rounds;

static void begin(struct focus focus)
{
	diagnosis = diagnosis_new(observe(focus));
	rounds = ROUNDS;
	put_chunk(CHUNK_RECORDS, T0);
}

/* What is staged happens once in each round. Times count from the start of that. */
static void waits(struct sketch_wait wait)
{
	wait.tid = wait.tid ?: TID(wait.tier);
	wait.tgid = PROCESS;
	wait.prio = wait.prio ?: NORMAL;
	wait.start_ns += T0;
	wait.woken_ns += T0;
	for (unsigned int i = 0; i < rounds; i++) {
		wait.ran_ns = wait.woken_ns;
		add_record(&chunk, SKETCH_REC_WAIT, &wait, sizeof(wait));
		wait.start_ns += ROUND;
		wait.woken_ns += ROUND;
	}
	put_chunk(CHUNK_RECORDS, T0);
}

static void futex_wait(__u32 tid, __u32 waker, __u64 address, __u8 reason, __u64 from, __u64 until)
{
	waits((struct sketch_wait){
		.tier = tid / 100, .tid = tid, .waker_tier = waker / 100, .waker_tid = waker,
		.kind = SKETCH_KIND_FUTEX, .call = SKETCH_CALL_FUTEX, .reason = reason,
		.object = address, .futex = address, .space = PROCESS,
		.start_ns = from, .woken_ns = until });
}

static void queues(struct sketch_queue queue, enum sketch_queue_reason reason, __u64 from, __u64 until)
{
	queue.tid = TID(queue.tier);
	queue.prio = queue.prio ?: NORMAL;
	queue.ran_ns = T0 + until;
	queue.part_ns[reason] = until - from;
	for (unsigned int i = 0; i < rounds; i++, queue.ran_ns += ROUND)
		add_record(&chunk, SKETCH_REC_QUEUE, &queue, sizeof(queue));
	put_chunk(CHUNK_RECORDS, T0);
}

static size_t finish(void)
{
	put_chunk(CHUNK_END, T0 + ROUNDS * ROUND);
	model_finish(model);
	diagnosis_finish(diagnosis);
	return diagnosis->findings.count;
}

static const struct finding *only(const char *cause, const char *culprit)
{
	assert_int_equal(finish(), 1);
	assert_string_equal(diagnosis->findings.items->cause, cause);
	assert_string_equal(diagnosis->findings.items->culprit_key, culprit);
	return diagnosis->findings.items;
}

static int end_diagnosis(void **state)
{
	diagnosis_free(diagnosis);
	return end_test(state);
}

/* Each CPU's records come in a batch of their own, so here the holder's come last. */
static void a_chain_is_followed_through_two_links(void **state)
{
	const struct finding *finding;

	begin((struct focus){ .comm = "client" });
	put_text(CHUNK_FACTS, "device major=8 minor=0 name=sda\n");
	waits((struct sketch_wait){ .tier = CLIENT, .waker_tier = APP, .waker_tid = TID(APP),
				    .kind = SKETCH_KIND_PIPE, .reason = SKETCH_WHY_FULL,
				    .object = 3, .woken_ns = SEC + 2 });
	futex_wait(TID(APP), TID(HOLDER), MUTEX, SKETCH_WHY_LOCK, 0, SEC + 1);
	waits((struct sketch_wait){ .tier = HOLDER, .kind = SKETCH_KIND_BLOCK, .object = DISK,
				    .reason = SKETCH_WHY_IO, .woken_ns = SEC });
	finding = only("disk", "sda");
	assert_string_equal(finding->victim, "client");
	assert_int_equal(finding->lost_ns, ROUNDS * (SEC + 2));
	assert_contains(finding->evidence, "holder");
}

static void io_before_the_holder_had_the_lock_is_not_blamed(void **state)
{
	begin((struct focus){ .pid = TID(APP) });
	waits((struct sketch_wait){ .tier = HOLDER, .kind = SKETCH_KIND_BLOCK, .object = DISK,
				    .reason = SKETCH_WHY_IO, .woken_ns = 800 * MSEC });
	futex_wait(TID(HOLDER), TID(DB), MUTEX, SKETCH_WHY_LOCK, 800 * MSEC, 810 * MSEC);
	futex_wait(TID(APP), TID(HOLDER), MUTEX, SKETCH_WHY_LOCK, 0, SEC);
	only("lock", "holder");
}

static void a_wait_is_blamed_on_all_the_holds_that_it_spans(void **state)
{
	begin((struct focus){ .comm = "client" });
	waits((struct sketch_wait){ .tier = HOLDER, .kind = SKETCH_KIND_BLOCK, .object = DISK,
				    .reason = SKETCH_WHY_IO, .woken_ns = 900 * MSEC });
	futex_wait(TID(DB), TID(HOLDER), MUTEX, SKETCH_WHY_LOCK, 0, 901 * MSEC);
	futex_wait(TID(CLIENT), TID(DB), MUTEX, SKETCH_WHY_LOCK, 0, SEC);
	only("disk", "dev:8:0");
}

static void a_lock_with_no_address_is_named_by_its_process(void **state)
{
	begin((struct focus){});
	futex_wait(TID(APP), TID(APP) + 1, 0, SKETCH_WHY_LOCK, 0, SEC);
	assert_string_equal(only("lock", "app")->object, "a lock of process 7");
}

static void two_waits_are_no_finding(void **state)
{
	begin((struct focus){});
	rounds = 2;
	futex_wait(TID(APP), TID(APP) + 1, MUTEX, SKETCH_WHY_LOCK, 0, SEC);
	queues((struct sketch_queue){ .tier = DB }, SKETCH_QUEUE_QUOTA, 0, SEC);
	assert_int_equal(finish(), 0);
}

static void nothing_rests_on_the_recorder(void **state)
{
	begin((struct focus){});
	put_text(CHUNK_FACTS, strf("recorder pid=%d\n", TID(SPINNER)).text);
	futex_wait(TID(APP), TID(SPINNER), MUTEX, SKETCH_WHY_LOCK, 0, SEC);
	queues((struct sketch_queue){ .tier = DB,
				      .behind_tier = SPINNER,
				      .behind_tid = TID(SPINNER) },
	       SKETCH_QUEUE_NEIGHBOUR, 0, SEC);
	assert_int_equal(finish(), 0);
}

static void but_throttling_counts_even_beside_it(void **state)
{
	struct sketch_queue queue = { .tier = DB,
				      .behind_tier = SPINNER,
				      .behind_tid = TID(SPINNER) };

	begin((struct focus){});
	put_text(CHUNK_FACTS, strf("recorder pid=%d\n", TID(SPINNER)).text);
	queue.part_ns[SKETCH_QUEUE_NEIGHBOUR] = MSEC;
	queues(queue, SKETCH_QUEUE_QUOTA, MSEC, SEC);
	assert_int_equal(only("quota", "/db")->lost_ns, ROUNDS * (SEC - MSEC));
}

static void one_neighbour_of_two_tiers_is_one_finding(void **state)
{
	const struct finding *finding;

	begin((struct focus){});
	queues((struct sketch_queue){ .tier = DB, .behind_tier = SPINNER }, SKETCH_QUEUE_NEIGHBOUR,
	       0, SEC);
	queues((struct sketch_queue){ .tier = APP, .behind_tier = SPINNER }, SKETCH_QUEUE_NEIGHBOUR,
	       0, SEC / 2);
	finding = only("neighbour", "spinner");
	assert_int_equal(finding->lost_ns, ROUNDS * (SEC + SEC / 2));
	assert_contains(finding->evidence, "It also held up app");
}

/* Of 1,200 ticks, 400 went on work and @stolen to the hypervisor. */
static void work_with_steal(unsigned int stolen)
{
	begin((struct focus){});
	put_text(CHUNK_FACTS, strf("meter of=cpus name= now_ns=1 user=0 steal=0\n"
				   "meter of=cpus name= now_ns=2 user=400 steal=%u\n",
				   stolen).text);
	futex_wait(TID(APP), TID(DB), MUTEX, SKETCH_WHY_EMPTY, 0, SEC);
}

static void stolen_time_is_named(void **state)
{
	work_with_steal(400);
	assert_contains(only("steal", "[hypervisor]")->evidence, "for 4.0 s: 50% of the time");
}

static void but_not_a_little(void **state)
{
	work_with_steal(20);
	assert_int_equal(finish(), 0);
}

static void a_cpu_that_is_slow_to_wake_is_not_left_idle(void **state)
{
	begin((struct focus){});
	queues((struct sketch_queue){ .tier = DB }, SKETCH_QUEUE_IDLE_CPU, 0, SEC / 2);
	queues((struct sketch_queue){ .tier = DB }, SKETCH_QUEUE_WAKING, SEC, SEC + SEC / 2);
	assert_int_equal(finish(), 0);
}

/* The module's verdict is the only one, or the views would disagree. */
static void waits_for_a_signal_are_no_lock(void **state)
{
	begin((struct focus){});
	for (__u64 i = 3; i < 200; i++)
		futex_wait(TID(APP) + i % 4, TID(APP) + (i + 3) % 4, MUTEX, SKETCH_WHY_EMPTY,
			   (i - 3) * 10 * MSEC, i * 10 * MSEC);
	assert_int_equal(finish(), 0);
}

/* dm-0 lies on sda, whose 100 writes took @lower_ms in all. Its own took a second. */
static const struct finding *wait_on_a_stack(const char *lower_ms, const char *culprit)
{
	begin((struct focus){});
	put_text(CHUNK_FACTS, strf("device major=8 minor=0 name=sda\n"
		 "device major=253 minor=0 name=dm-0\n"
		 "layer major=253 minor=0 lower_major=8 lower_minor=0\n"
		 "meter of=disk name=sda now_ns=1 writes=0 write_ms=0\n"
		 "meter of=disk name=dm-0 now_ns=1 writes=0 write_ms=0\n"
		 "meter of=disk name=sda now_ns=2 writes=100 write_ms=%s\n"
		 "meter of=disk name=dm-0 now_ns=2 writes=100 write_ms=1000\n", lower_ms).text);
	waits((struct sketch_wait){ .tier = DB, .kind = SKETCH_KIND_BLOCK, .object = 253 << 20,
				    .reason = SKETCH_WHY_IO, .woken_ns = SEC });
	return only("disk", culprit);
}

static void a_layer_that_takes_the_time_is_blamed(void **state)
{
	assert_string_equal(wait_on_a_stack("30", "dm-0")->object, "dev:253:0");
}

static void a_layer_that_only_passes_requests_on_is_not(void **state)
{
	assert_contains(wait_on_a_stack("970", "sda")->evidence, "through dm-0");
}

#define THREAD(tier, rest) "thread tgid=7 cpu=1 tier=" tier " cgroup=/" tier " " rest "\n"
#define STUCK(ns) THREAD("app", "tid=1100 state=blocked prio=10 kind=futex object=0x5000 " \
				"reason=lock state_ns=" #ns)

static void a_lock_that_is_never_released(void **state)
{
	begin((struct focus){});
	put_text(CHUNK_FACTS, STUCK(1500000000));
	assert_int_equal(only("lock", "app")->lost_ns, 1500 * MSEC);
}

static void a_wait_older_than_the_capture_is_left_alone(void **state)
{
	begin((struct focus){});
	put_text(CHUNK_FACTS, STUCK(9000000000));
	assert_int_equal(finish(), 0);
}

static void a_holder_that_never_runs(void **state)
{
	begin((struct focus){});
	put_text(CHUNK_FACTS, STUCK(9000000000)
		 THREAD("holder", "tid=1300 state=queued prio=30 state_ns=9000000000")
		 THREAD("spinner", "tid=1400 state=running prio=20 state_ns=9000000000"));
	assert_contains(only("priority-inversion", "spinner")->evidence, "likely holder, holder");
}

/* Each round, the holder queues behind a niced task in one wait, and runs in the other. */
static void invert_for(__u64 inverted_ns, __u64 plain_ns)
{
	begin((struct focus){});
	queues((struct sketch_queue){ .tier = APP, .behind_tier = SPINNER, .behind_prio = 130 },
	       SKETCH_QUEUE_NEIGHBOUR, 0, inverted_ns);
	futex_wait(TID(APP) + 1, TID(APP), MUTEX, SKETCH_WHY_LOCK, 0, inverted_ns + 1);
	futex_wait(TID(APP) + 1, TID(APP), MUTEX, SKETCH_WHY_LOCK, inverted_ns + 2,
		   inverted_ns + plain_ns);
}

static void an_inversion_explains_a_lock(void **state)
{
	invert_for(700 * MSEC, 250 * MSEC);
	only("priority-inversion", "spinner");
}

static void a_brief_inversion_does_not_hide_a_lock(void **state)
{
	invert_for(250 * MSEC, 700 * MSEC);
	assert_int_equal(finish(), 2);
	assert_string_equal(diagnosis->findings.items[0].cause, "lock");
	assert_string_equal(diagnosis->findings.items[1].cause, "priority-inversion");
}

static void a_limit_further_up_is_named(void **state)
{
	struct sketch_tier tier = { .id = DB, .name = "db", .program = "db", .cgroup = "/a \033/b" };

	add_record(&chunk, SKETCH_REC_TIER, &tier, sizeof(tier));
	begin((struct focus){ .cgroup = "/a \033/" });
	put_text(CHUNK_FACTS,
		 "cgroup path=/a\\x20\\x1b quota_us=20000 period_us=100000 periods=5 throttled=5\n"
		 "cgroup path=/a\\x20\\x1b quota_us=20000 period_us=100000 periods=25 throttled=23\n");
	queues((struct sketch_queue){ .tier = DB }, SKETCH_QUEUE_WAKING, 0, SEC);
	assert_contains(only("quota", "/a\\x20\\x1b")->evidence, "20% of one CPU, and ran out in 18 of 20");
}

static void queue_at_nice_19(struct focus focus)
{
	begin(focus);
	queues((struct sketch_queue){ .tier = DB, .prio = 139, .behind_tier = SPINNER },
	       SKETCH_QUEUE_NEIGHBOUR, 0, SEC);
}

static void a_patient_task_is_no_victim(void **state)
{
	queue_at_nice_19((struct focus){});
	assert_int_equal(finish(), 0);
}

static void unless_it_is_asked_about(void **state)
{
	queue_at_nice_19((struct focus){ .comm = "db-3" });
	assert_string_equal(only("neighbour", "spinner")->object, "/spinner");
}

static void masks_are_written_as_ranges(void **state)
{
	struct sketch_queue queue = { .mask = 0x800000000000010fULL, .mask_base = 64, .nr_allowed = 6 };

	begin((struct focus){});
	assert_string_equal(mask_str(&queue).text, "64-67,72,127");
	queue.nr_allowed = 9;
	assert_string_equal(mask_str(&queue).text, "64-67,72,127,... (9 in all)");
}

static void what_was_lost_is_said(void **state)
{
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	begin((struct focus){});
	put_text(CHUNK_FACTS, "recorder pid=1\n");
	put_text(CHUNK_STATS, "lost_waits=0\nunlinked=0\nsketches=0\nfolded_edges=0\n");
	put_text(CHUNK_STATS, "lost_waits=12\nunlinked=50\nsketches=100\nfolded_edges=3\n");
	assert_int_equal(finish(), 0);
	assert_int_equal(diagnosis->caveats.count, 2);
	print_why_text(out, diagnosis);
	fclose(out);
	assert_contains(text, "No findings in 6");
	assert_contains(text, "lost_waits=12");
	assert_contains(text, "50 messages had no known sender");
	assert_null(strstr(text, "folded_edges"));
	free(text);
}

static void count_in_order(void *data, void *record)
{
	assert_int_equal(*(__u64 *)record, (*(__u64 *)data)++);
}

static void records_are_put_in_order(void **state)
{
	__u64 passed = 0;
	struct reorder *order = reorder_new(sizeof(__u64), count_in_order, &passed);

	begin((struct focus){});
	for (__u64 i = 0; i < 1 << 18; i++)
		*(__u64 *)reorder_add(order, i ^ 0x2aaa) = i ^ 0x2aaa;
	reorder_flush(order);
	assert_int_equal(passed, 1 << 18);
	free(order);
}

/* The counters fell, so they were reset; the 30 messages since then all came from other hosts. */
static void joined_requests_are_not_unlinked_after_a_reset(void **state)
{
	struct host host = { .capture = capture, .served = 30 };
	struct model *joined = model_new(capture_new(), (struct focus){});
	struct diagnosis *whole = diagnosis_new(joined);

	begin((struct focus){});
	put_text(CHUNK_STATS, "unlinked=500\nsketches=500\n");
	put_text(CHUNK_STATS, "unlinked=30\nsketches=30\n");
	diagnosis_add_host(whole, &host, diagnosis);
	for (size_t i = 0; i < whole->caveats.count; i++)
		assert_null(strstr(whole->caveats.items[i], "no known sender"));
	diagnosis_free(whole);
	input_free(joined);
}

static void joined_requests_are_judged_by_the_time_traced(void **state)
{
	struct model *joined = model_new(capture_new(), (struct focus){});
	struct diagnosis *whole = diagnosis_new(joined);

	begin((struct focus){});
	gaps_add(&capture->gaps, &(struct sketch_gap){ .from_ns = T0 + 2 * SEC });
	put_chunk(CHUNK_END, T0 + 60 * SEC);
	whole->evidence.window_ns = 60 * SEC;
	diagnosis_add_host(whole, &(struct host){ .capture = capture }, diagnosis);
	assert_int_equal(whole->evidence.window_ns, 2 * SEC);
	diagnosis_free(whole);
	input_free(joined);
}

#define WHY(name)	cmocka_unit_test_setup_teardown(name, start_test, end_diagnosis)

int main(void)
{
	const struct CMUnitTest tests[] = {
		WHY(a_chain_is_followed_through_two_links),
		WHY(io_before_the_holder_had_the_lock_is_not_blamed),
		WHY(a_wait_is_blamed_on_all_the_holds_that_it_spans),
		WHY(a_lock_with_no_address_is_named_by_its_process),
		WHY(two_waits_are_no_finding),
		WHY(nothing_rests_on_the_recorder),
		WHY(but_throttling_counts_even_beside_it),
		WHY(one_neighbour_of_two_tiers_is_one_finding),
		WHY(stolen_time_is_named),
		WHY(but_not_a_little),
		WHY(a_cpu_that_is_slow_to_wake_is_not_left_idle),
		WHY(waits_for_a_signal_are_no_lock),
		WHY(a_layer_that_takes_the_time_is_blamed),
		WHY(a_layer_that_only_passes_requests_on_is_not),
		WHY(a_lock_that_is_never_released),
		WHY(a_wait_older_than_the_capture_is_left_alone),
		WHY(a_holder_that_never_runs),
		WHY(an_inversion_explains_a_lock),
		WHY(a_brief_inversion_does_not_hide_a_lock),
		WHY(a_limit_further_up_is_named),
		WHY(a_patient_task_is_no_victim),
		WHY(unless_it_is_asked_about),
		WHY(masks_are_written_as_ranges),
		WHY(what_was_lost_is_said),
		WHY(records_are_put_in_order),
		WHY(joined_requests_are_not_unlinked_after_a_reset),
		WHY(joined_requests_are_judged_by_the_time_traced),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
