// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "model/output.h"
#include "use/use.h"

#define COOL_ROWS	4	/* of each resource */
#define HOT_ROWS	8
#define NAME_COLUMNS	26
#define INDENT		17

struct str measure_str(const struct use_measure *measure)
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

/* Counts and sizes would not survive the few digits that reals are printed with. */
static json_t *number_json(double value)
{
	return value == floor(value) && fabs(value) < 1e18 ? json_integer(value) : json_real(value);
}

static void add_measure(struct table *table, const struct use_row *row, enum use_metric metric)
{
	static const char *const titles[USE_METRICS] = { " UTILISATION", " SATURATION", " ERRORS" };
	static const int widths[USE_METRICS] = { -17, -23, 0 };
	const struct use_measure *measure = &row->measures[metric];
	json_t *object;

	column(table, NULL, titles[metric], widths[metric],
	       cell_printf("%c%s", measure->hot ? '*' : ' ', measure_str(measure).text));
	if (!table->row)
		return;
	object = put_child(table->row, use_metric_names[metric], json_object());
	put(object, "value",
	    measure->state == USE_KNOWN ? number_json(measure->value) : json_null());
	put_string(object, "unit", measure->unit);
	put_string(object, "text", measure_str(measure).text);
	put(object, "hot", json_boolean(measure->hot));
}

/* The name of a tier's resource begins with the tier's. */
static struct str row_label(const struct capture *capture, const struct use_row *row)
{
	const char *rest = after_prefix(row->name, tier_str(capture, row->tier).text);

	if (!row->tier || !rest)
		return cgroup_label(capture, row->name);
	return strf("%s%s", tier_label(capture, row->tier).text, rest);
}

static void add_row(struct table *table, const struct capture *capture, const struct use_row *row)
{
	struct str label = row_label(capture, row);
	/* A long name has a line to itself. */
	struct str name = strf(strlen(label.text) > NAME_COLUMNS ? "%s\n%*s" : "%s", label.text,
			       INDENT + NAME_COLUMNS, "");
	json_t *figures;

	table_row(table);
	column(table, NULL, "", -3, cell_text(row->hot ? "HOT" : ""));
	column(table, "resource", "RESOURCE", -12, cell_text(use_resource_names[row->resource]));
	column(table, "name", "", -NAME_COLUMNS, shown_as(cell_text(row->name), name.text));
	column(table, "next", NULL, 0, cell_text(row->next));
	for (unsigned int i = 0; i < USE_METRICS; i++)
		add_measure(table, row, i);
	table_flush(table);
	if (table->out) {
		if (row->hot)
			fprintf(table->out, "%*snext: %s\n", INDENT, "", row->next);
		return;
	}
	put(table->row, "hot", json_boolean(row->hot));
	figures = put_child(table->row, "figures", json_object());
	for (unsigned int i = 0; i < row->nr_figures; i++)
		put(figures, row->figures[i].name, number_json(row->figures[i].value));
}

/* Returns the first row of the next resource. */
static const struct use_row *print_resource(struct table *table, const struct use *use,
					    const struct use_row *first, bool all)
{
	const struct use_row *row = first, *end = use->rows + use->nr_rows;
	size_t hidden = 0, hot = 0;

	for (; row < end && row->resource == first->resource; row++) {
		if (all || row - first < (row->hot ? HOT_ROWS : COOL_ROWS)) {
			add_row(table, use->capture, row);
			continue;
		}
		hidden++;
		hot += row->hot;
	}
	if (hidden)
		fprintf(table->out, "%*s%zu more, %zu of them hot; --all shows them\n", INDENT, "",
			hidden, hot);
	return row;
}

void print_use_text(FILE *out, const struct use *use, bool all)
{
	const struct use_row *row = use->rows, *end = row + use->nr_rows;
	const struct losses *losses = &use->model->losses;
	struct table table = { .out = out };

	fprintf(out, "%zu of %zu resources %s hot in %s%s\n", use->nr_hot, use->nr_rows,
		use->nr_hot == 1 ? "was" : "were", time_str(use->window_ns).text,
		use->nr_hot ? "; * marks why" : "");
	while (row < end)
		row = print_resource(&table, use, row, all);
	print_places(out, use->capture, TEXT_COLUMNS);
	if (use->notes.count || losses->count || losses->filter)
		fputc('\n', out);
	for (size_t i = 0; i < use->notes.count; i++)
		fprintf(out, "NOTE %s\n", readable(use->notes.items[i]).text);
	print_losses(out, losses);
}

json_t *use_json(const struct use *use)
{
	json_t *root = begin_json(use->capture, &use->model->losses);
	struct table table = json_table(root, "resources");

	for (size_t i = 0; i < use->nr_rows; i++)
		add_row(&table, use->capture, &use->rows[i]);
	put_notes(root, "notes", &use->notes);
	return root;
}
