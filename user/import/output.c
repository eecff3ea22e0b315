// SPDX-License-Identifier: GPL-2.0
/* What an import read, and what the recording lacks. */
#include <stdlib.h>
#include <string.h>

#include "import/import.h"
#include "lib/util.h"
#include "model/output.h"

#define LISTED_KINDS	5

static void print_kinds(FILE *out, const struct import_summary *summary, bool used)
{
	const struct kind_count *kind;
	size_t listed = 0;

	fprintf(out, "%-7s %llu:", used ? "used" : "unused",
		used ? summary->events - summary->unused : summary->unused);
	hashmap_for_each(kind, &summary->kinds)
		if (kind->is_used == used && listed++ < LISTED_KINDS)
			fprintf(out, "  %s %llu", escape(kind->key).text, kind->count);
	if (listed > LISTED_KINDS)
		fprintf(out, "  (+%zu)", listed - LISTED_KINDS);
	fputc('\n', out);
}

static void print_buffers(FILE *out, const struct import_summary *summary)
{
	for (size_t i = 0; i < summary->nr_buffers; i++) {
		const struct buffer_count *buffer = &summary->buffers[i];

		fprintf(out, "%-7s %s: %llu read", i ? "" : "buffers", escape(buffer->name).text,
			buffer->read);
		if (buffer->repeated)
			fprintf(out, ", %llu left out since another buffer has their kind",
				buffer->repeated);
		if (buffer->other_clock)
			fprintf(out, ", %llu left out since it seems to have another clock",
				buffer->other_clock);
		fputc('\n', out);
	}
}

void print_import_text(FILE *out, const struct import_summary *summary,
		       const struct capture *capture)
{
	const char *label = "lacks";
	struct losses losses;

	fprintf(out, "%llu events in %s on %s\n", summary->events,
		time_str(span(capture->first_ns, capture->last_ns)).text,
		cpus_str(capture).text);
	print_buffers(out, summary);
	if (summary->events > summary->unused)
		print_kinds(out, summary, true);
	if (summary->unused)
		print_kinds(out, summary, false);
	if (summary->duplicates)
		fprintf(out, "%-7s %llu: recorded more than once, as by two instances\n", "dropped",
			summary->duplicates);
	if (summary->trimmed)
		fprintf(out, "%-7s %llu: recorded while perf was starting or stopping its CPUs\n",
			"trimmed", summary->trimmed);
	losses_of(capture, &losses);
	for (enum lack lack = 0; lack < LACKS; lack++) {
		if (!lacks(&losses, lack))
			continue;
		fprintf(out, "%-7s %s: %s\n", label, lack_texts[lack].what,
			lack_texts[lack].effect);
		label = "";
	}
	losses.lacks = 0;
	print_losses(out, &losses);
}

json_t *import_json(const struct import_summary *summary, const struct capture *capture)
{
	const struct kind_count *kind;
	struct losses losses;
	json_t *root, *list;

	losses_of(capture, &losses);
	root = begin_json(capture, &losses);
	put_string(root, "format", summary->format);
	put_number(root, "events", summary->events);
	put_number(root, "unused", summary->unused);
	put_number(root, "duplicates", summary->duplicates);
	put_number(root, "trimmed", summary->trimmed);
	list = put_child(root, "kinds", json_array());
	hashmap_for_each(kind, &summary->kinds) {
		json_t *row = add_object(list);

		put_string(row, "name", escape(kind->key).text);
		put_number(row, "count", kind->count);
		put(row, "used", json_boolean(kind->is_used));
	}
	list = put_child(root, "buffers", json_array());
	for (size_t i = 0; i < summary->nr_buffers; i++) {
		json_t *row = add_object(list);

		put_string(row, "name", escape(summary->buffers[i].name).text);
		put_number(row, "read", summary->buffers[i].read);
		put_number(row, "repeated", summary->buffers[i].repeated);
		put_number(row, "other_clock", summary->buffers[i].other_clock);
	}
	list = put_child(root, "unreadable", json_array());
	for (size_t i = 0; i < min(summary->unreadable, SUMMARY_PLACES); i++)
		put_number(add_object(list), summary->unit, summary->places[i]);
	return root;
}
