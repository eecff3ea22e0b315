/* SPDX-License-Identifier: GPL-2.0 */
/* What code each process had at each address, now and in the last few seconds. */
#ifndef SKETCH_RECORD_SPACES_H
#define SKETCH_RECORD_SPACES_H

#include "record/images.h"

#define SPACE_BUCKETS	4096

/* One process, from a fork or an exec until the next exec or its end. */
struct space {
	struct space *next;	/* in its bucket, which has the newest first */
	struct owners owners;
	__u64 since_ns, until_ns;	/* until_ns is 0 while it lasts */
	__u64 read_ns;		/* when /proc was last asked */
	struct mapping *mappings;	/* the oldest first */
	size_t count;
};

/* Starts zeroed. */
struct spaces {
	struct space *buckets[SPACE_BUCKETS];
	struct images images;
};

/* Read every process from /proc. */
void spaces_survey(struct spaces *spaces);

/* What then changes, in the order of time. */
void spaces_fork(struct spaces *spaces, struct owners child, __u64 ns);
void spaces_exec(struct spaces *spaces, __u32 pid, __u64 ns);
void spaces_exit(struct spaces *spaces, __u32 pid, __u64 ns);
void spaces_map(struct spaces *spaces, __u32 pid, struct mapping mapping, const struct origin *origin);

/* The space of a thread that was running code at @ip. If that is news, /proc is asked again. */
const struct space *spaces_find(struct spaces *spaces, __u32 pid, __u32 tid, __u64 ip, __u64 ns);

/* NULL if there was no code there. */
const struct mapping *space_mapping(const struct space *space, __u64 address, __u64 ns);

/* Drop those that ended before @ns. */
void spaces_forget(struct spaces *spaces, __u64 ns);
void spaces_free(struct spaces *spaces);

#endif
