// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "show/show.h"

/* A sketch that was cut comes in pieces. The one with a latency is taken, or else the largest. */
static void find_by_id(void *data, const struct sketch *sketch, const struct sketch_slice *slices,
		       const struct sketch_wait *copies)
{
	const struct sketch_sketch *head = &sketch->head;
	struct show *show = data;

	if (head->id != show->query.sketch || head->header.flags & SKETCH_BACKGROUND)
		return;
	if (show->has_found && (compare(is_sample(head), show->found_sample) ?:
				compare(sketch->nr_slices, show->found.key.nr_slices)) <= 0)
		return;
	show->found = request_of(sketch, slices);
	show->found_sample = is_sample(head);
	show->has_found = true;
}

struct show *show_new(struct model *model, struct query query)
{
	struct show *show = must_zalloc(1, sizeof(*show));

	show->model = model;
	show->capture = model->capture;
	show->query = query;
	model_observe(model, (struct observer){
		.sketch = query.by_id ? find_by_id : NULL, .data = show, .needs = MODEL_REQUESTS,
	});
	return show;
}

static void choose(struct show *show, struct details *details, size_t most,
		   const struct request *request)
{
	if (details->count < most)
		*array_add(details->items, details->count) =
			excerpt_choose(&show->excerpt, show->model, request);
	else
		details->left_out++;
}

static int slowest_first(const void *left, const void *right)
{
	const struct request *a = left, *b = right;

	return compare(b->key.latency_ns, a->key.latency_ns) ?: compare(a->key.id, b->key.id);
}

static void choose_slowest(struct show *show)
{
	size_t each = show->query.shape == ANY_SHAPE ? 1 : SLOWEST_OF_ONE_SHAPE, count = 0;
	struct request *all = NULL;

	for (size_t i = 0; i < show->nr_shapes; i++)
		for (size_t at = 0; at < min(show->shapes[i]->count, each); at++)
			*array_add(all, count) = show->shapes[i]->slowest[at];
	array_sort(all, count, sizeof(*all), slowest_first);
	for (size_t i = 0; i < count; i++)
		choose(show, &show->sketches, show->query.limit, &all[i]);
	free(all);
}

int show_finish(struct show *show, struct error *error)
{
	const struct requests *requests = &show->model->requests;
	const struct shape *shape;

	hashmap_for_each(shape, &requests->shapes) {
		if (!shape_matches(show->query.shape, shape->key.id))
			continue;
		*array_add(show->shapes, show->nr_shapes) = shape;
		show->nr_requests += shape->count;
	}
	if (show->has_found)
		choose(show, &show->sketches, 1, &show->found);
	if (show->query.slowest)
		choose_slowest(show);
	for (size_t i = 0; i < requests->nr_unfinished; i++) {
		if (!shape_matches(show->query.shape, requests->unfinished[i].shape))
			continue;
		show->nr_unfinished++;
		if (show->query.slowest)
			choose(show, &show->unfinished, min(show->query.limit, MAX_UNFINISHED),
			       &requests->unfinished[i]);
	}
	return excerpt_read(&show->excerpt, error);
}

void show_free(struct show *show)
{
	excerpt_free(&show->excerpt);
	free(show->sketches.items);
	free(show->unfinished.items);
	free(show->shapes);
	free(show);
}
