// SPDX-License-Identifier: GPL-2.0
#include "lib/util.h"
#include "capture/gaps.h"

void gaps_add(struct gaps *gaps, const struct sketch_gap *record)
{
	struct gap gap = { record->from_ns, record->until_ns ?: GAP_OPEN, 0 };
	struct gap *last = gaps->count ? &gaps->items[gaps->count - 1] : NULL;

	if (gap.until_ns < gap.from_ns)
		return;
	/* If an open gap's end was lost, it lasts until that of the next. */
	if (last && last->until_ns == GAP_OPEN) {
		last->until_ns = later(gap.until_ns, last->from_ns);
	} else if (!last || gap.from_ns >= last->until_ns) {
		gap.before_ns = last ? last->before_ns + last->until_ns - last->from_ns : 0;
		*array_add(gaps->items, gaps->count) = gap;
	}
}

/* The last gap that began before @ns, or NULL. */
static const struct gap *gap_before(const struct gaps *gaps, __u64 ns)
{
	size_t low = 0, high = gaps->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (gaps->items[middle].from_ns < ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? &gaps->items[low - 1] : NULL;
}

/* The time on a clock that stands still in gaps. */
static __u64 traced_until(const struct gaps *gaps, __u64 ns)
{
	const struct gap *gap = gap_before(gaps, ns);

	return gap ? ns - gap->before_ns - (earlier(ns, gap->until_ns) - gap->from_ns) : ns;
}

__u64 traced_between(const struct gaps *gaps, __u64 from_ns, __u64 until_ns)
{
	return span(traced_until(gaps, from_ns), traced_until(gaps, until_ns));
}

void last_traced(const struct gaps *gaps, __u64 *from_ns, __u64 *until_ns)
{
	const struct gap *gap = gap_before(gaps, *until_ns);

	if (gap && gap->until_ns >= *until_ns) {
		*until_ns = later(gap->from_ns, *from_ns);
		gap = gap_before(gaps, gap->from_ns);
	}
	if (gap)
		*from_ns = later(*from_ns, gap->until_ns);
}
