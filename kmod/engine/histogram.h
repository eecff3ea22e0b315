/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A log-linear histogram of durations. Each power of two has 16 buckets, so the
 * middle of a bucket is within 3.2% of every value in it. Below 256 ns buckets
 * are 16 ns wide, and the last holds everything from 73 minutes up.
 */
#ifndef SKE_ENGINE_HISTOGRAM_H
#define SKE_ENGINE_HISTOGRAM_H

#include "recent.h"

#define SKE_HIST_UNIT_BITS	4
#define SKE_HIST_SUB_BITS	4
#define SKE_HIST_SUBS		(1U << SKE_HIST_SUB_BITS)
#define SKE_HIST_BUCKETS	(35 * SKE_HIST_SUBS + 1)

struct ske_histogram {
	u64 count, sum, max;
	u64 buckets[SKE_HIST_BUCKETS];
};

/* A bucket gains less than 2^32 between two checkpoints, so 32 bits are enough. */
struct ske_histogram_checkpoints {
	struct ske_checkpoints count, sum;
	u32 older[SKE_HIST_BUCKETS], newer[SKE_HIST_BUCKETS];
};

static inline void ske_histogram_add(struct ske_histogram *h, u64 ns)
{
	u64 units = ns >> SKE_HIST_UNIT_BITS;
	unsigned int shift = fls64(units | SKE_HIST_SUBS) - 1 - SKE_HIST_SUB_BITS;
	u64 bucket = (u64)shift * SKE_HIST_SUBS + (units >> shift);

	h->buckets[min(bucket, (u64)SKE_HIST_BUCKETS - 1)]++;
	h->count++;
	h->sum += ns;
	if (unlikely(ns > h->max))
		h->max = ns;
}

static inline void ske_histogram_merge(struct ske_histogram *into, const struct ske_histogram *from)
{
	unsigned int i;

	for (i = 0; i < SKE_HIST_BUCKETS; i++)
		into->buckets[i] += from->buckets[i];
	into->count += from->count;
	into->sum += from->sum;
	into->max = max(into->max, from->max);
}

/* Add only the recent samples of @from. */
static inline void ske_histogram_merge_recent(struct ske_histogram *into,
					      const struct ske_histogram *from,
					      const struct ske_histogram_checkpoints *checkpoints)
{
	unsigned int i;

	for (i = 0; i < SKE_HIST_BUCKETS; i++)
		into->buckets[i] += (u32)(from->buckets[i] - checkpoints->older[i]);
	into->count += ske_recent(from->count, &checkpoints->count);
	into->sum += ske_recent(from->sum, &checkpoints->sum);
	into->max = max(into->max, from->max);
}

static inline void ske_histogram_checkpoint(struct ske_histogram_checkpoints *checkpoints,
					    const struct ske_histogram *h)
{
	unsigned int i;

	ske_checkpoints_take(&checkpoints->count, h->count);
	ske_checkpoints_take(&checkpoints->sum, h->sum);
	for (i = 0; i < SKE_HIST_BUCKETS; i++) {
		checkpoints->older[i] = checkpoints->newer[i];
		checkpoints->newer[i] = h->buckets[i];
	}
}

static inline void ske_histogram_merge_checkpoints(struct ske_histogram_checkpoints *into,
						   const struct ske_histogram_checkpoints *from)
{
	unsigned int i;

	ske_checkpoints_add(&into->count, &from->count);
	ske_checkpoints_add(&into->sum, &from->sum);
	for (i = 0; i < SKE_HIST_BUCKETS; i++) {
		into->older[i] += from->older[i];
		into->newer[i] += from->newer[i];
	}
}

/*
 * The value at percentile @percent, or 0 without samples. With @checkpoints, only
 * recent samples count.
 */
static inline u64 ske_histogram_quantile(const struct ske_histogram *h,
					 const struct ske_histogram_checkpoints *checkpoints,
					 unsigned int percent)
{
	u64 count = checkpoints ? ske_recent(h->count, &checkpoints->count) : h->count;
	u64 rank = div64_u64(count * percent + 99, 100), seen = 0, middle;
	unsigned int i, shift;

	if (!count)
		return 0;
	for (i = 0; i < SKE_HIST_BUCKETS - 1; i++) {
		seen += checkpoints ? (u32)(h->buckets[i] - checkpoints->older[i]) : h->buckets[i];
		if (seen < rank || !seen)
			continue;
		shift = i < SKE_HIST_SUBS ? 0 : i / SKE_HIST_SUBS - 1;
		middle = (2ULL * (i - shift * SKE_HIST_SUBS) + 1)
			 << (shift + SKE_HIST_UNIT_BITS - 1);
		return min(middle, h->max);
	}
	return h->max;
}

#endif
