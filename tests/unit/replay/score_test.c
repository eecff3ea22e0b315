// SPDX-License-Identifier: GPL-2.0
/* The scorer of links, on sketches that are made by hand to be wrong in one way each. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/util.h"
#include "bench/real/score.h"

/* Last, since it has a macro called fail. */
#include <cmocka.h>

enum { CLIENT = SKETCH_FIXED_TIERS, FRONT, API, CACHE };

/* Request 1 calls the API twice, and the second call asks the cache. Request 2 calls nobody. */
static const char log_text[] =
	"service=client id=1 tid=10 from_ns=1000000 until_ns=20000000\n"
	"service=client id=2 tid=11 from_ns=1000000 until_ns=20000000\n"
	"service=front id=1\n"
	"service=front id=2 took_ns=5\n"
	"service=api id=1.1 tid=30 from_ns=4100000 until_ns=4900000\n"
	"service=api id=1.2 tid=31 from_ns=6100000 until_ns=9900000\n"
	"service=cache id=1.2.1 tid=40 from_ns=7100000 until_ns=7900000\n";

/* A slice's id is its place here, from 1. Times are in milliseconds. */
static struct row {
	unsigned int sketch, parent, tier, tid, start, end, flags;
} rows[10];

static const struct row right_rows[ARRAY_SIZE(rows)] = {
	{ 1, 0, CLIENT, 10, 2, 19 }, { 1, 1, FRONT, 20, 3, 4 }, { 1, 2, API, 30, 4, 5 },
	{ 1, 3, FRONT, 20, 5, 6 }, { 1, 4, API, 31, 6, 7 }, { 1, 5, CACHE, 40, 7, 8 },
	{ 1, 6, API, 31, 7, 10 }, { 1, 7, FRONT, 20, 10, 11 },
	{ 2, 0, CLIENT, 11, 2, 19 }, { 2, 9, FRONT, 20, 12, 13 },
};

static unsigned int latency_ms;

static struct row *slice(unsigned int id)
{
	return &rows[id - 1];
}

static int start(void **state)
{
	memcpy(rows, right_rows, sizeof(rows));
	latency_ms = 17;
	return 0;
}

static int read_log(const char *text, union calls *calls)
{
	char path[] = "/tmp/score_test.XXXXXX";
	struct error error = {};
	int fd = mkstemp(path), result;

	assert_int_equal(write(fd, text, strlen(text)), strlen(text));
	close(fd);
	result = logs_read(path, calls, &error);
	unlink(path);
	return result;
}

static void add_sketch(struct capture *capture, unsigned int id)
{
	struct sketch sketch = {
		.head = { .id = id, .start_ns = 2 * MSEC, .latency_ns = latency_ms * MSEC },
		.first_slice = capture->nr_slices,
	};

	for (const struct row *row = rows; row < rows + ARRAY_SIZE(rows); row++)
		if (row->sketch == id)
			*array_add(capture->slices, capture->nr_slices) = (struct sketch_slice) {
				.header.flags = row->flags, .id = row - rows + 1, .parent = row->parent,
				.tier = row->tier, .tid = row->tid,
				.start_ns = row->start * MSEC, .end_ns = row->end * MSEC,
			};
	sketch.nr_slices = capture->nr_slices - sketch.first_slice;
	*array_add(capture->sketches, capture->nr_sketches) = sketch;
}

static void expect_score(unsigned int exact, unsigned int doubtful, unsigned int unmarked)
{
	static const char *const services[] = { "client", "front", "api", "cache" };
	struct capture *capture = capture_new();
	struct link_score score;
	union calls calls = {};

	for (size_t i = 0; i < ARRAY_SIZE(services); i++)
		snprintf(array_add(capture->tiers, capture->nr_tiers)->cgroup, SKETCH_CGROUP_LEN,
			 "/system.slice/%s.service", services[i]);
	add_sketch(capture, 1);
	add_sketch(capture, 2);
	assert_int_equal(read_log(log_text, &calls), 0);
	score = score_links(capture, &calls, 0);
	hashmap_free(&calls);
	capture_free(capture);
	assert_int_equal(score.requests, 2);
	assert_int_equal(score.exact, exact);
	assert_int_equal(score.doubtful, doubtful);
	assert_int_equal(score.unmarked, unmarked);
}

static void right_trees_are_exact(void **state)
{
	expect_score(2, 0, 0);
}

static void a_call_under_the_wrong_service(void **state)
{
	slice(6)->parent = 4;
	expect_score(1, 0, 1);
}

static void a_call_under_the_wrong_call_of_the_right_service(void **state)
{
	slice(6)->parent = 3;
	expect_score(1, 0, 1);
}

static void a_parent_that_is_missing_or_loops(void **state)
{
	slice(4)->parent = 99;
	expect_score(1, 0, 1);
	slice(4)->parent = 5;
	expect_score(1, 0, 1);
}

static void a_call_that_is_missing(void **state)
{
	slice(6)->sketch = 0;
	slice(7)->parent = 5;
	expect_score(1, 0, 1);
}

static void a_misplaced_call_spoils_both_requests(void **state)
{
	slice(3)->sketch = 2;
	slice(3)->parent = 10;
	slice(4)->parent = 2;
	expect_score(0, 0, 2);
}

static void a_front_that_was_not_seen(void **state)
{
	slice(10)->tier = SKETCH_TIER_REMOTE;
	expect_score(1, 0, 1);
}

static void two_requests_in_one_sketch(void **state)
{
	slice(9)->sketch = 1;
	slice(10)->sketch = 1;
	expect_score(0, 0, 2);
}

static void a_latency_that_is_too_short_or_too_long(void **state)
{
	latency_ms = 5;
	expect_score(1, 0, 1);
	latency_ms = 19;
	expect_score(0, 0, 2);
}

static void flags_only_mark(void **state)
{
	slice(2)->flags = SKETCH_SLICE_UNLINKED;
	expect_score(2, 1, 0);
	slice(6)->parent = 4;
	expect_score(1, 1, 0);
	slice(2)->flags = SKETCH_SLICE_REQUEST | SKETCH_SLICE_RESPONSE | SKETCH_SLICE_ANSWER;
	expect_score(1, 0, 1);
}

static void logs_that_do_not_add_up_are_refused(void **state)
{
	static const char *const texts[] = {
		"", "nonsense\n", "service=front id=1\n",
		"service=client id=1 tid=1 from_ns=1 until_ns=2\n",
		"service=client id=1 tid=1 from_ns=1 until_ns=2\nservice=a id=1\nservice=b id=1\n",
		"service=client id=1 tid=1 from_ns=1 until_ns=2\nservice=a id=1\nservice=b id=1.1.1\n",
	};

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		union calls calls = {};

		assert_int_equal(read_log(texts[i], &calls), -1);
		hashmap_free(&calls);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(right_trees_are_exact, start),
		cmocka_unit_test_setup(a_call_under_the_wrong_service, start),
		cmocka_unit_test_setup(a_call_under_the_wrong_call_of_the_right_service, start),
		cmocka_unit_test_setup(a_parent_that_is_missing_or_loops, start),
		cmocka_unit_test_setup(a_call_that_is_missing, start),
		cmocka_unit_test_setup(a_misplaced_call_spoils_both_requests, start),
		cmocka_unit_test_setup(a_front_that_was_not_seen, start),
		cmocka_unit_test_setup(two_requests_in_one_sketch, start),
		cmocka_unit_test_setup(a_latency_that_is_too_short_or_too_long, start),
		cmocka_unit_test_setup(flags_only_mark, start),
		cmocka_unit_test(logs_that_do_not_add_up_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
