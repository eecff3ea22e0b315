/* SPDX-License-Identifier: GPL-2.0 */
/* The times in a capture at which the module was not tracing. */
#ifndef SKETCH_CAPTURE_GAPS_H
#define SKETCH_CAPTURE_GAPS_H

#include <stddef.h>

#include "uapi/sketch.h"

#define GAP_OPEN	(~0ULL)

/* In order, and apart. Starts zeroed. */
struct gaps {
	struct gap {
		__u64 from_ns, until_ns;	/* GAP_OPEN if it never ended */
		__u64 before_ns;		/* the length of all earlier ones */
	} *items;
	size_t count;
};

/* What contradicts the earlier records is left out. */
void gaps_add(struct gaps *gaps, const struct sketch_gap *record);

/* How much of an interval was traced. */
__u64 traced_between(const struct gaps *gaps, __u64 from_ns, __u64 until_ns);

/* Narrow an interval to the last stretch of it that was traced. */
void last_traced(const struct gaps *gaps, __u64 *from_ns, __u64 *until_ns);

#endif
