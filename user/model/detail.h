/* SPDX-License-Identifier: GPL-2.0 */
/* Chosen sketches, each with its tree and critical path. */
#ifndef SKETCH_ANALYSIS_DETAIL_H
#define SKETCH_ANALYSIS_DETAIL_H

#include "model/path.h"
#include "model/select.h"

struct detail {
	const struct sketch *sketch;
	struct tree tree;
	struct path path;
};

struct details {
	struct detail *items;
	size_t count;
	size_t left_out;
};

/* The first @limit of a selection, which this frees. */
struct details details_of(const struct capture *capture, const struct timeline *timeline,
			  struct selection selection, size_t limit);
void details_free(struct details *details);

#endif
