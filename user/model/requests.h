/* SPDX-License-Identifier: GPL-2.0 */
/* The model's table of requests: their sums by shape, the slowest, and the unfinished. */
#ifndef SKETCH_MODEL_REQUESTS_H
#define SKETCH_MODEL_REQUESTS_H

#include "capture/records.h"

#define ANY_SHAPE		(~0ULL)
#define SLOWEST_OF_ONE_SHAPE	3
#define DENSITY_BINS		65536

struct window {
	__u64 from_ns, until_ns;
};

/* How many records fell when. Times count from the capture's start, and bins widen as needed. */
struct density {
	unsigned int shift;
	__u64 total;
	__u32 bins[DENSITY_BINS];
};

/* A sum of frequency vectors. */
struct vector {
	struct event_count {
		unsigned int event;
		__u64 count;
	} *events;
	size_t count;
};

/* Enough of one sketch to choose it, and to find it again: see path.h. */
struct request {
	struct request_key {
		__u64 id, start_ns, latency_ns;
		__u32 nr_slices;
	} __packed key;
	__u32 shape;
	struct window extent;	/* of its slices too */
};

/* Equal for two sketches of one shape. Ids alone will not do: a reset reuses them. */
struct shape_key {
	__u64 tiers;		/* a hash that ignores their order */
	__u32 id;
	bool background;
} __packed;

struct shape_tier {
	__u64 true_ns, calls;
	__u64 time_ns[SKETCH_TIMES];
	struct vector vector;
};

struct shape {
	struct shape_key key;
	struct sketch_sketch example;	/* the slowest, if any has a latency */
	size_t rank;			/* its index in requests.shapes */
	__u64 count, partial;
	__u64 uncertain, unknown_ns;	/* of @count, and of @total_ns */
	__u64 total_ns, min_ns, p50_ns, p90_ns, p99_ns, max_ns;
	__u64 run_ns;
	struct shape_tier tiers[SKETCH_MAX_TIERS];	/* as example.stages */
	struct request slowest[SLOWEST_OF_ONE_SHAPE];	/* up to @count, the slowest first */

	struct sketch_sketch first;	/* numbers @tiers until the end */
	__u64 *latencies;
};

struct requests {
	/* By total latency; then background work, by CPU time. */
	DECLARE_HASHMAP(struct shape) shapes;
	struct request *unfinished;	/* oldest first */
	size_t nr_unfinished;
	__u64 count, slices;
	struct density waits;		/* tells what their critical paths would cost to keep */
};

/* Has it a latency? */
static inline bool is_sample(const struct sketch_sketch *head)
{
	return !(head->header.flags & SKETCH_NO_SAMPLE);
}

/* Was it still open in the module when the capture ended? Then it is in no shape's sums. */
static inline bool is_open(const struct sketch_sketch *head)
{
	return head->header.flags & SKETCH_EXEMPLAR && head->header.flags & SKETCH_UNFINISHED;
}

static inline bool shape_matches(__u64 wanted, __u32 id)
{
	return wanted == ANY_SHAPE || wanted == id;
}

struct shape_key shape_key(const struct sketch_sketch *head);
struct request request_of(const struct sketch *sketch, const struct sketch_slice *slices);
/* Keep the @most slowest in @list, which has @count so far. Returns whether it is the slowest. */
bool keep_slowest(struct request *list, size_t count, size_t most, const struct request *request);

void vector_add(struct vector *vector, const struct sketch_slice *slice);
/* Commonest first. */
void vector_rank(struct vector *vector);
void vector_free(struct vector *vector);
/* Is it the name of something that the scheduler did to a thread? */
bool is_scheduler_event(const char *name);

void density_add(struct density *density, __u64 ns);

/* A time past the last bin counts as in it. */
static inline size_t density_bin(const struct density *density, __u64 ns)
{
	return min(ns >> density->shift, DENSITY_BINS - 1);
}

/* For the feed. */
void requests_add(struct requests *requests, const struct sketch *sketch,
		  const struct sketch_slice *slices);
void requests_finish(struct requests *requests);
void requests_free(struct requests *requests);

#endif
