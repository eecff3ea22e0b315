/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Set-associative look-up, shared by the fixed tables. A key is a nonzero hash
 * that stands for its entry, and lives in one of the SK_WAYS places of its set.
 */
#ifndef SK_ENGINE_TABLE_H
#define SK_ENGINE_TABLE_H

#include "shim.h"

/* With 8, one table in nine would overflow some set when it is only a quarter full. */
#define SK_WAYS 16

/* The first index of the set for @key, in a table whose size is a power of two. */
static inline u32 sk_table_set(u64 key, u32 size)
{
	return (u32)(key >> 32) & (size - SK_WAYS);
}

/* The index of @key in its @set, or -1. Looking for 0 finds a free place. */
static inline long sk_table_find(const u64 *keys, unsigned long set, u64 key)
{
	unsigned long i = set;

	do {
		if (likely(keys[i] == key))
			return (long)i;
	} while (++i % SK_WAYS);
	return -1;
}

/*
 * Which way of a full set makes room: the lightest. But weight that was earned long ago holds on
 * to only half of a set. @stale has a bit for each way that has gained none of late.
 */
static inline unsigned int sk_table_victim(const u64 weights[SK_WAYS], u32 stale)
{
	unsigned int i, count = 0, best = SK_WAYS;

	for (i = 0; i < SK_WAYS; i++)
		count += stale >> i & 1;
	for (i = 0; i < SK_WAYS; i++)
		if ((count <= SK_WAYS / 2 || (stale >> i & 1)) &&
		    (best == SK_WAYS || weights[i] < weights[best]))
			best = i;
	return best;
}

#endif
