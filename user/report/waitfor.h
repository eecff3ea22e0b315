/* SPDX-License-Identifier: GPL-2.0 */
/* Which tier waited for which, and on what. */
#ifndef SKETCH_REPORT_WAITFOR_H
#define SKETCH_REPORT_WAITFOR_H

#include "why/evidence.h"

/* Time queued is an edge too: its reason is SKETCH_WHY_CPU, and it has no waker. */
struct wait_edge {
	struct key key;
	struct sketch_wait example;
	__u64 count, ns, max_ns;
};

/* Starts zeroed, but for the first. */
struct waitfor {
	const struct evidence *evidence;
	struct map all;
	__u64 folded;			/* waits that a full table left out */

	const struct wait_edge **edges;	/* all but idleness, the longest first */
	size_t count;
};

/* A visitor's wait(), whose data is a struct waitfor. */
void waitfor_add(void *data, const struct sketch_wait *wait);
void waitfor_finish(struct waitfor *graph);
void waitfor_free(struct waitfor *graph);

#endif
