// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "lib/util.h"
#include "show/graph.h"

static int by_ends(const void *left, const void *right)
{
	const struct graph_edge *a = left, *b = right;

	return compare(a->from, b->from) ?: compare(a->to, b->to);
}

static void add_shape(struct graph *graph, const struct shape *shape)
{
	const struct sketch_stage *stages = shape->example->stages;

	for (unsigned int i = 0; i < shape->example->nr_stages; i++) {
		graph->nodes[stages[i].tier].sketches += shape->count;
		graph->nodes[stages[i].tier].certain += shape->count - shape->uncertain;
		graph->nodes[stages[i].tier].true_ns += shape->tiers[i].true_ns;
		if (i)
			*array_add(graph->edges, graph->nr_edges) = (struct graph_edge){
				stages[stages[i].caller].tier, stages[i].tier, shape->count
			};
	}
}

static void merge_edges(struct graph *graph)
{
	size_t kept = 0;

	array_sort(graph->edges, graph->nr_edges, sizeof(*graph->edges), by_ends);
	for (size_t i = 0; i < graph->nr_edges; i++) {
		if (kept && !by_ends(&graph->edges[kept - 1], &graph->edges[i]))
			graph->edges[kept - 1].sketches += graph->edges[i].sketches;
		else
			graph->edges[kept++] = graph->edges[i];
	}
	graph->nr_edges = kept;
}

struct graph graph_of(const struct capture *capture, const struct shapes *shapes)
{
	struct graph graph = {
		.nodes = must_zalloc(capture->nr_tiers, sizeof(*graph.nodes)),
		.nr_nodes = capture->nr_tiers,
	};

	for (size_t i = 0; i < shapes->count; i++)
		if (shapes->shapes[i].count)
			add_shape(&graph, &shapes->shapes[i]);
	merge_edges(&graph);
	return graph;
}

void graph_free(struct graph *graph)
{
	free(graph->nodes);
	free(graph->edges);
}
