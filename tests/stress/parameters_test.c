// SPDX-License-Identifier: GPL-2.0
/* The module's parameters, at and beyond their limits. */
#include "lib/stress.h"

static const struct range {
	const char *name;
	long low, high;
} ranges[] = {
	{ "threads", 64, 1048576 },
	{ "objects", 64, 1048576 },
	{ "tiers", 64, 32768 },
	{ "shapes", 16, 16384 },
	{ "edges", 64, 1048576 },
	{ "pending", 256, 1048576 },
	{ "ring_kb", 16, 65536 },
	{ "stream_kb", 256, 1048576 },
	{ "trace_kb", 128, 131072 },
	{ "stitchers", 0, 64 },
	{ "max_age_ms", 1000, 3600000 },
};

static bool log_gives_range(int log, const struct range *range)
{
	char line[1024], low[24], high[24];
	ssize_t got;

	snprintf(low, sizeof(low), "%ld", range->low);
	snprintf(high, sizeof(high), "%ld", range->high);
	while ((got = read(log, line, sizeof(line) - 1)) > 0) {
		const char *text;

		line[got] = '\0';
		text = strchr(line, ';');
		if (text && strstr(text, range->name) && strstr(text, low) && strstr(text, high))
			return true;
	}
	return false;
}

static bool is_refused(const struct range *range, long value)
{
	int log = MUST(open("/dev/kmsg", O_RDONLY | O_NONBLOCK));
	char setting[64];
	bool explained;
	int err;

	MUST(lseek(log, 0, SEEK_END));
	snprintf(setting, sizeof(setting), "%s=%ld", range->name, value);
	err = module_try_load(setting);
	explained = log_gives_range(log, range);
	close(log);
	if (err == -EINVAL && explained)
		return true;
	note("%s: %s, %s the range in the log", setting, strerror(-err),
	     explained ? "with" : "without");
	return false;
}

TEST(out_of_range_is_refused_with_the_range)
{
	for (size_t i = 0; i < ARRAY_SIZE(ranges); i++) {
		EXPECT_TRUE(is_refused(&ranges[i], ranges[i].low - 1));
		EXPECT_TRUE(is_refused(&ranges[i], ranges[i].high + 1));
	}
	/* Valid if cut to 32 bits. */
	EXPECT_TRUE(is_refused(&ranges[0], (1L << 32) + 4096));
	check_gone();
}

TEST(nonsense_is_refused)
{
	EXPECT_EQ(-EINVAL, module_try_load("threads=many"));
	EXPECT_EQ(-EINVAL, module_try_load("threads"));
	EXPECT_EQ(-EINVAL, module_try_load("without=everything"));
	EXPECT_GT(0, module_try_load("edges=99999999999999999999999"));
	check_gone();
}

static long oom_kills(void)
{
	char *vmstat = read_file("/proc/vmstat", NULL);
	const char *line = strstr(vmstat, "\noom_kill ");
	long kills;

	if (!line)
		die("/proc/vmstat lacks oom_kill");
	kills = atol(line + strlen("\noom_kill "));
	free(vmstat);
	return kills;
}

/* Each value is in range, but together they ask for many gigabytes. */
TEST(more_than_the_machine_has_kills_nothing)
{
	long before = oom_kills();

	EXPECT_EQ(-ENOMEM, module_try_load("stitchers=64 shapes=16384 edges=1048576"));
	EXPECT_EQ(before, oom_kills());
	check_gone();
}

TEST(smallest_tables_survive_load)
{
	module_load(SMALLEST_TABLES " max_age_ms=1000");
	background_start();
	sleep_ns(STORM_NS);
	background_stop();
	EXPECT_LT(0, stats_number("sketches"));
	check_books();
	module_unload();
}

TEST(several_stitchers_count_as_one_does)
{
	const int count = 300;

	for (int stitchers = 1; stitchers <= 3; stitchers += 2) {
		struct view *vectors;

		module_load(stitchers == 1 ? "stitchers=1" : "stitchers=3");
		EXPECT_NE(0, find_stitcher(stitchers - 1));
		rally_finish(rally_start(CHANNEL_PIPE, count, 0, 1));
		rally_finish(rally_start(CHANNEL_TCP, count, 1, 0));
		EXPECT_TRUE(rally_adds_up(2 * count));
		vectors = view_read("vectors");
		EXPECT_EQ(2 * count, view_sum(vectors, "count", "tier=ping event=write"));
		EXPECT_EQ(2 * count, view_sum(vectors, "count", "tier=pong event=write"));
		background_start();
		sleep_ns(STORM_NS / 2);
		background_stop();
		check_health_and_unload();
	}
}

TEST_HARNESS_MAIN
