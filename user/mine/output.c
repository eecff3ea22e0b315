// SPDX-License-Identifier: GPL-2.0
/* The results of 'sketch mine', as text and as JSON. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "lib/table.h"
#include "mine/mine.h"
#include "model/output.h"

#define LINE_WIDTH	100
#define INDENT		20
#define TEXT_ROWS	5
#define JSON_ROWS	20

static void start_line(FILE *out, const char *tier, size_t *used)
{
	*used = fprintf(out, "   %-*s", INDENT - 3, readable(tier).text);
}

static void print_event(FILE *out, const char *event, size_t *used)
{
	if (*used + 1 + strlen(event) > LINE_WIDTH) {
		fputc('\n', out);
		start_line(out, "", used);
	}
	*used += fprintf(out, " %s", event);
}

static void print_pattern(FILE *out, const struct mining *mining, size_t rank,
			  const struct pattern *pattern)
{
	size_t used = 0;

	fprintf(out, "%zu. %llu events in %u windows (%.0f%%) from %s to %s, lift %.1f%s", rank,
		pattern->events, pattern->support, percent(pattern->support, mining->nr_windows),
		time_str(pattern->first_ns).text, time_str(pattern->last_ns).text,
		pattern->lift, pattern->always_on ? ", always on" : "");
	for (unsigned int i = 0; i < pattern->nr_items; i++) {
		if (begins_tier(pattern, i)) {
			fputc('\n', out);
			start_line(out, pattern->items[i]->tier, &used);
			mention_tier(mining->capture, pattern->items[i]->tier_index);
		}
		print_event(out, pattern->items[i]->event, &used);
	}
	fputc('\n', out);
}

static void print_patterns(FILE *out, const struct mining *mining, size_t limit)
{
	size_t shown = 0;

	fprintf(out, "\n%s in %u windows or more%s\n",
		mining->nr_patterns ? "PATTERNS" : "No patterns", mining->least_support,
		mining->nr_patterns ? ", interactions first" : ", beside the background");
	for (size_t i = 0; i < mining->nr_patterns && shown < limit; i++)
		if (limit == SIZE_MAX || !mining->patterns[i].variant)
			print_pattern(out, mining, ++shown, &mining->patterns[i]);
	print_more(out, shown, mining->nr_patterns, "with --all");
}

static void add_names(struct table *table, const char *title, const struct mining *mining,
		      const struct item *item)
{
	if (table->out)
		mention_tier(mining->capture, item->tier_index);
	column(table, "item", title, -36, cell_text(item->name));
	column(table, "tier", NULL, 0, cell_text(item->tier));
	column(table, "event", NULL, 0, cell_text(item->event));
}

static void end_list(struct table *table, size_t count)
{
	table_flush(table);
	if (table->out)
		print_more(table->out, table->count, count, "with --all");
}

/* A list that is cut has only the largest burst of each item. */
static void add_bursts(struct table table, const struct mining *mining, size_t limit)
{
	for (size_t i = 0; i < mining->nr_bursts && table.count < limit; i++) {
		const struct burst *burst = &mining->bursts[i];

		if (burst->rank && limit != SIZE_MAX)
			continue;
		table_row(&table);
		add_names(&table, "BURSTS", mining, burst->item);
		column(&table, "count", "events", 10, cell_count(burst->count));
		column(&table, "start_ns", "from", 9, cell_time(burst->start_ns));
		column(&table, "end_ns", "to", 9,
		       shown_as(cell_time(burst->end_ns), burst->open ? "the end" : NULL));
		column(&table, "peak", "peak", 9, cell_count(burst->peak));
		column(&table, "usual", "usual", 7, cell_count(burst->usual));
		column(&table, "of", "bursts", 7, cell_count(burst->of));
		if (table.row)
			put(table.row, "open", json_boolean(burst->open));
	}
	end_list(&table, mining->nr_bursts);
}

static void add_items(struct table table, const struct mining *mining, bool only_background,
		      size_t limit)
{
	for (size_t i = 0; i < mining->nr_items && table.count < limit; i++) {
		const struct item *item = &mining->items[i];

		if (only_background && !item->background)
			continue;
		table_row(&table);
		add_names(&table, "HEAVY HITTERS", mining, item);
		column(&table, "count", "events", 10, cell_count(item->count));
		column(&table, NULL, "share", 9,
		       cell_printf("%.1f%%", percent(item->count, mining->events)));
		column(&table, "support", "windows", 9, cell_count(item->support));
		column(&table, "peak", "peak", 9, cell_count(item->peak));
		column(&table, "peak_at_ns", "at", 7, cell_time(item->peak_ns));
	}
	end_list(&table, mining->nr_items);
}

/* Print the background of the tier of the item @first, and mark it as @done. */
static void print_tier(FILE *out, const struct mining *mining, size_t first, bool *done)
{
	size_t used;

	start_line(out, mining->items[first].tier, &used);
	for (size_t i = first; i < mining->nr_items; i++) {
		const struct item *item = &mining->items[i];

		if (item->background && !strcmp(item->tier, mining->items[first].tier)) {
			print_event(out, item->event, &used);
			done[i] = true;
		}
	}
	fputc('\n', out);
}

static void print_background(FILE *out, const struct mining *mining, size_t limit)
{
	bool *done = must_zalloc(mining->nr_items, sizeof(*done));
	size_t tiers = 0, left = 0;

	for (size_t i = 0; i < mining->nr_items; i++) {
		if (!mining->items[i].background || done[i])
			continue;
		if (!tiers)
			fputs("\nBACKGROUND, left out of the patterns\n", out);
		if (tiers++ < limit)
			print_tier(out, mining, i, done);
		else
			left++;
	}
	print_more(out, 0, left, "with --all");
	free(done);
}

void print_mining_text(FILE *out, const struct mining *mining, bool all)
{
	const struct mine_settings *settings = &mining->settings;
	size_t limit = all ? SIZE_MAX : TEXT_ROWS;

	fprintf(out, "%u windows of %s", mining->nr_windows, time_str(settings->window_ns).text);
	if (settings->overlap_ns)
		fprintf(out, ", overlapping by %s", time_str(settings->overlap_ns).text);
	if (settings->source == SOURCE_EVENTS)
		fprintf(out, ": %llu single events\n", mining->events);
	else
		fprintf(out, ": %llu events from slices, %.0f%% at estimated times\n",
			mining->events, percent(mining->spread, mining->events));
	print_losses(out, mining->losses);
	for (size_t i = 0; i < mining->caveats.count; i++)
		fprintf(out, "NOTE %s\n", mining->caveats.items[i]);
	if (!mining->nr_items)
		return;
	print_patterns(out, mining, limit);
	add_bursts((struct table){ .out = out }, mining, limit);
	add_items((struct table){ .out = out }, mining, false, limit);
	print_background(out, mining, limit);
	print_places(out, mining->capture, LINE_WIDTH);
}

void print_ranking_text(FILE *out, const struct itemset_ranking *ranking, bool all)
{
	size_t count = all ? ranking->count : min(ranking->count, JSON_ROWS);

	fprintf(out, "%zu maximal itemsets in %zu or more of %zu transactions\n",
		ranking->count, ranking->support, ranking->rows);
	if (count)
		fprintf(out, "\n%8s %9s  %s\n", "support", "lift", "items");
	for (size_t i = 0; i < count; i++) {
		fprintf(out, "%8u %9.3g ", ranking->ranked[i].support, ranking->ranked[i].lift);
		for (size_t at = 0; at < ranking->ranked[i].size; at++) {
			fputc_unlocked(' ', out);
			fputs_unlocked(ranking->names.items[ranking->ranked[i].members[at]], out);
		}
		fputc('\n', out);
	}
	print_more(out, count, ranking->count, "with --all");
}

static void put_pattern(json_t *object, const struct pattern *pattern)
{
	json_t *items = put_child(object, "items", json_array());
	json_t *tiers = put_child(object, "tiers", json_array());

	for (unsigned int i = 0; i < pattern->nr_items; i++) {
		add_string(items, pattern->items[i]->name);
		if (begins_tier(pattern, i))
			add_string(tiers, pattern->items[i]->tier);
	}
	put_number(object, "support", pattern->support);
	put_number(object, "events", pattern->events);
	put(object, "lift", json_real(pattern->lift));
	put(object, "score", json_real(pattern->score));
	put(object, "always_on", json_boolean(pattern->always_on));
	put_number(object, "first_ns", pattern->first_ns);
	put_number(object, "last_ns", pattern->last_ns);
}

json_t *mining_json(const struct mining *mining, bool all)
{
	size_t limit = all ? SIZE_MAX : JSON_ROWS;
	json_t *root = begin_json(mining->capture, mining->losses), *list;

	put_string(root, "source", mining->settings.source == SOURCE_EVENTS ? "events" : "slices");
	put_number(root, "window_ns", mining->settings.window_ns);
	put_number(root, "overlap_ns", mining->settings.overlap_ns);
	put_number(root, "transactions", mining->nr_windows);
	put_number(root, "least_support", mining->least_support);
	put_number(root, "events", mining->events);
	put_number(root, "spread", mining->spread);
	put_number(root, "found", mining->nr_patterns);
	list = put_child(root, "itemsets", json_array());
	for (size_t i = 0; i < mining->nr_patterns && json_array_size(list) < limit; i++)
		if (all || !mining->patterns[i].variant)
			put_pattern(add_object(list), &mining->patterns[i]);
	add_items(json_table(root, "background"), mining, true, SIZE_MAX);
	add_items(json_table(root, "heavy_hitters"), mining, false, limit);
	add_bursts(json_table(root, "bursts"), mining, limit);
	put_notes(root, "caveats", &mining->caveats);
	return root;
}

static char *quoted(const char *text)
{
	json_t *string = json_string(text);
	char *result = must_have(json_dumps(string, JSON_ENCODE_ANY));

	json_decref(string);
	return result;
}

static void print_set(FILE *out, const struct ranked_set *set, const struct texts *names)
{
	fputs("\n    {\"items\": [", out);
	for (size_t at = 0; at < set->size; at++) {
		fputs_unlocked(at ? ", " : "", out);
		fputs_unlocked(names->items[set->members[at]], out);
	}
	fprintf(out, "], \"support\": %u, \"lift\": %g}", set->support, set->lift);
}

/* A line at a time: as a tree, half a million sets would take most of a gigabyte. */
void print_ranking_json(FILE *out, const struct itemset_ranking *ranking, bool all)
{
	size_t count = all ? ranking->count : min(ranking->count, JSON_ROWS);
	struct texts names = { must_zalloc(ranking->names.count, sizeof(char *)) };

	for (size_t i = 0; i < ranking->names.count; i++)
		names.items[names.count++] = quoted(ranking->names.items[i]);
	fputs("{\n  \"source\": \"transactions\",\n", out);
	fprintf(out, "  \"transactions\": %zu,\n  \"least_support\": %zu,\n", ranking->rows,
		ranking->support);
	fprintf(out, "  \"found\": %zu,\n  \"itemsets\": [", ranking->count);
	for (size_t i = 0; i < count; i++) {
		fputs(i ? "," : "", out);
		print_set(out, &ranking->ranked[i], &names);
	}
	fputs("\n  ]\n}\n", out);
	texts_free(&names);
}
