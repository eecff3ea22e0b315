// SPDX-License-Identifier: GPL-2.0
/* Keeps chosen sketches, and the waits and runs around them, from a second reading. */
#include <stdlib.h>
#include <string.h>

#include "model/path.h"

#define EXCERPT_WAITS	1000000

struct excerpt_thread {
	__u32 key;
};

struct excerpt_run {
	__u64 from_ns, until_ns;
	__u32 cpu;
	__u16 tier;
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

static bool is_marked(const struct excerpt *excerpt, __u64 from_ns, __u64 until_ns)
{
	return excerpt->marked_before[bin_of(excerpt, until_ns) + 1] >
	       excerpt->marked_before[bin_of(excerpt, from_ns)];
}

/* A path follows a waker only if it has some wait on record, so each thread's first is kept. */
static void keep_wait(struct excerpt *excerpt, const struct sketch_wait *wait)
{
	size_t known = excerpt->threads.count;

	hashmap_get_within(&excerpt->threads, MAX_ENTRIES, wait->tid);
	if (excerpt->threads.count > known || is_marked(excerpt, wait->start_ns, wait->ran_ns))
		*array_add(excerpt->waits, excerpt->nr_waits) = *wait;
}

static void take_wait(void *data, const struct sketch_wait *wait)
{
	struct excerpt *excerpt = data;

	excerpt->saw_stream = true;
	keep_wait(excerpt, wait);
	excerpt->of_runs->visitor.wait(excerpt->of_runs, wait);
}

static void take_run(void *data, const struct run *run)
{
	struct excerpt *excerpt = data;

	if (run->cpu != NO_CPU && is_marked(excerpt, run->from_ns, run->until_ns))
		*array_add(excerpt->runs, excerpt->nr_runs) = (struct excerpt_run){
			run->from_ns, run->until_ns, run->cpu, run->thread->key.tier,
		};
}

/* A sketch's copy may be all that is left of a wait, as in an exemplar or after a loss. */
static void take_sketch(void *data, const struct sketch *sketch, const struct sketch_slice *slices,
			const struct sketch_wait *copies)
{
	struct excerpt *excerpt = data;
	struct detail *detail = hashmap_find(&excerpt->details, request_of(sketch, slices).key);

	excerpt->of_runs->visitor.sketch(excerpt->of_runs, sketch, slices, copies);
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

static int by_cpu_and_end(const void *left, const void *right)
{
	const struct excerpt_run *a = left, *b = right;

	return compare(a->cpu, b->cpu) ?: compare(a->until_ns, b->until_ns);
}

/* The index of the CPU's first run to end after @ns. */
static size_t seek_run(const struct excerpt *excerpt, __u32 cpu, __u64 ns)
{
	const struct excerpt_run wanted = { .until_ns = ns, .cpu = cpu };

	return array_upper_bound(excerpt->runs, excerpt->nr_runs, sizeof(wanted), &wanted,
				 by_cpu_and_end);
}

/* A wait record names only the last to have the CPU, who may have had it for a moment. */
static void find_longest_runner(const struct excerpt *excerpt, struct step *step)
{
	DECLARE_HASHMAP(struct { __u16 key; __u64 ns; }) tiers = {};
	const struct sketch_wait *wait = step->wait;
	__u64 end_ns = step->start_ns + step->ns;

	step->cpu = was_woken(wait) || !wait->nr_allowed ? wait->cpu : wait->last_cpu;
	step->behind_tier = wait->behind_tier;
	for (size_t i = seek_run(excerpt, step->cpu, step->start_ns); i < excerpt->nr_runs; i++) {
		const struct excerpt_run *run = &excerpt->runs[i];
		__u64 *ns;

		if (run->cpu != step->cpu || run->from_ns >= end_ns)
			break;
		ns = &hashmap_get(&tiers, run->tier)->ns;
		*ns += min(run->until_ns, end_ns) - max(run->from_ns, step->start_ns);
		if (*ns > step->behind_ns) {
			step->behind_tier = run->tier;
			step->behind_ns = min(*ns, step->ns);
		}
	}
	hashmap_free(&tiers);
}

static int read_records(struct excerpt *excerpt, struct error *error)
{
	struct visitor visitor = { .sketch = take_sketch, .wait = take_wait, .data = excerpt };
	struct capture *capture = excerpt->model->capture;
	const struct visitor *own = capture->visitor;
	int result;

	for (size_t bin = 0; bin < DENSITY_BINS; bin++)
		excerpt->marked_before[bin + 1] =
			excerpt->marked_before[bin] + excerpt->marked[bin];
	excerpt->of_runs = model_new(capture, (struct focus){});
	model_observe(excerpt->of_runs, (struct observer){ .run = take_run, .data = excerpt });
	result = capture_replay(capture, &visitor, error);
	model_finish(excerpt->of_runs);
	model_free(excerpt->of_runs);
	capture->visitor = own;
	array_sort(excerpt->runs, excerpt->nr_runs, sizeof(*excerpt->runs), by_cpu_and_end);
	return result;
}

int excerpt_read(struct excerpt *excerpt, struct error *error)
{
	struct timeline timeline;
	struct detail *detail;

	if (!excerpt->details.count)
		return 0;
	if (read_records(excerpt, error))
		return -1;
	timeline = timeline_of_excerpt(excerpt);
	timeline.from_ns = excerpt->model->capture->hello.now_ns;
	hashmap_for_each(detail, &excerpt->details) {
		timeline.whole_threads = detail->with_waits && excerpt->saw_stream;
		excerpt->without_waits += !detail->with_waits;
		detail_trace(detail, &timeline);
		for (size_t i = 0; i < detail->path.count; i++)
			if (detail->path.steps[i].state == STEP_QUEUED)
				find_longest_runner(excerpt, &detail->path.steps[i]);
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
	free(excerpt->runs);
}
