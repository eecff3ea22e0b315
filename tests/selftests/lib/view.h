/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Read the module's key=value views.
 *
 * Records are chosen by a printf format that expands to words like those of the
 * view itself, \xNN included: "kind=pipe waker=%s". A record matches if it has
 * every word, so that "" matches all. "key!=value" asks for any other value.
 */
#ifndef SELFTEST_VIEW_H
#define SELFTEST_VIEW_H

#include "util.h"

#define MAX_FIELDS 32

struct record {
	int nr_fields;
	struct field {
		char *key;
		char *value;	/* decoded */
	} fields[MAX_FIELDS];
};

struct view {
	char *text;
	char *strings;		/* what the fields point into */
	size_t nr_records;
	struct record records[];
};

#define for_each_record(record, view) \
	for (record = (view)->records; record < (view)->records + (view)->nr_records; record++)

/* @name is under /proc/sketch, or an absolute path. A malformed line is fatal. */
struct view *view_read(const char *name);
void view_free(struct view *view);

/* The first record that matches, or NULL. */
__printf(2, 3) const struct record *view_find(const struct view *view, const char *match, ...);
/* Likewise, but if there is none it prints the view and fails. */
__printf(2, 3) const struct record *view_get(const struct view *view, const char *match, ...);
__printf(2, 3) size_t view_count(const struct view *view, const char *match, ...);
__printf(3, 4) uint64_t view_sum(const struct view *view, const char *key, const char *match, ...);
/* Print the records that match as TAP comments. */
__printf(2, 3) void view_print(const struct view *view, const char *match, ...);

__printf(2, 3) bool record_matches(const struct record *record, const char *match, ...);
/* A missing key is fatal. */
const char *record_text(const struct record *record, const char *key);
uint64_t record_number(const struct record *record, const char *key);

/* The rest read their views afresh. */
uint64_t stats_number(const char *key);
/* Finished sketches with this path, partial ones included. */
uint64_t sketch_count(const char *path);
/* A tier's count of an event in the shapes with this path, or anywhere if @path is NULL. */
uint64_t event_count(const char *path, const char *tier, const char *event);

#endif
