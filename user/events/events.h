/* SPDX-License-Identifier: GPL-2.0 */
/* Single events: choosing them, naming their arguments, and listing them. */
#ifndef SKETCH_EVENTS_EVENTS_H
#define SKETCH_EVENTS_EVENTS_H

#include <jansson.h>
#include <stdio.h>

#include "capture/event.h"
#include "kmod/export/text.h"
#include "model/model.h"
#include "model/names.h"

/* An event's arguments by name, as every format shows them. */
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

#define ANY_CPU	(~0ULL)

struct event_filter {
	struct window window;	/* since the capture began */
	struct focus focus;
	__u64 cpu;
	__u32 classes;

	__u8 syscall_classes[CAPTURE_EVENTS];	/* 1 + each syscall's class, once it is known */
};

/* A report of lost events passes whatever the thread and class, since it may stand for any. */
bool event_passes(struct event_filter *filter, const struct capture *capture,
		  struct trace_threads *threads, const struct event *event);

/* A list of events, written as they come. The rest starts zeroed. */
struct listing {
	FILE *out;
	const struct capture *capture;
	struct trace_threads *threads;
	bool json;

	__u64 count;
	struct event_fields fields;
};

void listing_add(struct listing *listing, const struct event *event);
void listing_end(struct listing *listing);

#endif
