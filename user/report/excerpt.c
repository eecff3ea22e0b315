// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "report/excerpt.h"

struct choice {
	struct key key;	/* its ordinal */
	size_t place;	/* 1 + its index among those held */
};

static size_t bin_of(const struct excerpt *excerpt, __u64 ns)
{
	return density_bin(excerpt->waits, span(excerpt->first_ns, ns));
}

void excerpt_choose(struct excerpt *excerpt, const struct stub *stub)
{
	size_t first, last;
	__u64 cost = 0;

	if (!stub || excerpt->chosen.count == EXCERPT_SKETCHES)
		return;
	first = bin_of(excerpt, stub->extent.from_ns);
	last = bin_of(excerpt, stub->extent.until_ns);
	for (size_t bin = first; bin <= last; bin++)
		cost += excerpt->marked[bin] ? 0 : excerpt->waits->bins[bin];
	/* A long one must leave room for the others. */
	if (cost > (EXCERPT_WAITS - excerpt->cost) / 2)
		return;
	excerpt->cost += cost;
	for (size_t bin = first; bin <= last; bin++)
		excerpt->marked[bin] = true;
	map_get(&excerpt->chosen, (struct key){ .a = stub->ordinal }, sizeof(struct choice));
}

static void take_sketch(void *data, const struct sketch *sketch, const struct sketch_slice *slices,
			const struct sketch_wait *copies)
{
	struct excerpt *excerpt = data;
	struct choice *choice = map_find(&excerpt->chosen, (struct key){ .a = excerpt->records++ });
	struct capture *held = &excerpt->held;
	struct sketch *copy;

	if (!choice)
		return;
	copy = array_add(held->sketches, held->nr_sketches);
	choice->place = held->nr_sketches;
	*copy = *sketch;
	copy->first_slice = held->nr_slices;
	copy->first_copy = held->nr_copies;
	for (unsigned int i = 0; i < sketch->nr_slices; i++)
		*array_add(held->slices, held->nr_slices) = slices[i];
	for (unsigned int i = 0; i < sketch->nr_copies; i++)
		*array_add(held->copies, held->nr_copies) = copies[i];
}

/* A path follows a waker only if it has some wait on record, so each thread's first is kept. */
static void take_wait(void *data, const struct sketch_wait *wait)
{
	struct excerpt *excerpt = data;
	size_t known = excerpt->threads.count;

	map_get(&excerpt->threads, (struct key){ .a = wait->tid }, sizeof(struct key));
	if (excerpt->threads.count > known ||
	    excerpt->marked_before[bin_of(excerpt, wait->ran_ns) + 1] >
		    excerpt->marked_before[bin_of(excerpt, wait->start_ns)])
		*array_add(excerpt->held.waits, excerpt->held.nr_waits) = *wait;
}

struct visitor excerpt_visitor(struct excerpt *excerpt)
{
	for (size_t bin = 0; bin < DENSITY_BINS; bin++)
		excerpt->marked_before[bin + 1] =
			excerpt->marked_before[bin] + excerpt->marked[bin];
	return (struct visitor){ .sketch = take_sketch, .wait = take_wait, .data = excerpt };
}

static void add_detail(struct excerpt *excerpt, const struct timeline *timeline,
		       const struct sketch *sketch)
{
	struct detail detail = { .sketch = sketch, .tree = tree_of(&excerpt->held, sketch) };

	detail.path = path_of(timeline, sketch, &detail.tree);
	if (detail.path.count <= EXCERPT_STEPS) {
		*array_add(excerpt->details.items, excerpt->details.count) = detail;
		return;
	}
	tree_free(&detail.tree);
	path_free(&detail.path);
}

void excerpt_finish(struct excerpt *excerpt, const struct capture *capture)
{
	const struct choice *choice;
	struct timeline timeline;

	excerpt->held.hello = capture->hello;
	timeline = timeline_of(&excerpt->held);
	map_for_each(choice, &excerpt->chosen)
		if (choice->place)
			add_detail(excerpt, &timeline, &excerpt->held.sketches[choice->place - 1]);
	timeline_free(&timeline);
}

void excerpt_free(struct excerpt *excerpt)
{
	details_free(&excerpt->details);
	map_free(&excerpt->chosen);
	map_free(&excerpt->threads);
	free(excerpt->held.sketches);
	free(excerpt->held.slices);
	free(excerpt->held.waits);
	free(excerpt->held.copies);
}
