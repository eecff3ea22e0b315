// SPDX-License-Identifier: GPL-2.0
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "mine/baskets.h"
#include "model/names.h"

#define USUAL_SUPPORT	((struct support){ .percent = 10 })
#define MAX_FREQUENT	2048
#define MAX_SETS	500000
#define MAX_STEPS	3000000000ULL

/* The frequent items. */
struct columns {
	__u64 *bits[MAX_FREQUENT];
	double log_shares[MAX_FREQUENT];
};

/* '=' and '>' separate things in the module's views, but items are often like "colour=red". */
static char *escaped(const char *raw)
{
	struct str str = escape(raw);
	char *to = str.text;

	for (const char *from = to; *from; from++) {
		*to++ = *from;
		if (!strncmp(from, "\\x3d", 4) || !strncmp(from, "\\x3e", 4)) {
			from += 3;
			to[-1] = *from == 'd' ? '=' : '>';
		}
	}
	return must_have(strndup(str.text, to - str.text));
}

static void fill_columns(struct baskets *baskets, struct columns *columns,
			 const struct transactions *transactions)
{
	__u64 **bits_of = must_zalloc(transactions->nr_items, sizeof(*bits_of));

	for (size_t i = 0; i < transactions->nr_items; i++) {
		const struct transaction_item *item = transactions->items[i];

		if (item->support < baskets->support)
			continue;
		bits_of[i] = bits_new(baskets->rows);
		columns->bits[baskets->nr_names] = bits_of[i];
		columns->log_shares[baskets->nr_names] =
			log2((double)item->support / baskets->rows);
		*array_add(baskets->names, baskets->nr_names) = escaped(item->name);
	}
	for (size_t row = 0, at = 0; row < baskets->rows; row++)
		for (; at < transactions->ends[row]; at++)
			if (bits_of[transactions->entries[at]])
				bits_add(bits_of[transactions->entries[at]], row);
	free(bits_of);
}

static int best_first(const void *left, const void *right)
{
	const struct ranked_set *a = left, *b = right;

	return compare_reals(b->score, a->score) ?: compare(b->support, a->support) ?:
	       (a->members > b->members) - (a->members < b->members);
}

static void rank(struct baskets *baskets, const struct columns *columns)
{
	const struct itemsets *sets = &baskets->sets;

	baskets->ranked = must_zalloc(sets->count, sizeof(*baskets->ranked));
	for (size_t i = 0; i < sets->count; i++) {
		const __u64 *members = itemset_members(sets, i);
		double log_lift = log2((double)sets->supports[i] / baskets->rows);
		size_t at;

		bits_for_each(at, members, baskets->nr_names)
			log_lift -= columns->log_shares[at];
		baskets->ranked[i] = (struct ranked_set){
			members, sets->supports[i], fmin(exp2(log_lift), FLT_MAX),
			sets->supports[i] * log_lift
		};
	}
	array_sort(baskets->ranked, sets->count, sizeof(*baskets->ranked), best_first);
}

int baskets_mine(struct baskets *baskets, const struct transactions *transactions,
		 struct support support, struct error *error)
{
	struct allowance allowance = { MAX_SETS, MAX_STEPS };
	struct columns columns;
	size_t frequent = 0;
	bool whole;

	*baskets = (struct baskets){ .rows = transactions->count };
	baskets->support = support_of(support_is_set(support) ? support : USUAL_SUPPORT,
				      baskets->rows);
	for (size_t i = 0; i < transactions->nr_items; i++)
		frequent += transactions->items[i]->support >= baskets->support;
	if (frequent > MAX_FREQUENT)
		return fail(error, STATUS_INPUT,
			    "%zu items have a support of %zu, and the limit is %d; raise --support",
			    frequent, baskets->support, MAX_FREQUENT);
	fill_columns(baskets, &columns, transactions);
	whole = itemsets_find(&baskets->sets, (const __u64 *const *)columns.bits, baskets->nr_names,
			      baskets->rows, baskets->support, &allowance);
	for (size_t i = 0; i < baskets->nr_names; i++)
		free(columns.bits[i]);
	if (!whole)
		return refuse_support(error, baskets->support, baskets->rows, MAX_SETS, &allowance);
	rank(baskets, &columns);
	return 0;
}

void baskets_free(struct baskets *baskets)
{
	for (size_t i = 0; i < baskets->nr_names; i++)
		free(baskets->names[i]);
	free(baskets->names);
	free(baskets->ranked);
	itemsets_free(&baskets->sets);
}
