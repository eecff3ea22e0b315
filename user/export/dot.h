/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SKETCH_EXPORT_DOT_H
#define SKETCH_EXPORT_DOT_H

#include "show/show.h"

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

/* Which tier calls which, over the shapes that @show has. */
struct graph graph_of(const struct capture *capture, const struct show *show);
void graph_free(struct graph *graph);

/* The tier graph, or the first sketch. */
void print_dot(FILE *out, const struct show *show);

#endif
