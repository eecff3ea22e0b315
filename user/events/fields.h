/* SPDX-License-Identifier: GPL-2.0 */
/* A single event's arguments by name, as every format shows them. */
#ifndef SKETCH_EVENTS_FIELDS_H
#define SKETCH_EVENTS_FIELDS_H

#include <jansson.h>

#include "capture/event.h"
#include "kmod/export/text.h"
#include "model/names.h"

struct event_fields {
	struct event_field {
		const char *key;
		const char *text;	/* escaped; NULL if it is the number */
		__s64 number;
	} items[SKETCH_TRACE_ARGS + 2];
	unsigned int count;

	char words[SKETCH_TRACE_ARGS + 2][SKE_ESCAPED(sizeof(((struct sketch_event *)0)->name))];
	char data[SKE_ESCAPED(SKETCH_TRACE_MAX_DATA)];
};

void event_fields_of(struct event_fields *fields, const struct capture *capture,
		     struct trace_threads *threads, const struct event *event);
void put_event_fields(json_t *object, const struct event_fields *fields);

/* Print one of many values that are streamed, and free it. */
void print_compact(FILE *out, json_t *value, size_t flags);

#endif
