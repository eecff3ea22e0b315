// SPDX-License-Identifier: GPL-2.0
/* Requests that share a pool, a lock and a log must not be stitched into one sketch. */
#include "lib/stress.h"

#define REQUESTS 200

static const char *const names[] = { "alpha", "beta" };
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct channel jobs, log_pipe, replies[ARRAY_SIZE(names)];
static atomic_int *writing;
static bool take_turns;

static void ask(void *arg)
{
	char client = (uintptr_t)arg, reply;

	for (int i = 0; i < REQUESTS; i++) {
		while (take_turns && atomic_exchange(writing, 1))
			sleep_ns(100 * USEC);
		MUST(write(jobs.out, &client, 1));
		*writing = 0;
		MUST(read(replies[(int)client].in, &reply, 1));
	}
}

static void serve(void)
{
	unsigned char client;

	if (read(jobs.in, &client, 1) != 1)
		return;
	pthread_mutex_lock(&lock);
	sleep_ns(500 * USEC);
	pthread_mutex_unlock(&lock);
	MUST(write(log_pipe.out, "served\n", 7));
	MUST(write(replies[client].out, "x", 1));
}

/* It falls behind, so that each read swallows lines about both clients. */
static void keep_log(void)
{
	char lines[4096];

	if (read(log_pipe.in, lines, sizeof(lines)) > 0)
		sleep_ns(10 * MSEC);
}

FIXTURE(clients) {
};

FIXTURE_VARIANT(clients) {
	bool take_turns;
	int least_linked;
};

FIXTURE_VARIANT_ADD(clients, in_turn) { true, REQUESTS / 2 };
/* Writers that overlap on a pipe stay unlinked. */
FIXTURE_VARIANT_ADD(clients, overlapping) { false, 1 };

FIXTURE_SETUP(clients) {
	module_load("");
	writing = shared_alloc(sizeof(*writing));
	take_turns = variant->take_turns;
}

FIXTURE_TEARDOWN(clients) {
	module_unload();
}

TEST_F(clients, requests_stay_apart)
{
	struct task *clients[ARRAY_SIZE(names)];
	uint64_t served[ARRAY_SIZE(names)] = {};
	const struct record *shape;
	struct storm *pool, *logger;
	struct view *sketches;

	jobs = channel_open(CHANNEL_PIPE);
	log_pipe = channel_open(CHANNEL_PIPE);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		replies[i] = channel_open(CHANNEL_PIPE);
		clients[i] = task_fork(names[i], ask, (void *)i);
	}
	pool = storm_of_threads("worker", 3, serve);
	logger = storm_of_threads("logger", 1, keep_log);
	tasks_run(clients, ARRAY_SIZE(clients));
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		task_join(clients[i]);
	storm_break(pool);
	storm_break(logger);

	sketches = view_read("sketches");
	for_each_record(shape, sketches) {
		const char *path = record_text(shape, "path");

		EXPECT_FALSE(strstr(path, "alpha") && strstr(path, "beta"));
		for (size_t i = 0; i < ARRAY_SIZE(names); i++)
			if (strstr(path, names[i]) && strstr(path, ">worker"))
				served[i] += record_number(shape, "count");
	}
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		EXPECT_LE(variant->least_linked, served[i]);
		EXPECT_GE(REQUESTS, served[i]);
	}
	view_print(sketches, "background!=1");
	EXPECT_LT(0, edge_total("kind=futex reason=lock waker=worker wakee=worker"));
	check_health_and_unload();
}

TEST_HARNESS_MAIN
