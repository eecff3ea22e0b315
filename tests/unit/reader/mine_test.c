// SPDX-License-Identifier: GPL-2.0
/* Windows, patterns and bursts of captures whose every event is known. */
#include "watch/triggers.h"
#include "mine/mine.h"
#include "capture/trace.h"

#include "common.h"

#define LENGTH	(4 * SEC)

static struct mining *mining;

static void begin(struct mine_settings settings)
{
	mining = mining_new(observe((struct focus){}), settings);
	put_chunk(CHUNK_RECORDS, T0);
}

static void finish_at(__u64 ns)
{
	put_chunk(CHUNK_END, T0 + ns);
	model_finish(model);
	assert_int_equal(mining_finish(mining, &error), 0);
}

static int end_mining(void **state)
{
	mining_free(mining);
	return end_test(state);
}

/* Times count from the start of the capture. */
static struct sketch_slice slice_of(__u16 tier, unsigned int event, __u32 count, __u64 from,
				    __u64 ns)
{
	return (struct sketch_slice){
		.id = 1, .tier = tier, .start_ns = T0 + from, .end_ns = T0 + from + ns,
		.nr_events = 1, .events = { count << SKETCH_EVENT_BITS | event },
	};
}

static void put_slice(struct sketch_slice slice, __u16 flags, __u64 id)
{
	struct sketch_sketch head = { .header.flags = flags, .id = id };

	add_slice(&chunk, add_sketch(&chunk, head), slice);
	put_chunk(CHUNK_RECORDS, T0);
}

static void does(__u16 tier, unsigned int event, __u32 count, __u64 from, __u64 ns)
{
	put_slice(slice_of(tier, event, count, from, ns), SKETCH_BACKGROUND, 0);
}

static void sends(__u16 from, __u16 to, __u64 start, __u64 end, __u64 gap)
{
	for (__u64 at = start; at < end; at += gap) {
		struct sketch_slice slice = slice_of(to, READ, 1, at, 0);

		does(from, WRITE, 1, at, 0);
		slice.from_tier = from;
		put_slice(slice, 0, 1);
	}
}

static const struct item *item(const char *name)
{
	for (size_t i = 0; i < mining->nr_items; i++)
		if (!strcmp(mining->items[i].name, name))
			return &mining->items[i];
	return NULL;
}

static void a_long_slice_is_shared_out_and_not_repeated(void **state)
{
	begin((struct mine_settings){});
	does(APP, READ, 1003, 50 * MSEC, SEC);
	does(APP, WRITE, 2, 0, LENGTH);
	does(DB, READ, 7, 100 * MSEC, 100 * MSEC);
	does(DB, WRITE, 1000, -900 * MSEC, SEC);
	finish_at(LENGTH);
	assert_int_equal(mining->nr_windows, 40);
	assert_int_equal(item("app:read")->count, 1003);
	assert_int_equal(item("app:read")->support, 11);
	assert_in_range(item("app:read")->peak, 100, 101);
	assert_int_equal(item("app:write")->support, 2);
	assert_int_equal(item("db:read")->support, 1);
	assert_int_equal(item("db:write")->count, 100);
	assert_int_equal(mining->spread, 1005);
}

static void overlap_keeps_together_what_an_edge_would_part(void **state)
{
	begin((struct mine_settings){ .overlap_ns = 30 * MSEC, .support.count = 1 });
	does(APP, READ, 500, 95 * MSEC, 0);
	does(APP, WRITE, 500, 105 * MSEC, 0);
	finish_at(800 * MSEC);
	assert_int_equal(mining->nr_windows, 11);
	assert_int_equal(item("app:read")->count, 500);
	assert_int_equal(item("app:read")->support, 2);
	assert_int_equal(mining->nr_patterns, 1);
	assert_int_equal(mining->patterns->nr_items, 2);
	assert_int_equal(mining->patterns->first_ns, 70 * MSEC);
}

/* The server has another client, and two busier programs never stop. */
static void floods_lead_though_others_are_busier(void **state)
{
	begin((struct mine_settings){ .window_ns = 250 * MSEC });
	for (__u64 at = 0; at < LENGTH; at += SEC)
		sends(CLIENT, APP, at, at + 200 * MSEC, MSEC / 2);
	sends(SPINNER, APP, 0, LENGTH, 50 * MSEC);
	sends(DB, HOLDER, 0, LENGTH, MSEC / 4);
	does(SPINNER, READ, 1000000, 0, LENGTH);
	finish_at(LENGTH);
	assert_string_equal(mining->patterns[0].tiers, "app client");
	assert_int_equal(mining->patterns[0].support, 4);
	assert_int_equal(mining->patterns[0].events, 2 * 1600 + 4 * 5);
	assert_false(mining->patterns[0].always_on);
	assert_string_equal(mining->patterns[1].tiers, "db holder");
	assert_true(mining->patterns[1].always_on);
	for (size_t i = 2; i < mining->nr_patterns; i++)
		assert_true(mining->patterns[i].variant);
	assert_string_equal(mining->items[0].name, "spinner:read");
	assert_true(item("spinner:read")->background && item("spinner:write")->background);
}

static void a_quiet_habit_is_background_in_short_windows_too(void **state)
{
	begin((struct mine_settings){ .window_ns = 25 * MSEC });
	sends(CLIENT, APP, 0, LENGTH, 300 * MSEC);
	finish_at(LENGTH);
	assert_int_equal(mining->nr_patterns, 0);
	assert_true(item("client:write")->background);
}

/* No message passes between any two. */
static void strangers_are_joined_only_if_they_keep_coinciding(void **state)
{
	begin((struct mine_settings){ .window_ns = 50 * MSEC });
	for (__u64 at = 0; at < LENGTH; at += 500 * MSEC) {
		does(APP, WRITE, 100, at, 0);
		does(DB, READ, 100, at, 0);
	}
	does(CLIENT, READ, 5000, SEC, 700 * MSEC);
	does(HOLDER, READ, 5000, SEC, 700 * MSEC);
	finish_at(LENGTH);
	assert_int_equal(mining->nr_patterns, 3);
	assert_string_equal(mining->patterns[0].tiers, "app db");
	assert_float_equal(mining->patterns[0].lift, 10, 1e-4);
	assert_int_equal(mining->patterns[1].nr_tiers, 1);
}

static void a_rare_superset_does_not_hide_a_common_pattern(void **state)
{
	begin((struct mine_settings){});
	does(APP, READ, 10000, 0, SEC);
	does(APP, WRITE, 100, 0, 200 * MSEC);
	finish_at(LENGTH);
	assert_int_equal(mining->nr_patterns, 2);
	assert_int_equal(mining->patterns[0].support, 10);
	assert_int_equal(mining->patterns[1].support, 2);
	assert_true(mining->patterns[1].variant);
}

/* The pair starts with a flood of writes twice, and those windows rank above all of its ten. */
static void a_rare_leader_does_not_hide_a_pattern_from_the_service(void **state)
{
	static struct anomalies anomalies;

	mining = anomalies_mining_new(observe((struct focus){}));
	put_chunk(CHUNK_RECORDS, T0);
	for (__u64 at = 0; at < LENGTH; at += 2 * SEC) {
		sends(CLIENT, APP, at, at + 500 * MSEC, 10 * MSEC);
		does(CLIENT, READ, 1000, at, 0);
		does(APP, WRITE, 1000, at, 0);
	}
	finish_at(LENGTH);
	anomalies_add_mining(&anomalies, mining, "sketch");
	assert_int_equal(anomalies.count, 1);
	assert_string_equal(anomalies.items[0].reason.text,
			    "events of app client came together in 10 of 40 windows");
}

static void a_burst_has_its_time_and_size(void **state)
{
	begin((struct mine_settings){});
	does(APP, READ, 4000, 0, LENGTH);
	does(APP, READ, 3000, SEC, 300 * MSEC);
	does(APP, READ, 300, 2 * SEC, 100 * MSEC);
	does(DB, WRITE, 900, LENGTH - 100 * MSEC, 100 * MSEC);
	finish_at(LENGTH);
	assert_int_equal(mining->nr_bursts, 2);
	assert_ptr_equal(mining->bursts[0].item, item("app:read"));
	assert_int_equal(mining->bursts[0].start_ns, SEC);
	assert_int_equal(mining->bursts[0].end_ns, 1300 * MSEC);
	assert_int_equal(mining->bursts[0].count, 3300);
	assert_int_equal(mining->bursts[0].usual, 100);
	assert_false(mining->bursts[0].open);
	assert_true(mining->bursts[1].open);
}

static void put_stats(const char *text)
{
	chunk.size = strlen(text);
	memcpy(chunk.data, text, chunk.size);
	put_chunk(CHUNK_STATS, T0);
}

static void the_turns_of_a_budget_are_no_bursts(void **state)
{
	begin((struct mine_settings){});
	put_stats("elapsed_ns=0\nlost_budget_ns=0\n");
	for (__u64 at = 0; at < LENGTH; at += 500 * MSEC) {
		does(APP, WRITE, 1000, at, 100 * MSEC);
		does(DB, READ, 1000, at, 100 * MSEC);
	}
	put_stats("elapsed_ns=800000000\nlost_budget_ns=3200000000\n");
	finish_at(LENGTH);
	assert_int_equal(mining->nr_bursts, 0);
	assert_int_equal(mining->patterns[0].nr_tiers, 1);
	assert_contains(mining->caveats.items[0], "budget");
}

static void the_recorder_is_only_background(void **state)
{
	begin((struct mine_settings){});
	capture->facts.recorder = TID(APP);
	does(APP, READ, 3000, SEC, 300 * MSEC);
	finish_at(LENGTH);
	assert_int_equal(mining->nr_bursts + mining->nr_patterns, 0);
	assert_true(item("app:read")->background);
}

static void an_unfinished_sketch_counts_once(void **state)
{
	begin((struct mine_settings){});
	put_slice(slice_of(APP, READ, 5, 0, 0), SKETCH_UNFINISHED, 1);
	put_slice(slice_of(APP, READ, 5, 0, 0), SKETCH_UNFINISHED | SKETCH_EXEMPLAR, 1);
	put_slice(slice_of(APP, READ, 70, 0, 0), SKETCH_UNFINISHED | SKETCH_EXEMPLAR, 2);
	put_slice(slice_of(APP, READ, 900, 0, 0), SKETCH_EXEMPLAR, 3);
	finish_at(LENGTH);
	assert_int_equal(item("app:read")->count, 75);
}

static void tiers_of_one_name_make_one_item(void **state)
{
	add_tier(&chunk, 99, "app");
	begin((struct mine_settings){});
	does(APP, READ, 1, 0, 0);
	does(99, READ, 1, 0, 0);
	finish_at(LENGTH);
	assert_int_equal(mining->nr_items, 1);
}

static void what_is_past_the_last_window_is_counted(void **state)
{
	begin((struct mine_settings){ .window_ns = MSEC });
	does(APP, READ, 3, 0, 0);
	does(APP, READ, 4, 100 * SEC, 0);
	does(APP, WRITE, 1 << 20, 200 * SEC, ~0ULL - T0 - 200 * SEC);
	finish_at(100 * SEC);
	assert_int_equal(mining->nr_windows, MINE_MAX_WINDOWS);
	assert_int_equal(mining->events, 3);
	assert_contains(mining->caveats.items[0], "not 1048580 later events");
}

/* 513 tiers make 131,328 pairs, which is 256 more than fit. */
static void edges_past_the_limit_are_counted(void **state)
{
	const unsigned int first = 100, end = first + 513;

	begin((struct mine_settings){});
	for (unsigned int tier = first; tier < end; tier++) {
		add_tier(&chunk, tier, strf("tier%u", tier).text);
		for (unsigned int from = first; from < tier; from++) {
			struct sketch_slice slice = slice_of(tier, READ, 1, 0, 0);

			slice.from_tier = from;
			put_slice(slice, 0, 1);
		}
	}
	finish_at(LENGTH);
	assert_contains(mining->caveats.items[0], "256 messages and wake-ups did not fit");
}

/* Each of 40 windows lacks one of 40 items, so there are as many maximal sets as can be. */
static void add_every_mixture(void)
{
	for (__u64 window = 0; window < 40; window++) {
		for (unsigned int event = 0; event < 40; event++)
			if (event != window)
				does(APP, event, 100, window * 100 * MSEC, 0);
	}
}

static void too_many_patterns_are_refused(void **state)
{
	begin((struct mine_settings){ .support.count = 20 });
	add_every_mixture();
	put_chunk(CHUNK_END, T0 + 2 * LENGTH);
	model_finish(model);
	assert_int_equal(mining_finish(mining, &error), -1);
	assert_contains(error.text, "raise --support");
}

static void or_left_out_if_no_support_was_given(void **state)
{
	begin((struct mine_settings){});
	add_every_mixture();
	finish_at(2 * LENGTH);
	assert_contains(mining->caveats.items[0], "too many");
	assert_true(mining->least_support > 36);
}

static void single_events_belong_to_whoever_caused_them(void **state)
{
	struct trace_writer *writer = trace_writer_new(capture_sink(capture));
	const struct event events[] = {
		{ .type = SKETCH_EV_THREAD, .args = { 7, 7, APP }, .data = "app", .size = 3 },
		{ .type = SKETCH_EV_THREAD, .args = { 8, 8, DB }, .data = "db", .size = 2 },
		{ .type = SKETCH_EV_ENTER, .tid = 7, .args = { READ, -1, -1 } },
		{ .type = SKETCH_EV_EXIT, .tid = 7, .args = { READ } },
		{ .type = SKETCH_EV_TIMER, .tid = 7 },
		{ .type = SKETCH_EV_MIGRATE, .tid = 7, .args = { 8, 0, 1 } },
		{ .type = SKETCH_EV_SWITCH, .tid = 7, .args = { 0, SKETCH_STATE_RUNNABLE } },
		{ .type = SKETCH_EV_SWITCH, .tid = 0, .args = { 8, SKETCH_STATE_RUNNABLE } },
	};

	begin((struct mine_settings){});
	does(APP, READ, 1, 0, 0);
	for (size_t i = 0; i < ARRAY_SIZE(events); i++) {
		struct event event = events[i];

		event.time_ns = T0 + SEC + i;
		assert_int_equal(trace_writer_put(writer, &event, &error), 0);
	}
	assert_int_equal(trace_writer_finish(writer, &error), 0);
	trace_writer_free(writer);
	finish_at(LENGTH);
	assert_int_equal(mining->settings.source, SOURCE_EVENTS);
	assert_int_equal(mining->events, 4);
	assert_int_equal(mining->nr_windows, 1);
	assert_int_equal(item("app:read")->peak_ns, SEC);
	assert_true(item("[none]:timer") && item("db:migration") && item("app:preempt"));
}

static void tiers_of_one_name_are_apart_but_for_replicas(void **state)
{
	add_tier_in(&chunk, APP, "web", "/edge.service");
	add_tier_in(&chunk, DB, "web", "/docker-1001.scope");
	add_tier_in(&chunk, HOLDER, "web", "/docker-1002.scope");
	begin((struct mine_settings){});
	does(APP, READ, 100, 0, SEC);
	does(DB, READ, 20, 0, SEC);
	does(HOLDER, READ, 30, 0, SEC);
	does(CLIENT, READ, 7, 0, SEC);
	finish_at(SEC);
	assert_int_equal(item("web(edge.service):read")->count, 100);
	assert_int_equal(item("web(docker-*.scope):read")->count, 50);
	assert_int_equal(item("client:read")->count, 7);
}

#define MINE(name)	cmocka_unit_test_setup_teardown(name, start_test, end_mining)

int main(void)
{
	const struct CMUnitTest tests[] = {
		MINE(a_long_slice_is_shared_out_and_not_repeated),
		MINE(overlap_keeps_together_what_an_edge_would_part),
		MINE(floods_lead_though_others_are_busier),
		MINE(a_quiet_habit_is_background_in_short_windows_too),
		MINE(strangers_are_joined_only_if_they_keep_coinciding),
		MINE(a_rare_superset_does_not_hide_a_common_pattern),
		MINE(a_rare_leader_does_not_hide_a_pattern_from_the_service),
		MINE(a_burst_has_its_time_and_size),
		MINE(the_turns_of_a_budget_are_no_bursts),
		MINE(the_recorder_is_only_background),
		MINE(an_unfinished_sketch_counts_once),
		MINE(tiers_of_one_name_make_one_item),
		MINE(what_is_past_the_last_window_is_counted),
		MINE(edges_past_the_limit_are_counted),
		MINE(too_many_patterns_are_refused),
		MINE(or_left_out_if_no_support_was_given),
		MINE(single_events_belong_to_whoever_caused_them),
		MINE(tiers_of_one_name_are_apart_but_for_replicas),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
