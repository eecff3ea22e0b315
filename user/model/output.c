// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "lib/table.h"
#include "model/output.h"

#define LEGEND_LINES	12
#define LABELS_WIDTH	30

struct str cpus_str(const struct capture *capture)
{
	return strf("%u CPU%s", capture->hello.cpus, capture->hello.cpus == 1 ? "" : "s");
}

struct str capture_str(const struct capture *capture)
{
	return strf("%s on %s, Linux %s %s",
		    time_str(span(capture->first_ns, capture->last_ns)).text,
		    cpus_str(capture).text, escape(capture->hello.release).text,
		    escape(capture->hello.arch).text);
}

static void note_counts(struct texts *notes, const struct losses *losses, bool of_views,
			const char *title)
{
	char **note = NULL;

	for (unsigned int i = 0; i < losses->count; i++) {
		if (losses->items[i].is_of_views != of_views)
			continue;
		note = note ?: texts_add(notes, "%s", title);
		append(note, " %s=%llu", losses->items[i].name, losses->items[i].count);
	}
}

struct texts loss_notes(const struct losses *losses)
{
	struct texts notes = {};

	if (losses->stopped)
		texts_add(&notes, "the module is stopped or paused; see /proc/sketch/control");
	if (losses->filter)
		texts_add(&notes, "%s", filter_str(losses->filter).text);
	if (was_sampled(losses))
		texts_add(&notes, "%s", coverage_str(losses).text);
	if (losses->lacks)
		texts_add(&notes, "the imported recording lacks %s", lacks_str(losses).text);
	if (losses->uncertain)
		texts_add(&notes, "%s", uncertain_str(losses).text);
	if (losses->unattributed)
		texts_add(&notes, "the I/O of %llu calls, as on io_uring or MPTCP, is not followed",
			  losses->unattributed);
	note_counts(&notes, losses, false, "detail is missing:");
	note_counts(&notes, losses, true, "only the module's own views lack detail:");
	return notes;
}

void print_losses(FILE *out, const struct losses *losses)
{
	struct texts notes = loss_notes(losses);

	for (size_t i = 0; i < notes.count; i++)
		fprintf(out, "NOTE %s\n", make_readable(notes.items[i]));
	texts_free(&notes);
}

struct str legend_str(const struct legend *legend, size_t row, unsigned int columns)
{
	const char *place = legend->places.items[row];
	size_t room = max(span(strlen(place) + 4, columns), LABELS_WIDTH);
	struct str labels = str_fit(strf("%s", legend->labels.items[row]), room);

	return elide_middle(strf("  %-*s  %s", LABELS_WIDTH, labels.text, place),
			    max(columns, LABELS_WIDTH));
}

bool print_places(FILE *out, const struct capture *capture, unsigned int columns)
{
	struct legend legend = legend_of(capture);
	size_t count = legend.labels.count;

	for (size_t i = 0; i < min(count, LEGEND_LINES); i++)
		fprintf(out, "%s%s\n", i ? "" : "\n" LEGEND_TITLE "\n",
			legend_str(&legend, i, columns).text);
	print_more(out, LEGEND_LINES, count, "not shown");
	legend_free(&legend);
	forget_mentions(capture);
	return count;
}

json_t *begin_json(const struct capture *capture, const struct losses *losses)
{
	json_t *root = json_object(), *counts, *list;

	put_string(root, "release", escape(capture->hello.release).text);
	put_string(root, "arch", escape(capture->hello.arch).text);
	put_number(root, "cpus", capture->hello.cpus);
	put_number(root, "duration_ns", span(capture->first_ns, capture->last_ns));
	put(root, "complete", json_boolean(capture->state == CAPTURE_WHOLE));
	put(root, "stopped", json_boolean(losses->stopped));
	put(root, "coverage", json_real(losses->coverage));
	put_string(root, "filter", losses->filter ?: "");
	put_number(root, "uncertain", losses->uncertain);
	counts = put_child(root, "losses", json_object());
	for (unsigned int i = 0; i < losses->count; i++)
		put_number(counts, losses->items[i].name, losses->items[i].count);
	list = put_child(root, "lacks", json_array());
	for (enum lack lack = 0; lack < LACKS; lack++)
		if (lacks(losses, lack))
			add_string(list, lack_texts[lack].key);
	return root;
}
