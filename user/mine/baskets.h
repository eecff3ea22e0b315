/* SPDX-License-Identifier: GPL-2.0 */
/* The maximal itemsets of plain transactions, ranked. */
#ifndef SKETCH_MINE_BASKETS_H
#define SKETCH_MINE_BASKETS_H

#include "mine/support.h"
#include "mine/transactions.h"

struct ranked_set {
	const __u64 *members;	/* a bit for each of names[] */
	__u32 support;
	double lift;		/* its support, over what independent items would have */
	double score;
};

struct baskets {
	size_t rows, support;
	char **names;		/* of the frequent items, escaped, in the order first seen */
	size_t nr_names;
	struct ranked_set *ranked;	/* best first */
	struct itemsets sets;
};

/* The result is to be freed, even after a failure. */
int baskets_mine(struct baskets *baskets, const struct transactions *transactions,
		 struct support support, struct error *error);
void baskets_free(struct baskets *baskets);

#endif
