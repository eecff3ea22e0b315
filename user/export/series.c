// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "capture/facts.h"
#include "export/series.h"
#include "lib/map.h"
#include "lib/util.h"

static size_t row_size(const struct series_set *set)
{
	return sizeof(struct series) + set->width * sizeof(__u64);
}

void series_init(struct series_set *set, size_t width, size_t places, __u64 least_weight,
		 const char *rest_label)
{
	*set = (struct series_set){ .width = width, .places = places, .least_weight = least_weight };
	set->rest = must_zalloc(1, row_size(set));
	set->rest->label = must_have(strdup(rest_label));
}

static void free_rows(struct map *rows)
{
	struct series *row;

	map_for_each(row, rows)
		free(row->label);
	map_free(rows);
}

void series_free(struct series_set *set)
{
	free_rows(&set->totals);
	free_rows(&set->round);
	free_rows(&set->last_round);
	free(set->rest->label);
	free(set->rest);
}

static struct series *row_in(const struct series_set *set, struct map *rows, const char *label)
{
	struct series *row = map_get(rows, text_key(label), row_size(set));

	if (!row->label)
		row->label = must_have(strdup(label));
	return row;
}

const struct series *series_total(const struct series_set *set, const char *label)
{
	return map_find(&set->totals, text_key(label));
}

struct series *series_get(struct series_set *set, const char *label)
{
	if (!strcmp(label, set->rest->label))
		return set->rest;
	if (set->round.count < SERIES_MAX_IN_ROUND || series_total(set, label) ||
	    map_find(&set->round, text_key(label)))
		return row_in(set, &set->round, label);
	set->folded++;
	return set->rest;
}

static bool hide_the_idlest(struct series_set *set)
{
	struct series *row, *idlest = NULL;

	map_for_each(row, &set->totals)
		if (row->shown && (!idlest || row->active_round < idlest->active_round))
			idlest = row;
	if (!idlest || set->rounds - idlest->active_round < SERIES_IDLE_ROUNDS)
		return false;
	idlest->shown = false;
	set->nr_shown--;
	return true;
}

static bool earns_place(struct series_set *set, const struct series *counts)
{
	bool steady = counts->streak >= SERIES_STEADY_ROUNDS;

	if (set->totals.count == SERIES_MAX_LABELS && !map_find(&set->totals, counts->key))
		return false;
	if (set->nr_shown < set->places)
		return steady || counts->weight >= set->least_weight;
	return steady && hide_the_idlest(set);
}

static struct series *total_for(struct series_set *set, const struct series *counts)
{
	struct series *total = map_find(&set->totals, counts->key);

	if (total && total->shown)
		return total;
	if (!earns_place(set, counts)) {
		set->folded += counts->weight > 0;
		return set->rest;
	}
	total = row_in(set, &set->totals, counts->label);
	total->shown = true;
	total->active_round = set->rounds;
	set->nr_shown++;
	return total;
}

static int by_label(const void *a, const void *b)
{
	return strcmp((*(const struct series *const *)a)->label,
		      (*(const struct series *const *)b)->label);
}

static int heaviest_first(const void *a, const void *b)
{
	return compare((*(const struct series *const *)b)->weight,
		       (*(const struct series *const *)a)->weight) ?: by_label(a, b);
}

static void note_activity(struct series_set *set, struct series *counts)
{
	const struct series *before = map_find(&set->last_round, counts->key);
	struct series *total = map_find(&set->totals, counts->key);

	counts->streak = min(before ? before->streak + 1 : 1, SERIES_STEADY_ROUNDS);
	if (total)
		total->active_round = set->rounds;
}

void series_settle(struct series_set *set)
{
	struct series *counts;

	set->rounds++;
	array_sort(set->round.entries, set->round.count, sizeof(counts), heaviest_first);
	map_for_each(counts, &set->round)
		if (counts->weight)
			note_activity(set, counts);
	map_for_each(counts, &set->round) {
		struct series *total = total_for(set, counts);

		for (size_t i = 0; i < set->width; i++)
			total->values[i] += counts->values[i];
	}
	free_rows(&set->last_round);
	set->last_round = set->round;
	set->round = (struct map){};
}

const struct series **series_list(const struct series_set *set)
{
	const struct series **list = must_zalloc(set->nr_shown + 2, sizeof(*list));
	const struct series *row;
	size_t count = 0;

	map_for_each(row, &set->totals)
		if (row->shown)
			list[count++] = row;
	array_sort(list, count, sizeof(*list), by_label);
	list[count] = set->rest;
	return list;
}
