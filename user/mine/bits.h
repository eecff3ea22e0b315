/* SPDX-License-Identifier: GPL-2.0 */
/* Sets of small numbers, as arrays of words. */
#ifndef SKETCH_MINE_BITS_H
#define SKETCH_MINE_BITS_H

#include <stdbool.h>

#include "lib/util.h"

static inline size_t bits_str(size_t count)
{
	return (count + 63) / 64;
}

static inline __u64 *bits_new(size_t count)
{
	return must_zalloc(bits_str(count), sizeof(__u64));
}

static inline bool bits_have(const __u64 *bits, size_t at)
{
	return bits[at / 64] >> at % 64 & 1;
}

static inline void bits_add(__u64 *bits, size_t at)
{
	bits[at / 64] |= 1ULL << at % 64;
}

static inline void bits_remove(__u64 *bits, size_t at)
{
	bits[at / 64] &= ~(1ULL << at % 64);
}

/* The first member from @at on, or else @count or more. */
static inline size_t bits_next(const __u64 *bits, size_t count, size_t at)
{
	for (; at < count; at = (at | 63) + 1)
		if (bits[at / 64] >> at % 64)
			return at + __builtin_ctzll(bits[at / 64] >> at % 64);
	return count;
}

#define bits_for_each(at, bits, count) \
	for ((at) = 0; ((at) = bits_next(bits, count, at)) < (count); (at)++)

#endif
