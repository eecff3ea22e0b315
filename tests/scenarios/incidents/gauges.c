// SPDX-License-Identifier: GPL-2.0
/* The kernel's own counters, and the actors' logs. Times are in seconds. */
#include <err.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "scene.h"

/* The text lasts until the next call, and is empty if there is no such file. */
static char *text_of(const char *folder, const char *name)
{
	static char text[16384];
	char path[PATH_MAX];
	size_t size = 0;
	FILE *file;

	snprintf(path, sizeof(path), "%s/%s", folder, name);
	file = fopen(path, "r");
	if (file) {
		size = fread(text, 1, sizeof(text) - 1, file);
		fclose(file);
	}
	text[size] = '\0';
	return text;
}

static double column(char *text, int index)
{
	while (index--)
		strtod(text, &text);
	return strtod(text, NULL);
}

static char *after(const char *folder, const char *name, const char *key)
{
	char *found = strstr(text_of(folder, name), key);

	if (!found)
		errx(1, "%s/%s lacks '%s'", folder, name, key);
	return found + strlen(key);
}

static double sum_schedstat(const struct scene *scene, int index)
{
	char *tids = strdup(text_of(scene->home, "cgroup.threads")), *rest, name[TEXT_SIZE];
	double sum = 0;

	if (!tids)
		err(1, "strdup");
	for (char *tid = strtok_r(tids, "\n", &rest); tid; tid = strtok_r(NULL, "\n", &rest)) {
		snprintf(name, sizeof(name), "%s/schedstat", tid);
		sum += column(text_of("/proc", name), index);
	}
	free(tids);
	return sum;
}

static double read_queued(const struct scene *scene)
{
	return sum_schedstat(scene, 1) / SECOND;
}

static double read_timeslices(const struct scene *scene)
{
	return sum_schedstat(scene, 2);
}

static double read_idle(const struct scene *scene)
{
	return column(after("/proc", "stat", "cpu "), 3) / sysconf(_SC_CLK_TCK);
}

static double read_busy(const struct scene *scene)
{
	return sum_schedstat(scene, 0) / SECOND;
}

static double read_throttled(const struct scene *scene)
{
	return column(after(scene->home, "cpu.stat", "throttled_usec"), 0) * US / SECOND;
}

static double read_io_stalls(const struct scene *scene)
{
	return column(after(scene->home, "io.pressure", "total="), 0) * US / SECOND;
}

static double read_refaults(const struct scene *scene)
{
	return column(after(scene->home, "memory.stat", "workingset_refault_file"), 0);
}

/* A line of names, then a line of values. */
static double read_delayed_acks(const struct scene *scene)
{
	char *names = after("/proc/net", "netstat", "TcpExt:");
	char *wanted = strstr(names, " DelayedACKs "), *values = strstr(names, "TcpExt:");
	int index = 0;

	if (!wanted || !values)
		errx(1, "/proc/net/netstat lacks DelayedACKs");
	while (names < wanted)
		index += *names++ == ' ';
	return column(values + strlen("TcpExt:"), index);
}

static double read_log(const struct scene *scene)
{
	return (double)scene->waited_ns / SECOND;
}

const struct gauge queued_time = { "schedstat: threads queued", read_queued, false };
const struct gauge timeslices = { "schedstat: timeslices an operation", read_timeslices, true };
const struct gauge timeslice_rate = { "schedstat: timeslices a second", read_timeslices, false };
const struct gauge idle_time = { "/proc/stat: CPUs idle", read_idle, false };
const struct gauge busy_time = { "schedstat: CPUs in use", read_busy, false };
const struct gauge throttled_time = { "cpu.stat: CPUs throttled", read_throttled, false };
const struct gauge io_stalls = { "io.pressure: share stalled", read_io_stalls, false };
const struct gauge refaults = { "memory.stat: refaults a second", read_refaults, false };
const struct gauge delayed_acks = { "netstat: delayed ACKs a request", read_delayed_acks, true };
const struct gauge logged_waits = { "own log: threads waiting", read_log, false };
const struct gauge logged_excess = { "own log: extra seconds of odd requests", read_log, true };
