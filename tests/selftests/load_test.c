// SPDX-License-Identifier: GPL-2.0
/* What is settled at load: the memory, and which features are on. */
#include <signal.h>

#include "lib/harness.h"
#include "lib/trips.h"

#define MIB (1024 * 1024)

static int64_t meminfo_bytes(const char *key)
{
	char *text = read_file("/proc/meminfo", NULL);
	const char *line = strstr(text, key);
	int64_t kib;

	if (!line)
		die("/proc/meminfo lacks %s", key);
	kib = strtoll(line + strlen(key), NULL, 10);
	free(text);
	return kib * 1024;
}

/* Where a module's code and its tables come from. */
static int64_t kernel_bytes(void)
{
	return meminfo_bytes("VmallocUsed:") + meminfo_bytes("Percpu:");
}

/* KASAN's checks make the module's code four times as large. 0 on any other kernel. */
static int64_t instrumented_bytes(void)
{
	char *symbols = read_file("/proc/kallsyms", NULL);
	char *size = read_file("/sys/module/sketch/coresize", NULL);
	int64_t bytes = strstr(symbols, " kasan_report\n") ? strtoll(size, NULL, 10) : 0;

	free(symbols);
	free(size);
	return bytes;
}

TEST(memory_is_small_and_fixed)
{
	const int64_t limit = (20 + cpu_count()) * MIB;
	struct trips trips = { .count = 1000 };
	int64_t unloaded, stated, taken;

	module_unload();
	unloaded = kernel_bytes();
	module_load("");
	taken = kernel_bytes() - unloaded;
	stated = stats_number("memory_bytes");
	note("%d CPUs: %.2f MiB stated, %.2f MiB by /proc/meminfo", cpu_count(),
	     (double)stated / MIB, (double)taken / MIB);
	EXPECT_LE(stated, limit);
	EXPECT_LE(taken - instrumented_bytes(), limit);
	EXPECT_TRUE(within(stated, taken - instrumented_bytes(), 10));

	/* Each burst fits in a ring, which the view empties, so no stitcher has to be in time. */
	for (int burst = 1; burst <= 3; burst++) {
		trips_run(&trips);
		EXPECT_EQ(burst * trips.count, sketch_count("client>server"))
			TH_LOG("lost_ring=%ju", (uintmax_t)stats_number("lost_ring"));
	}
	EXPECT_EQ(stated, stats_number("memory_bytes"));
	/* The slack is for the stacks of tasks, which the kernel caches. */
	EXPECT_LE(kernel_bytes() - unloaded, taken + MIB / 2);
}

#define EVENTS 20

static void on_signal(int number)
{
}

static void fault_and_signal(void *unused)
{
	signal(SIGUSR1, on_signal);
	for (int i = 0; i < EVENTS; i++) {
		volatile char *page = mmap(NULL, 1, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		*page = 1;
		raise(SIGUSR1);
	}
}

/* Loads the module with these features left out, and checks it against what stats says. */
static void expect_without(struct __test_metadata *_metadata, const char *left_out)
{
	static const char * const features[] = {
		"faults", "signals", "timers", "devices", "renames",
	};
	char parameters[128];
	struct view *stats;
	struct task *task;
	uint64_t faults;

	/* Named beforehand, since the module may not follow renames. */
	task = task_fork("worker", fault_and_signal, NULL);
	sprintf(parameters, "without=%s", left_out);
	module_load(*left_out ? parameters : "");
	task_release(task);
	task_join(task);

	stats = view_read("stats");
	for (int i = 0; i < ARRAY_SIZE(features); i++) {
		bool on = !strstr(left_out, features[i]);

#ifndef __x86_64__
		/* Other architectures may lack the tracepoint. */
		if (on && !strcmp(features[i], "faults"))
			continue;
#endif
		view_get(stats, "feature_%s=%s", features[i], on ? "on" : "off");
	}
	faults = event_count(NULL, "worker", "fault");
	EXPECT_TRUE(view_find(stats, "feature_faults=on") ? faults >= EVENTS : !faults);
	EXPECT_EQ(view_count(stats, "feature_signals=on") * EVENTS,
		  event_count(NULL, "worker", "signal"));
	EXPECT_EQ(EVENTS, event_count(NULL, "worker", "tgkill"));
}

TEST(with_every_feature)
{
	expect_without(_metadata, "");
}

TEST(without_one_feature)
{
	expect_without(_metadata, "signals");
}

TEST(without_any_feature)
{
	expect_without(_metadata, "faults,signals,timers,devices,renames");
}

TEST(an_unknown_feature_is_refused)
{
	EXPECT_EQ(-EINVAL, module_try_load("without=faults,bogus"));
	EXPECT_EQ(-1, access(PROC_DIR, F_OK));
}

MODULE_TEST_MAIN
