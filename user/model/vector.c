// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "model/vector.h"
#include "lib/text.h"
#include "lib/util.h"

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
