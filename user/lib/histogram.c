// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "lib/histogram.h"
#include "lib/util.h"

/* Row 0 holds 0 to 63 ns, row 1 up to 127, and each further row has buckets twice as wide. */
#define BUCKET_BITS	6
#define BUCKETS		(1U << BUCKET_BITS)
#define LONGEST_NS	(((__u64)BUCKETS << (HISTOGRAM_ROWS - 1)) - 1)

/* No capture has enough records to overflow one. */
static __u32 *buckets_of(struct histogram *histogram, unsigned int row)
{
	if (!histogram->rows[row])
		histogram->rows[row] = must_zalloc(BUCKETS, sizeof(*histogram->rows[row]));
	return histogram->rows[row];
}

void histogram_add(struct histogram *histogram, __u64 ns)
{
	__u64 held = min(ns, LONGEST_NS);
	unsigned int row = held < BUCKETS ? 0 : 64 - BUCKET_BITS - __builtin_clzll(held);

	buckets_of(histogram, row)[(row ? held >> (row - 1) : held) % BUCKETS]++;
	histogram->min_ns = histogram->count++ ? min(histogram->min_ns, ns) : ns;
	histogram->max_ns = max(histogram->max_ns, ns);
	histogram->total_ns += ns;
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

void histogram_free(struct histogram *histogram)
{
	for (unsigned int row = 0; row < HISTOGRAM_ROWS; row++)
		free(histogram->rows[row]);
}

static __u64 middle_of(unsigned int row, unsigned int bucket)
{
	return row ? (2ULL * (BUCKETS + bucket) + 1) << (row - 1) >> 1 : bucket;
}

__u64 histogram_quantile(const struct histogram *histogram, unsigned int permille)
{
	__u64 rank = (histogram->count * permille + 999) / 1000, seen = 0;

	for (unsigned int row = 0; row < HISTOGRAM_ROWS && rank < histogram->count; row++) {
		for (unsigned int i = 0; histogram->rows[row] && i < BUCKETS; i++) {
			seen += histogram->rows[row][i];
			if (seen >= rank)
				return min(max(middle_of(row, i), histogram->min_ns),
					   histogram->max_ns);
		}
	}
	return histogram->max_ns;
}
