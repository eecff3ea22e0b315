// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "lib/reorder.h"
#include "lib/util.h"

#define WINDOW	32768
#define BATCH	2048
#define AHEAD	8
#define HELD	(WINDOW + BATCH)

struct reorder {
	void (*pass)(void *data, void *record);
	void *data;
	size_t size, count;
	size_t sorted;		/* of the first places */
	__u64 times[HELD];	/* of each record */
	__u16 places[HELD];	/* @count records that are in use, and then the free ones */
	__u16 scratch[BATCH];
	__u64 records[];
};

struct reorder *reorder_new(size_t size, void (*pass)(void *data, void *record), void *data)
{
	struct reorder *reorder = must_alloc(sizeof(*reorder) + HELD * size);

	reorder->pass = pass;
	reorder->data = data;
	reorder->size = size;
	reorder->count = 0;
	reorder->sorted = 0;
	for (size_t i = 0; i < HELD; i++)
		reorder->places[i] = i;
	return reorder;
}

/* From the back, so that it costs only as much as the two runs overlap. */
static void merge_runs(struct reorder *reorder, __u16 *places, size_t left, size_t right)
{
	const __u64 *times = reorder->times;
	__u16 *later = reorder->scratch;

	if (!left || !right || times[places[left - 1]] <= times[places[left]])
		return;
	memcpy(later, places + left, right * sizeof(*places));
	while (right) {
		__u16 *to = &places[left + right - 1];

		if (left && times[places[left - 1]] > times[later[right - 1]])
			*to = places[--left];
		else
			*to = later[--right];
	}
}

/* Most records come in order, and qsort() would not gain from that. */
static void sort_places(struct reorder *reorder, __u16 *places, size_t count)
{
	if (count < 2)
		return;
	sort_places(reorder, places, count / 2);
	sort_places(reorder, places + count / 2, count - count / 2);
	merge_runs(reorder, places, count / 2, count - count / 2);
}

static void sort_batch(struct reorder *reorder)
{
	size_t count = reorder->count - reorder->sorted;

	sort_places(reorder, reorder->places + reorder->sorted, count);
	merge_runs(reorder, reorder->places, reorder->sorted, count);
	reorder->sorted = reorder->count;
}

static void *record_at(struct reorder *reorder, __u16 place)
{
	return (char *)reorder->records + place * reorder->size;
}

static void pass_batch(struct reorder *reorder)
{
	size_t count = min(reorder->count, BATCH);
	__u16 *places = reorder->places;

	for (size_t i = 0; i < count; i++) {
		/* A record has left the cache by the time that it is passed on. */
		const char *ahead = record_at(reorder, places[i + AHEAD]);

		__builtin_prefetch(ahead);
		__builtin_prefetch(ahead + reorder->size - 1);
		reorder->pass(reorder->data, record_at(reorder, places[i]));
	}
	reorder->count -= count;
	reorder->sorted = reorder->count;
	memcpy(reorder->scratch, places, count * sizeof(*places));
	memmove(places, places + count, reorder->count * sizeof(*places));
	memcpy(places + reorder->count, reorder->scratch, count * sizeof(*places));
}

void *reorder_add(struct reorder *reorder, __u64 time)
{
	__u16 place;

	if (reorder->count - reorder->sorted == BATCH)
		sort_batch(reorder);
	if (reorder->count == HELD)
		pass_batch(reorder);
	place = reorder->places[reorder->count++];
	reorder->times[place] = time;
	return record_at(reorder, place);
}

void reorder_flush(struct reorder *reorder)
{
	sort_batch(reorder);
	while (reorder->count)
		pass_batch(reorder);
}
