// SPDX-License-Identifier: GPL-2.0
/* "sketch diff" from records to its output. */
#include <jansson.h>

#include "diff/diff.h"

#include "common.h"

#define RUNS		10
#define REQUESTS	20

struct trial {
	__u64 delay_ns, stall_ns;	/* of every request, and of the first */
	const char *db, *stats, *facts;
	const char *db_cgroup;
	__u64 namesake_ns;	/* the delay of a second "db", if there is to be one */
	bool swapped, cut;
	unsigned int requests;	/* 0 for REQUESTS */
	unsigned int twin;	/* runs with the same one are one recording */
};

static struct runs runs;
static struct diff diff;
static char *text;

static void put_into(struct capture *to, enum chunk_type type, const char *data, __u64 now_ns)
{
	if (data) {
		chunk.size = strlen(data);
		memcpy(chunk.data, data, chunk.size);
	}
	chunk.type = type;
	chunk.now_ns = now_ns;
	assert_int_equal(capture_put(to, &chunk, &error), 0);
	chunk.size = 0;
}

static void add_run(unsigned int side, struct trial run)
{
	static unsigned int serial = 100;
	unsigned int number = run.twin ?: serial++;
	struct capture *one = capture_new();
	struct model *own = model_new(one, (struct focus){});
	struct measure *measure = measure_new(own);

	chunk.size = 0;
	add_names(&chunk);
	/* A tier that is named again gets another index, as after a new boot. */
	if (number % 3)
		add_tier(&chunk, APP, "other");
	add_tier(&chunk, APP, "app");
	if (run.db)
		add_tier(&chunk, DB, run.db);
	if (run.db_cgroup)
		add_tier_in(&chunk, DB, "db", run.db_cgroup);
	for (unsigned int i = 0; i < (run.requests ?: REQUESTS); i++) {
		__u64 delay = run.delay_ns + (i ? 0 : run.stall_ns) + number % 7 * USEC;
		struct sketch_sketch *sketch = add_request(&chunk, i + 1, i * 10 * MSEC, delay);
		struct sketch_stage app = sketch->stages[1];

		sketch->shape = number;
		sketch->stages[2].caller = 0;
		if (run.swapped) {
			sketch->stages[1] = sketch->stages[2];
			sketch->stages[2] = app;
		}
	}
	if (run.namesake_ns)
		add_tier_in(&chunk, DB, "db", strf("/run-u%u.scope", number).text);
	for (unsigned int i = REQUESTS; run.namesake_ns && i < 2 * REQUESTS; i++)
		add_request(&chunk, i + 1, i * 10 * MSEC, run.namesake_ns + number % 7 * USEC);
	put_into(one, CHUNK_RECORDS, NULL, T0 - number);
	put_into(one, CHUNK_STATS, run.stats ?: "", T0);
	put_into(one, CHUNK_FACTS, run.facts ?: "command line=load\\x20-n\n", T0);
	if (!run.cut)
		put_into(one, CHUNK_END, "", T0 + SEC);
	model_finish(own);
	measure_finish(measure, &runs, side, "run\n.sketch");
	measure_free(measure);
	input_free(own);
}

static void print_diff_json(FILE *out, const struct diff *diff)
{
	print_json(out, diff_json(diff), false);
}

static void print_text(FILE *out, const struct diff *diff)
{
	print_diff_text(out, diff, &(struct repeats){});
}

static void print(void (*format)(FILE *out, const struct diff *diff))
{
	size_t size;
	FILE *out;

	free(text);
	out = open_memstream(&text, &size);
	format(out, &diff);
	fclose(out);
}

static void compare_runs(unsigned int count, struct trial a, struct trial b)
{
	for (unsigned int i = 0; i < count; i++) {
		add_run(SIDE_A, a);
		add_run(SIDE_B, b);
	}
	diff_runs(&diff, &runs, (struct rules){});
	print(print_text);
	for (const char *line = text; *line; line = strchr(line, '\n') + 1)
		assert_in_range(strcspn(line, "\n"), 0, 72);
}

static int forget(void **state)
{
	diff_free(&diff);
	runs_free(&runs);
	diff = (struct diff){ 0 };
	runs = (struct runs){ 0 };
	return 0;
}

static void the_part_that_moved_is_named(void **state)
{
	json_t *root, *part;

	compare_runs(RUNS, (struct trial){ .delay_ns = MSEC },
		     (struct trial){ .delay_ns = 3 * MSEC });
	assert_contains(text, "verdict: worse");
	assert_contains(text, "db in client>app>db\n  sleep       1.00 ms 3.00 ms +2.00 ms");
	assert_int_equal(diff.notes.count, 0);

	print(print_diff_json);
	root = json_loads(text, 0, NULL);
	assert_int_equal(json_array_size(json_object_get(root, "parts")), 2);
	part = json_array_get(json_object_get(root, "parts"), 0);
	assert_string_equal(json_string_value(json_object_get(part, "tier")), "db");
	assert_in_range(json_real_value(json_object_get(part, "change")), 1990 * USEC, 2010 * USEC);
	json_decref(root);
}

static void so_is_a_part_that_moved_only_in_the_tail(void **state)
{
	compare_runs(RUNS, (struct trial){ .delay_ns = MSEC },
		     (struct trial){ .delay_ns = 600 * USEC, .stall_ns = 8 * MSEC });
	assert_contains(text, "verdict: mixed");
	assert_contains(text, "sleep.tail  1.00 ms 8.60 ms +7.60 ms");
	assert_int_equal(diff.families[FAMILY_PARTS].count, 1);
}

static void parallel_stages_match_in_any_order(void **state)
{
	compare_runs(RUNS, (struct trial){ 0 }, (struct trial){ .swapped = true });
	assert_int_equal(runs.subjects[SUBJECT_SHAPE].count, 1);
	assert_int_equal(diff.verdict, VERDICT_SAME);
}

static void shapes_come_and_go(void **state)
{
	compare_runs(RUNS, (struct trial){ 0 }, (struct trial){ .db = "\1\2\3\4\5\6\7\33 >=\n\t\r\377" });
	assert_int_equal(diff.verdict, VERDICT_UNDECIDED);
	assert_contains(text, "went  client>app>db, 20 a run");
	assert_contains(text, "came  client>app>\\x01\\x02");
	assert_null(strchr(text, '\33'));
}

static void unlike_runs_are_pointed_out(void **state)
{
	add_run(SIDE_B, (struct trial){ .cut = true });
	compare_runs(1, (struct trial){ 0 },
		     (struct trial){ .stats = "mode_sched=1\nlost_ring=5\n", .facts = "command line=x\n" });
	assert_contains(text, "The command differs. A: 'load -n'. B: 'load -n' (1 of 2");
	assert_contains(text, "mode differs");
	assert_contains(text, "lost_ring");
	assert_contains(text, "cut short");
	assert_contains(text, "run\\x0a.sketch");
}

static void a_pause_does_not_shorten_the_command(void **state)
{
	compare_runs(RUNS, (struct trial){ .stats = "elapsed_ns=1000000000\nlost_budget_ns=0\n" },
		     (struct trial){ .stats = "elapsed_ns=200000000\nlost_budget_ns=800000000\n" });
	assert_int_equal(diff.verdict, VERDICT_SAME);
}

static void a_recording_counts_once(void **state)
{
	compare_runs(RUNS, (struct trial){ .delay_ns = MSEC, .twin = 1 },
		     (struct trial){ .delay_ns = 3 * MSEC, .twin = 2 });
	assert_contains(text, "verdict: undecided (1 run of A, 1 of B)");
	assert_contains(text, "given twice");
	print(print_diff_json);
	assert_contains(text, "\"low\": null");
}

static void a_recording_on_both_sides_is_noted(void **state)
{
	compare_runs(1, (struct trial){ .twin = 1 }, (struct trial){ .twin = 1 });
	assert_contains(text, "on both sides");
}

#define SHORT		"elapsed_ns=1000000000\n"
#define LONG		"elapsed_ns=1500000000\n"
#define HACKBENCH(time)	"command line=hackbench\noutcome seeks_score=1 score=" time \
			" rounding=0.001 lower_is_better=1 benchmark=hackbench unit=s\n"
#define OWN(score)	"command line=load\noutcome seeks_score=1 set_time=1 score=" score "\n"

/* Most of a short benchmark's duration is its start. */
static void the_score_overrules_the_duration_and_the_latency(void **state)
{
	json_t *root, *score;

	compare_runs(RUNS, (struct trial){ .stats = LONG, .facts = HACKBENCH("1.000"), .delay_ns = MSEC },
		     (struct trial){ .stats = SHORT, .facts = HACKBENCH("1.030") });
	assert_contains(text, "verdict: worse");
	assert_contains(text, "hackbench: s, lower is better\n  score         1.000   1.030    +3.0%");
	assert_true(strstr(text, "SCORE") < strstr(text, "END TO END"));
	assert_contains(text, "fell");
	print(print_diff_json);
	root = json_loads(text, 0, NULL);
	score = json_object_get(root, "score");
	assert_float_equal(json_real_value(json_object_get(score, "change")), 0.03, 1e-5);
	assert_string_equal(json_string_value(json_object_get(score, "verdict")), "worse");
	json_decref(root);
}

static void a_higher_score_is_better_unless_it_is_a_cost(void **state)
{
	compare_runs(RUNS, (struct trial){ .facts = OWN("0") }, (struct trial){ .facts = OWN("0.002") });
	assert_int_equal(diff.verdict, VERDICT_BETTER);
	print(print_diff_json);
	assert_contains(text, "\"change\": null");
}

static void a_set_time_is_never_judged(void **state)
{
	static const char *const facts[] = {
		(OWN("100")), "command line=wrk\\x20-d1\n",
		"command line=stress-ng\noutcome seeks_score=1\n",
		"command line=load\noutcome ending=stopped\n", "command line=sleep\\x201\n",
	};

	for (size_t i = 0; i < ARRAY_SIZE(facts); i++) {
		forget(NULL);
		compare_runs(RUNS, (struct trial){ .stats = SHORT, .facts = facts[i] },
			     (struct trial){ .stats = LONG, .facts = facts[i] });
		assert_int_equal(diff.verdict, VERDICT_SAME);
		assert_null(strstr(text, "\n  duration"));
	}
}

static void a_score_with_few_digits_bounds_little(void **state)
{
	struct trial run = { .facts = "outcome score=0.005 rounding=0.2 benchmark=hackbench\n" };

	compare_runs(RUNS, run, run);
	assert_int_equal(diff.verdict, VERDICT_UNDECIDED);
	assert_contains(text, "few digits");
}

static void a_side_that_fails_does_not_win(void **state)
{
	compare_runs(RUNS, (struct trial){ .stats = LONG },
		     (struct trial){ .stats = SHORT, .facts = "command line=x\noutcome ending=failed\n" });
	assert_int_equal(diff.verdict, VERDICT_UNDECIDED);
	assert_contains(text, "The command failed");
}

static void unlike_scores_are_not_compared(void **state)
{
	compare_runs(RUNS, (struct trial){ .facts = HACKBENCH("1") },
		     (struct trial){ .facts = OWN("2") });
	assert_int_equal(diff.verdict, VERDICT_UNDECIDED);
	assert_contains(text, "no score in common");
}

static void lost_records_are_no_fall_in_the_totals(void **state)
{
	struct trial whole = { .requests = 2 * REQUESTS };

	compare_runs(RUNS, whole, (struct trial){});
	assert_contains(text, "TOTALS MOVED");
	forget(NULL);
	compare_runs(RUNS, whole, (struct trial){ .stats = "lost_stream=200\n" });
	assert_null(strstr(text, "TOTALS MOVED"));
}

static void the_recorder_is_not_compared(void **state)
{
	const char *facts = strdup(strf("recorder pid=%u\ncommand line=load\n", TID(DB)).text);

	compare_runs(RUNS, (struct trial){ .delay_ns = MSEC, .facts = facts },
		     (struct trial){ .delay_ns = 3 * MSEC, .facts = facts });
	assert_int_equal(diff.verdict, VERDICT_SAME);
	assert_null(strstr(text, "db"));
	free((char *)facts);
}

/* Added up, the two would seem not to have changed at all. */
static void tiers_of_one_name_are_compared_apart(void **state)
{
	compare_runs(RUNS, (struct trial){ .delay_ns = MSEC, .namesake_ns = 3 * MSEC },
		     (struct trial){ .delay_ns = 3 * MSEC, .namesake_ns = MSEC });
	assert_contains(text, "verdict: mixed");
	assert_contains(text, "db(/db)");
	assert_contains(text, "db(run-*.scope)");
}

static void a_tier_that_was_moved_is_still_compared(void **state)
{
	compare_runs(RUNS, (struct trial){ .delay_ns = MSEC, .db_cgroup = "/free" },
		     (struct trial){ .delay_ns = 3 * MSEC, .db_cgroup = "/capped" });
	assert_contains(text, "verdict: worse");
	assert_contains(text, "db in client>app>db\n  sleep       1.00 ms 3.00 ms +2.00 ms");
}

static void also_beside_a_namesake(void **state)
{
	compare_runs(RUNS, (struct trial){ .delay_ns = MSEC, .namesake_ns = MSEC },
		     (struct trial){ .delay_ns = 3 * MSEC, .namesake_ns = MSEC,
				     .db_cgroup = "/b" });
	assert_contains(text, "verdict: worse");
	assert_contains(text, "db in client>app>db\n  sleep       1.00 ms 3.00 ms +2.00 ms");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(the_part_that_moved_is_named, forget),
		cmocka_unit_test_teardown(so_is_a_part_that_moved_only_in_the_tail, forget),
		cmocka_unit_test_teardown(parallel_stages_match_in_any_order, forget),
		cmocka_unit_test_teardown(shapes_come_and_go, forget),
		cmocka_unit_test_teardown(unlike_runs_are_pointed_out, forget),
		cmocka_unit_test_teardown(a_pause_does_not_shorten_the_command, forget),
		cmocka_unit_test_teardown(a_recording_counts_once, forget),
		cmocka_unit_test_teardown(a_recording_on_both_sides_is_noted, forget),
		cmocka_unit_test_teardown(the_score_overrules_the_duration_and_the_latency, forget),
		cmocka_unit_test_teardown(a_higher_score_is_better_unless_it_is_a_cost, forget),
		cmocka_unit_test_teardown(a_set_time_is_never_judged, forget),
		cmocka_unit_test_teardown(a_score_with_few_digits_bounds_little, forget),
		cmocka_unit_test_teardown(a_side_that_fails_does_not_win, forget),
		cmocka_unit_test_teardown(unlike_scores_are_not_compared, forget),
		cmocka_unit_test_teardown(lost_records_are_no_fall_in_the_totals, forget),
		cmocka_unit_test_teardown(the_recorder_is_not_compared, forget),
		cmocka_unit_test_teardown(tiers_of_one_name_are_compared_apart, forget),
		cmocka_unit_test_teardown(a_tier_that_was_moved_is_still_compared, forget),
		cmocka_unit_test_teardown(also_beside_a_namesake, forget),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
