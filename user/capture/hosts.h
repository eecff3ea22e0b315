/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Several hosts' captures as one, on the first host's clock. A call to another of these hosts
 * has that host's sketch in place of "[remote]", below a stage for the link. Tiers, threads and
 * CPUs are kept apart. Facts and queue records are left out: they hold for one host only.
 */
#ifndef SKETCH_CAPTURE_HOSTS_H
#define SKETCH_CAPTURE_HOSTS_H

#include "capture/capture.h"

/* A name of which every byte is escaped, and "#1024". */
#define HOST_LABEL_LEN	(4 * HOST_NAME_LEN + 5)
/* The kernel's thread ids end here. The bits above hold the host's index. */
#define HOST_TID_BITS	22
#define MAX_HOSTS	(1 << (32 - HOST_TID_BITS))

enum clock_source {
	CLOCK_REFERENCE,
	CLOCK_BY_MESSAGES,
	CLOCK_BY_WALL,		/* no call leads to the first host; the error is unknown */
	CLOCK_BY_START,		/* nor is the wall clock known */
};

/* How far one clock is ahead of another: @offset_ns when that reads @at_ns, and gaining @drift. */
struct skew {
	__u64 at_ns;
	__s64 offset_ns;
	double drift;
	__u64 uncertainty_ns;	/* either way */
};

struct host {
	char label[HOST_LABEL_LEN];	/* its name: escaped, and unique */
	const char *file;
	struct capture *capture;	/* its own: names, facts and counters, but no records */
	__u16 first_tier;		/* of its named tiers, in the joined capture */
	__u32 first_cpu;
	__u64 first_ns, last_ns;	/* of its capture, on the joined one's clock */
	__u64 served;			/* requests that were joined to their calls */
	enum clock_source source;
	struct skew skew;		/* against the first host */
};

/* The calls from one host to another. Times are the network's, there and back together. */
struct host_link {
	struct link_key {
		__u32 from, to;	/* indexes of hosts[] */
	} __packed key;
	__u16 tier;
	__u64 calls, total_ns, min_ns, p50_ns, p99_ns, max_ns;
	__u64 rough;		/* calls in which only the kernel's tick told an arrival */
	__u64 *times_ns;	/* of each call */
};

/* What became of each call that waited for "[remote]". */
enum call_outcome {
	CALL_JOINED,
	CALL_UNRECORDED,	/* not TCP, or its message is not in the capture */
	CALL_UNMATCHED,		/* no capture has the other end */
	CALL_AMBIGUOUS,		/* several have, or the two ends disagree */
	CALL_INCOMPLETE,	/* either sketch is partial or missing */
	CALL_TOO_LARGE,		/* the two would pass the limits of one sketch */
	CALL_OUTCOMES
};

struct hosts {
	struct host *hosts;	/* by name */
	size_t count;
	DECLARE_HASHMAP(struct host_link) links;
	__u64 calls[CALL_OUTCOMES];
	__u64 unjoined_requests;	/* from another machine, and joined to no call */
	__u16 first_link_tier;	/* the tiers from here on are the links, in order */
	__u64 shift_ns;		/* added to every time, so that none is negative */
};

/* Fill a new capture, which has no visitor. @files must outlast it. */
int hosts_load(struct capture *joined, const char *const *files, size_t count,
	       struct error *error);

/* Its second half, for when joined->hosts has each host's file and capture. */
int hosts_join(struct capture *joined, struct error *error);
void hosts_free(struct hosts *hosts);

/* These take any capture. NULL if it is of one host, or if the tier is no such thing. */
const struct host *host_of_tier(const struct capture *capture, __u16 tier);
const struct host_link *link_of_tier(const struct capture *capture, __u16 tier);

/* A thread or a CPU, as its own host numbers it. */
__u32 own_tid(const struct capture *capture, __u32 tid);
__u32 own_cpu(const struct capture *capture, __u32 cpu);

/* The wall clock when the monotonic one read 0. */
static inline __u64 boot_wall_ns(const struct host_facts *facts)
{
	return facts->wall_ns - facts->monotonic_ns;
}

/* A tier of the host's own capture, in the joined one. */
static inline __u16 joined_tier(const struct host *host, __u16 tier)
{
	return tier < SKETCH_FIXED_TIERS ? tier : host->first_tier + tier - SKETCH_FIXED_TIERS;
}

#endif
