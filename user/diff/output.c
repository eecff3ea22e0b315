// SPDX-License-Identifier: GPL-2.0
/* The results of 'sketch diff', as text and as JSON. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "diff/diff.h"
#include "model/names.h"

#define LINE_WIDTH	72
#define MOST_PARTS	8
#define MOST_UNMATCHED	6
#define ROW		"%-13s %7s %7s %8s %18s"

/* Breaks at a space, or else inside a long name but between its characters. */
static void print_wrapped(FILE *out, const char *label, const char *escaped)
{
	char *whole = make_readable(must_have(strdup(escaped))), *text = whole;
	int indent = strlen(label);

	do {
		size_t room = LINE_WIDTH - indent, length = strlen(text);

		if (length > room) {
			const char *space = memrchr(text, ' ', room + 1);

			length = space ? (size_t)(space - text) : room;
			while ((text[length] & 0xc0) == 0x80)
				length--;
		}
		fprintf(out, "%-*s%.*s\n", indent, label, (int)length, text);
		text += length + strspn(text + length, " ");
		label = "";
	} while (*text);
	free(whole);
}

/* No more than seven characters. */
static struct str amount_str(const struct change *change, double value)
{
	if (!metrics[change->series->key.metric].is_count)
		return time_str(fmin(value, 9999e9));
	if (value >= 1e6)
		return strf(value >= 1e9 ? "%.0fM" : "%.1fM", fmin(value / 1e6, 999999));
	return strf("%.0f", value);
}

static struct str gap_str(const struct change *change, double gap)
{
	return strf("%c%s", gap < 0 ? '-' : '+', amount_str(change, fabs(gap)).text);
}

/* No more than five characters, and the sign. */
static struct str ratio_str(double logarithm, bool with_sign)
{
	double percent = 100 * expm1(logarithm);

	if (percent >= 999.5)
		return strf("%.0fx", fmin(exp(logarithm), 9999));
	return strf(with_sign ? "%+.*f%%" : "%.*f%%", fabs(percent) < 9.95, percent);
}

static struct str shift_str(const struct change *change, enum family_id id, double shift)
{
	return family_decides(id) ? ratio_str(shift, true) : gap_str(change, shift);
}

static void print_change(FILE *out, const struct change *change, enum family_id id)
{
	bool bounded = isfinite(change_noise(change));
	struct str interval = strf("%s..%s", shift_str(change, id, change->shift.low).text,
				   shift_str(change, id, change->shift.high).text);

	fprintf(out, ROW, strf("  %s", metrics[change->series->key.metric].name).text,
		amount_str(change, change->medians[SIDE_A]).text,
		amount_str(change, change->medians[SIDE_B]).text,
		shift_str(change, id, change->shift.estimate).text, bounded ? interval.text : "-");
	if (family_decides(id))
		fprintf(out, " %5s  %s", bounded ? ratio_str(change_noise(change), false).text : "-",
			change->verdict == VERDICT_UNDECIDED ? "?" : verdict_name(change->verdict));
	fputc('\n', out);
}

static void print_family(FILE *out, const struct diff *diff, enum family_id id)
{
	static const char *const titles[FAMILIES] = {
		"END TO END", "SCHEDULER", "PARTS MOVED", "TOTALS MOVED",
	};
	const struct changes *family = &diff->families[id];
	struct str heading = { "" };

	if (!family->count)
		return;
	fprintf(out, "\n" ROW "%s\n", titles[id], "A", "B", "change", "interval",
		family_decides(id) ? " noise" : "");
	for (size_t i = 0; i < family->count; i++) {
		const struct change *change = &family->items[i];
		const char *tier = change->series->key.tier;
		struct str next = strf("%s%s%s", tier, *tier ? " in " : "", change->subject->name);

		if (id == FAMILY_PARTS && i == MOST_PARTS) {
			fprintf(out, "%zu lesser parts are in --json\n", family->count - i);
			break;
		}
		if (strcmp(next.text, heading.text))
			print_wrapped(out, "", next.text);
		heading = next;
		print_change(out, change, id);
	}
}

static void print_unmatched(FILE *out, const struct diff *diff)
{
	if (diff->nr_unmatched)
		fputs("\nSHAPES\n", out);
	for (size_t i = 0; i < diff->nr_unmatched && i < MOST_UNMATCHED; i++) {
		const struct unmatched_shape *shape = &diff->unmatched[i];

		print_wrapped(out, shape->side == SIDE_B ? "  came  " : "  went  ",
			      strf("%s, %.0f a run", shape->subject->name, shape->count).text);
	}
	if (diff->nr_unmatched > MOST_UNMATCHED)
		fprintf(out, "%zu more are in --json\n", diff->nr_unmatched - MOST_UNMATCHED);
}

void print_diff_text(FILE *out, const struct diff *diff)
{
	const unsigned int *count = diff->runs->count;

	fprintf(out, "verdict: %s (%u run%s of A, %u of B)\n", verdict_name(diff->verdict),
		count[SIDE_A], count[SIDE_A] == 1 ? "" : "s", count[SIDE_B]);
	print_wrapped(out, "", diff->reason);
	if (diff->runs_needed)
		fprintf(out, "About %zu runs on each side are needed.\n", diff->runs_needed);
	for (enum family_id id = 0; id < FAMILIES; id++)
		print_family(out, diff, id);
	print_unmatched(out, diff);
	fputc('\n', out);
	for (size_t i = 0; i < diff->notes.count; i++)
		print_wrapped(out, "NOTE ", diff->notes.items[i]);
	print_wrapped(out, "",
		      "A and B are medians over runs. Intervals are 95%, widened for the number of figures. Noise is the least change that these runs could show.");
}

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
	const struct metric *metric = &metrics[change->series->key.metric];

	put_string(object, "of", change->subject->name);
	if (id == FAMILY_PARTS)
		put_string(object, "tier", change->series->key.tier);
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

static void put_unmatched(json_t *list, const struct diff *diff, unsigned int side)
{
	for (size_t i = 0; i < diff->nr_unmatched; i++) {
		json_t *object;

		if (diff->unmatched[i].side != side)
			continue;
		object = add_object(list);
		put_string(object, "path", diff->unmatched[i].subject->name);
		put_real(object, "count", diff->unmatched[i].count);
	}
}

json_t *diff_json(const struct diff *diff)
{
	static const char *const keys[FAMILIES] = { "end_to_end", "scheduler", "parts", "totals" };
	json_t *root = json_object(), *list;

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
	put_unmatched(put_child(root, "came", json_array()), diff, SIDE_B);
	put_unmatched(put_child(root, "went", json_array()), diff, SIDE_A);
	put_notes(root, "notes", &diff->notes);
	return root;
}
