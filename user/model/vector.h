/* SPDX-License-Identifier: GPL-2.0 */
/* Adding up frequency vectors. */
#ifndef SKETCH_ANALYSIS_VECTOR_H
#define SKETCH_ANALYSIS_VECTOR_H

#include "capture/capture.h"

struct event_count {
	unsigned int event;
	__u64 count;
};

struct vector {
	struct event_count *events;
	size_t count;
};

void vector_add(struct vector *vector, const struct sketch_slice *slice);

/* Commonest first. */
void vector_rank(struct vector *vector);
void vector_free(struct vector *vector);

/* Is it the name of something that the scheduler did to a thread? */
bool is_scheduler_event(const char *name);

#endif
