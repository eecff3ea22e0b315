// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "engine/shim.h"
#include "lib/util.h"
#include "model/select.h"

static const struct sketch *sketch_at(const void *item)
{
	return *(const struct sketch *const *)item;
}

static bool is_sample(const struct sketch *sketch)
{
	return !(sketch->head.header.flags & SKETCH_NO_SAMPLE);
}

/* The same for any order of the stages. */
static __u64 tier_set(const struct sketch_sketch *head)
{
	__u64 sum = 0;

	for (unsigned int i = 0; i < head->nr_stages; i++) {
		__u64 mixed = ske_stir(head->stages[i].tier + 1);

		sum += mixed ^ mixed >> 29;
	}
	return sum;
}

struct key shape_key(const struct sketch_sketch *head)
{
	return (struct key){ head->shape, head->header.flags & SKETCH_BACKGROUND, tier_set(head) };
}

static int shape_order(const struct sketch *left, const struct sketch *right)
{
	struct key a = shape_key(&left->head), b = shape_key(&right->head);

	return compare(a.a, b.a) ?: compare(a.b, b.b) ?: compare(a.c, b.c);
}

static int by_shape(const void *left, const void *right)
{
	const struct sketch *a = sketch_at(left), *b = sketch_at(right);

	return shape_order(a, b) ?: compare(is_sample(b), is_sample(a)) ?:
	       compare(a->head.latency_ns, b->head.latency_ns) ?: compare(a->head.id, b->head.id);
}

static int slowest_first(const void *left, const void *right)
{
	const struct sketch *a = sketch_at(left), *b = sketch_at(right);

	return compare(b->head.latency_ns, a->head.latency_ns) ?: compare(a->head.id, b->head.id);
}

static int oldest_first(const void *left, const void *right)
{
	const struct sketch *a = sketch_at(left), *b = sketch_at(right);

	return compare(a->head.start_ns, b->head.start_ns) ?: compare(a->head.id, b->head.id);
}

static struct selection select_flags(const struct capture *capture, __u64 shape, __u16 mask,
				     __u16 wanted, int (*order)(const void *, const void *))
{
	struct selection found = {};

	for (size_t i = 0; i < capture->nr_sketches; i++) {
		const struct sketch *sketch = &capture->sketches[i];

		if ((sketch->head.header.flags & mask) == wanted &&
		    (shape == ANY_SHAPE || shape == sketch->head.shape))
			*array_add(found.sketches, found.count) = sketch;
	}
	array_sort(found.sketches, found.count, sizeof(*found.sketches), order);
	return found;
}

struct selection select_unfinished(const struct capture *capture, __u64 shape)
{
	struct selection found =
		select_flags(capture, shape, SKETCH_UNFINISHED, SKETCH_UNFINISHED, oldest_first);
	size_t kept = 0;

	/* One that reached the age cap is both streamed and kept as an exemplar. */
	for (size_t i = 0; i < found.count; i++)
		if (!kept || oldest_first(&found.sketches[kept - 1], &found.sketches[i]))
			found.sketches[kept++] = found.sketches[i];
	found.count = kept;
	return found;
}

struct selection select_slowest(const struct capture *capture, __u64 shape, unsigned int each)
{
	struct selection all = select_flags(capture, shape, SKETCH_NO_SAMPLE, 0, by_shape);
	struct selection found = {};

	for (size_t i = 0; i < all.count; i++)
		if (i + each >= all.count || shape_order(all.sketches[i], all.sketches[i + each]))
			*array_add(found.sketches, found.count) = all.sketches[i];
	array_sort(found.sketches, found.count, sizeof(*found.sketches), slowest_first);
	selection_free(&all);
	return found;
}

struct selection select_id(const struct capture *capture, __u64 id)
{
	const struct sketch *best = NULL;
	struct selection found = {};

	for (size_t i = 0; i < capture->nr_sketches; i++) {
		const struct sketch *sketch = &capture->sketches[i];

		if (sketch->head.id != id || sketch->head.header.flags & SKETCH_BACKGROUND)
			continue;
		if (!best || (compare(is_sample(sketch), is_sample(best)) ?:
			      compare(sketch->nr_slices, best->nr_slices)) > 0)
			best = sketch;
	}
	if (best)
		*array_add(found.sketches, found.count) = best;
	return found;
}

void selection_free(struct selection *selection)
{
	free(selection->sketches);
	*selection = (struct selection){};
}
