/* SPDX-License-Identifier: GPL-2.0 */
/* Every wait of a capture, by thread and time. */
#ifndef SKETCH_ANALYSIS_TIMELINE_H
#define SKETCH_ANALYSIS_TIMELINE_H

#include "capture/capture.h"

struct timeline {
	const struct sketch_wait **waits;
	size_t count;
	bool whole_threads;	/* it has all waits, not only those inside sketches */
	__u64 from_ns;		/* but not those that ended before this */
};

struct timeline timeline_of(const struct capture *capture);
void timeline_free(struct timeline *timeline);

/* The index of the thread's last wait to start by @ns, or else of its first. */
size_t timeline_seek(const struct timeline *timeline, __u32 tid, __u64 ns);

/* The wait at @index, if it is the thread's and starts before @before_ns. */
const struct sketch_wait *timeline_at(const struct timeline *timeline, size_t index, __u32 tid,
				      __u64 before_ns);

#endif
