// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <stdlib.h>

#include "diff/output.h"
#include "lib/json.h"
#include "lib/util.h"

static void put_real(json_t *object, const char *key, double value)
{
	put(object, key, isfinite(value) ? json_real(value) : json_null());
}

static void put_shift(json_t *object, const char *key, double shift, enum family_id id)
{
	put_real(object, key, family_decides(id) && isfinite(shift) ? expm1(shift) : shift);
}

static void put_side(json_t *object, const struct change *change, unsigned int side)
{
	const struct sample *sample = &change->series->sides[side];
	json_t *values;

	put_real(object, "median", change->medians[side]);
	values = put_child(object, "values", json_array());
	for (size_t i = 0; i < sample->count; i++)
		json_array_append_new(values, json_integer(llround(sample->values[i])));
}

static void put_change(json_t *object, const struct change *change, enum family_id id)
{
	const struct metric *metric = &metrics[change->series->metric];

	put_string(object, "of", change->topic->name);
	if (id == FAMILY_PARTS)
		put_string(object, "tier", change->series->tier);
	put_string(object, "figure", metric->name);
	put_string(object, "unit", metric->is_count ? "count" : "ns");
	put_side(put_child(object, "a", json_object()), change, SIDE_A);
	put_side(put_child(object, "b", json_object()), change, SIDE_B);
	put_shift(object, "change", change->shift.estimate, id);
	put_shift(object, "low", change->shift.low, id);
	put_shift(object, "high", change->shift.high, id);
	put_shift(object, "noise", change_noise(change), id);
	put_real(object, "confidence", 1 - change->alpha);
	put_real(object, "p", change->p);
	if (family_decides(id))
		put_string(object, "verdict", verdict_name(change->verdict));
}

static void put_arrivals(json_t *list, const struct diff *diff, unsigned int side)
{
	for (size_t i = 0; i < diff->nr_arrivals; i++) {
		json_t *object;

		if (diff->arrivals[i].side != side)
			continue;
		object = add_object(list);
		put_string(object, "path", diff->arrivals[i].topic->name);
		put_real(object, "count", diff->arrivals[i].count);
	}
}

json_t *diff_json(const struct diff *diff)
{
	static const char *const keys[FAMILIES] = { "end_to_end", "scheduler", "parts", "totals" };
	json_t *root, *list;

	json_set_alloc_funcs(must_alloc, free);
	root = json_object();
	put_string(root, "verdict", verdict_name(diff->verdict));
	put_string(root, "reason", diff->reason);
	put_number(root, "runs_a", diff->runs->count[SIDE_A]);
	put_number(root, "runs_b", diff->runs->count[SIDE_B]);
	if (diff->runs_needed)
		put_number(root, "runs_needed", diff->runs_needed);
	for (enum family_id id = 0; id < FAMILIES; id++) {
		list = put_child(root, keys[id], json_array());
		for (size_t i = 0; i < diff->families[id].count; i++)
			put_change(add_object(list), &diff->families[id].items[i], id);
	}
	put_arrivals(put_child(root, "came", json_array()), diff, SIDE_B);
	put_arrivals(put_child(root, "went", json_array()), diff, SIDE_A);
	put_notes(root, "notes", &diff->notes);
	return root;
}
