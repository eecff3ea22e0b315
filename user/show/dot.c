// SPDX-License-Identifier: GPL-2.0
#include "export/text.h"
#include "lib/util.h"
#include "model/names.h"
#include "show/graph.h"
#include "show/output.h"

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

static void print_title(FILE *out, const struct report *report, const char *title)
{
	fputs("\tnode [shape=box];\n\tlabelloc=t;\n\tlabel=\"", out);
	print_line(out, title);
	if (report->capture->state != CAPTURE_WHOLE)
		print_line(out, "the capture is incomplete");
	if (report->losses.filter)
		print_line(out, filter_str(report->losses.filter).text);
	for (unsigned int i = 0; i < report->losses.count; i++)
		fprintf(out, "%s=%llu ", report->losses.items[i].name,
			report->losses.items[i].count);
	fputs("\";\n", out);
}

static void print_tiers(FILE *out, const struct report *report)
{
	struct graph graph = graph_of(report->capture, &report->shapes);

	print_title(out, report, strf("%llu sketches", report->shapes.sketches).text);
	fputs("\trankdir=LR;\n", out);
	for (size_t i = 0; i < graph.nr_nodes; i++) {
		const struct graph_node *node = &graph.nodes[i];

		if (!node->sketches)
			continue;
		fprintf(out, "\tt%zu [label=\"", i);
		print_line(out, tier_str(report->capture, i).text);
		if (node->certain)
			fprintf(out, "true latency %s\\n%s per sketch\"];\n",
				time_str(node->true_ns).text,
				time_str(node->true_ns / node->certain).text);
		else
			fputs("true latency unknown\"];\n", out);
	}
	for (size_t i = 0; i < graph.nr_edges; i++)
		fprintf(out, "\tt%u -> t%u [label=\"%llu\"];\n", graph.edges[i].from,
			graph.edges[i].to, graph.edges[i].sketches);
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
	print_line(out, tier_str(capture, longest->tier).text);
}

static void print_slice(FILE *out, const struct capture *capture, const struct detail *detail,
			unsigned int index)
{
	const struct tree_node *node = &detail->tree.nodes[index];
	const struct sketch_slice *slice = node->slice;
	__u64 ns;
	const struct step *step = share_of(&detail->path, slice, &ns);

	fprintf(out, "\ts%u [label=\"", index);
	print_line(out, strf("%s %u", tier_str(capture, slice->tier).text, slice->tid).text);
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

static void print_sketch(FILE *out, const struct report *report, const struct detail *detail)
{
	const struct sketch_sketch *head = &detail->sketch->head;
	struct str title = strf("sketch %llu: %s, %s", head->id,
				path_str(report->capture, head).text,
				time_str(head->latency_ns).text);

	print_title(out, report, title.text);
	for (unsigned int i = 0; i < detail->tree.count; i++)
		print_slice(out, report->capture, detail, i);
}

void print_dot(FILE *out, const struct report *report)
{
	fputs("digraph sketch {\n", out);
	if (report->sketches.count)
		print_sketch(out, report, &report->sketches.items[0]);
	else
		print_tiers(out, report);
	fputs("}\n", out);
}
