// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "analysis/shapes.h"
#include "base/util.h"

/* Tiers past the last stage count as the last, as in the module. */
static struct shape_tier *part_of(struct shape *shape, __u16 tier)
{
	unsigned int i = 0;

	while (i + 1 < shape->example->nr_stages && shape->example->stages[i].tier != tier)
		i++;
	return &shape->tiers[i];
}

static void add_sketch(struct shape *shape, const struct capture *capture,
		       const struct sketch *sketch)
{
	const struct sketch_sketch *head = &sketch->head;

	if (!(head->header.flags & SKETCH_NO_SAMPLE)) {
		shape->total_ns += head->latency_ns;
		for (unsigned int i = 0; i < head->nr_stages; i++)
			part_of(shape, head->stages[i].tier)->true_ns += head->stages[i].true_ns;
	} else if (!shape->background) {
		shape->partial++;
	}

	for (unsigned int i = 0; i < sketch->nr_slices; i++) {
		const struct sketch_slice *slice = &capture->slices[sketch->first_slice + i];
		struct shape_tier *part = part_of(shape, slice->tier);

		for (unsigned int time = 0; time < SKETCH_TIMES; time++)
			part->time_ns[time] += slice->time_ns[time];
		shape->run_ns += slice->time_ns[SKETCH_TIME_RUN];
		vector_add(&part->vector, slice);
	}
}

/* By nearest rank, so that it is always a latency that occurred. */
static __u64 quantile(const struct sketch **sorted, size_t count, unsigned int percent)
{
	return count ? sorted[(count * percent + 99) / 100 - 1]->head.latency_ns : 0;
}

static void add_up(struct shape *shape, const struct capture *capture,
		   const struct sketch **group, size_t size)
{
	size_t count = 0;

	while (count < size && !(group[count]->head.header.flags & SKETCH_NO_SAMPLE))
		count++;
	*shape = (struct shape){
		.example = &group[count ? count - 1 : 0]->head,
		.background = group[0]->head.header.flags & SKETCH_BACKGROUND,
		.count = count,
		.p50_ns = quantile(group, count, 50),
		.p90_ns = quantile(group, count, 90),
		.p99_ns = quantile(group, count, 99),
		.max_ns = quantile(group, count, 100),
	};
	for (size_t i = 0; i < size; i++)
		add_sketch(shape, capture, group[i]);
	for (unsigned int i = 0; i < SKETCH_MAX_TIERS; i++)
		vector_rank(&shape->tiers[i].vector);
}

static int heaviest_first(const void *left, const void *right)
{
	const struct shape *a = left, *b = right;

	return compare(a->background, b->background) ?: compare(b->total_ns, a->total_ns) ?:
	       compare(b->run_ns, a->run_ns) ?: compare(a->example->shape, b->example->shape);
}

struct shapes shapes_of(const struct capture *capture, __u64 only)
{
	struct selection all = select_streamed(capture, only);
	struct shapes result = {};

	for (size_t first = 0, next; first < all.count; first = next) {
		struct shape *shape = array_add(result.shapes, result.count);

		next = first + 1;
		while (next < all.count && !shape_order(all.sketches[first], all.sketches[next]))
			next++;
		add_up(shape, capture, all.sketches + first, next - first);
		result.sketches += shape->count;
	}
	array_sort(result.shapes, result.count, sizeof(*result.shapes), heaviest_first);
	selection_free(&all);
	return result;
}

void shapes_free(struct shapes *shapes)
{
	for (size_t i = 0; i < shapes->count; i++)
		for (unsigned int tier = 0; tier < SKETCH_MAX_TIERS; tier++)
			vector_free(&shapes->shapes[i].tiers[tier].vector);
	free(shapes->shapes);
	*shapes = (struct shapes){};
}
