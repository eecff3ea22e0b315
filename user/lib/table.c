// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "lib/table.h"
#include "lib/util.h"

void put_cell(json_t *object, const char *key, struct cell cell)
{
	if (!object || cell.type == CELL_ABSENT)
		return;
	if (cell.type == CELL_UNKNOWN)
		put(object, key, json_null());
	else if (cell.type == CELL_REAL)
		put(object, key, json_real(cell.real));
	else if (cell.type == CELL_TEXT)
		put_string(object, key, cell.text);
	else
		put_number(object, key, cell.number);
}

static struct str cell_str(struct cell cell)
{
	if (cell.shown)
		return readable(cell.shown);
	switch (cell.type) {
	case CELL_COUNT:
		return strf("%llu", cell.number);
	case CELL_TIME:
		return time_str(cell.number);
	case CELL_REAL:
		return strf("%g", cell.real);
	case CELL_TEXT:
		return readable(cell.text);
	default:
		return strf(cell.type == CELL_UNKNOWN ? "?" : "-");
	}
}

void column(struct table *table, const char *key, const char *title, int width, struct cell cell)
{
	const char *gap = table->cells ? " " : "";

	if (key)
		put_cell(table->row, key, cell);
	if (!table->out || !title)
		return;
	if (table->count == 1 && !table->no_titles)
		append(&table->titles, "%s%*s", gap, width, title);
	append(&table->cells, "%s%*s", gap, width, cell_str(cell).text);
}

static void print_line(FILE *out, char **line)
{
	int length = strlen(*line);

	while (length && (*line)[length - 1] == ' ')
		length--;
	fprintf(out, "%.*s\n", length, *line);
	free(*line);
	*line = NULL;
}

void table_flush(struct table *table)
{
	if (table->titles && !table->no_gap)
		fputc('\n', table->out);
	if (table->titles)
		print_line(table->out, &table->titles);
	if (table->cells)
		print_line(table->out, &table->cells);
}

bool table_row(struct table *table)
{
	table_flush(table);
	table->count++;
	if (table->out)
		return !table->most || table->count <= table->most;
	table->row = add_object(table->list);
	return true;
}

void print_more(FILE *out, size_t shown, size_t count, const char *where)
{
	if (count > shown)
		fprintf(out, "(%zu more %s)\n", count - shown, where);
}

void table_end(struct table *table)
{
	table_flush(table);
	if (table->out && table->most && table->rest)
		print_more(table->out, table->most, table->count, table->rest);
	table->count = 0;
}
