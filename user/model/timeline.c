// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "model/timeline.h"
#include "lib/util.h"

static int order(const struct sketch_wait *wait, __u32 tid, __u64 ns)
{
	return compare(wait->tid, tid) ?: compare(wait->start_ns, ns);
}

static int by_thread(const void *left, const void *right)
{
	const struct sketch_wait *const *a = left, *const *b = right;

	return order(*a, (*b)->tid, (*b)->start_ns) ?: compare((*a)->ran_ns, (*b)->ran_ns);
}

struct timeline timeline_of(const struct capture *capture)
{
	size_t all = capture->nr_waits + capture->nr_copies, count = 0;
	const struct sketch_wait **waits = must_zalloc(all, sizeof(*waits));

	/* A copy may be all that is left of a wait, as in an exemplar or after a loss. */
	for (size_t i = 0; i < all; i++)
		waits[i] = i < capture->nr_waits ? &capture->waits[i] :
						   &capture->copies[i - capture->nr_waits];
	array_sort(waits, all, sizeof(*waits), by_thread);
	for (size_t i = 0; i < all; i++)
		if (!count || by_thread(&waits[count - 1], &waits[i]))
			waits[count++] = waits[i];
	return (struct timeline){ waits, count, capture->nr_waits > 0, capture->hello.now_ns };
}

void timeline_free(struct timeline *timeline)
{
	free(timeline->waits);
}

size_t timeline_seek(const struct timeline *timeline, __u32 tid, __u64 ns)
{
	size_t low = 0, high = timeline->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (order(timeline->waits[middle], tid, ns) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low && timeline->waits[low - 1]->tid == tid ? low - 1 : low;
}

const struct sketch_wait *timeline_at(const struct timeline *timeline, size_t index, __u32 tid,
				      __u64 before_ns)
{
	const struct sketch_wait *wait = index < timeline->count ? timeline->waits[index] : NULL;

	return wait && wait->tid == tid && wait->start_ns < before_ns ? wait : NULL;
}
