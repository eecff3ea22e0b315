/* SPDX-License-Identifier: GPL-2.0 */
/* The slices of one sketch, each before its children. */
#ifndef SKETCH_ANALYSIS_TREE_H
#define SKETCH_ANALYSIS_TREE_H

#include "capture/capture.h"

struct tree_node {
	const struct sketch_slice *slice;
	int parent;		/* an earlier node, or -1 */
	unsigned int depth;	/* a further piece has that of the first */
};

struct tree {
	struct tree_node *nodes;
	unsigned int count;
};

/* Every slice appears once, whatever its parent field says. */
struct tree tree_of(const struct capture *capture, const struct sketch *sketch);
void tree_free(struct tree *tree);

#endif
