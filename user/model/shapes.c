// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "capture/records.h"
#include "lib/text.h"
#include "lib/util.h"
#include "model/shapes.h"

void vector_add(struct vector *vector, const struct sketch_slice *slice)
{
	for (unsigned int i = 0; i < slice->nr_events; i++) {
		unsigned int event = SKETCH_EVENT_ID(slice->events[i]);
		size_t at = 0;

		while (at < vector->count && vector->events[at].event != event)
			at++;
		if (at == vector->count)
			*array_add(vector->events, vector->count) =
				(struct event_count){ event, 0 };
		vector->events[at].count += SKETCH_EVENT_COUNT(slice->events[i]);
	}
}

static int commonest_first(const void *left, const void *right)
{
	const struct event_count *a = left, *b = right;

	return compare(b->count, a->count) ?: compare(a->event, b->event);
}

void vector_rank(struct vector *vector)
{
	array_sort(vector->events, vector->count, sizeof(*vector->events), commonest_first);
}

void vector_free(struct vector *vector)
{
	free(vector->events);
	*vector = (struct vector){};
}

bool is_scheduler_event(const char *name)
{
	static const char *const names[] = { "switch", "preempt", "migration", NULL };

	return is_among(name, names);
}

/* Its stages are numbered as in @first until the end, when they take the order of @example. */
struct shape_sum {
	struct key key;
	struct sketch_sketch first, example;
	struct shape shape;
	__u64 *latencies;
};

static struct shape_tier *part_of(struct shape_sum *sum, __u16 tier)
{
	return &sum->shape.tiers[stage_of(&sum->first, tier)];
}

static void add_sample(struct shape_sum *sum, const struct sketch_sketch *head)
{
	struct shape *shape = &sum->shape;

	if (!shape->count ||
	    (compare(head->latency_ns, sum->example.latency_ns) ?: compare(head->id, sum->example.id)) > 0)
		sum->example = *head;
	*array_add(sum->latencies, shape->count) = head->latency_ns;
	shape->total_ns += head->latency_ns;
	if (is_uncertain(head)) {
		shape->uncertain++;
		shape->unknown_ns += head->latency_ns;
	}
	for (unsigned int i = 0; i < head->nr_stages; i++) {
		part_of(sum, head->stages[i].tier)->true_ns += head->stages[i].true_ns;
		part_of(sum, head->stages[i].tier)->calls += head->stages[i].calls;
	}
}

void shapes_add(void *data, const struct sketch *sketch, const struct sketch_slice *slices,
		const struct sketch_wait *copies)
{
	const struct sketch_sketch *head = &sketch->head;
	struct map *sums = &((struct shapes *)data)->sums;
	size_t known = sums->count;
	struct shape_sum *sum;

	if (head->header.flags & SKETCH_EXEMPLAR)
		return;
	sum = map_get(sums, shape_key(head), sizeof(*sum));
	if (sums->count > known) {
		sum->first = *head;
		sum->example = *head;
		sum->shape.background = head->header.flags & SKETCH_BACKGROUND;
	}
	if (!(head->header.flags & SKETCH_NO_SAMPLE))
		add_sample(sum, head);
	else if (!sum->shape.background)
		sum->shape.partial++;

	for (unsigned int i = 0; i < sketch->nr_slices; i++) {
		struct shape_tier *part = part_of(sum, slices[i].tier);

		for (unsigned int time = 0; time < SKETCH_TIMES; time++)
			part->time_ns[time] += slices[i].time_ns[time];
		sum->shape.run_ns += slices[i].time_ns[SKETCH_TIME_RUN];
		vector_add(&part->vector, &slices[i]);
	}
}

static __u64 quantile(const struct shape_sum *sum, unsigned int percent)
{
	return sum->shape.count ? sum->latencies[percentile_index(sum->shape.count, percent)] : 0;
}

static void add_up(struct shape *shape, struct shape_sum *sum)
{
	*shape = sum->shape;
	shape->example = &sum->example;
	sort_numbers(sum->latencies, shape->count);
	shape->p50_ns = quantile(sum, 50);
	shape->p90_ns = quantile(sum, 90);
	shape->p99_ns = quantile(sum, 99);
	shape->max_ns = quantile(sum, 100);
	for (unsigned int i = 0; i < SKETCH_MAX_TIERS; i++)
		vector_rank(&sum->shape.tiers[i].vector);
	for (unsigned int i = 0; i < sum->example.nr_stages; i++)
		shape->tiers[i] = *part_of(sum, sum->example.stages[i].tier);
}

static int heaviest_first(const void *left, const void *right)
{
	const struct shape *a = left, *b = right;

	return compare(a->background, b->background) ?: compare(b->total_ns, a->total_ns) ?:
	       compare(b->run_ns, a->run_ns) ?: compare(a->example->shape, b->example->shape);
}

void shapes_finish(struct shapes *shapes)
{
	struct shape_sum *sum;

	map_for_each(sum, &shapes->sums) {
		add_up(array_add(shapes->shapes, shapes->count), sum);
		shapes->sketches += sum->shape.count;
	}
	array_sort(shapes->shapes, shapes->count, sizeof(*shapes->shapes), heaviest_first);
}

struct shapes shapes_of(const struct capture *capture, __u64 only)
{
	struct shapes shapes = {};

	for (size_t i = 0; i < capture->nr_sketches; i++) {
		const struct sketch *sketch = &capture->sketches[i];

		if (only == ANY_SHAPE || only == sketch->head.shape)
			shapes_add(&shapes, sketch,
				   sketch->nr_slices ? &capture->slices[sketch->first_slice] : NULL, NULL);
	}
	shapes_finish(&shapes);
	return shapes;
}

void shapes_free(struct shapes *shapes)
{
	struct shape_sum *sum;

	map_for_each(sum, &shapes->sums) {
		for (unsigned int tier = 0; tier < SKETCH_MAX_TIERS; tier++)
			vector_free(&sum->shape.tiers[tier].vector);
		free(sum->latencies);
	}
	map_free(&shapes->sums);
	free(shapes->shapes);
	*shapes = (struct shapes){};
}
