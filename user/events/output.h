/* SPDX-License-Identifier: GPL-2.0 */
/* A list of single events, written as they come. */
#ifndef SKETCH_EVENTS_OUTPUT_H
#define SKETCH_EVENTS_OUTPUT_H

#include <stdio.h>

#include "events/fields.h"

/* The rest starts zeroed. */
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
