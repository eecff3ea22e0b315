/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Set-associative lookup, shared by the edge and shape tables. A key is a nonzero hash
 * that identifies its entry, and is stored in one of the SKE_WAYS slots of its set.
 */
#ifndef SKE_ENGINE_TABLE_H
#define SKE_ENGINE_TABLE_H

#include "shim.h"

/* With 8, one table in nine would overflow some set when it is only a quarter full. */
#define SKE_WAYS 16

/* Where @key goes if that slot is free, in a table whose size is a power of two. */
static inline u32 ske_table_home(u64 key, u32 size)
{
	return (u32)(key >> 32) & (size - 1);
}

/* The first index of the set that has @home. */
static inline u32 ske_table_set(u32 home)
{
	return home & -SKE_WAYS;
}

/* The index of @key in the set that has @home, or -1. A @key of 0 finds a free slot. */
static inline long ske_table_find(const u64 *keys, unsigned long home, u64 key)
{
	unsigned long way;

	if (likely(keys[home] == key))
		return (long)home;
	for (way = 1; way < SKE_WAYS; way++)
		if (keys[home ^ way] == key)
			return (long)(home ^ way);
	return -1;
}

/*
 * Choose the way to evict from a full set: the lightest. @stale has a bit for each way
 * with no recent weight. If more than half are stale, only those are candidates.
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
