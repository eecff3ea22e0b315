// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "lib/file.h"
#include "record/topology.h"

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
