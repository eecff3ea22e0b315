// SPDX-License-Identifier: GPL-2.0
/* Metrics, their text for Prometheus, and the triggers that draw on them. */
#include <stdio.h>

#include "watch/triggers.h"
#include "export/output.h"

#include "common.h"

#define PLACES	2
#define PATH	"client>app>db"

static struct metrics metrics;
static struct triggers triggers;
static char *text;

/* In the root cgroup, a tier has no label but its name. */
static void name_tier(unsigned int id, const char *name)
{
	add_tier_in(&chunk, id, name, "/");
}

static int start_capture(void)
{
	int result = start_test(NULL);

	name_tier(CLIENT, "client");
	name_tier(APP, "app");
	name_tier(DB, "db");
	return result;
}

static int start(void **state)
{
	metrics_init(&metrics, PLACES, 10);
	triggers_init(&triggers, &(struct trigger_settings){ .kinds = ~0U });
	return start_capture();
}

static int end(void **state)
{
	metrics_free(&metrics);
	free(text);
	text = NULL;
	return end_test(state);
}

static void put_stats(const char *stats)
{
	chunk.type = CHUNK_STATS;
	chunk.size = sprintf((char *)chunk.data, "%s", stats);
	load();
}

/* The chunk's sketches as one capture and one interval. The next begins with the usual names. */
static void end_interval(void)
{
	size_t size;
	FILE *out;

	load();
	for (size_t i = 0; i < capture->nr_sketches; i++) {
		const struct sketch_sketch *head = &capture->sketches[i].head;
		const char *label = metrics_add_sketch(&metrics, capture, head);

		if (head->latency_ns >= triggers.least_ns)
			triggers_check_sketch(&triggers, &metrics, capture, head, label);
	}
	metrics_end_capture(&metrics, capture);
	metrics_end_interval(&metrics);
	free(text);
	out = open_memstream(&text, &size);
	print_prometheus(out, &metrics);
	fclose(out);
	capture_free(capture);
	start_capture();
}

static void add_requests(const char *db, unsigned int count, __u64 latency_ns)
{
	name_tier(DB, db);
	for (unsigned int i = 1; i <= count; i++)
		add_request(&chunk, i, 0, latency_ns - REQUEST_NS);
}

static void buckets_hold_their_upper_bound(void **state)
{
	add_requests("db", 10, 2 * MSEC);
	add_requests("db", 1, 2 * MSEC + 1);
	add_requests("db", 1, 11 * SEC);
	add_request(&chunk, 50, 0, 0)->header.flags = SKETCH_PARTIAL;
	add_request(&chunk, 51, 0, 0)->header.flags = SKETCH_EXEMPLAR;
	end_interval();
	assert_contains(text, "_bucket{path=\"" PATH "\",le=\"0.0015\"} 0\n");
	assert_contains(text, "_bucket{path=\"" PATH "\",le=\"0.002\"} 10\n");
	assert_contains(text, "_bucket{path=\"" PATH "\",le=\"10\"} 11\n");
	assert_contains(text, "_bucket{path=\"" PATH "\",le=\"+Inf\"} 12\n");
	assert_contains(text, "_sum{path=\"" PATH "\"} 11.022000001\n");
	assert_contains(text, "partial_sketches_total{path=\"" PATH "\"} 1\n");
	assert_contains(text, "true_latency_seconds_total{path=\"" PATH "\",tier=\"app\"} 0.0048\n");
	assert_null(strstr(text, "coverage"));
}

static void labels_depend_on_neither_ids_nor_order(void **state)
{
	for (unsigned int interval = 0; interval < 2; interval++) {
		__u16 db = interval ? 500 : DB;
		struct sketch_stage parts[] = { { db, 0, 0, SEC }, { APP, 0, 0, 3 * SEC } };

		name_tier(db, "db");
		for (int i = 0; i < 10; i++)
			add_sketch(&chunk, (struct sketch_sketch){
				.shape = interval, .nr_stages = 3,
				.stages = { { CLIENT }, parts[interval], parts[!interval] },
			});
		end_interval();
	}
	assert_contains(text, "_count{path=\"" PATH "\"} 20\n");
	assert_contains(text, "{path=\"" PATH "\",tier=\"db\"} 20\n");
	assert_contains(text, "{path=\"" PATH "\",tier=\"app\"} 60\n");
}

/* node_exporter refuses a whole file that has one series twice. */
static void no_name_makes_a_series_twice(void **state)
{
	add_requests("app", 10, MSEC);
	name_tier(HOLDER, "[other]");
	for (int i = 0; i < 10; i++)
		add_sketch(&chunk, (struct sketch_sketch){ .nr_stages = 1, .stages = { { HOLDER } } });
	add_requests("\"\\\n", 10, MSEC);
	end_interval();
	assert_contains(text, "{path=\"client>app>app\",tier=\"app\"} 0.007\n");
	assert_contains(text, "_count{path=\"client>app>\\\"\\\\x5c\\\\x0a\"} 10\n");
	assert_contains(text, "_count{path=\"[other]\"} 10\n");
	for (char *line = strstr(text, "\nsketch_"); line; line = strstr(line + 1, "\nsketch_"))
		assert_null(memmem(line + 1, strlen(line + 1), line, strcspn(line, " ") + 1));
}

static void passing_names_take_no_place_and_no_count_is_lost(void **state)
{
	for (unsigned int interval = 0; interval < 2 * SERIES_IDLE_INTERVALS; interval++) {
		add_requests(strf("job%ux", interval).text, 10, MSEC);
		end_interval();
	}
	assert_int_equal(metrics.paths.totals.count, PLACES);
	assert_contains(text, "_count{path=\"client>app>job0x\"} 10\n");
	assert_contains(text, "_count{path=\"[other]\"} 580\n");
	assert_contains(text, "labels_folded_total{label=\"path\"} 58\n");
}

static void run_intervals(unsigned int intervals, const char *one, const char *other)
{
	while (intervals--) {
		add_requests(one, 10, MSEC);
		add_requests(other, 10, MSEC);
		end_interval();
	}
}

static void steady_path_replaces_an_idle_one_which_later_resumes(void **state)
{
	run_intervals(1, "db", "old");
	run_intervals(SERIES_IDLE_INTERVALS - 1, "db", "new");
	assert_null(strstr(text, "new"));
	run_intervals(1, "db", "new");
	assert_contains(text, "_count{path=\"client>app>new\"} 10\n");
	assert_null(strstr(text, ">old"));
	run_intervals(SERIES_IDLE_INTERVALS, "db", "old");
	assert_contains(text, "_count{path=\"client>app>old\"} 20\n");
}

static void counters_rise_through_a_reset_of_the_module(void **state)
{
	load();
	put_stats("elapsed_ns=5000000000\nlost_budget_ns=0\nlost_waits=0\nlost_ring=3\n");
	put_stats("elapsed_ns=7000000000\nlost_budget_ns=0\nlost_waits=0\nlost_ring=8\n");
	end_interval();
	assert_contains(text, "\nsketch_coverage_ratio 1\n");
	assert_contains(text, "losses_total{counter=\"lost_waits\"} 0\n");
	load();
	put_stats("elapsed_ns=7000000000\nlost_budget_ns=0\nlost_ring=8\n");
	put_stats("elapsed_ns=1000000000\nlost_budget_ns=3000000000\nlost_ring=1\n");
	end_interval();
	assert_contains(text, "\nsketch_traced_seconds_total 3\n");
	assert_contains(text, "losses_total{counter=\"lost_ring\"} 6\n");
	assert_contains(text, "\nsketch_coverage_ratio 0.25\n");
	assert_null(strstr(text, "lost_budget_ns"));
}

static bool is_slow(const char *db, __u64 latency_ns)
{
	add_requests(db, 1, latency_ns);
	end_interval();
	return triggers_take(&triggers, 0) == 1U << TRIGGER_LATENCY;
}

static void usual_latency_sets_the_limit(void **state)
{
	assert_false(is_slow("db", SEC));
	for (int interval = 0; interval < 4; interval++) {
		add_requests("db", 100, MSEC);
		add_requests("disk", 100, 50 * MSEC);
		end_interval();
	}
	assert_false(is_slow("db", 99 * MSEC));
	assert_true(is_slow("db", 101 * MSEC));
	assert_false(is_slow("disk", 499 * MSEC));
	assert_true(is_slow("disk", 501 * MSEC));
}

static void limit_of_a_path_beats_the_general_one(void **state)
{
	triggers_init(&triggers, &(struct trigger_settings){
		.kinds = ~0U, .nr_limits = 2, .limits = { { { PATH }, SEC }, { {}, 5 * MSEC } },
	});
	assert_false(is_slow("db", 999 * MSEC));
	assert_true(is_slow("db", SEC + 1));
	assert_true(is_slow("cache", 6 * MSEC));
}

static bool is_news(enum trigger_kind kind, const char *label, __u64 seconds)
{
	struct anomaly anomaly = { .kind = kind, .label = strf("%s", label) };

	triggers_check_review(&triggers, &anomaly, 1, seconds * SEC);
	return triggers_take(&triggers, (seconds + 100) * SEC) == 1U << kind;
}

static void only_news_is_saved_and_each_kind_has_its_own_gap(void **state)
{
	assert_false(is_news(TRIGGER_PATTERN, "usual", 1));
	assert_true(is_news(TRIGGER_FINDING, "a", 10));
	assert_false(is_news(TRIGGER_FINDING, "b", 20));
	assert_int_equal(triggers.kinds[TRIGGER_FINDING].held_back, 1);
	assert_true(is_news(TRIGGER_BURST, "a", 30));
	assert_true(is_news(TRIGGER_FINDING, "b", 200));
	assert_false(is_news(TRIGGER_FINDING, "a", 3000));
	assert_false(is_news(TRIGGER_FINDING, "a", 6000));
	assert_true(is_news(TRIGGER_FINDING, "a", 10000));
	assert_false(is_news(TRIGGER_PATTERN, "usual", 10000));
	assert_true(is_news(TRIGGER_PATTERN, "rare", 10000));
}

static bool is_slow_tier_news(const char *label, __u64 ms, bool is_from_start, __u64 seconds)
{
	struct anomaly anomaly = {
		.kind = TRIGGER_FINDING, .label = strf("%s", label), .each_ns = ms * MSEC,
		.is_from_start = is_from_start,
	};

	triggers_check_review(&triggers, &anomaly, 1, seconds * SEC);
	return triggers_take(&triggers, 0);
}

static void a_tier_that_was_always_slow_is_news_only_when_it_grows(void **state)
{
	assert_false(is_slow_tier_news("api", 50, true, 10));
	assert_false(is_slow_tier_news("api", 65, true, 20));
	assert_true(is_slow_tier_news("api", 80, true, 30));
	assert_false(is_slow_tier_news("api", 100, true, 40));
	assert_true(is_slow_tier_news("db", 20, true, 50));
}

static void one_that_turns_slow_in_the_first_interval_is_news(void **state)
{
	assert_true(is_slow_tier_news("api", 50, false, 10));
}

static void services_of_one_name_have_series_of_their_own(void **state)
{
	add_tier_in(&chunk, APP, "db", "/pooler.service");
	for (unsigned int i = 0; i < 30; i++) {
		add_tier_in(&chunk, DB, "db", i < 10 ? "/a.service" : "/b.service");
		add_request(&chunk, i + 1, 0, i < 10 ? SEC : 0);
	}
	end_interval();
	assert_contains(text,
			"_count{path=\"client>db>db\",where=\">pooler.service>a.service\"} 10\n");
	assert_contains(text,
			"_count{path=\"client>db>db\",where=\">pooler.service>b.service\"} 20\n");
	assert_contains(text, ">a.service\",tier=\"db\",tier_where=\"a.service\"} 10.00");
	assert_contains(text, ">a.service\",tier=\"db\",tier_where=\"pooler.service\"} 0.00");
}

#define CASE(name)	cmocka_unit_test_setup_teardown(name, start, end)

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(buckets_hold_their_upper_bound),
		CASE(labels_depend_on_neither_ids_nor_order),
		CASE(no_name_makes_a_series_twice),
		CASE(passing_names_take_no_place_and_no_count_is_lost),
		CASE(steady_path_replaces_an_idle_one_which_later_resumes),
		CASE(counters_rise_through_a_reset_of_the_module),
		CASE(usual_latency_sets_the_limit),
		CASE(limit_of_a_path_beats_the_general_one),
		CASE(only_news_is_saved_and_each_kind_has_its_own_gap),
		CASE(a_tier_that_was_always_slow_is_news_only_when_it_grows),
		CASE(one_that_turns_slow_in_the_first_interval_is_news),
		CASE(services_of_one_name_have_series_of_their_own),
	};

	return cmocka_run_group_tests_name("metrics", tests, NULL, NULL);
}
