/* SPDX-License-Identifier: GPL-2.0 */
/* Maximal frequent itemsets: those in enough transactions that have no such superset. */
#ifndef SKETCH_MINE_ITEMSETS_H
#define SKETCH_MINE_ITEMSETS_H

#include "mine/bits.h"

/* A search that would pass either ends there. A step is about one word looked at. */
struct allowance {
	size_t sets;
	__u64 steps;
};

static inline bool allowance_spend(struct allowance *allowance, __u64 steps)
{
	allowance->steps = span(steps, allowance->steps);
	return allowance->steps;
}

struct itemsets {
	__u64 *members;		/* for each set, @words words with a bit for each item */
	__u32 *supports;
	size_t count, words;
};

/*
 * columns[i] has a bit for each of the @rows transactions, set if item i is in it. The empty set
 * is never listed. Takes what it uses from @allowance, and returns false if that ran out.
 */
bool itemsets_find(struct itemsets *sets, const __u64 *const *columns, size_t nr_items,
		   size_t rows, size_t support, struct allowance *allowance);
void itemsets_free(struct itemsets *sets);

static inline const __u64 *itemset_members(const struct itemsets *sets, size_t index)
{
	return sets->members + index * sets->words;
}

#endif
