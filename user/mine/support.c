// SPDX-License-Identifier: GPL-2.0
#include <math.h>

#include "mine/support.h"

__u32 support_of(struct support support, size_t rows)
{
	/* So that 0.07% of 10,000 is 7, though the product is a hair above. */
	const double hair = 1e-7;

	return support.count ?: fmax(ceil(support.percent * rows / 100 - hair), 1);
}

int refuse_support(struct error *error, size_t support, size_t rows, size_t most_sets,
		   const struct allowance *left)
{
	if (left->steps)
		return fail(error, STATUS_INPUT,
			    "a support of %zu in %zu gives more than the limit of %zu itemsets; raise --support",
			    support, rows, most_sets);
	return fail(error, STATUS_INPUT,
		    "a support of %zu in %zu is too low: the search reached its limit after %zu itemsets; raise --support",
		    support, rows, most_sets - left->sets);
}
