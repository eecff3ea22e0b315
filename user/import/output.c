// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "import/import.h"
#include "lib/util.h"
#include "model/output.h"

#define LISTED_KINDS	5

static int commonest_first(const void *left, const void *right)
{
	const struct kind_count *a = left, *b = right;

	return compare(b->count, a->count) ?: strcmp(a->name, b->name);
}

static struct kind_count *sorted_kinds(const struct import_summary *summary)
{
	struct kind_count *kinds = must_zalloc(summary->kinds.count, sizeof(*kinds)), *kind;
	size_t count = 0;

	map_for_each(kind, &summary->kinds)
		kinds[count++] = *kind;
	array_sort(kinds, count, sizeof(*kinds), commonest_first);
	return kinds;
}

static void print_kinds(FILE *out, const struct import_summary *summary, bool used)
{
	struct kind_count *kinds = sorted_kinds(summary);
	size_t listed = 0;

	fprintf(out, "%-7s %llu:", used ? "used" : "unused",
		used ? summary->events - summary->unused : summary->unused);
	for (size_t i = 0; i < summary->kinds.count; i++)
		if (kinds[i].is_used == used && listed++ < LISTED_KINDS)
			fprintf(out, "  %s %llu", escape(kinds[i].name).text, kinds[i].count);
	if (listed > LISTED_KINDS)
		fprintf(out, "  (+%zu)", listed - LISTED_KINDS);
	fputc('\n', out);
	free(kinds);
}

void print_import_text(FILE *out, const struct import_summary *summary,
		       const struct capture *capture)
{
	const char *label = "lacks";
	struct losses losses;

	fprintf(out, "%llu events in %s on %s\n", summary->events,
		time_str(span(capture->first_ns, capture->last_ns)).text,
		cpus_str(capture).text);
	if (summary->events > summary->unused)
		print_kinds(out, summary, true);
	if (summary->unused)
		print_kinds(out, summary, false);
	losses_of(capture, &losses);
	for (enum lack lack = 0; lack < LACKS; lack++) {
		if (!lacks(&losses, lack))
			continue;
		fprintf(out, "%-7s %s: %s\n", label, lack_texts[lack].what, lack_texts[lack].effect);
		label = "";
	}
	losses.lacks = 0;
	print_losses(out, &losses);
}

void print_import_json(FILE *out, const struct import_summary *summary,
		       const struct capture *capture)
{
	struct kind_count *kinds = sorted_kinds(summary);
	struct losses losses;
	json_t *root, *list;

	losses_of(capture, &losses);
	root = begin_json(capture, &losses);
	put_string(root, "format", summary->format);
	put_number(root, "events", summary->events);
	put_number(root, "unused", summary->unused);
	list = put_child(root, "kinds", json_array());
	for (size_t i = 0; i < summary->kinds.count; i++) {
		json_t *kind = add_object(list);

		put_string(kind, "name", escape(kinds[i].name).text);
		put_number(kind, "count", kinds[i].count);
		put(kind, "used", json_boolean(kinds[i].is_used));
	}
	list = put_child(root, "unreadable", json_array());
	for (size_t i = 0; i < min(summary->unreadable, SUMMARY_PLACES); i++)
		put_number(add_object(list), summary->unit, summary->places[i]);
	print_json(out, root, false);
	free(kinds);
}
