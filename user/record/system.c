// SPDX-License-Identifier: GPL-2.0
/* The facts that do not change while recording: the host, its CPU topology and its block devices. */
#include <dirent.h>
#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <time.h>

#include "kmod/export/text.h"
#include "lib/file.h"
#include "lib/util.h"
#include "record/collector.h"

/* Not the machine id: that is confidential, and cloned images share it. */
#define BOOT_ID		"/proc/sys/kernel/random/boot_id"

void identity_write(FILE *out)
{
	struct utsname system = {};
	char name[SKE_ESCAPED(sizeof(system.nodename))], boot[40];
	struct timespec wall;
	__u64 now;

	first_line(lines_open(BOOT_ID), boot, sizeof(boot));
	boot[strspn(boot, "0123456789abcdef-")] = '\0';
	uname(&system);
	ske_escape(name, sizeof(name), system.nodename);
	clock_gettime(CLOCK_REALTIME, &wall);
	now = monotonic_ns();
	fprintf(out, "host name=%s boot=%s wall_ns=%llu monotonic_ns=%llu\n", name, boot,
		wall.tv_sec * SEC + wall.tv_nsec, now);
}

/* The number that a file starts with, which in a list of CPUs is the first; or -1. */
static long first_number(const char *folder, const char *name)
{
	char text[32];

	if (!first_line(lines_open("%s/%s", folder, name), text, sizeof(text)))
		return -1;
	return strtol(text, NULL, 10);
}

/* The number of the next entry that is called @prefix and a number; or -1. */
static long next_numbered(DIR *entries, const char *prefix)
{
	size_t length = strlen(prefix);
	const struct dirent *entry;

	while (entries && (entry = readdir(entries)))
		if (!strncmp(entry->d_name, prefix, length) && strspn(entry->d_name + length, "0123456789"))
			return strtol(entry->d_name + length, NULL, 10);
	return -1;
}

/* Caches are listed from the nearest outwards. Where none is, the package stands for the last. */
static long cache_of(const char *cpu)
{
	long first = first_number(cpu, "topology/core_siblings_list");
	char name[64];

	for (unsigned int index = 0;; index++) {
		long sharer;

		snprintf(name, sizeof(name), "cache/index%u/shared_cpu_list", index);
		sharer = first_number(cpu, name);
		if (sharer < 0)
			return first;
		first = sharer;
	}
}

static long node_of(const char *cpu)
{
	DIR *entries = opendir(cpu);
	long node = next_numbered(entries, "node");

	if (entries)
		closedir(entries);
	return node < 0 ? 0 : node;
}

void topology_write(const char *folder, FILE *out)
{
	DIR *entries = opendir(folder);
	char cpu[PATH_MAX / 2];
	long id;

	while ((id = next_numbered(entries, "cpu")) >= 0) {
		long core, cache;

		snprintf(cpu, sizeof(cpu), "%s/cpu%ld", folder, id);
		core = first_number(cpu, "topology/thread_siblings_list");
		cache = cache_of(cpu);
		if (core >= 0 && cache >= 0)
			fprintf(out, "topology cpu=%ld core=%ld cache=%ld node=%ld\n", id, core, cache,
				node_of(cpu));
	}
	if (entries)
		closedir(entries);
}

/* @slave is a folder of sysfs. The module and the meters know a partition only by its disk. */
static void write_layer(unsigned int major, unsigned int minor, const char *slave, FILE *out)
{
	unsigned int lower_major, lower_minor;
	char text[32];

	first_line(lines_open("%s/partition", slave), text, sizeof(text));
	first_line(lines_open("%s/%sdev", slave, text[0] ? "../" : ""), text, sizeof(text));
	if (sscanf(text, "%u:%u", &lower_major, &lower_minor) == 2)
		fprintf(out, "layer major=%u minor=%u lower_major=%u lower_minor=%u\n", major, minor,
			lower_major, lower_minor);
}

static void write_layers(unsigned int major, unsigned int minor, FILE *out)
{
	char pattern[PATH_MAX];
	glob_t slaves;

	snprintf(pattern, sizeof(pattern), "/sys/dev/block/%u:%u/slaves/*", major, minor);
	if (glob(pattern, 0, NULL, &slaves))
		return;
	for (size_t i = 0; i < slaves.gl_pathc; i++)
		write_layer(major, minor, slaves.gl_pathv[i], out);
	globfree(&slaves);
}

void devices_write(FILE *out)
{
	char raw[32], name[SKE_ESCAPED(sizeof(raw))];
	unsigned int major, minor;

	for (struct lines devices = lines_open("/proc/diskstats"); lines_next(&devices);) {
		if (sscanf(devices.text, "%u %u %31s", &major, &minor, raw) != 3)
			continue;
		ske_escape(name, sizeof(name), raw);
		fprintf(out, "device major=%u minor=%u name=%s\n", major, minor, name);
		write_layers(major, minor, out);
	}
}
