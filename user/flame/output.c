// SPDX-License-Identifier: GPL-2.0
/* A flame graph as a text summary, as JSON and as folded stacks. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "flame/flame.h"
#include "model/output.h"

#define MAX_FUNCTIONS	10
#define MAX_PATHS	36
#define PATH_WIDTH	80

struct str flame_title(const struct flame_view *view)
{
	const struct flame *flame = view->flame;
	struct str time = time_str(flame->nodes[0].ns);

	switch (flame->query.kind) {
	case FLAME_ON_CPU:
		return strf("On the CPU: %s in %llu samples", time.text, flame->samples);
	case FLAME_OFF_CPU:
		return strf("Blocked: %s in %llu waits", time.text, flame->waits);
	case FLAME_WAKERS:
		return strf("Blocked, and woken by whom: %s in %llu waits", time.text,
			    flame->waits);
	default:
		return strf("On the CPU or blocked: %s in %llu samples and %llu waits", time.text,
			    flame->samples, flame->waits);
	}
}

struct str flame_subject(const struct flame_view *view)
{
	const struct flame *flame = view->flame;
	struct str only = strf("of %s (%llu sketches)", view->selection->only_str.text,
			       flame->sketches);

	if (!flame->query.base)
		return only;
	return strf("%s, against %s (%llu)", only.text, view->selection->base_str.text,
		    flame->base_sketches);
}

struct str excess_str(const struct flame *flame, __u64 ns, __u64 base_ns)
{
	double excess_ns = flame_excess_ns(flame, ns, base_ns);

	return strf("%c%s", excess_ns < 0 ? '-' : '+', time_str(fmin(fabs(excess_ns), 1e18)).text);
}

/* Frames that follow one another, with nothing worth showing beside them. */
struct line {
	size_t first, last;
	unsigned int indent;
};

struct outline {
	const struct flame *flame;
	size_t *ends;		/* for each node, the first that is not below it */
	__u64 least_ns;
	struct line *lines;
	size_t count;
};

static void print_function(FILE *out, const struct flame *flame,
			   const struct flame_function *function)
{
	__u64 all_ns = flame->nodes[0].ns;

	if (flame->query.base)
		fprintf(out, "%10s %10s %10s",
			excess_str(flame, function->own_ns, function->base_own_ns).text,
			time_str(function->own_ns / max(flame->sketches, 1)).text,
			time_str(function->base_own_ns / max(flame->base_sketches, 1)).text);
	else
		fprintf(out, "%6.1f%% %10s %12.1f%%", percent(function->own_ns, all_ns),
			time_str(function->own_ns).text, percent(function->ns, all_ns));
	fprintf(out, "  %s%s\n", function->name,
		function->frame == FLAME_KERNEL ? " (kernel)" : "");
}

static void print_functions(FILE *out, const struct flame *flame)
{
	union flame_functions functions = flame_functions(flame);
	const struct flame_function *function;
	size_t count = 0;

	fprintf(out, "\nFUNCTIONS by own time%s, which includes the C library's and the kernel's for them\n",
		flame->query.base ? " in each sketch" : "");
	fputs(flame->query.base ? "      more       slow       fast\n" :
				  "    own       time  with callees\n", out);
	hashmap_for_each(function, &functions)
		if ((function->own_ns || function->base_own_ns) && count++ < MAX_FUNCTIONS)
			print_function(out, flame, function);
	if (count > MAX_FUNCTIONS)
		fprintf(out, "  and %zu more, which --json lists\n", count - MAX_FUNCTIONS);
	hashmap_free(&functions);
}

/* The heaviest child that comes after @previous in that order, or 0. */
static size_t next_child(const struct outline *outline, size_t parent, size_t previous)
{
	const struct flame_node *nodes = outline->flame->nodes;
	size_t best = 0;

	for (size_t i = parent + 1; i < outline->ends[parent]; i = outline->ends[i]) {
		if (nodes[i].ns < outline->least_ns ||
		    (previous &&
		     (compare(nodes[i].ns, nodes[previous].ns) ?: compare(previous, i)) >= 0))
			continue;
		if (!best || nodes[i].ns > nodes[best].ns)
			best = i;
	}
	return best;
}

static bool goes_on(const struct outline *outline, size_t parent, size_t child)
{
	const struct flame_node *above = &outline->flame->nodes[parent];
	const struct flame_node *below = &outline->flame->nodes[child];

	/* The program's frames get lines of their own, so that no cut hides the innermost. */
	return child && above->ns - below->ns < outline->least_ns && above->frame != FLAME_TIER &&
	       above->of_waker == below->of_waker &&
	       (below->of_waker ? above->of_program || !below->of_program :
				  !above->of_program || below->of_program);
}

static void add_lines(struct outline *outline, size_t parent, unsigned int indent)
{
	for (size_t first = 0; (first = next_child(outline, parent, first));) {
		size_t last = first, child;

		while (child = next_child(outline, last, 0), goes_on(outline, last, child))
			last = child;
		*array_add(outline->lines, outline->count) = (struct line){ first, last, indent };
		add_lines(outline, last, indent + 1);
	}
}

/* Frames are dropped from the middle until it fits. */
static void print_frames(FILE *out, const struct flame *flame, const struct line *line,
			 size_t width)
{
	const struct flame_node *first = &flame->nodes[line->first];
	const char *names[2 * STACK_MAX_DEPTH + 3], *arrow = first->of_waker ? " < " : " > ";
	size_t count = 0, shown = 0, used = strlen(first->name) + 6;

	for (size_t at = line->last; at != line->first; at = flame->nodes[at].parent)
		names[count++] = flame->nodes[at].name;
	for (; shown < count; shown++) {
		used += 3 + strlen(names[shown]);
		if (shown && used > width)
			break;
	}
	fprintf(out, "%s%s%s", first->name, shown < count ? arrow : "", shown < count ? "..." : "");
	while (shown--)
		fprintf(out, "%s%s", arrow, names[shown]);
	fputc('\n', out);
}

static void print_line(FILE *out, const struct flame *flame, const struct line *line)
{
	const struct flame_node *node = &flame->nodes[line->last];
	unsigned int indent = min(line->indent, PATH_WIDTH / 4);

	fprintf(out, "%6.1f%% %10s  %*s", percent(node->ns, flame->nodes[0].ns),
		flame->query.base ? excess_str(flame, node->ns, node->base_ns).text :
				    time_str(node->ns).text, indent, "");
	print_frames(out, flame, line, PATH_WIDTH - indent);
}

static void print_paths(FILE *out, const struct flame *flame)
{
	static const unsigned int least_percents[] = { 1, 2, 5, 10, 20 };
	struct outline outline = { flame, must_zalloc(flame->count, sizeof(size_t)), 0, NULL, 0 };
	unsigned int least = 0;

	for (size_t i = flame->count; i--;) {
		outline.ends[i] = max(outline.ends[i], i + 1);
		outline.ends[flame->nodes[i].parent] =
			max(outline.ends[flame->nodes[i].parent], outline.ends[i]);
	}
	for (size_t i = 0; i < ARRAY_SIZE(least_percents) && (!i || outline.count > MAX_PATHS);
	     i++) {
		least = least_percents[i];
		outline.least_ns = max(flame->nodes[0].ns / 100 * least, 1);
		outline.count = 0;
		add_lines(&outline, 0, 0);
	}
	fprintf(out, "\nPATHS with %u%% of the time or more; -o FILE.svg draws them all\n", least);
	for (size_t i = 0; i < outline.count; i++)
		print_line(out, flame, &outline.lines[i]);
	free(outline.lines);
	free(outline.ends);
}

void print_flame_text(FILE *out, const struct flame_view *view)
{
	const struct flame *flame = view->flame;

	fprintf(out, "%s\n", flame_title(view).text);
	if (view->selection)
		fprintf(out, "%s\n", flame_subject(view).text);
	if (flame->count > 1) {
		print_functions(out, flame);
		print_paths(out, flame);
	}
	for (size_t i = 0; i < flame->notes.count; i++)
		fprintf(out, "%sNOTE %s\n", i ? "" : "\n", flame->notes.items[i]);
}

static void put_functions(json_t *list, const struct flame *flame)
{
	union flame_functions functions = flame_functions(flame);
	const struct flame_function *function;

	hashmap_for_each(function, &functions) {
		json_t *object = add_object(list);

		put_string(object, "name", function->name);
		put_string(object, "frame", flame_frame_name(function->frame));
		put_number(object, "total_ns", function->ns);
		put_number(object, "own_ns", function->own_ns);
		if (!flame->query.base)
			continue;
		put_number(object, "base_total_ns", function->base_ns);
		put_number(object, "base_own_ns", function->base_own_ns);
	}
	hashmap_free(&functions);
}

static void put_nodes(json_t *list, const struct flame *flame)
{
	for (const struct flame_node *node = flame->nodes; node < flame->nodes + flame->count;
	     node++) {
		json_t *object = add_object(list);

		put_string(object, "name", node->name);
		put_string(object, "frame", flame_frame_name(node->frame));
		put(object, "parent", node->depth ? json_integer(node->parent) : json_null());
		put_number(object, "total_ns", node->ns);
		put_number(object, "self_ns", node->self_ns);
		if (flame->query.kind == FLAME_WAKERS)
			put(object, "waker", json_boolean(node->of_waker));
		if (flame->query.base)
			put_number(object, "base_total_ns", node->base_ns);
	}
}

static void put_missing(json_t *object, const struct flame_missing *missing)
{
	put_number(object, "stackless_ns", missing->stackless_ns);
	put_number(object, "unnamed_ns", missing->unnamed_ns);
	put_number(object, "unnamed_runtime_ns", missing->unnamed_runtime_ns);
	put_number(object, "incomplete_ns", missing->incomplete_ns);
	put_number(object, "open_ns", missing->open_ns);
	put_number(object, "outside_ns", missing->outside_ns);
	put_number(object, "idle_ns", missing->idle_ns);
	put_number(object, "background_ns", missing->background_ns);
}

json_t *flame_json(const struct flame_view *view)
{
	const struct flame *flame = view->flame;
	struct losses losses;
	json_t *root;

	losses_of(view->capture, &losses);
	root = begin_json(view->capture, &losses);
	put_string(root, "kind", flame_kind_name(flame->query.kind));
	put_number(root, "total_ns", flame->nodes[0].ns);
	put_number(root, "samples", flame->samples);
	put_number(root, "waits", flame->waits);
	if (view->selection) {
		put_string(root, "subject", view->selection->only_str.text);
		put_number(root, "sketches", flame->sketches);
	}
	if (view->selection && flame->query.base) {
		put_string(root, "base", view->selection->base_str.text);
		put_number(root, "base_sketches", flame->base_sketches);
	}
	put_missing(put_child(root, "gaps", json_object()), &flame->missing);
	put_notes(root, "notes", &flame->notes);
	put_functions(put_child(root, "functions", json_array()), flame);
	put_nodes(put_child(root, "nodes", json_array()), flame);
	return root;
}

static void print_path(FILE *out, const struct flame *flame, const struct flame_node *node)
{
	if (node->parent) {
		print_path(out, flame, &flame->nodes[node->parent]);
		fputc(';', out);
	}
	for (const char *at = node->name; *at; at++) {
		/* A last word that is a number would be taken for a count. */
		if (*at == ';' || (*at == ' ' && !at[1 + strspn(at + 1, DIGITS ".")]))
			fprintf(out, "\\x%02x", *at);
		else
			fputc(*at, out);
	}
	if (node->frame == FLAME_KERNEL)
		fputs("_[k]", out);
}

/* A line for each stack: its frames between semicolons, and then its nanoseconds. */
void print_flame_folded(FILE *out, const struct flame_view *view)
{
	const struct flame *flame = view->flame;

	for (const struct flame_node *node = flame->nodes; node < flame->nodes + flame->count;
	     node++) {
		if (!node->self_ns && !node->base_self_ns)
			continue;
		print_path(out, flame, node);
		if (flame->query.base)
			fprintf(out, " %llu %llu\n",
				node->base_self_ns / max(flame->base_sketches, 1),
				node->self_ns / max(flame->sketches, 1));
		else
			fprintf(out, " %llu\n", node->self_ns);
	}
}
