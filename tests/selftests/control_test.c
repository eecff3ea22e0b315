// SPDX-License-Identifier: GPL-2.0
/* The control file: stopping, resetting, filters, the budget, and what it refuses. */
#include "lib/cgroup.h"
#include "lib/harness.h"
#include "lib/trips.h"

#define CALLS	100
#define TRIPS	50

static void make_calls(void *unused)
{
	for (int i = 0; i < CALLS; i++)
		getppid();
}

static uint64_t calls_of(const char *tier)
{
	return event_count(NULL, tier, "getppid");
}

static bool is_set(const char *setting)
{
	struct view *settings = view_read("control");
	bool found = view_find(settings, "%s", setting);

	view_free(settings);
	return found;
}

/* Returns the sketches of all such runs since the last reset. */
static uint64_t add_trips(void)
{
	struct trips trips = { .count = TRIPS };

	trips_run(&trips);
	return sketch_count("client>server");
}

TEST(stop_start_and_reset)
{
	uint64_t events, resetting;

	module_reset();
	EXPECT_EQ(TRIPS, add_trips());

	control("stop");
	EXPECT_TRUE(is_set("state=stopped"));
	events = stats_number("events");
	EXPECT_EQ(TRIPS, add_trips());
	EXPECT_EQ(events, stats_number("events"));

	/* Repeating a word is harmless. */
	control("stop");
	control("start\nstart\n");
	EXPECT_TRUE(is_set("state=running"));
	EXPECT_EQ(2 * TRIPS, add_trips());

	resetting = now_ns();
	control("reset");
	EXPECT_EQ(0, sketch_count("client>server"));
	EXPECT_EQ(0, view_count(view_read("edges"), "wakee=server"));
	EXPECT_EQ(0, event_count(NULL, "server", "read"));
	EXPECT_LE(stats_number("elapsed_ns"), now_ns() - resetting);
	EXPECT_EQ(TRIPS, add_trips());
}

TEST(scheduler_only_mode)
{
	struct trips trips = { .count = TRIPS };
	uint64_t wakeups;

	module_reset();
	control("mode=sched");
	EXPECT_TRUE(is_set("mode=sched"));
	EXPECT_EQ(1, stats_number("mode_sched"));
	trips_run(&trips);
	wakeups = view_sum(view_read("edges"), "count", "waker=client wakee=server");
	EXPECT_TRUE(within(wakeups, trips.sides[SERVER].sleeps, 5));
	EXPECT_GE(event_count(NULL, "server", "switch"), TRIPS - 1);
	EXPECT_EQ(0, event_count(NULL, "server", "read"));
	EXPECT_EQ(0, sketch_count("client>server"));

	control("mode=full");
	EXPECT_EQ(TRIPS, add_trips());
}

TEST(bad_lines_change_nothing)
{
	static const char * const lines[] = {
		"bogus", "STOP", "stopp", "stop=1", "=", "pid", "pid=x", "pid=-1", "pid=1x",
		"pid=4194305", "pid=99999999999999999999", "cgroup=relative", "cgroup=/absent",
		"comm=sixteen.letters.", "comm=\\x", "comm=\\xzz", "budget=101", "budget=0.001",
		"budget=-1", "budget=1.2.3", "budget=nan", "\xff\xfe",
		"stop bogus", "reset bogus", "comm=new pid=x", "bogus\nbudget=50",
		"stop reset cgroup=/absent", "stop start",
	};
	char *before, too_long[1025];

	module_reset();
	ASSERT_EQ(TRIPS, add_trips());
	/* Any lower budget may pause the tracing, which changes the state. */
	control("comm=kept budget=100");
	before = read_file(CONTROL, NULL);

	for (int i = 0; i < ARRAY_SIZE(lines); i++) {
		EXPECT_EQ(-EINVAL, try_write_file(CONTROL, lines[i]))
			TH_LOG("for line %d", i);
	}
	sprintf(too_long, "%-1024s", "stop");
	EXPECT_EQ(-EINVAL, try_write_file(CONTROL, too_long));

	EXPECT_STREQ(before, read_file(CONTROL, NULL));
	EXPECT_EQ(TRIPS, sketch_count("client>server"));
}

/* Three processes that make the same calls, once a case has set its filter. */
FIXTURE(filter) {
	struct task *tasks[3];
};

FIXTURE_SETUP(filter)
{
	module_reset();
	self->tasks[0] = task_fork("first-1", make_calls, NULL);
	self->tasks[1] = task_fork("second", make_calls, NULL);
	self->tasks[2] = task_fork("third", make_calls, NULL);
}

FIXTURE_TEARDOWN(filter)
{
}

static void expect_traced(struct __test_metadata *_metadata, struct task **tasks,
			  bool first, bool second, bool third)
{
	static const char * const tiers[] = { "first", "second", "third" };
	const bool traced[] = { first, second, third };
	struct view *threads = view_read("threads");

	for (int i = 0; i < ARRAY_SIZE(tiers); i++) {
		task_release(tasks[i]);
		task_join(tasks[i]);
		EXPECT_EQ(traced[i], view_count(threads, "tid=%d", tasks[i]->tid))
			TH_LOG("for %s", tiers[i]);
		EXPECT_EQ(traced[i] * CALLS, calls_of(tiers[i]))
			TH_LOG("for %s", tiers[i]);
	}
}

TEST_F(filter, pid)
{
	control("pid=%d", self->tasks[1]->tid);
	expect_traced(_metadata, self->tasks, false, true, false);
}

TEST_F(filter, thread_name)
{
	control("comm=first-1");
	expect_traced(_metadata, self->tasks, true, false, false);
}

TEST_F(filter, tier_name_survives_a_reset)
{
	control("comm=first");
	control("reset");
	expect_traced(_metadata, self->tasks, true, false, false);
}

TEST_F(filter, cgroup_and_below)
{
	cgroup_enter("/web", self->tasks[0]->tid);
	cgroup_enter("/web/inner", self->tasks[1]->tid);
	cgroup_enter("/website", self->tasks[2]->tid);
	control("cgroup=/web");
	expect_traced(_metadata, self->tasks, true, true, false);
	cgroup_remove("/web/inner");
	cgroup_remove("/web");
	cgroup_remove("/website");
}

TEST_F(filter, all_must_pass)
{
	control("pid=%d comm=third", self->tasks[1]->tid);
	expect_traced(_metadata, self->tasks, false, false, false);
}

TEST_F(filter, cleared)
{
	control("pid=%d comm=third", self->tasks[1]->tid);
	control("pid=0 comm=");
	expect_traced(_metadata, self->tasks, true, true, true);
}

TEST(pid_takes_a_process_or_one_thread)
{
	for (int whole = 0; whole < 2; whole++) {
		struct task *tasks[] = {
			task_thread("chosen", make_calls, NULL),
			task_thread("sibling", make_calls, NULL),
		};

		module_reset();
		control("pid=%d", whole ? getpid() : tasks[0]->tid);
		for (int i = 0; i < 2; i++) {
			task_release(tasks[i]);
			task_join(tasks[i]);
		}
		EXPECT_EQ(CALLS, calls_of("chosen"));
		EXPECT_EQ(whole * CALLS, calls_of("sibling"));
	}
}

TEST(a_filtered_thread_is_still_a_waker)
{
	struct trips trips = { .count = TRIPS };
	struct view *edges;

	module_reset();
	control("comm=server");
	trips_run(&trips);
	edges = view_read("edges");
	EXPECT_EQ(TRIPS, view_sum(edges, "count",
				  "kind=pipe reason=empty waker=client wakee=server"))
		view_print(edges, "wakee=server");
	EXPECT_EQ(0, view_count(edges, "wakee=client"));
}

/* Make system calls until the module pauses, or the time is up. */
static bool storm_pauses_tracing(uint64_t limit_ns)
{
	uint64_t end = now_ns() + limit_ns;

	while (now_ns() < end) {
		for (int i = 0; i < 50; i++)
			make_calls(NULL);
		if (is_set("state=paused"))
			return true;
	}
	return false;
}

TEST(budget)
{
	module_reset();
	control("budget=100");
	EXPECT_FALSE(storm_pauses_tracing(SEC));
	EXPECT_EQ(0, stats_number("lost_budget_ns"));

	control("budget=0.01");
	ASSERT_TRUE(storm_pauses_tracing(30 * SEC));
	sleep_ns(50 * MSEC);
	EXPECT_LT(0, stats_number("lost_budget_ns"));
	EXPECT_NE(NULL, strstr(read_file(PROC_DIR "/summary", NULL), "of that time was traced"));

	control("budget=0");
	EXPECT_TRUE(is_set("state=running"));
	EXPECT_EQ(TRIPS, add_trips());
}

MODULE_TEST_MAIN
