// SPDX-License-Identifier: GPL-2.0
/* A burst is a run of windows, side by side, in which an item is far above its median. */
#include <stdlib.h>

#include "mine/stages.h"

#define LEAST_RISE	5	/* times the median */
#define LEAST_EXCESS	50	/* events over it in a window, and ... */
#define LEAST_RATE	500	/* ... in a second */
#define LEAST_COVERAGE	0.75
#define KEPT_BURSTS	16	/* of each item */

static int by_size(const void *left, const void *right)
{
	return compare(*(const __u32 *)left, *(const __u32 *)right);
}

/* Most items are missing from most windows, and then nothing need be sorted. */
static __u32 median_of(const __u32 *counts, size_t size)
{
	__u32 *sorted = must_zalloc(size, sizeof(*sorted)), median = 0;
	size_t present = 0, middle = (size - 1) / 2;

	for (size_t i = 0; i < size; i++)
		if (counts[i])
			sorted[present++] = counts[i];
	if (size - present <= middle) {
		array_sort(sorted, present, sizeof(*sorted), by_size);
		median = sorted[middle - (size - present)];
	}
	free(sorted);
	return median;
}

static int largest_first(const void *left, const void *right)
{
	const struct burst *a = left, *b = right;

	return compare(b->count, a->count) ?: compare(a->start_ns, b->start_ns) ?:
	       (a->item > b->item) - (a->item < b->item);
}

static void keep_largest(struct mining *mining, struct burst *bursts, size_t count)
{
	array_sort(bursts, count, sizeof(*bursts), largest_first);
	for (size_t i = 0; i < count && i < KEPT_BURSTS; i++) {
		bursts[i].rank = i;
		bursts[i].of = count;
		*array_add(mining->bursts, mining->nr_bursts) = bursts[i];
	}
}

static __u64 find_runs(struct table *table, const struct item *item, const __u32 *counts,
		       size_t size)
{
	__u64 window_ns = table->mining->settings.window_ns, usual = median_of(counts, size);
	__u64 least = max(LEAST_RISE * usual,
			  usual + max(LEAST_EXCESS, at_rate(LEAST_RATE, window_ns)));
	struct burst *bursts = NULL;
	size_t nr_bursts = 0;
	__u64 events = 0;

	for (size_t i = 0; i < size; i++) {
		struct burst burst = { .item = item, .usual = usual };

		burst.start_ns = capture_ns(table, i * window_ns);
		for (; i < size && counts[i] >= least; i++) {
			burst.count += counts[i];
			burst.peak = max(burst.peak, counts[i]);
		}
		burst.end_ns = capture_ns(table, i * window_ns);
		/* A last window that is cut short is no proof of a fall. */
		burst.open = (i + 1) * window_ns > table->length_ns;
		if (burst.count)
			*array_add(bursts, nr_bursts) = burst;
		events += burst.count;
	}
	keep_largest(table->mining, bursts, nr_bursts);
	free(bursts);
	return events;
}

/* A median needs a few windows, most of them traced: under a budget the others are empty. */
static bool can_tell(const struct table *table)
{
	const struct mining *mining = table->mining;

	return table->length_ns >= 3 * mining->settings.window_ns &&
	       (!was_sampled(&mining->losses) || mining->losses.coverage >= LEAST_COVERAGE);
}

__u64 bursts_find(struct table *table, struct item *item, const struct series *series)
{
	__u64 window_ns = table->mining->settings.window_ns;
	size_t size = max((table->length_ns + window_ns - 1) / window_ns, 1);
	__u32 *counts = must_zalloc(size, sizeof(*counts));
	__u64 events = 0;

	for (size_t i = 0; i < size; i++) {
		counts[i] = series_sum(series, table->ruler,
				       table->first_cell + i * table->ruler->length);
		if (counts[i] > item->peak) {
			item->peak = counts[i];
			item->peak_ns = capture_ns(table, i * window_ns);
		}
	}
	if (item->peak >= LEAST_EXCESS && can_tell(table) &&
	    !is_observer(table->mining->fold, series->tier))
		events = find_runs(table, item, counts, size);
	free(counts);
	return events;
}

void bursts_rank(struct mining *mining)
{
	array_sort(mining->bursts, mining->nr_bursts, sizeof(*mining->bursts), largest_first);
}
