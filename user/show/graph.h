/* SPDX-License-Identifier: GPL-2.0 */
/* Which tier calls which, over all shapes. */
#ifndef SKETCH_SHOW_GRAPH_H
#define SKETCH_SHOW_GRAPH_H

#include "model/shapes.h"

struct graph_node {
	__u64 sketches;
	__u64 certain, true_ns;		/* the true latency is of those that are not uncertain */
};

struct graph_edge {
	__u16 from, to;
	__u64 sketches;
};

struct graph {
	struct graph_node *nodes;	/* as the capture's tiers; most have no sketches */
	struct graph_edge *edges;
	size_t nr_nodes, nr_edges;
};

struct graph graph_of(const struct capture *capture, const struct shapes *shapes);
void graph_free(struct graph *graph);

#endif
