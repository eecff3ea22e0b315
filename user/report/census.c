// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "report/census.h"

void census_add(void *data, const struct sketch *sketch, const struct sketch_slice *slices,
		const struct sketch_wait *copies)
{
	const struct sketch_sketch *head = &sketch->head;
	struct census *census = data;
	struct stub stub = {
		.ordinal = census->records++,
		.id = head->id,
		.start_ns = head->start_ns,
		.latency_ns = head->latency_ns,
		.extent = { head->start_ns, head->start_ns + head->latency_ns },
	};

	for (unsigned int i = 0; i < sketch->nr_slices; i++) {
		stub.extent.from_ns = min(stub.extent.from_ns, slices[i].start_ns);
		stub.extent.until_ns = max(stub.extent.until_ns, slices[i].end_ns);
	}
	if (head->header.flags & SKETCH_UNFINISHED)
		*array_add(census->unfinished, census->nr_unfinished) = stub;
	if (head->header.flags & SKETCH_EXEMPLAR)
		return;
	census->slices += sketch->nr_slices;
	if (head->header.flags & SKETCH_NO_SAMPLE)
		return;
	stub.shape = map_get(&census->shapes, shape_key(head), sizeof(*stub.shape));
	*array_add(census->finished, census->nr_finished) = stub;
}

static int by_start_and_latency(const void *left, const void *right)
{
	const struct stub *a = left, *b = right;

	return compare(a->start_ns, b->start_ns) ?: compare(a->latency_ns, b->latency_ns);
}

static int by_start_and_id(const void *left, const void *right)
{
	const struct stub *a = left, *b = right;

	return compare(a->start_ns, b->start_ns) ?: compare(a->id, b->id);
}

/* One that reached the age cap is both streamed and kept as an exemplar. */
static void sort_unfinished(struct census *census)
{
	struct stub *list = census->unfinished;
	size_t kept = 0;

	array_sort(list, census->nr_unfinished, sizeof(*list), by_start_and_id);
	for (size_t i = 0; i < census->nr_unfinished; i++)
		if (!kept || by_start_and_id(&list[kept - 1], &list[i]))
			list[kept++] = list[i];
	census->nr_unfinished = kept;
}

void census_finish(struct census *census, const struct shapes *shapes)
{
	sort_unfinished(census);
	array_sort(census->finished, census->nr_finished, sizeof(*census->finished),
		   by_start_and_latency);
	for (size_t i = 0; i < shapes->count; i++) {
		struct census_shape *own =
			map_find(&census->shapes, shape_key(shapes->shapes[i].example));

		if (own)
			own->rank = i;
	}
	for (size_t i = 0; i < census->nr_finished; i++) {
		const struct stub *stub = &census->finished[i];
		const struct shape *shape = &shapes->shapes[stub->shape->rank];

		if (stub->latency_ns == shape->p50_ns)
			stub->shape->typical = stub;
		if (stub->latency_ns == shape->max_ns)
			stub->shape->slowest = stub;
	}
}

const struct stub *census_find(const struct census *census, __u64 start_ns, __u64 latency_ns)
{
	struct stub key = { .start_ns = start_ns, .latency_ns = latency_ns };

	if (!census->nr_finished)
		return NULL;
	return bsearch(&key, census->finished, census->nr_finished, sizeof(key),
		       by_start_and_latency);
}

const struct census_shape *census_shape(const struct census *census, const struct shape *shape)
{
	return map_find(&census->shapes, shape_key(shape->example));
}

void census_free(struct census *census)
{
	free(census->finished);
	free(census->unfinished);
	map_free(&census->shapes);
}
