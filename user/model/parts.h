/* SPDX-License-Identifier: GPL-2.0 */
/* Divides each tier's true latency in one sketch, by the time accounts of its slices. */
#ifndef SKETCH_MODEL_PARTS_H
#define SKETCH_MODEL_PARTS_H

#include "capture/records.h"

/* What a stage's true latency was spent on. Up to SKETCH_TIME_FULL, this is enum sketch_time. */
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
