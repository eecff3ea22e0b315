// SPDX-License-Identifier: GPL-2.0
/* The graph of which tier calls which, or one sketch, for Graphviz. */
#include <stdlib.h>

#include "export/output.h"
#include "model/labels.h"

static int by_ends(const void *left, const void *right)
{
	const struct graph_edge *a = left, *b = right;

	return compare(a->key.from, b->key.from) ?: compare(a->key.to, b->key.to);
}

static void add_shape(struct graph *graph, const struct shape *shape)
{
	const struct sketch_stage *stages = shape->example.stages;

	for (unsigned int i = 0; i < shape->example.nr_stages; i++) {
		struct edge_key ends = { stages[stages[i].caller].tier, stages[i].tier };

		graph->nodes[stages[i].tier].sketches += shape->count;
		graph->nodes[stages[i].tier].certain += shape->count - shape->uncertain;
		graph->nodes[stages[i].tier].true_ns += shape->tiers[i].true_ns;
		if (i)
			hashmap_get(&graph->edges, ends)->sketches += shape->count;
	}
}

struct graph graph_of(const struct capture *capture, const struct show *show)
{
	struct graph graph = { .nodes = must_zalloc(capture->nr_tiers, sizeof(*graph.nodes)) };

	for (size_t i = 0; i < show->nr_shapes; i++)
		if (show->shapes[i]->count)
			add_shape(&graph, show->shapes[i]);
	hashmap_sort(&graph.edges, by_ends);
	return graph;
}

void graph_free(struct graph *graph)
{
	free(graph->nodes);
	hashmap_free(&graph->edges);
}

#define CRITICAL	", color=red, penwidth=2"

/* One line of a quoted label. Graphviz expands backslashes and entities there. */
static void print_line(FILE *out, const char *text)
{
	for (; *text; text++) {
		if (*text == '"' || *text == '\\')
			fputc('\\', out);
		fputc(*text, out);
		if (*text == '&')
			fputs("amp;", out);
	}
	fputs("\\n", out);
}

static void print_title(FILE *out, const struct show *show, const char *title)
{
	fputs("\tnode [shape=box];\n\tlabelloc=t;\n\tlabel=\"", out);
	print_line(out, title);
	if (show->capture->state != CAPTURE_WHOLE)
		print_line(out, "the capture is incomplete");
	if (show->model->losses.filter)
		print_line(out, filter_str(show->model->losses.filter).text);
	for (unsigned int i = 0; i < show->model->losses.count; i++)
		fprintf(out, "%s=%llu ", show->model->losses.items[i].name,
			show->model->losses.items[i].count);
	fputs("\";\n", out);
}

static void print_tiers(FILE *out, const struct show *show)
{
	struct graph graph = graph_of(show->capture, show);
	const struct graph_edge *edge;

	print_title(out, show, strf("%llu sketches", show->nr_requests).text);
	fputs("\trankdir=LR;\n", out);
	for (size_t i = 0; i < show->capture->nr_tiers; i++) {
		const struct graph_node *node = &graph.nodes[i];

		if (!node->sketches)
			continue;
		fprintf(out, "\tt%zu [label=\"", i);
		print_line(out, tier_label(show->capture, i).text);
		if (node->certain)
			fprintf(out, "true latency %s\\n%s per sketch\"];\n",
				time_str(node->true_ns).text,
				time_str(node->true_ns / node->certain).text);
		else
			fputs("true latency unknown\"];\n", out);
	}
	hashmap_for_each(edge, &graph.edges)
		fprintf(out, "\tt%u -> t%u [label=\"%llu\"];\n", edge->key.from, edge->key.to,
			edge->sketches);
	graph_free(&graph);
}

/* A slice's time on the critical path, and its longest step there, or NULL. */
static const struct step *share_of(const struct path *path, const struct sketch_slice *slice,
				   __u64 *ns)
{
	const struct step *longest = NULL;

	*ns = 0;
	for (size_t i = 0; i < path->count; i++) {
		if (path->steps[i].slice != slice)
			continue;
		*ns += path->steps[i].ns;
		if (!longest || path->steps[i].ns > longest->ns)
			longest = &path->steps[i];
	}
	return longest;
}

static void print_share(FILE *out, const struct capture *capture, const struct step *longest,
			__u64 ns)
{
	fprintf(out, "%s on the critical path\\n", time_str(ns).text);
	fprintf(out, "longest: %s %s", time_str(longest->ns).text, step_name(longest->state));
	if (longest->state == STEP_BLOCKED)
		fprintf(out, " on %s", ske_kind_name(longest->wait->kind));
	fputs(" in ", out);
	print_line(out, tier_label(capture, longest->tier).text);
}

static void print_slice(FILE *out, const struct capture *capture, const struct detail *detail,
			unsigned int index)
{
	const struct tree_node *node = &detail->tree.nodes[index];
	const struct sketch_slice *slice = node->slice;
	__u64 ns;
	const struct step *step = share_of(&detail->path, slice, &ns);

	fprintf(out, "\ts%u [label=\"", index);
	print_line(out, strf("%s %u", tier_label(capture, slice->tier).text, slice->tid).text);
	print_line(out, time_str(span(slice->start_ns, slice->end_ns)).text);
	if (step)
		print_share(out, capture, step, ns);
	fprintf(out, "\"%s];\n", step ? CRITICAL : "");
	if (node->parent < 0)
		return;
	fprintf(out, "\ts%d -> s%u [label=\"", node->parent, index);
	print_line(out, slice->header.flags & SKETCH_SLICE_CONTINUED ? "continued" :
			carrier_str(slice->kind, slice->object).text);
	fprintf(out, "\"%s%s];\n", slice->header.flags & SKETCH_SLICE_REPLY ? ", style=dashed" : "",
		step ? CRITICAL : "");
}

static void print_sketch(FILE *out, const struct show *show, const struct detail *detail)
{
	const struct sketch_sketch *head = &detail->sketch.head;
	struct str title = strf("sketch %llu: %s, %s", head->id,
				path_label(show->capture, head).text,
				time_str(head->latency_ns).text);

	print_title(out, show, title.text);
	for (unsigned int i = 0; i < detail->tree.count; i++)
		print_slice(out, show->capture, detail, i);
}

void print_dot(FILE *out, const struct show *show)
{
	fputs("digraph sketch {\n", out);
	if (show->sketches.count)
		print_sketch(out, show, show->sketches.items[0]);
	else
		print_tiers(out, show);
	fputs("}\n", out);
}
