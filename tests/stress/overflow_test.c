// SPDX-License-Identifier: GPL-2.0
/* Ten times more threads, futexes and pipes than the tables hold. */
#include <sys/resource.h>

#include "lib/futex_ops.h"
#include "lib/stress.h"

#define TABLES		"threads=64 objects=64 edges=64"
#define CROWD		640
#define MARKS		10
#define RESTARTS	200
#define LOCKED		((int)(FUTEX_WAITERS | 1))	/* a lock that has an owner and waiters */

static int words[CROWD], hot_word = LOCKED;
static pthread_t crowd[CROWD];
static atomic_int arrived;

/* What the module holds by its own account and by the kernel's. */
static uint64_t memory_held(void)
{
	char *areas = read_file("/proc/vmallocinfo", NULL), *rest = areas;
	uint64_t bytes = 0;

	while (rest) {
		const char *area = strsep(&rest, "\n");

		if (strstr(area, "[sketch]"))
			bytes += strtoull(strchr(area, ' '), NULL, 10);
	}
	free(areas);
	if (!bytes)
		die("/proc/vmallocinfo shows nothing of the module's");
	return bytes + stats_number("memory_bytes");
}

static bool summary_notes(const char *key)
{
	char *rest = read_file(PROC_DIR "/summary", NULL);
	const char *line;

	/* The notes are in the heading, which ends at an empty line. */
	while ((line = strsep(&rest, "\n")) && *line) {
		if (!strncmp(line, "NOTE", 4) && strstr(line, key))
			return true;
		note("the summary says: %s", line);
	}
	return false;
}

static void wake_when_asleep(int *word)
{
	while (futex_wake(word, 1) != 1)
		sleep_ns(200 * USEC);
}

static void *mark_and_wait(void *word)
{
	name_thread("crowd");
	for (int i = 0; i < MARKS; i++)
		syscall(SYS_getppid);
	arrived++;
	futex_wait(word, 0, 0);
	for (int i = 0; i < MARKS; i++)
		syscall(SYS_getppid);
	return NULL;
}

static void gather_crowd(void)
{
	pthread_attr_t small;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 128 * 1024);
	for (int i = 0; i < CROWD; i++)
		if (pthread_create(&crowd[i], &small, mark_and_wait, &words[i]))
			die("cannot create thread %d", i);
	await_count(&arrived, CROWD);
}

static void dismiss_crowd(void)
{
	for (int i = 0; i < CROWD; i++) {
		wake_when_asleep(&words[i]);
		pthread_join(crowd[i], NULL);
	}
}

static void wait_on_each(void *arg)
{
	long *sleeps = arg;

	name_thread("cold");
	*sleeps = -voluntary_switches();
	for (int i = 0; i < CROWD; i++)
		futex_wait(&words[i], LOCKED, 0);
	*sleeps += voluntary_switches();
	/* Its later sleeps are not part of the count. */
	name_thread("done");
}

/* Returns how many sleeps the wake-ups ended. */
static long use_cold_futexes(void)
{
	struct task *waiter;
	long sleeps;

	for (int i = 0; i < CROWD; i++)
		words[i] = LOCKED;
	waiter = task_thread("new", wait_on_each, &sleeps);
	task_release(waiter);
	for (int i = 0; i < CROWD; i++)
		wake_when_asleep(&words[i]);
	task_join(waiter);
	return sleeps;
}

static void wait_on_hot(void)
{
	futex_wait(&hot_word, LOCKED, 0);
}

static bool hot_futex_rises_to_the_top(void)
{
	struct storm *waiters = storm_of_threads("hot", 4, wait_on_hot);
	char *summary, *first, address[32];

	for (int i = 0; i < 100; i++) {
		sleep_ns(10 * MSEC);
		futex_wake(&hot_word, 4);
	}
	storm_break(waiters);
	snprintf(address, sizeof(address), "%p", &hot_word);
	summary = read_file(PROC_DIR "/summary", NULL);
	first = strstr(summary, "\nWho waited");
	first = first ? strstr(first, "0x") : NULL;
	if (first && !strncmp(first, address, strlen(address)))
		return true;
	note("%s is not the first futex among the waits:", address);
	while (summary)
		note("%s", strsep(&summary, "\n"));
	return false;
}

TEST(too_many_threads)
{
	uint64_t memory;

	module_load(TABLES);
	memory = memory_held();
	gather_crowd();
	EXPECT_TRUE(hot_futex_rises_to_the_top());
	EXPECT_EQ(memory, memory_held());
	dismiss_crowd();
	EXPECT_EQ(2 * MARKS * CROWD, event_total("getppid"));
	EXPECT_TRUE(summary_notes("folded_threads"));
	check_health_and_unload();
}

static void nap(void)
{
	pin_to_cpu(1);
	sleep_ns(MSEC);
}

/* A start holds each thread's slot for a moment, and the thread may wake just then. */
TEST(a_held_slot_is_not_a_full_table)
{
	struct storm *nappers;
	uint64_t held = 0;

	module_load("");
	nappers = storm_of_threads("napper", 6, nap);
	pin_to_cpu(0);
	for (int i = 0; i < RESTARTS; i++) {
		control("stop reset");
		control("start");
		held += stats_number("folded_runs");
		ASSERT_EQ(0, stats_number("folded_threads"));
	}
	storm_stop(nappers);
	note("%ju slots were held in %d starts", (uintmax_t)held, RESTARTS);
	check_health_and_unload();
}

TEST(too_many_futexes)
{
	uint64_t memory;
	long sleeps;

	/* PREEMPT_RT's own threads would fill a small table, and the filter needs the waiter's name. */
	module_load("edges=64");
	memory = memory_held();
	control("comm=cold reset");
	sleeps = use_cold_futexes();
	EXPECT_TRUE(within(edge_total(""), sleeps, 1));
	EXPECT_TRUE(summary_notes("folded_edges"));
	control("comm=");
	EXPECT_TRUE(hot_futex_rises_to_the_top());
	EXPECT_EQ(memory, memory_held());
	check_health_and_unload();
}

TEST(too_many_unread_pipes)
{
	struct rlimit files = { 4 * CROWD, 4 * CROWD };
	struct channel pipes[CROWD];
	uint64_t memory;
	char byte;

	MUST(setrlimit(RLIMIT_NOFILE, &files));
	module_load(TABLES);
	memory = memory_held();
	for (int i = 0; i < CROWD; i++) {
		pipes[i] = channel_open(CHANNEL_PIPE);
		MUST(write(pipes[i].out, "x", 1));
	}
	EXPECT_TRUE(summary_notes("folded_objects"));
	EXPECT_TRUE(rally_adds_up(rally_finish(rally_start(CHANNEL_PIPE, 300, 0, 1))));
	for (int i = 0; i < CROWD; i++) {
		MUST(read(pipes[i].in, &byte, 1));
		channel_close(pipes[i]);
	}
	EXPECT_EQ(memory, memory_held());
	check_health_and_unload();
}

TEST_HARNESS_MAIN
