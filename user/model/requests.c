// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "kmod/engine/shim.h"
#include "lib/text.h"
#include "model/requests.h"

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

static void widen(struct density *density)
{
	for (size_t i = 0; i < DENSITY_BINS; i++)
		density->bins[i] =
			i < DENSITY_BINS / 2 ? density->bins[2 * i] + density->bins[2 * i + 1] : 0;
	density->shift++;
}

void density_add(struct density *density, __u64 ns)
{
	while (ns >> density->shift >= DENSITY_BINS)
		widen(density);
	density->bins[ns >> density->shift]++;
	density->total++;
}

struct shape_key shape_key(const struct sketch_sketch *head)
{
	struct shape_key key = { 0, head->shape, head->header.flags & SKETCH_BACKGROUND };

	for (unsigned int i = 0; i < head->nr_stages; i++) {
		__u64 mixed = ske_hash64(head->stages[i].tier + 1);

		key.tiers += mixed ^ mixed >> 29;
	}
	return key;
}

struct request request_of(const struct sketch *sketch, const struct sketch_slice *slices)
{
	const struct sketch_sketch *head = &sketch->head;
	struct request request = {
		.key = { head->id, head->start_ns, head->latency_ns, sketch->nr_slices },
		.shape = head->shape,
		.extent = { head->start_ns, head->start_ns + head->latency_ns },
	};

	for (unsigned int i = 0; i < sketch->nr_slices; i++) {
		request.extent.from_ns = min(request.extent.from_ns, slices[i].start_ns);
		request.extent.until_ns = max(request.extent.until_ns, slices[i].end_ns);
	}
	return request;
}

static bool is_slower(const struct request_key *a, const struct request_key *b)
{
	return (compare(a->latency_ns, b->latency_ns) ?: compare(a->id, b->id)) > 0;
}

bool keep_slowest(struct request *list, size_t count, size_t most, const struct request *request)
{
	size_t at = min(count, most);

	for (; at && is_slower(&request->key, &list[at - 1].key); at--)
		if (at < most)
			list[at] = list[at - 1];
	if (at < most)
		list[at] = *request;
	return !at;
}

static struct shape_tier *tier_of(struct shape *shape, __u16 tier)
{
	return &shape->tiers[stage_of(&shape->first, tier)];
}

static void add_sample(struct shape *shape, const struct sketch *sketch,
		       const struct sketch_slice *slices)
{
	const struct sketch_sketch *head = &sketch->head;
	struct request request = request_of(sketch, slices);

	if (keep_slowest(shape->slowest, shape->count, SLOWEST_OF_ONE_SHAPE, &request))
		shape->example = *head;
	shape->min_ns = shape->count ? min(shape->min_ns, head->latency_ns) : head->latency_ns;
	*array_add(shape->latencies, shape->count) = head->latency_ns;
	shape->total_ns += head->latency_ns;
	if (is_uncertain(head)) {
		shape->uncertain++;
		shape->unknown_ns += head->latency_ns;
	}
	for (unsigned int i = 0; i < head->nr_stages; i++) {
		tier_of(shape, head->stages[i].tier)->true_ns += head->stages[i].true_ns;
		tier_of(shape, head->stages[i].tier)->calls += head->stages[i].calls;
	}
}

void requests_add(struct requests *requests, const struct sketch *sketch,
		  const struct sketch_slice *slices)
{
	const struct sketch_sketch *head = &sketch->head;
	size_t known = requests->shapes.count;
	struct shape *shape;

	if (head->header.flags & SKETCH_UNFINISHED)
		*array_add(requests->unfinished, requests->nr_unfinished) =
			request_of(sketch, slices);
	if (is_open(head))
		return;
	shape = hashmap_get(&requests->shapes, shape_key(head));
	if (requests->shapes.count > known) {
		shape->first = *head;
		shape->example = *head;
	}
	if (is_sample(head))
		add_sample(shape, sketch, slices);
	else if (!shape->key.background)
		shape->partial++;
	requests->slices += sketch->nr_slices;
	for (unsigned int i = 0; i < sketch->nr_slices; i++) {
		struct shape_tier *tier = tier_of(shape, slices[i].tier);

		for (unsigned int time = 0; time < SKETCH_TIMES; time++)
			tier->time_ns[time] += slices[i].time_ns[time];
		shape->run_ns += slices[i].time_ns[SKETCH_TIME_RUN];
		vector_add(&tier->vector, &slices[i]);
	}
}

/* Parallel stages may come in any order, so the tiers are put into that of the example. */
static void order_tiers(struct shape *shape)
{
	struct shape_tier tiers[SKETCH_MAX_TIERS];

	for (unsigned int i = 0; i < shape->example.nr_stages; i++) {
		struct shape_tier *tier = tier_of(shape, shape->example.stages[i].tier);

		vector_rank(&tier->vector);
		tiers[i] = *tier;
		tier->vector = (struct vector){};
	}
	for (unsigned int i = 0; i < shape->example.nr_stages; i++) {
		vector_free(&shape->tiers[i].vector);
		shape->tiers[i] = tiers[i];
	}
}

static int heaviest_first(const void *left, const void *right)
{
	const struct shape *a = left, *b = right;

	return compare(a->key.background, b->key.background) ?: compare(b->total_ns, a->total_ns) ?:
	       compare(b->run_ns, a->run_ns) ?: compare(a->key.id, b->key.id);
}

static int oldest_first(const void *left, const void *right)
{
	const struct request *a = left, *b = right;

	return compare(a->key.start_ns, b->key.start_ns) ?: compare(a->key.id, b->key.id);
}

void requests_finish(struct requests *requests)
{
	struct shape *shape;

	array_sort(requests->unfinished, requests->nr_unfinished, sizeof(struct request),
		   oldest_first);
	hashmap_sort(&requests->shapes, heaviest_first);
	hashmap_for_each(shape, &requests->shapes) {
		shape->rank = shape_at;
		order_tiers(shape);
		requests->count += shape->count;
		if (!shape->count)
			continue;
		shape->p50_ns = percentile_of(shape->latencies, shape->count, 50);
		shape->p90_ns = percentile_of(shape->latencies, shape->count, 90);
		shape->p99_ns = percentile_of(shape->latencies, shape->count, 99);
		shape->max_ns = shape->example.latency_ns;
		free(shape->latencies);
		shape->latencies = NULL;
	}
}

void requests_free(struct requests *requests)
{
	struct shape *shape;

	hashmap_for_each(shape, &requests->shapes) {
		for (unsigned int i = 0; i < SKETCH_MAX_TIERS; i++)
			vector_free(&shape->tiers[i].vector);
		free(shape->latencies);
	}
	hashmap_free(&requests->shapes);
	free(requests->unfinished);
}
