// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "lib/reorder.h"
#include "lib/util.h"

#define HELD	65536

struct reorder {
	void (*pass)(void *data, void *record);
	void *data;
	size_t size, count;
	__u64 times[HELD];	/* of each record */
	__u16 places[HELD];	/* the numbers of @count records in use, and then of the free ones */
	__u16 scratch[HELD];
	__u64 records[];
};

struct reorder *reorder_new(size_t size, void (*pass)(void *data, void *record), void *data)
{
	struct reorder *reorder = must_alloc(sizeof(*reorder) + HELD * size);

	reorder->pass = pass;
	reorder->data = data;
	reorder->size = size;
	reorder->count = 0;
	for (size_t i = 0; i < HELD; i++)
		reorder->places[i] = i;
	return reorder;
}

/* A merge sort that skips halves which are in order already, as most are. qsort() does not. */
static void sort_places(struct reorder *reorder, __u16 *places, size_t count)
{
	const __u64 *times = reorder->times;
	size_t half = count / 2, left = 0, right = half;

	if (count < 2)
		return;
	sort_places(reorder, places, half);
	sort_places(reorder, places + half, count - half);
	if (times[places[half - 1]] <= times[places[half]])
		return;
	memcpy(reorder->scratch, places, half * sizeof(*places));
	for (__u16 *to = places; left < half; to++) {
		if (right < count && times[places[right]] < times[reorder->scratch[left]])
			*to = places[right++];
		else
			*to = reorder->scratch[left++];
	}
}

static void *record_at(struct reorder *reorder, __u16 place)
{
	return (char *)reorder->records + place * reorder->size;
}

static void pass_oldest(struct reorder *reorder, size_t count)
{
	__u16 *places = reorder->places;

	sort_places(reorder, places, reorder->count);
	for (size_t i = 0; i < count; i++)
		reorder->pass(reorder->data, record_at(reorder, places[i]));
	reorder->count -= count;
	memcpy(reorder->scratch, places, count * sizeof(*places));
	memmove(places, places + count, reorder->count * sizeof(*places));
	memcpy(places + reorder->count, reorder->scratch, count * sizeof(*places));
}

void *reorder_add(struct reorder *reorder, __u64 time)
{
	__u16 place;

	if (reorder->count == HELD)
		pass_oldest(reorder, HELD / 2);
	place = reorder->places[reorder->count++];
	reorder->times[place] = time;
	return record_at(reorder, place);
}

void reorder_flush(struct reorder *reorder)
{
	pass_oldest(reorder, reorder->count);
}
