// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "lib/file.h"
#include "lib/util.h"
#include "record/spaces.h"

#define MAX_MAPPINGS	4096
#define REREAD_NS	SEC
#define LATEST		(~0ULL)

static struct space *space_at(const struct spaces *spaces, __u32 pid, __u64 ns)
{
	struct space *space = spaces->buckets[pid % SPACE_BUCKETS];

	while (space && (space->owners.pid != pid || space->since_ns > ns))
		space = space->next;
	return space;
}

static struct space *space_new(struct spaces *spaces, struct owners owners, __u64 ns)
{
	struct space **bucket = &spaces->buckets[owners.pid % SPACE_BUCKETS];
	struct space *space = must_zalloc(1, sizeof(*space));

	spaces_exit(spaces, owners.pid, ns);
	*space = (struct space){ .next = *bucket, .owners = owners, .since_ns = ns };
	*bucket = space;
	return space;
}

const struct mapping *space_mapping(const struct space *space, __u64 address, __u64 ns)
{
	for (size_t i = space->count; i--;) {
		const struct mapping *mapping = &space->mappings[i];

		if (address >= mapping->start && address < mapping->end && mapping->since_ns <= ns)
			return mapping;
	}
	return NULL;
}

static void add_mapping(struct spaces *spaces, struct space *space, struct mapping mapping,
			const struct origin *origin)
{
	const struct mapping *old = space_mapping(space, mapping.start, LATEST);

	images_attach(&spaces->images, &mapping, origin, space->owners);
	if (old && old->image == mapping.image && old->end >= mapping.end &&
	    (!origin->inode || old->start - old->offset == mapping.start - mapping.offset))
		return;
	/* The oldest are the program's own; it is a compiler at run time that makes so many. */
	if (space->count == MAX_MAPPINGS)
		space->count = MAX_MAPPINGS / 2;
	*array_add(space->mappings, space->count) = mapping;
}

static void read_maps(struct spaces *spaces, struct space *space, __u32 tid)
{
	for (struct lines maps = lines_open("/proc/%u/maps", tid); lines_next(&maps);) {
		char rights[5], *line = maps.text;
		unsigned int major, minor;
		struct mapping mapping = {};
		struct origin origin;
		int name = 0;

		line[strcspn(line, "\n")] = '\0';
		if (sscanf(line, "%llx-%llx %4s %llx %x:%x %llu %n", &mapping.start, &mapping.end,
			   rights, &mapping.offset, &major, &minor, &origin.inode, &name) != 7 ||
		    !strchr(rights, 'x'))
			continue;
		origin.device = makedev(major, minor);
		origin.path = line + name;
		add_mapping(spaces, space, mapping, &origin);
	}
}

void spaces_survey(struct spaces *spaces)
{
	DIR *folder = opendir("/proc");
	const struct dirent *entry;

	if (!folder)
		return;
	while ((entry = readdir(folder))) {
		__u32 pid = strtoul(entry->d_name, NULL, 10);

		if (pid)
			read_maps(spaces, space_new(spaces, (struct owners){ .pid = pid }, 0), pid);
	}
	closedir(folder);
}

void spaces_fork(struct spaces *spaces, struct owners child, __u64 ns)
{
	const struct space *parent = space_at(spaces, child.parent, ns);
	struct space *space = space_new(spaces, child, ns);

	for (size_t i = 0; parent && i < parent->count; i++)
		*array_add(space->mappings, space->count) = parent->mappings[i];
}

void spaces_exec(struct spaces *spaces, __u32 pid, __u64 ns)
{
	const struct space *old = space_at(spaces, pid, ns);

	space_new(spaces, old ? old->owners : (struct owners){ .pid = pid }, ns);
}

void spaces_exit(struct spaces *spaces, __u32 pid, __u64 ns)
{
	struct space *space = space_at(spaces, pid, LATEST);

	if (space)
		space->until_ns = max(ns, 1);
}

static struct space *known_space(struct spaces *spaces, __u32 pid, __u64 ns)
{
	struct space *space = space_at(spaces, pid, ns), **link;

	if (space)
		return space;
	/* It is older than any other of this pid, so it goes last. */
	for (link = &spaces->buckets[pid % SPACE_BUCKETS]; *link;)
		link = &(*link)->next;
	*link = must_zalloc(1, sizeof(**link));
	(*link)->owners.pid = pid;
	space = space_at(spaces, pid, LATEST);
	(*link)->until_ns = space->since_ns;
	return *link;
}

void spaces_map(struct spaces *spaces, __u32 pid, struct mapping mapping, const struct origin *origin)
{
	add_mapping(spaces, known_space(spaces, pid, mapping.since_ns), mapping, origin);
}

const struct space *spaces_find(struct spaces *spaces, __u32 pid, __u32 tid, __u64 ip, __u64 ns)
{
	struct space *space = known_space(spaces, pid, ns);

	/* Threads may outlive the first, whose exit is the one that is seen. */
	if (space->until_ns)
		space->until_ns = max(space->until_ns, ns);
	if (!space_mapping(space, ip, ns) && ns >= space->read_ns + REREAD_NS &&
	    space == space_at(spaces, pid, LATEST)) {
		space->read_ns = ns;
		read_maps(spaces, space, tid);
	}
	return space;
}

static void drop(struct space **link)
{
	struct space *space = *link;

	*link = space->next;
	free(space->mappings);
	free(space);
}

void spaces_forget(struct spaces *spaces, __u64 ns)
{
	for (size_t i = 0; i < SPACE_BUCKETS; i++) {
		for (struct space **link = &spaces->buckets[i]; *link;) {
			if ((*link)->until_ns && (*link)->until_ns < ns)
				drop(link);
			else
				link = &(*link)->next;
		}
	}
}

void spaces_free(struct spaces *spaces)
{
	for (size_t i = 0; i < SPACE_BUCKETS; i++)
		while (spaces->buckets[i])
			drop(&spaces->buckets[i]);
	images_free(&spaces->images);
}
