// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <string.h>

#include "lib/json.h"
#include "lib/util.h"
#include "model/text.h"
#include "use/output.h"

#define COOL_ROWS	4	/* of each resource */
#define HOT_ROWS	8
#define NAME_COLUMNS	26

struct str use_measure_str(const struct use_measure *measure)
{
	const char *gap = measure->unit[0] == '%' ? "" : " ";
	double value = measure->value;
	int digits = value == floor(value) || value >= 10 ? 0 : value >= 1 || !*gap ? 1 : 2;

	if (measure->state != USE_KNOWN)
		return strf(measure->state == USE_NONE ? "-" : "unknown");
	if (digits && value < pow(10, -digits))
		return strf("<%.*f%s%s", digits, pow(10, -digits), gap, measure->unit);
	return strf("%.*f%s%s", digits, value, gap, measure->unit);
}

static void print_row(FILE *out, const struct use_row *row)
{
	int width = strlen(row->name) > NAME_COLUMNS ? 0 : NAME_COLUMNS;

	fprintf(out, "%-3s %-12s %-*s", row->hot ? "HOT" : "", use_resource_names[row->resource],
		width, row->name);
	if (!width)
		fprintf(out, "\n%*s", 17 + NAME_COLUMNS, "");
	for (unsigned int i = 0; i < USE_METRICS; i++) {
		static const int widths[USE_METRICS] = { 16, 22, 0 };

		fprintf(out, " %c%-*s", row->measures[i].hot ? '*' : ' ', widths[i],
			use_measure_str(&row->measures[i]).text);
	}
	fputc('\n', out);
	if (row->hot)
		fprintf(out, "%17snext: %s\n", "", row->next);
}

/* Returns the first row of the next resource. */
static const struct use_row *print_resource(FILE *out, const struct use_row *first,
					    const struct use_row *end, bool all)
{
	const struct use_row *row = first;
	size_t hidden = 0, hot = 0;

	for (; row < end && row->resource == first->resource; row++) {
		if (all || row - first < (row->hot ? HOT_ROWS : COOL_ROWS)) {
			print_row(out, row);
			continue;
		}
		hidden++;
		hot += row->hot;
	}
	if (hidden)
		fprintf(out, "%17s%zu more, %zu of them hot; --all shows them\n", "", hidden, hot);
	return row;
}

void print_use_text(FILE *out, const struct use *use, bool all)
{
	const struct use_row *row = use->rows, *end = row + use->nr_rows;

	fprintf(out, "%zu of %zu resources %s hot in %s%s\n\n", use->nr_hot, use->nr_rows,
		use->nr_hot == 1 ? "was" : "were", time_str(use->window_ns).text,
		use->nr_hot ? "; * marks why" : "");
	fprintf(out, "%-3s %-*s  %-16s  %-22s  %s\n", "", 13 + NAME_COLUMNS, "RESOURCE",
		"UTILISATION", "SATURATION", "ERRORS");
	while (row < end)
		row = print_resource(out, row, end, all);
	if (use->notes.count || use->losses.count || use->losses.filter)
		fputc('\n', out);
	for (size_t i = 0; i < use->notes.count; i++)
		fprintf(out, "NOTE %s\n", use->notes.items[i]);
	print_losses(out, &use->losses);
}

/* Counts and sizes would not survive the few digits that reals are printed with. */
static json_t *number_json(double value)
{
	return value == floor(value) && fabs(value) < 1e18 ? json_integer(value) : json_real(value);
}

static void put_row(json_t *object, const struct use_row *row)
{
	json_t *child;

	put_string(object, "resource", use_resource_names[row->resource]);
	put_string(object, "name", row->name);
	put(object, "hot", json_boolean(row->hot));
	put_string(object, "next", row->next);
	for (unsigned int i = 0; i < USE_METRICS; i++) {
		const struct use_measure *measure = &row->measures[i];

		child = put_child(object, use_metric_names[i], json_object());
		put(child, "value",
		    measure->state == USE_KNOWN ? number_json(measure->value) : json_null());
		put_string(child, "unit", measure->unit);
		put_string(child, "text", use_measure_str(measure).text);
		put(child, "hot", json_boolean(measure->hot));
	}
	child = put_child(object, "figures", json_object());
	for (unsigned int i = 0; i < row->nr_figures; i++)
		put(child, row->figures[i].name, number_json(row->figures[i].value));
}

json_t *use_json(const struct use *use)
{
	json_t *root = begin_json(use->capture, &use->losses);
	json_t *list = put_child(root, "resources", json_array());

	for (size_t i = 0; i < use->nr_rows; i++)
		put_row(add_object(list), &use->rows[i]);
	put_notes(root, "notes", &use->notes);
	return root;
}
