/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Tables, as text or as JSON. One function describes a row with a line for each column, and serves
 * both formats:
 *
 *	hashmap_for_each(call, calls) {
 *		if (!table_row(&table))
 *			continue;
 *		column(&table, "name", "SYSTEM CALL", -22, cell_text(call->name));
 *		column(&table, "total_ns", "total", 9, known_if(timed, cell_time(call->ns)));
 *	}
 *	table_end(&table);
 *
 * A table with no rows prints nothing.
 */
#ifndef SKETCH_LIB_TABLE_H
#define SKETCH_LIB_TABLE_H

#include <stdio.h>

#include "lib/json.h"

enum cell_type {
	CELL_ABSENT,	/* there is no such thing: "-", and no key */
	CELL_UNKNOWN,	/* it was not measured: "?", and null */
	CELL_COUNT,
	CELL_TIME,
	CELL_REAL,
	CELL_TEXT,
};

struct cell {
	enum cell_type type;
	__u64 number;
	double real;
	const char *text;	/* escaped */
	const char *shown;	/* in text, if it is not the usual form */
};

#define cell_count(value)	((struct cell){ .type = CELL_COUNT, .number = (value) })
#define cell_time(ns)		((struct cell){ .type = CELL_TIME, .number = (ns) })
#define cell_real(value)	((struct cell){ .type = CELL_REAL, .real = (value) })
#define cell_text(value)	((struct cell){ .type = CELL_TEXT, .text = (value) })
#define cell_printf(...)	cell_text(strf(__VA_ARGS__).text)

/* @value is evaluated only if the condition holds. */
#define known_if(known, value)		((known) ? (value) : (struct cell){ .type = CELL_UNKNOWN })
#define present_if(present, value)	((present) ? (value) : (struct cell){ .type = CELL_ABSENT })

static inline struct cell shown_as(struct cell cell, const char *text)
{
	cell.shown = text;
	return cell;
}

/* Set @out for text, or else @list, and zero what is not needed. */
struct table {
	FILE *out;
	json_t *list;		/* gets an object for each row */
	size_t most;		/* rows of text; 0 for all */
	const char *rest;	/* where the others are, such as "with --all" */
	bool no_gap;		/* print no empty line before the titles */
	bool no_titles;

	json_t *row;		/* for keys that are no column; NULL in text */
	size_t count;
	char *titles, *cells;
};

/* A table that is the list @key of @parent. */
static inline struct table json_table(json_t *parent, const char *key)
{
	return (struct table){ .list = put_child(parent, key, json_array()) };
}

/* Begin a row. False if text has no room for it, and only counts it. */
bool table_row(struct table *table);
/*
 * With no @key the column is only in text, and with no @title only in JSON. A negative @width
 * aligns it to the left. A space divides two columns.
 */
void column(struct table *table, const char *key, const char *title, int width, struct cell cell);
/* Print the row now, so that other lines can follow it. */
void table_flush(struct table *table);
void table_end(struct table *table);

/* A cell as one key of any object, which may be NULL. */
void put_cell(json_t *object, const char *key, struct cell cell);
/* If a list was cut, say where the rest is. */
void print_more(FILE *out, size_t shown, size_t count, const char *where);

#endif
