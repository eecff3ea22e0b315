// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "lib/histogram.h"
#include "lib/util.h"

/* Row 0 holds 0 to 63 ns, row 1 up to 127, and each further row has buckets twice as wide. */
#define BUCKET_BITS	6
#define BUCKETS		(1U << BUCKET_BITS)
#define LONGEST_NS	(((__u64)BUCKETS << (HISTOGRAM_ROWS - 1)) - 1)

/* No capture has enough records to overflow one. */
static __u32 *buckets_of(struct histogram *spread, unsigned int row)
{
	if (!spread->rows[row])
		spread->rows[row] = must_zalloc(BUCKETS, sizeof(*spread->rows[row]));
	return spread->rows[row];
}

void histogram_add(struct histogram *spread, __u64 ns)
{
	__u64 held = min(ns, LONGEST_NS);
	unsigned int row = held < BUCKETS ? 0 : 64 - BUCKET_BITS - __builtin_clzll(held);

	buckets_of(spread, row)[(row ? held >> (row - 1) : held) % BUCKETS]++;
	spread->min_ns = spread->count++ ? min(spread->min_ns, ns) : ns;
	spread->max_ns = max(spread->max_ns, ns);
	spread->total_ns += ns;
}

void histogram_merge(struct histogram *into, const struct histogram *from)
{
	if (!from->count)
		return;
	for (unsigned int row = 0; row < HISTOGRAM_ROWS; row++)
		for (unsigned int i = 0; from->rows[row] && i < BUCKETS; i++)
			buckets_of(into, row)[i] += from->rows[row][i];
	into->min_ns = into->count ? min(into->min_ns, from->min_ns) : from->min_ns;
	into->max_ns = max(into->max_ns, from->max_ns);
	into->total_ns += from->total_ns;
	into->count += from->count;
}

void histogram_free(struct histogram *spread)
{
	for (unsigned int row = 0; row < HISTOGRAM_ROWS; row++)
		free(spread->rows[row]);
}

static __u64 middle_of(unsigned int row, unsigned int bucket)
{
	return row ? (2ULL * (BUCKETS + bucket) + 1) << (row - 1) >> 1 : bucket;
}

__u64 histogram_quantile(const struct histogram *spread, unsigned int permille)
{
	__u64 rank = (spread->count * permille + 999) / 1000, seen = 0;

	for (unsigned int row = 0; row < HISTOGRAM_ROWS && rank < spread->count; row++) {
		for (unsigned int i = 0; spread->rows[row] && i < BUCKETS; i++) {
			seen += spread->rows[row][i];
			if (seen >= rank)
				return min(max(middle_of(row, i), spread->min_ns), spread->max_ns);
		}
	}
	return spread->max_ns;
}
