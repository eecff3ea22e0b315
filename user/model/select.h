/* SPDX-License-Identifier: GPL-2.0 */
/* Choosing sketches from a capture. */
#ifndef SKETCH_MODEL_SELECT_H
#define SKETCH_MODEL_SELECT_H

#include "capture/capture.h"

#define ANY_SHAPE	(~0ULL)

struct selection {
	const struct sketch **sketches;
	size_t count;
};

/* Equal for two sketches of one shape. Ids alone will not do: a reset reuses them. */
struct key shape_key(const struct sketch_sketch *head);

/* The @each slowest of every shape, slowest first. */
struct selection select_slowest(const struct capture *capture, __u64 shape, unsigned int each);

/* Oldest first. */
struct selection select_unfinished(const struct capture *capture, __u64 shape);

/* At most one: a sketch that was cut comes in pieces, and this is the largest. */
struct selection select_id(const struct capture *capture, __u64 id);

void selection_free(struct selection *selection);

#endif
