// SPDX-License-Identifier: GPL-2.0
/* Today's engine on recorded runs of real software, against those programs' own logs. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zstd.h>

#include "bench/real/score.h"
#include "capture/capture.h"
#include "replay/input.h"
#include "replay/replay.h"

/* Last, since it has a macro called fail. */
#include <cmocka.h>

/* Tests run in tests/unit. */
#define RUNS		"../captures/real/"
#define REQUESTS	24

static struct link_score score_of(const char *front, bool replayed)
{
	struct capture *capture = capture_new();
	char input[64], live[64], log[64];
	struct link_score score;
	struct error error = {};
	union calls calls = {};

	snprintf(input, sizeof(input), RUNS "%s.input", front);
	snprintf(live, sizeof(live), RUNS "%s.sketch", front);
	snprintf(log, sizeof(log), RUNS "%s.log", front);
	if (logs_read(log, &calls, &error) ||
	    (replayed ? replay_input(input, live, capture_sink(capture), &error) :
			capture_load(capture, live, &error)))
		fail_msg("%s", error.text);
	assert_int_equal(capture->state, CAPTURE_WHOLE);
	score = score_links(capture, &calls, 0);
	hashmap_free(&calls);
	capture_free(capture);
	return score;
}

/* The module that made the recording sets the least that any later engine must reach. */
static struct link_score expect_no_worse(const char *front)
{
	struct link_score then = score_of(front, false), now = score_of(front, true);

	print_message("# %s: of %u, %u are exact, %u doubtful, and %u wrong and not marked\n", front,
		      now.requests, now.exact, now.doubtful, now.unmarked);
	assert_int_equal(then.requests, REQUESTS);
	assert_int_equal(now.requests, REQUESTS);
	assert_in_range(then.exact, 1, now.exact);
	assert_in_range(now.unmarked, 0, then.unmarked);
	return now;
}

static void nginx_is_exact(void **state)
{
	assert_int_equal(expect_no_worse("nginx").exact, REQUESTS);
}

static void go_is_no_worse(void **state)
{
	expect_no_worse("go");
}

static void node_with_redis_is_no_worse(void **state)
{
	expect_no_worse("node-redis");
}

/* So many clients use up the linker's allowance, and leave the calls of a pool with no owner. */
static void a_saturated_jvm_is_linked_or_marked(void **state)
{
	struct link_score score = score_of("java-pool", true);

	assert_int_equal(score.requests, 768);
	assert_in_range(score.exact, score.requests / 2, score.requests);
	assert_in_range(score.unmarked, 0, score.requests / 100);
}

static void expect_refusal(const char *input, const char *capture_path, const char *cause)
{
	struct capture *capture = capture_new();
	struct error error = {};

	assert_int_equal(replay_input(input, capture_path, capture_sink(capture), &error), -1);
	capture_free(capture);
	if (!strstr(error.text, cause))
		fail_msg("'%s' lacks '%s'", error.text, cause);
}

static void expect_refusal_of(struct input_event first, struct input_event second, const char *cause)
{
	const struct input_event events[] = { first, second };
	char path[] = "/tmp/replay_test.XXXXXX", packed[256];
	size_t size = ZSTD_compress(packed, sizeof(packed), events, sizeof(events), 1);
	int fd = mkstemp(path);

	assert_int_equal(write(fd, packed, size), size);
	close(fd);
	expect_refusal(path, RUNS "nginx.sketch", cause);
	unlink(path);
}

static void bad_input_is_refused(void **state)
{
	const struct input_event start = { .type = INPUT_START, .number = INPUT_VERSION };

	expect_refusal(RUNS "absent", RUNS "nginx.sketch", "cannot open");
	expect_refusal(RUNS "nginx.log", RUNS "nginx.sketch", "cannot decompress");
	expect_refusal(RUNS "nginx.input", RUNS "nginx.log", "not a whole capture");
	expect_refusal_of((struct input_event){ .type = INPUT_ATTACH }, start, "no recording");
	expect_refusal_of((struct input_event){ .number = INPUT_VERSION + 1 }, start, "of version");
	expect_refusal_of(start, (struct input_event){ .type = INPUT_OVERFLOW }, "the tap was full");
	expect_refusal_of(start, (struct input_event){ .nr_threads = 1 }, "damaged");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(nginx_is_exact),
		cmocka_unit_test(go_is_no_worse),
		cmocka_unit_test(node_with_redis_is_no_worse),
		cmocka_unit_test(a_saturated_jvm_is_linked_or_marked),
		cmocka_unit_test(bad_input_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
