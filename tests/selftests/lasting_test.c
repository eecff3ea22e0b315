// SPDX-License-Identifier: GPL-2.0
/* A host that has been up for long, with default parameters and no reset. */
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "lib/cgroup.h"
#include "lib/futex.h"
#include "lib/harness.h"
#include "lib/trips.h"

#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 600

#define TRIPS		50
#define CPU1_ONLINE	"/sys/devices/system/cpu/cpu1/online"

/* Returns how many of its requests the module has given their path. */
static uint64_t serve_as(const char *client, const char *server)
{
	struct trips trips = { .count = TRIPS, .names = { client, server } };
	char path[64];
	uint64_t before;

	snprintf(path, sizeof(path), "%s>%s", client, server);
	before = sketch_count(path);
	trips_run(&trips);
	return sketch_count(path) - before;
}

TEST(a_service_is_named_after_many_short_cgroups)
{
	uint64_t memory;
	char path[32];

	module_load("");
	memory = stats_number("memory_bytes");
	for (int job = 0; job < 1500; job++) {
		snprintf(path, sizeof(path), "/job-%d", job);
		cgroup_enter(path, getpid());
		for (int step = 0; step < 4; step++)
			name_thread("step%dx", step);
		cgroup_enter("/", getpid());
		cgroup_remove(path);
	}
	EXPECT_EQ(TRIPS, serve_as("late", "comer"));
	EXPECT_EQ(0, stats_number("folded_tiers"));
	EXPECT_EQ(0, stats_number("lost_budget_ns"));
	EXPECT_EQ(memory, stats_number("memory_bytes"));
}

static atomic_int started;

static void *idle_as(void *number)
{
	if (number)
		name_thread("pool-%ld-thread", (long)number);
	started++;
	pause();
	return NULL;
}

static void start_crowd(long count, void *(*work)(void *), bool numbered)
{
	int before = started;
	pthread_attr_t small;
	pthread_t thread;

	/* KASAN doubles the kernel's stacks, which halves the default limit. */
	write_file("/proc/sys/kernel/threads-max", "%d", 16384);
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 4 * PTHREAD_STACK_MIN);
	for (long i = 1; i <= count; i++)
		if (pthread_create(&thread, &small, work, (void *)(numbered ? i : 0)))
			die("cannot start thread %ld", i);
	await_count(&started, before + count);
}

TEST(idle_threads_names_make_room)
{
	module_load("tiers=256");
	start_crowd(400, idle_as, true);
	sleep_ns(2 * SEC);
	/* The first that finds no room has it made. */
	serve_as("first", "second");
	sleep_ns(500 * MSEC);
	EXPECT_EQ(TRIPS, serve_as("late", "comer"));
}

static void hang(void *mutex)
{
	pthread_mutex_lock(mutex);
}

static void expect_hung_are_listed(struct __test_metadata *_metadata, int idle, const char *parameters)
{
	static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

	module_unload();
	start_crowd(idle, idle_as, false);
	pthread_mutex_lock(&mutex);
	for (int i = 0; i < 3; i++)
		task_release(task_thread("hung", hang, &mutex));
	sleep_ns(500 * MSEC);
	module_load(parameters);
	start_crowd(idle / 10, idle_as, false);
	EXPECT_EQ(TRIPS, serve_as("busy", "server"));
	EXPECT_EQ(3, view_count(view_read("threads"), "comm=hung reason=lock"));
}

TEST(hung_threads_are_listed_beside_many_idle_ones)
{
	expect_hung_are_listed(_metadata, 6000, "");
}

TEST(and_in_a_table_that_cannot_grow)
{
	expect_hung_are_listed(_metadata, 1000, "threads=256");
}

#define BUSY_THREADS	6000

static atomic_int calls[BUSY_THREADS + 1], answer;

static void *answer_calls(void *number)
{
	name_thread("callee");
	for (started++;; flag_raise(&answer))
		flag_take(&calls[(long)number]);
	return NULL;
}

/* Tracing pauses while the tables grow, which takes seconds in a guest. */
static bool await_places(long places)
{
	for (int second = 0; second < 60; second++) {
		sleep_ns(SEC);
		if (atol(read_file("/sys/module/sketch/parameters/threads", NULL)) >= places &&
		    strstr(read_file(CONTROL, NULL), "state=running"))
			return true;
	}
	return false;
}

TEST(tables_grow_with_the_threads)
{
	module_load("");
	EXPECT_EQ(TRIPS, serve_as("early", "bird"));
	start_crowd(BUSY_THREADS, answer_calls, true);
	ASSERT_TRUE(await_places(BUSY_THREADS * 3 / 2));
	name_thread("caller");
	for (int i = 0; i < 2 * BUSY_THREADS; i++) {
		flag_raise(&calls[1 + i % BUSY_THREADS]);
		flag_take(&answer);
	}
	EXPECT_TRUE(within(sketch_count("caller>callee"), 2 * BUSY_THREADS, 5));
	EXPECT_EQ(BUSY_THREADS, view_count(view_read("threads"), "comm=callee"));
	EXPECT_EQ(TRIPS, sketch_count("early>bird"));
}

/* Makes @path that long, in levels of 100 bytes, and enters it. */
static void enter_deep_cgroup(char *path, size_t length)
{
	memset(path, 0, PATH_MAX);
	for (size_t at = 0; at < length; at++) {
		if (at && at % 100 == 0)
			cgroup_enter(path, getpid());
		path[at] = at % 100 ? 'a' + at % 26 : '/';
	}
	cgroup_enter(path, getpid());
}

TEST(long_cgroup_paths_are_whole)
{
	static const size_t lengths[] = { 183, 191, 216, 217, 432, 650, 1023 };
	char path[PATH_MAX];

	module_load("");
	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		enter_deep_cgroup(path, lengths[i]);
		serve_as("deep", "down");
		EXPECT_STREQ(path, record_text(view_get(view_read("threads"), "tid=%d", getpid()),
					       "cgroup"));
	}
	EXPECT_EQ(0, stats_number("capped_paths"));
	enter_deep_cgroup(path, 1250);
	serve_as("deep", "down");
	EXPECT_LT(0, stats_number("capped_paths"));
	EXPECT_STREQ(path + 1250 - 1020,
		     record_text(view_get(view_read("threads"), "tid=%d", getpid()), "cgroup") + 3);
}

TEST(a_filter_follows_a_restarted_service)
{
	module_load("");
	cgroup_enter("/web.service", getpid());
	control("cgroup=/web.service");
	cgroup_enter("/", getpid());
	cgroup_remove("/web.service");
	cgroup_enter("/web.service2", getpid());
	EXPECT_EQ(0, serve_as("other", "service"));
	cgroup_enter("/web.service", getpid());
	cgroup_enter("/web.service/workers", getpid());
	EXPECT_EQ(TRIPS, serve_as("new", "web"));
	EXPECT_NE(NULL, strstr(read_file(PROC_DIR "/summary", NULL),
			       "are not traced: cgroup=/web.service\n"));
}

TEST(a_cpu_that_is_offline_is_not_busy)
{
	uint64_t before, after;

	if (access(CPU1_ONLINE, W_OK))
		SKIP(return, "there is no second CPU to unplug");
	module_load("");
	write_file(CPU1_ONLINE, "0");
	before = view_sum(view_read("cpus"), "busy_ns", "cpu=1");
	sleep_ns(200 * MSEC);
	after = view_sum(view_read("cpus"), "busy_ns", "cpu=1");
	EXPECT_EQ(0, view_count(view_read("threads"), "cpu=1 state=running"));
	write_file(CPU1_ONLINE, "1");
	EXPECT_EQ(before, after);
}

static void serve_slowly(void)
{
	sleep_ns(52 * MSEC);
}

TEST(the_views_show_what_is_slow_now)
{
	struct trips fast = { .count = 30000 }, slow = { .count = 100, .serve = serve_slowly };
	const struct record *row;
	char *summary, *unit;

	module_load("");
	trips_run(&fast);
	sleep_ns(61 * SEC);
	trips_run(&slow);
	row = view_get(view_read("sketches"), "path=client>server");
	EXPECT_GT(40 * MSEC, record_number(row, "p99_ns"));
	EXPECT_EQ(slow.count, record_number(row, "recent_count"));
	EXPECT_LE(50 * MSEC, record_number(row, "recent_p50_ns"));
	EXPECT_LE(record_number(row, "recent_p50_ns"), record_number(row, "recent_p99_ns"));
	EXPECT_TRUE(within(record_number(row, "recent_ns"), 45 * SEC, 35));
	summary = read_file(PROC_DIR "/summary", NULL);
	note("%s", summary);
	EXPECT_EQ(summary, strstr(summary, "Figures for the last "));
	summary = strstr(summary, "from client to server");
	ASSERT_NE(NULL, summary);
	EXPECT_LE(50, strtod(strstr(summary, "median ") + strlen("median "), &unit));
	EXPECT_EQ(unit, strstr(unit, " ms,"));
	EXPECT_NE(NULL, strstr(summary, "sleeping in server"));
	EXPECT_NE(NULL, strstr(summary, "This has changed. Since tracing began: median"));
}

MODULE_TEST_MAIN
