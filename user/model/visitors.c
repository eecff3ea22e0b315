// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "lib/util.h"
#include "model/visitors.h"

static void pass_sketch(void *data, const struct sketch *sketch, const struct sketch_slice *slices,
			const struct sketch_wait *copies)
{
	const struct visitors *visitors = data;

	for (const struct visitor *to = visitors->each; to < visitors->each + visitors->count; to++)
		if (to->sketch)
			to->sketch(to->data, sketch, slices, copies);
}

static void pass_wait(void *data, const struct sketch_wait *wait)
{
	const struct visitors *visitors = data;

	for (const struct visitor *to = visitors->each; to < visitors->each + visitors->count; to++)
		if (to->wait)
			to->wait(to->data, wait);
}

static void pass_queue(void *data, const struct sketch_queue *queue)
{
	const struct visitors *visitors = data;

	for (const struct visitor *to = visitors->each; to < visitors->each + visitors->count; to++)
		if (to->queue)
			to->queue(to->data, queue);
}

static void pass_message(void *data, const struct sketch_message *message)
{
	const struct visitors *visitors = data;

	for (const struct visitor *to = visitors->each; to < visitors->each + visitors->count; to++)
		if (to->message)
			to->message(to->data, message);
}

static void pass_event(void *data, const struct event *event)
{
	const struct visitors *visitors = data;

	for (const struct visitor *to = visitors->each; to < visitors->each + visitors->count; to++)
		if (to->event)
			to->event(to->data, event);
}

void visitors_add(struct visitors *visitors, struct visitor visitor)
{
	*array_add(visitors->each, visitors->count) = visitor;
	visitors->all.sketch = pass_sketch;
	visitors->all.wait = pass_wait;
	visitors->all.queue = pass_queue;
	visitors->all.message = pass_message;
	/* Events are only decoded if somebody wants them. */
	if (visitor.event)
		visitors->all.event = pass_event;
	visitors->all.data = visitors;
}

void visitors_replay(struct visitors *visitors, const struct capture *capture)
{
	static const struct sketch_slice no_slice;
	static const struct sketch_wait no_wait;

	for (size_t i = 0; i < capture->nr_sketches; i++) {
		const struct sketch *sketch = &capture->sketches[i];

		pass_sketch(visitors, sketch,
			    sketch->nr_slices ? &capture->slices[sketch->first_slice] : &no_slice,
			    sketch->nr_copies ? &capture->copies[sketch->first_copy] : &no_wait);
	}
	for (size_t i = 0; i < capture->nr_waits; i++)
		pass_wait(visitors, &capture->waits[i]);
}

void visitors_free(struct visitors *visitors)
{
	free(visitors->each);
	*visitors = (struct visitors){};
}
