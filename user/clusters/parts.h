/* SPDX-License-Identifier: GPL-2.0 */
/* A stage's true latency, divided by what it was spent on. */
#ifndef SKETCH_CLUSTERS_PARTS_H
#define SKETCH_CLUSTERS_PARTS_H

#include "capture/records.h"

/* Up to SKETCH_TIME_FULL, parts are numbered by enum sketch_time. */
enum {
	PART_INBOX = SKETCH_TIME_FULL + 1,
	PART_REST,		/* what the account does not explain */
	PARTS
};

struct parts {
	float ns[PARTS];
};

static inline bool part_is_blocked(unsigned int part)
{
	return part >= SKETCH_TIME_LOCK && part <= SKETCH_TIME_FULL;
}

/* Fills in one of @parts for each stage of @example, which is of the sketch's shape. */
void parts_of(struct parts *parts, const struct sketch_sketch *example, const struct sketch *sketch,
	      const struct sketch_slice *slices, const struct sketch_wait *copies);

#endif
