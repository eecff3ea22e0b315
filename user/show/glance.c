// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "capture/records.h"
#include "model/open.h"
#include "show/glance.h"

#define MAX_OBJECTS	65536	/* past these, waits are added up without their object */

static void take_sketch(void *data, const struct sketch *sketch, const struct sketch_slice *slices,
			const struct sketch_wait *copies)
{
	struct glance *glance = data;

	if (glance->only_shape == ANY_SHAPE || glance->only_shape == sketch->head.shape)
		shapes_add(&glance->shapes, sketch, slices, copies);
}

/* Only the time within the interval counts. */
static void add_holdup(struct glance *glance, struct holdup like, __u64 ns, __u64 until_ns)
{
	struct holdup *holdup;

	ns = min(ns, span(glance->capture->first_ns, until_ns));
	if (!ns)
		return;
	if (glance->holdups.count >= MAX_OBJECTS)
		like.object = 0;
	like.key = (struct key){ (__u64)like.tier << 16 | like.by_tier, like.object,
				 like.kind << 16 | like.reason << 8 | like.queue_reason };
	holdup = map_get(&glance->holdups, like.key, sizeof(*holdup));
	if (!holdup->count)
		*holdup = like;
	holdup->count++;
	holdup->total_ns += ns;
	holdup->max_ns = max(holdup->max_ns, ns);
}

/* Waiting for work is idleness, and so is a sleep that delays no sketch. */
static void take_wait(void *data, const struct sketch_wait *wait)
{
	struct holdup like = {
		.tier = wait->tier, .by_tier = wait->waker_tier, .kind = wait->kind,
		.reason = wait->reason, .object = wait->object,
	};

	if (wait->reason != SKETCH_WHY_EMPTY && wait->reason != SKETCH_WHY_CPU &&
	    (wait->reason != SKETCH_WHY_SLEEP || wait->sketch))
		add_holdup(data, like, blocked_ns(wait), wait->woken_ns);
}

static void take_queue(void *data, const struct sketch_queue *queue)
{
	struct holdup like = { .tier = queue->tier, .reason = SKETCH_WHY_CPU };

	for (unsigned int i = 0; i < SKETCH_QUEUE_REASONS; i++) {
		like.queue_reason = i;
		like.by_tier = i == SKETCH_QUEUE_QUOTA || i == SKETCH_QUEUE_WAKING ?
				       SKETCH_TIER_NONE : queue->behind_tier;
		add_holdup(data, like, queue->part_ns[i], queue->ran_ns);
	}
}

struct glance *glance_new(__u64 only_shape)
{
	struct glance *glance = must_zalloc(1, sizeof(*glance));

	glance->only_shape = only_shape;
	glance->visitor = (struct visitor){
		.sketch = take_sketch, .wait = take_wait, .queue = take_queue, .data = glance
	};
	glance->capture = capture_new();
	glance->capture->visitor = &glance->visitor;
	return glance;
}

static int longest_first(const void *left, const void *right)
{
	const struct holdup *a = left, *b = right;

	return compare(b->total_ns, a->total_ns);
}

static void find_stuck(struct glance *glance)
{
	const struct capture *capture = glance->capture;
	const struct facts *facts = &capture->facts;

	/* In a pause, the threads' states are stale. */
	if (!traced_between(&capture->gaps, capture->last_ns - 1, capture->last_ns) ||
	    glance->losses.stopped)
		return;
	for (size_t i = 0; i < facts->nr_threads; i++) {
		const struct thread_facts *thread = &facts->threads[i];

		if (thread->state == THREAD_RUNNING || thread->state_ns < OPEN_NS ||
		    thread->tid == facts->recorder)
			continue;
		glance->nr_stuck++;
		if (!glance->stuck || thread->state_ns > glance->stuck->state_ns)
			glance->stuck = thread;
	}
}

void glance_finish(struct glance *glance)
{
	shapes_finish(&glance->shapes);
	losses_of(glance->capture, &glance->losses);
	map_sort(&glance->holdups, longest_first);
	find_stuck(glance);
}

void glance_free(struct glance *glance)
{
	if (!glance)
		return;
	shapes_free(&glance->shapes);
	map_free(&glance->holdups);
	capture_free(glance->capture);
	free(glance);
}
