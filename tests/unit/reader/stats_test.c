// SPDX-License-Identifier: GPL-2.0
/* sketch stats and the filter of sketch events, on events whose answers were worked out by hand. */
#include <errno.h>

#include "events/events.h"
#include "capture/event.h"
#include "stats/stats.h"

#include "common.h"

#define A	TID(APP)
#define B	TID(DB)

/* Microseconds after T0, CPU, who has it, type, arguments. */
#define EVENT(us, cpu, tid, type, ...) \
	((struct event){ T0 + (us) * USEC, tid, cpu, SKETCH_EV_##type, { __VA_ARGS__ }, NULL, 0 })
#define AT(...)	model->visitor.event(model, &EVENT(__VA_ARGS__))

static struct stats *stats;

static void begin(__u32 classes)
{
	chunk.now_ns = T0;
	load();
	capture->trace.classes = classes;
	capture->hello.cpus = 2;
	stats = stats_new(observe((struct focus){}));
}

static void finish(__u64 us)
{
	capture->last_ns = T0 + us * USEC;
	model_finish(model);
	stats_finish(stats);
}

static int end(void **state)
{
	if (stats)
		stats_free(stats);
	stats = NULL;
	return end_test(state);
}

static const struct stats_row *process(__u32 pid)
{
	return must_have(hashmap_find(&stats->processes, (struct row_key){ .pid = pid }));
}

static void assert_times(__u32 pid, __u64 user_us, __u64 kernel_us, __u64 interrupt_us)
{
	assert_int_equal(process(pid)->sums[STAT_USER_NS], user_us * USEC);
	assert_int_equal(process(pid)->sums[STAT_KERNEL_NS], kernel_us * USEC);
	assert_int_equal(process(pid)->sums[STAT_INTERRUPT_NS], interrupt_us * USEC);
}

static const struct syscall_stats *call(unsigned int id)
{
	return hashmap_find(&stats->total.calls, (struct syscall_key){ .call = id });
}

static void time_is_split_at_calls_and_interrupts(void **state)
{
	begin(DEFAULT_CLASSES);
	AT(0, 0, 0, SWITCH, A);
	AT(10, 0, A, ENTER, READ);
	AT(12, 0, A, SOFTIRQ_ENTRY, 3);
	AT(13, 0, A, IRQ_ENTRY, 24);
	AT(15, 0, A, IRQ_EXIT);
	AT(18, 0, A, SOFTIRQ_EXIT, 3);
	AT(20, 0, A, SWITCH, 0, SKETCH_STATE_SLEEPING);
	AT(30, 0, 0, IRQ_ENTRY, 24);
	AT(31, 0, 0, IRQ_EXIT);
	AT(50, 0, 0, SWITCH, A);
	AT(51, 0, A, EXIT, READ, -EAGAIN);
	AT(60, 0, A, MARK);
	finish(60);
	assert_times(A, 19, 5, 6);
	assert_true(call(READ)->durations.count == 1 && call(READ)->errors == 1);
	assert_true(call(READ)->durations.max_ns == 41 * USEC && call(READ)->cpu_ns == 5 * USEC);
	assert_true(stats->interrupt_ns == 7 * USEC && stats->busy_ns == 31 * USEC);
	/* Nothing was heard of the other CPU. */
	assert_true(stats->idle_ns == 29 * USEC && stats->unknown_ns == 60 * USEC);
}

static void nothing_is_charged_before_a_first_switch(void **state)
{
	begin(DEFAULT_CLASSES);
	AT(0, 0, EVENT_NO_TID, ENTER, READ);
	AT(5, 0, EVENT_NO_TID, EXIT, READ);
	AT(10, 0, EVENT_NO_TID, SWITCH, A);
	AT(14, 0, A, EXIT, WRITE);
	AT(20, 0, A, ENTER, READ);
	AT(21, 0, A, SWITCH, B, SKETCH_STATE_SLEEPING);
	AT(30, 0, B, SWITCH, 0, SKETCH_STATE_SLEEPING);
	finish(30);
	assert_times(A, 6, 5, 0);
	/* It slept without having made a call, so it never was in user space. */
	assert_times(B, 0, 9, 0);
	assert_true(!stats->total.calls.count && stats->calls_open == 2 && stats->processes.count == 2);
	assert_int_equal(stats->busy_ns, 20 * USEC);
}

static void a_loss_is_nobodys_time_and_no_long_call(void **state)
{
	begin(DEFAULT_CLASSES);
	AT(0, 0, A, ENTER, READ);
	AT(0, 1, B, ENTER, WRITE);
	AT(2, 0, A, IRQ_ENTRY, 24);
	AT(100, 0, A, LOST, 7);
	AT(101, 0, A, EXIT, READ);
	AT(110, 1, B, EXIT, WRITE);
	finish(110);
	assert_times(A, 9, 3, 0);
	assert_true(!call(READ) && stats->calls_in_doubt == 1 && stats->unknown_ns == 98 * USEC);
	/* This one never left a CPU that lost nothing. */
	assert_int_equal(call(WRITE)->durations.total_ns, 110 * USEC);
}

static void exec_in_a_thread_ends_in_the_leader(void **state)
{
	begin(DEFAULT_CLASSES);
	AT(0, 0, B, ENTER, WRITE);
	AT(5, 0, A, EXEC, B);
	AT(9, 0, A, EXIT, WRITE);
	finish(9);
	assert_true(call(WRITE)->durations.total_ns == 9 * USEC && !stats->calls_open);
}

static void periods_follow_the_load(void **state)
{
	begin(DEFAULT_CLASSES);
	AT(0, 0, 0, THREAD, A, A, capture_tier(capture, APP));
	AT(0, 0, 0, THREAD, B, B, capture_tier(capture, DB));
	AT(0, 0, 0, SWITCH, A);
	AT(2250000, 0, A, SWITCH, B);
	AT(9000000, 0, B, SWITCH, 0);
	finish(10000000);
	assert_true(stats->period_ns == SEC && stats->nr_periods == 10);
	assert_string_equal(stats->busiest[1]->name, "app");
	assert_string_equal(stats->busiest[2]->name, "db");
	assert_true(stats->busiest[2]->periods[2].cpu_ns == 750 * MSEC && !stats->busiest[9]);
	assert_int_equal(stats->total.periods[2].cpu_ns, SEC);
}

static void what_was_not_recorded_is_unknown(void **state)
{
	begin(CLASS_BIT(SKETCH_CLASS_SCHED) | CLASS_BIT(SKETCH_CLASS_FS));
	finish(1);
	assert_true(stats->knows[STAT_CPU_NS] && stats->knows_call_times);
	assert_false(stats->knows[STAT_USER_NS] || stats->knows[STAT_INTERRUPT_NS]);
}

static void slices_and_waits_tell_the_rest(void **state)
{
	size_t size;
	char *text;
	FILE *out = open_memstream(&text, &size);

	begin(0);
	add_lock_holder(&chunk);
	load();
	finish(2000000);
	assert_true(stats->total.sums[STAT_CPU_NS] && !stats->idle_ns);
	assert_int_equal(stats->total.waits[SKETCH_WHY_LOCK].total_ns, 10 * MSEC);
	print_json(out, stats_json(stats), false);
	print_stats_text(out, stats, false);
	fclose(out);
	assert_contains(text, "\"user_ns\": null");
	assert_contains(text, "unknown idle");
	assert_contains(text, "user unknown");
	free(text);
}

static void a_pause_is_not_idleness(void **state)
{
	begin(0);
	put_text(CHUNK_FACTS, "cpu cpu=0 busy_ns=0\ncpu cpu=0 busy_ns=1500000000\n");
	gaps_add(&capture->gaps, &(struct sketch_gap){ .from_ns = T0 + SEC });
	finish(10000000);
	assert_int_equal(stats->busy_ns, 1500 * MSEC);
	assert_int_equal(stats->idle_ns, 500 * MSEC);
	assert_int_equal(stats->unknown_ns, 2 * 9 * SEC);
}

static void the_filter_takes_who_did_it_and_to_whom(void **state)
{
	struct event_filter filter = {
		.window = { 5 * USEC, 9 * USEC }, .focus.pid = A, .cpu = 1,
		.classes = CLASS_BIT(SKETCH_CLASS_FS) | CLASS_BIT(SKETCH_CLASS_SCHED),
	};
	struct trace_threads threads = {};

#define PASSES(...)	event_passes(&filter, capture, &threads, &EVENT(__VA_ARGS__))
	begin(DEFAULT_CLASSES);
	assert_true(PASSES(5, 1, A, ENTER, READ) && PASSES(9, 1, B, WAKING, A) && PASSES(6, 1, B, LOST));
	assert_false(PASSES(4, 1, A, ENTER, READ) || PASSES(10, 1, A, ENTER, READ));
	assert_false(PASSES(5, 0, A, ENTER, READ) || PASSES(5, 1, B, ENTER, READ));
	assert_false(PASSES(5, 1, A, FAULT) || PASSES(5, 1, A, ENTER, 99));
	trace_threads_free(&threads);
}

static void hostile_text_stays_text(void **state)
{
	static const char line[] = "a=1 \033[2J\n\"\xff\0z";
	struct trace_threads threads = {};
	struct event name = EVENT(0, 0, A, THREAD, A), mark = EVENT(1, 0, A, MARK);
	struct listing listing = { .capture = capture, .threads = &threads };
	size_t size;
	char *text;

	begin(DEFAULT_CLASSES);
	listing.out = open_memstream(&text, &size);
	name.data = line;
	name.size = 6;
	mark.data = line;
	mark.size = sizeof(line) - 1;
	trace_threads_see(&threads, &name);
	listing_add(&listing, &mark);
	listing.json = true;
	listing_add(&listing, &mark);
	fclose(listing.out);
	assert_contains(text, " a\\x3d1\\x20\\x1b[ mark text=a=1 \\x1b[2J\\x0a\"\\xff\\x00z\n");
	assert_contains(text, "\"text\":\"a=1 \\\\x1b[2J\\\\x0a\\\"\\\\xff\\\\x00z\"}");
	free(text);
	trace_threads_free(&threads);
}

static const struct stats_row *owner(__u32 pid, __u32 life)
{
	return must_have(hashmap_find(&stats->processes,
				      (struct row_key){ .pid = pid, .life = life }));
}

static void name_thread(__u64 us, __u32 tid, unsigned int tier, const char *name)
{
	struct event event = EVENT(us, 0, 0, THREAD, tid, tid, capture_tier(capture, tier));

	event.data = name;
	event.size = strlen(name);
	model->visitor.event(model, &event);
}

static void each_owner_of_a_pid_has_a_row(void **state)
{
	begin(DEFAULT_CLASSES);
	name_thread(0, A, APP, "first");
	name_thread(0, B, DB, "second");
	AT(0, 0, 0, SWITCH, A);
	AT(10, 0, A, SWITCH, 0, SKETCH_STATE_DEAD);
	AT(900000, 0, 0, SWITCH, B);
	AT(900001, 0, B, FORK, A, A);
	AT(900002, 0, B, SWITCH, A, SKETCH_STATE_SLEEPING);
	AT(900032, 0, A, SWITCH, 0, SKETCH_STATE_DEAD);
	finish(900032);
	assert_string_equal(owner(A, 0)->name, "first");
	assert_int_equal(owner(A, 0)->sums[STAT_CPU_NS], 10 * USEC);
	assert_string_equal(owner(A, 1)->name, "second");
	assert_int_equal(owner(A, 1)->sums[STAT_CPU_NS], 30 * USEC);
	assert_true(stats->processes.count == 3 && stats->reused_ids == 1);
}

/* A thread is forked at @from_ns, and runs for @ns. */
static void add_life(unsigned int tier, __u32 tid, __u64 from_ns, __u64 ns)
{
	struct sketch_wait *wait = add_wait(&chunk, NULL, (struct sketch_wait){
		.tier = tier, .kind = SKETCH_KIND_FORK,
		.start_ns = from_ns, .woken_ns = from_ns, .ran_ns = from_ns + USEC,
	});

	wait->tid = tid;
	wait->tgid = tid;
	add_slice(&chunk, add_sketch(&chunk, (struct sketch_sketch){ .id = from_ns }),
		  (struct sketch_slice){
			.id = 1, .tier = tier, .start_ns = from_ns + USEC,
			.end_ns = from_ns + USEC + ns, .time_ns[SKETCH_TIME_RUN] = ns,
		  })->tid = tid;
}

static void also_without_single_events(void **state)
{
	begin(0);
	add_life(APP, A, T0, 2 * MSEC);
	add_life(DB, A, T0 + SEC, 5 * MSEC);
	load();
	finish(2000000);
	assert_string_equal(owner(A, 0)->name, "app");
	assert_int_equal(owner(A, 0)->sums[STAT_CPU_NS], 2 * MSEC);
	assert_string_equal(owner(A, 1)->name, "db");
	assert_int_equal(owner(A, 1)->sums[STAT_CPU_NS], 5 * MSEC);
}

static void programs_of_one_name_are_apart(void **state)
{
	add_tier_in(&chunk, DB, "app", "/other.service");
	begin(0);
	add_life(APP, 1, T0, MSEC);
	add_life(APP, 2, T0 + 10 * MSEC, MSEC);
	add_life(DB, 3, T0 + 20 * MSEC, MSEC);
	load();
	finish(30000);
	assert_true(stats->processes.count == 3 && stats->programs.count == 2);
}

#define STATS_TEST(name)	cmocka_unit_test_setup_teardown(name, start_test, end)

int main(void)
{
	const struct CMUnitTest tests[] = {
		STATS_TEST(time_is_split_at_calls_and_interrupts),
		STATS_TEST(nothing_is_charged_before_a_first_switch),
		STATS_TEST(a_loss_is_nobodys_time_and_no_long_call),
		STATS_TEST(exec_in_a_thread_ends_in_the_leader),
		STATS_TEST(periods_follow_the_load),
		STATS_TEST(what_was_not_recorded_is_unknown),
		STATS_TEST(slices_and_waits_tell_the_rest),
		STATS_TEST(a_pause_is_not_idleness),
		STATS_TEST(the_filter_takes_who_did_it_and_to_whom),
		STATS_TEST(hostile_text_stays_text),
		STATS_TEST(each_owner_of_a_pid_has_a_row),
		STATS_TEST(also_without_single_events),
		STATS_TEST(programs_of_one_name_are_apart),
	};

	return cmocka_run_group_tests_name("stats", tests, NULL, NULL);
}
