/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the recorder found around the traced threads: limits, devices, busy CPUs, and the waits
 * that were still open at the end. A chunk of facts is lines of a word and then key=value.
 */
#ifndef SKETCH_CAPTURE_FACTS_H
#define SKETCH_CAPTURE_FACTS_H

#include <stdbool.h>

#include "base/map.h"
#include "uapi/sketch.h"

/* A counter, as first and last read. */
struct reading {
	__u64 first, last;
	bool seen;
};

/* Only a cgroup with a limit, a weight or an isolated cpuset is recorded. 0 is no limit. */
struct cgroup_facts {
	struct key key;
	char path[SKETCH_CGROUP_LEN];
	__u64 quota_us, period_us, memory_bytes;
	__u32 weight;		/* cpu.weight; 0 if its threads compete as its parent's */
	bool isolated, io_limited;
	struct reading periods, throttled, throttled_us, stalled_us, refaults;
};

struct device_facts {
	struct key key;		/* its number */
	char name[32];
};

struct cpu_facts {
	struct key key;		/* its number */
	struct reading busy_ns;
	size_t runner;		/* 1 + the index of the thread that had it at the end, or 0 */
	bool has_topology;
	__u32 core, cache;	/* the first CPU that shares its core, and its last-level cache */
	__u32 node;
};

enum thread_state { THREAD_RUNNING, THREAD_QUEUED, THREAD_BLOCKED };

/* A line of the threads view. */
struct thread_facts {
	char tier[SKETCH_NAME_LEN];
	char cgroup[SKETCH_CGROUP_LEN];
	enum thread_state state;
	__u64 state_ns, object;
	__u32 tid, tgid, cpu;
	__u8 prio, kind, reason;
};

#define HOST_NAME_LEN		65

/* Empty if the recorder did not say. */
struct host_facts {
	char name[HOST_NAME_LEN];
	char boot[37];		/* the kernel's boot id: one clock, and one set of thread ids */
	__u64 wall_ns, monotonic_ns;	/* one moment, by both clocks */
};

#define FACTS_COMMAND_LEN	256

struct facts {
	char command[FACTS_COMMAND_LEN];	/* raw words joined by spaces; empty if none was run */
	struct host_facts host;
	struct map cgroups, devices, cpus;
	struct thread_facts *threads;
	size_t nr_threads;
	__u32 recorder;		/* its pid; 0 if the capture has no facts */
	__u64 folded_cgroups;
};

void facts_add(struct facts *facts, const unsigned char *data, size_t size);
void facts_free(struct facts *facts);

/* The cgroup at @path or the nearest above it of which @fits is true, or NULL. */
const struct cgroup_facts *facts_cgroup(const struct facts *facts, const char *path,
					bool (*fits)(const struct cgroup_facts *cgroup));

/* Is @path that of @ancestor, or below it? */
bool cgroup_is_within(const char *path, const char *ancestor);

/* Stands for a path in a map. */
struct key path_key(const char *path);

static inline __u64 growth_of(const struct reading *reading)
{
	return reading->last > reading->first ? reading->last - reading->first : 0;
}

#endif
