/* SPDX-License-Identifier: GPL-2.0 */
/* In how many transactions an itemset must be. */
#ifndef SKETCH_MINE_SUPPORT_H
#define SKETCH_MINE_SUPPORT_H

#include "lib/error.h"
#include "mine/itemsets.h"

/* A count, or else a percentage; neither, to leave the choice to the miner. */
struct support {
	__u32 count;
	double percent;
};

static inline bool support_is_set(struct support support)
{
	return support.count || support.percent > 0;
}

/* A percentage is rounded up. */
__u32 support_of(struct support support, size_t rows);

/* Fail, saying which of the two had run out in @left. */
int refuse_support(struct error *error, size_t support, size_t rows, size_t most_sets,
		   const struct allowance *left);

#endif
