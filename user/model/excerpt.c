// SPDX-License-Identifier: GPL-2.0
/* Keeps chosen sketches, and the waits around them, from a second reading. */
#include <stdlib.h>
#include <string.h>

#include "model/path.h"

#define EXCERPT_WAITS	1000000

struct excerpt_thread {
	__u32 key;
};

static size_t bin_of(const struct excerpt *excerpt, __u64 ns)
{
	const struct model *model = excerpt->model;

	return density_bin(&model->requests.waits, span(model->capture->first_ns, ns));
}

struct detail *excerpt_choose(struct excerpt *excerpt, const struct model *model,
			      const struct request *request)
{
	struct detail *detail = hashmap_get(&excerpt->details, request->key);
	size_t first, last;
	__u64 cost = 0;

	excerpt->model = model;
	first = bin_of(excerpt, request->extent.from_ns);
	last = bin_of(excerpt, request->extent.until_ns);
	for (size_t bin = first; bin <= last; bin++)
		cost += excerpt->marked[bin] ? 0 : model->requests.waits.bins[bin];
	/* A long one must leave room for the others. */
	if (cost > (EXCERPT_WAITS - excerpt->cost) / 4 * 3)
		return detail;
	excerpt->cost += cost;
	for (size_t bin = first; bin <= last; bin++)
		excerpt->marked[bin] = true;
	detail->with_waits = true;
	return detail;
}

static void *copy_of(const void *items, size_t size)
{
	return memcpy(must_alloc(size), items, size);
}

/* A path follows a waker only if it has some wait on record, so each thread's first is kept. */
static void keep_wait(struct excerpt *excerpt, const struct sketch_wait *wait)
{
	size_t known = excerpt->threads.count;

	hashmap_get_within(&excerpt->threads, MAX_ENTRIES, wait->tid);
	if (excerpt->threads.count > known ||
	    excerpt->marked_before[bin_of(excerpt, wait->ran_ns) + 1] >
	    excerpt->marked_before[bin_of(excerpt, wait->start_ns)])
		*array_add(excerpt->waits, excerpt->nr_waits) = *wait;
}

static void take_wait(void *data, const struct sketch_wait *wait)
{
	struct excerpt *excerpt = data;

	excerpt->saw_stream = true;
	keep_wait(excerpt, wait);
}

/* A sketch's copy may be all that is left of a wait, as in an exemplar or after a loss. */
static void take_sketch(void *data, const struct sketch *sketch, const struct sketch_slice *slices,
			const struct sketch_wait *copies)
{
	struct excerpt *excerpt = data;
	struct detail *detail = hashmap_find(&excerpt->details, request_of(sketch, slices).key);

	if (!detail || detail->slices) {
		for (unsigned int i = 0; i < sketch->nr_copies; i++)
			keep_wait(excerpt, &copies[i]);
		return;
	}
	detail->sketch = *sketch;
	detail->slices = copy_of(slices, sketch->nr_slices * sizeof(*slices));
	detail->copies = copy_of(copies, sketch->nr_copies * sizeof(*copies));
}

static struct timeline timeline_of_excerpt(const struct excerpt *excerpt)
{
	const struct sketch_wait **waits = NULL;
	const struct detail *detail;
	size_t count = 0;

	for (size_t i = 0; i < excerpt->nr_waits; i++)
		*array_add(waits, count) = &excerpt->waits[i];
	hashmap_for_each(detail, &excerpt->details)
		for (unsigned int i = 0; i < detail->sketch.nr_copies; i++)
			*array_add(waits, count) = &detail->copies[i];
	return timeline_of(waits, count);
}

int excerpt_read(struct excerpt *excerpt, struct error *error)
{
	struct visitor visitor = { .sketch = take_sketch, .wait = take_wait, .data = excerpt };
	struct timeline timeline;
	struct detail *detail;

	if (!excerpt->details.count)
		return 0;
	for (size_t bin = 0; bin < DENSITY_BINS; bin++)
		excerpt->marked_before[bin + 1] =
			excerpt->marked_before[bin] + excerpt->marked[bin];
	if (capture_replay(excerpt->model->capture, &visitor, error))
		return -1;
	timeline = timeline_of_excerpt(excerpt);
	timeline.from_ns = excerpt->model->capture->hello.now_ns;
	hashmap_for_each(detail, &excerpt->details) {
		timeline.whole_threads = detail->with_waits && excerpt->saw_stream;
		excerpt->without_waits += !detail->with_waits;
		detail_trace(detail, &timeline);
	}
	free(timeline.waits);
	return 0;
}

void excerpt_free(struct excerpt *excerpt)
{
	struct detail *detail;

	hashmap_for_each(detail, &excerpt->details) {
		free(detail->slices);
		free(detail->copies);
		free(detail->tree.nodes);
		free(detail->path.steps);
	}
	hashmap_free(&excerpt->details);
	hashmap_free(&excerpt->threads);
	free(excerpt->waits);
}
