// SPDX-License-Identifier: GPL-2.0
/* The facts that stay the same while recording: the host, its CPU topology and its disks. */
#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <time.h>

#include "lib/file.h"
#include "lib/text.h"
#include "lib/util.h"
#include "record/collector.h"

/* Not the machine id: that is confidential, and cloned images share it. */
#define BOOT_ID		"/proc/sys/kernel/random/boot_id"

void identity_write(FILE *out)
{
	struct utsname system = {};
	char boot[40];
	struct timespec wall;
	__u64 now;

	first_line(lines_open(BOOT_ID), boot, sizeof(boot));
	boot[strspn(boot, "0123456789abcdef-")] = '\0';
	uname(&system);
	clock_gettime(CLOCK_REALTIME, &wall);
	now = monotonic_ns();
	fprintf(out, "host name=%s boot=%s wall_ns=%llu monotonic_ns=%llu\n",
		escape(system.nodename).text, boot, timespec_ns(wall), now);
}

/* The number that a file starts with, which in a list of CPUs is the first; or -1. */
static long first_number(const char *folder, const char *name)
{
	char text[32];

	if (!first_line(lines_open("%s/%s", folder, name), text, sizeof(text)))
		return -1;
	return strtol(text, NULL, 10);
}

/* The number in the name of an entry such as "cpu3", or -1. */
static long number_in(const struct folder *folder, const char *prefix)
{
	const char *digits = after_prefix(folder->entry->d_name, prefix);

	return digits && strspn(digits, DIGITS) ? strtol(digits, NULL, 10) : -1;
}

/* Caches are listed from the nearest outwards. Where none is, the package stands for the last. */
static long cache_of(const char *cpu)
{
	long first = first_number(cpu, "topology/core_siblings_list");

	for (unsigned int index = 0;; index++) {
		long sharer = first_number(cpu, strf("cache/index%u/shared_cpu_list", index).text);

		if (sharer < 0)
			return first;
		first = sharer;
	}
}

static long node_of(const char *cpu)
{
	long node = -1;

	for (struct folder links = folder_open("%s", cpu); folder_next(&links);)
		node = node < 0 ? number_in(&links, "node") : node;
	return node < 0 ? 0 : node;
}

void topology_write(const char *folder, FILE *out)
{
	for (struct folder cpus = folder_open("%s", folder); folder_next(&cpus);) {
		long id = number_in(&cpus, "cpu"), core, cache;
		char cpu[PATH_MAX / 2];

		if (id < 0)
			continue;
		snprintf(cpu, sizeof(cpu), "%s/cpu%ld", folder, id);
		core = first_number(cpu, "topology/thread_siblings_list");
		cache = cache_of(cpu);
		if (core >= 0 && cache >= 0)
			fprintf(out, "topology cpu=%ld core=%ld cache=%ld node=%ld\n", id, core,
				cache, node_of(cpu));
	}
}

/* The module and the meters know a partition only by its disk, so that is what is named. */
static void write_layers(unsigned int major, unsigned int minor, FILE *out)
{
	struct str path = strf("/sys/dev/block/%u:%u/slaves/*", major, minor);
	unsigned int lower_major, lower_minor;
	char text[32];
	glob_t slaves;

	if (glob(path.text, 0, NULL, &slaves))
		return;
	for (char **slave = slaves.gl_pathv; *slave; slave++) {
		first_line(lines_open("%s/partition", *slave), text, sizeof(text));
		first_line(lines_open("%s/%sdev", *slave, text[0] ? "../" : ""), text,
			   sizeof(text));
		if (sscanf(text, "%u:%u", &lower_major, &lower_minor) == 2)
			fprintf(out, "layer major=%u minor=%u lower_major=%u lower_minor=%u\n", major,
				minor, lower_major, lower_minor);
	}
	globfree(&slaves);
}

void devices_write(FILE *out)
{
	char raw[32];
	unsigned int major, minor;

	for (struct lines devices = lines_open("/proc/diskstats"); lines_next(&devices);) {
		if (sscanf(devices.text, "%u %u %31s", &major, &minor, raw) != 3)
			continue;
		fprintf(out, "device major=%u minor=%u name=%s\n", major, minor, escape(raw).text);
		write_layers(major, minor, out);
	}
}
