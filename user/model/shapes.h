/* SPDX-License-Identifier: GPL-2.0 */
/* The sketches of a capture, added up by shape. */
#ifndef SKETCH_MODEL_SHAPES_H
#define SKETCH_MODEL_SHAPES_H

#include "capture/capture.h"
#include "model/select.h"

/* Adding up frequency vectors. */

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

struct shape_tier {
	__u64 true_ns, calls;
	__u64 time_ns[SKETCH_TIMES];
	struct vector vector;
};

struct shape {
	/* The slowest, if there is a latency sample. It gives the id and the stages. */
	const struct sketch_sketch *example;
	bool background;
	__u64 count, partial;
	__u64 uncertain, unknown_ns;	/* of @count, and of @total_ns */
	__u64 total_ns, p50_ns, p90_ns, p99_ns, max_ns;
	__u64 run_ns;
	struct shape_tier tiers[SKETCH_MAX_TIERS];	/* as example->stages */
};

struct shapes {
	struct shape *shapes;	/* by total latency; then background work, by CPU time */
	size_t count;
	__u64 sketches;
	struct map sums;
};

/* A visitor's sketch(), whose data is a struct shapes that began zeroed. Then finish it. */
void shapes_add(void *data, const struct sketch *sketch, const struct sketch_slice *slices,
		const struct sketch_wait *copies);
void shapes_finish(struct shapes *shapes);

/* Both steps, for a capture that kept its records. */
struct shapes shapes_of(const struct capture *capture, __u64 only);
void shapes_free(struct shapes *shapes);

#endif
