// SPDX-License-Identifier: GPL-2.0
#include <stdint.h>
#include <stdlib.h>

#include "mine/output.h"
#include "model/output.h"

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

static void put_names(json_t *object, const struct item *item)
{
	put_string(object, "item", item->name);
	put_string(object, "tier", item->tier);
	put_string(object, "event", item->event);
}

static void put_items(json_t *list, const struct mining *mining, bool background, size_t limit)
{
	for (size_t i = 0; i < mining->nr_items && json_array_size(list) < limit; i++) {
		const struct item *item = &mining->items[i];
		json_t *object;

		if (background && !item->background)
			continue;
		object = add_object(list);
		put_names(object, item);
		put_number(object, "count", item->count);
		put_number(object, "support", item->support);
		put_number(object, "peak", item->peak);
		put_number(object, "peak_at_ns", item->peak_ns);
	}
}

static void put_burst(json_t *object, const struct burst *burst)
{
	put_names(object, burst->item);
	put_number(object, "start_ns", burst->start_ns);
	put_number(object, "end_ns", burst->end_ns);
	put_number(object, "count", burst->count);
	put_number(object, "peak", burst->peak);
	put_number(object, "usual", burst->usual);
	put_number(object, "of", burst->of);
	put(object, "open", json_boolean(burst->open));
}

void print_mining_json(FILE *out, const struct mining *mining, bool all)
{
	size_t limit = all ? SIZE_MAX : MINE_JSON_ROWS;
	json_t *root = begin_json(mining->capture, &mining->losses), *list;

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
	put_items(put_child(root, "background", json_array()), mining, true, SIZE_MAX);
	put_items(put_child(root, "heavy_hitters", json_array()), mining, false, limit);
	list = put_child(root, "bursts", json_array());
	for (size_t i = 0; i < mining->nr_bursts && json_array_size(list) < limit; i++)
		if (all || !mining->bursts[i].rank)
			put_burst(add_object(list), &mining->bursts[i]);
	put_notes(root, "caveats", &mining->caveats);
	print_json(out, root, false);
}

static char *quoted(const char *text)
{
	json_t *string = json_string(text);
	char *result = must_have(json_dumps(string, JSON_ENCODE_ANY));

	json_decref(string);
	return result;
}

static void print_set(FILE *out, const struct ranked_set *set, char *const *names, size_t count)
{
	const char *comma = "";
	size_t at;

	fputs("\n    {\"items\": [", out);
	bits_for_each(at, set->members, count) {
		fputs_unlocked(comma, out);
		fputs_unlocked(names[at], out);
		comma = ", ";
	}
	fprintf(out, "], \"support\": %u, \"lift\": %g}", set->support, set->lift);
}

/* A line at a time: as a tree, half a million sets would take most of a gigabyte. */
void print_baskets_json(FILE *out, const struct baskets *baskets, bool all)
{
	size_t count = all ? baskets->sets.count : min(baskets->sets.count, MINE_JSON_ROWS);
	char **names = must_zalloc(baskets->nr_names, sizeof(*names));

	for (size_t i = 0; i < baskets->nr_names; i++)
		names[i] = quoted(baskets->names[i]);
	fputs("{\n  \"source\": \"transactions\",\n", out);
	fprintf(out, "  \"transactions\": %zu,\n  \"least_support\": %zu,\n", baskets->rows,
		baskets->support);
	fprintf(out, "  \"found\": %zu,\n  \"itemsets\": [", baskets->sets.count);
	for (size_t i = 0; i < count; i++) {
		fputs(i ? "," : "", out);
		print_set(out, &baskets->ranked[i], names, baskets->nr_names);
	}
	fputs("\n  ]\n}\n", out);
	for (size_t i = 0; i < baskets->nr_names; i++)
		free(names[i]);
	free(names);
}
