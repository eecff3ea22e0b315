// SPDX-License-Identifier: GPL-2.0
/* CPUs that come and go: nothing crashes, and what ran on them is counted. */
#include <limits.h>

#include "lib/stress.h"

/* Each of the hundreds of tracepoint changes waits for a CPU to finish coming or going. */
#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 900

#define CPU1_ONLINE "/sys/devices/system/cpu/cpu1/online"

static void set_online(bool online)
{
	write_file(CPU1_ONLINE, "%d", online);
}

FIXTURE(hotplug) {
};

FIXTURE_SETUP(hotplug) {
	if (access(CPU1_ONLINE, W_OK))
		SKIP(return, "there is no second CPU to unplug");
	module_load("");
}

FIXTURE_TEARDOWN(hotplug) {
	set_online(true);
}

static uint64_t events_of_cpu1(void)
{
	return view_sum(view_read("cpus"), "events", "cpu=1");
}

TEST_F(hotplug, cpu_that_was_offline_at_load_counts)
{
	int trips;

	set_online(false);
	module_load("");
	trips = rally_finish(rally_start(CHANNEL_PIPE, 200, 0, 0));
	set_online(true);
	trips += rally_finish(rally_start(CHANNEL_PIPE, 200, 1, 1));
	EXPECT_TRUE(rally_adds_up(trips));
	EXPECT_LE(4 * 200, events_of_cpu1());
	check_health_and_unload();
}

TEST_F(hotplug, work_outlives_its_cpu)
{
	int trips = rally_finish(rally_start(CHANNEL_PIPE, 200, 1, 1));

	set_online(false);
	EXPECT_TRUE(rally_adds_up(trips));
	EXPECT_LE(4 * trips, events_of_cpu1());
	check_health_and_unload();
}

TEST_F(hotplug, cpu_comes_and_goes_under_load)
{
	struct rally *rally;

	/* Unplugging stops the machine, and the stitcher with it. */
	module_load("ring_kb=4096");
	rally = rally_start(CHANNEL_PIPE, INT_MAX, 1, ANY_CPU);
	await_count(&rally->done, 200);
	background_start();
	for (int cycle = 0; cycle < 8; cycle++) {
		set_online(false);
		free(read_file(PROC_DIR "/summary", NULL));
		set_online(true);
		sleep_ns(100 * MSEC);
	}
	background_stop();
	rally->wanted = 0;
	EXPECT_TRUE(rally_adds_up(rally_finish(rally)));
	check_health_and_unload();
}

static void round_of_replugging(void)
{
	set_online(false);
	set_online(true);
}

TEST_F(hotplug, cpu_comes_and_goes_during_load_and_reset)
{
	struct storm *plugger = storm_of_processes("plugger", 1, round_of_replugging);

	for (int cycle = 0; cycle < 8; cycle++) {
		module_load("");
		control("stop");
		control("reset start");
		EXPECT_LT(0, stats_number("events"));
	}
	storm_stop(plugger);
	check_health_and_unload();
}

TEST_HARNESS_MAIN
