/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Set-associative look-up, shared by the fixed tables. A key is a nonzero hash
 * that stands for its entry, and lives in one of the SKE_WAYS places of its set.
 */
#ifndef SKE_ENGINE_TABLE_H
#define SKE_ENGINE_TABLE_H

#include "shim.h"

/* With 8, one table in nine would overflow some set when it is only a quarter full. */
#define SKE_WAYS 16

/* The first index of the set for @key, in a table whose size is a power of two. */
static inline u32 ske_table_set(u64 key, u32 size)
{
	return (u32)(key >> 32) & (size - SKE_WAYS);
}

/* The index of @key in its @set, or -1. Looking for 0 finds a free place. */
static inline long ske_table_find(const u64 *keys, unsigned long set, u64 key)
{
	unsigned long i = set;

	do {
		if (likely(keys[i] == key))
			return (long)i;
	} while (++i % SKE_WAYS);
	return -1;
}

/*
 * Which way of a full set makes room: the lightest. But weight that was earned long ago holds on
 * to only half of a set. @stale has a bit for each way that has gained none of late.
 */
static inline unsigned int ske_table_victim(const u64 weights[SKE_WAYS], u32 stale)
{
	unsigned int i, count = 0, best = SKE_WAYS;

	for (i = 0; i < SKE_WAYS; i++)
		count += stale >> i & 1;
	for (i = 0; i < SKE_WAYS; i++)
		if ((count <= SKE_WAYS / 2 || (stale >> i & 1)) &&
		    (best == SKE_WAYS || weights[i] < weights[best]))
			best = i;
	return best;
}

#endif
