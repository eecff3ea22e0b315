// SPDX-License-Identifier: GPL-2.0
/* 'sketch mine --transactions': reading a text file of transactions, and ranking its itemsets. */
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "mine/mine.h"
#include "model/names.h"

#define MAX_ITEM_BYTES		128
#define MAX_TRANSACTIONS	1000000
#define MAX_ITEMS		1000000
#define MAX_OCCURRENCES		16000000

#define USUAL_SUPPORT	((struct support){ .percent = 10 })
#define MAX_FREQUENT	2048
#define MAX_SETS	500000
#define MAX_STEPS	3000000000ULL

struct transaction_item {
	const char *key;	/* its name, as raw bytes */
	__u32 index, support;
	__u32 last_row;		/* from 1 */
};

/* Starts zeroed. */
struct transactions {
	DECLARE_HASHMAP(struct transaction_item) items;	/* in the order first seen */
	__u32 *entries;				/* indexes of items[], each once a line */
	__u32 *ends;				/* of each transaction in entries[] */
	size_t nr_entries, count;
};

static void add_item(struct transactions *transactions, const char *name)
{
	struct transaction_item *item;

	/* Files that were joined have one at each seam. */
	name = after_prefix(name, BYTE_ORDER_MARK) ?: name;
	if (!name[0])
		return;
	item = hashmap_get(&transactions->items, name);
	if (!item->support)
		item->index = transactions->items.count - 1;
	if (item->last_row == transactions->count + 1)
		return;
	item->last_row = transactions->count + 1;
	item->support++;
	*array_add(transactions->entries, transactions->nr_entries) = item->index;
}

static void end_line(struct transactions *transactions)
{
	size_t start = transactions->count ? transactions->ends[transactions->count - 1] : 0;

	if (transactions->nr_entries > start)
		*array_add(transactions->ends, transactions->count) = transactions->nr_entries;
}

static int check_size(const struct transactions *transactions, const char *path, size_t line,
		      struct error *error)
{
	if (transactions->count <= MAX_TRANSACTIONS && transactions->items.count <= MAX_ITEMS &&
	    transactions->nr_entries <= MAX_OCCURRENCES)
		return 0;
	return fail(error, STATUS_INPUT,
		    "%s is too large at line %zu: the limits are %d transactions, %d different items and %d in all",
		    path, line, MAX_TRANSACTIONS, MAX_ITEMS, MAX_OCCURRENCES);
}

static int read_transactions(struct transactions *transactions, FILE *file, const char *path,
			     struct error *error)
{
	char name[MAX_ITEM_BYTES + 1] = "";
	size_t size = 0, line = 1;

	for (int c = 0, last = 0; c != EOF; last = c) {
		c = getc_unlocked(file);
		if (!c)
			return fail(error, STATUS_INPUT,
				    "%s is not text in UTF-8 or ASCII: line %zu has a zero byte",
				    path, line);
		if (c != EOF && c != ' ' && (c < '\t' || c > '\r')) {
			if (size == MAX_ITEM_BYTES)
				return fail(error, STATUS_INPUT,
					    "line %zu of %s has an item of over %d bytes; put blanks between items",
					    line, path, MAX_ITEM_BYTES);
			name[size++] = c;
			continue;
		}
		name[size] = '\0';
		size = 0;
		add_item(transactions, name);
		if (c == '\n' || c == '\r' || c == EOF)
			end_line(transactions);
		if (check_size(transactions, path, line, error))
			return -1;
		line += c == '\r' || (c == '\n' && last != '\r');
	}
	if (ferror(file))
		return fail_errno(error, "read", path);
	return transactions->count ? 0 : fail(error, STATUS_INPUT, "%s has no transactions", path);
}

/* The frequent items. */
struct columns {
	__u64 *bits[MAX_FREQUENT];
	double log_shares[MAX_FREQUENT];
};

/* '=' and '>' separate things in the module's views, but items are often like "colour=red". */
static void add_name(struct texts *names, const char *raw)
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
	texts_add(names, "%.*s", (int)(to - str.text), str.text);
}

static void fill_columns(struct itemset_ranking *ranking, struct columns *columns,
			 const struct transactions *transactions)
{
	__u64 **bits_of = must_zalloc(transactions->items.count, sizeof(*bits_of));

	for (size_t i = 0; i < transactions->items.count; i++) {
		const struct transaction_item *item = transactions->items.entries[i];

		if (item->support < ranking->support)
			continue;
		bits_of[i] = bits_new(ranking->rows);
		columns->bits[ranking->names.count] = bits_of[i];
		columns->log_shares[ranking->names.count] =
			log2((double)item->support / ranking->rows);
		add_name(&ranking->names, item->key);
	}
	for (size_t row = 0, at = 0; row < transactions->count; row++)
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

static void rank_itemsets(struct itemset_ranking *ranking, const struct columns *columns)
{
	const struct itemsets *sets = &ranking->sets;

	ranking->ranked = must_zalloc(sets->count, sizeof(*ranking->ranked));
	for (size_t i = 0; i < sets->count; i++) {
		const __u64 *members = itemset_members(sets, i);
		double log_lift = log2((double)sets->supports[i] / ranking->rows);
		size_t at;

		bits_for_each(at, members, ranking->names.count)
			log_lift -= columns->log_shares[at];
		ranking->ranked[i] = (struct ranked_set){
			members, sets->supports[i], fmin(exp2(log_lift), FLT_MAX),
			sets->supports[i] * log_lift
		};
	}
	array_sort(ranking->ranked, sets->count, sizeof(*ranking->ranked), best_first);
}

static int find_itemsets(struct itemset_ranking *ranking, const struct transactions *transactions,
			 struct support support, struct error *error)
{
	struct search_limits limits = { MAX_SETS, MAX_STEPS };
	struct columns columns;
	size_t frequent = 0;
	bool whole;

	ranking->rows = transactions->count;
	ranking->only_singles = transactions->nr_entries == transactions->count;
	ranking->support = support_of(support_is_set(support) ? support : USUAL_SUPPORT,
				      ranking->rows);
	for (size_t i = 0; i < transactions->items.count; i++)
		frequent += transactions->items.entries[i]->support >= ranking->support;
	if (frequent > MAX_FREQUENT)
		return fail(error, STATUS_INPUT,
			    "%zu items have a support of %zu, and the limit is %d; raise --support",
			    frequent, ranking->support, MAX_FREQUENT);
	fill_columns(ranking, &columns, transactions);
	whole = itemsets_find(&ranking->sets, (const __u64 *const *)columns.bits, frequent,
			      ranking->rows, ranking->support, &limits);
	for (size_t i = 0; i < ranking->names.count; i++)
		free(columns.bits[i]);
	if (!whole)
		return refuse_support(error, ranking->support, ranking->rows, MAX_SETS, &limits);
	rank_itemsets(ranking, &columns);
	return 0;
}

int ranking_mine(struct itemset_ranking *ranking, const char *path, struct support support,
		 struct error *error)
{
	struct transactions transactions = {};
	FILE *file = fopen(path, "re");
	int result;

	if (!file)
		return fail_errno(error, "open", path);
	result = read_transactions(&transactions, file, path, error) ?:
		 find_itemsets(ranking, &transactions, support, error);
	fclose(file);
	hashmap_free(&transactions.items);
	free(transactions.entries);
	free(transactions.ends);
	return result;
}

void ranking_free(struct itemset_ranking *ranking)
{
	texts_free(&ranking->names);
	free(ranking->ranked);
	itemsets_free(&ranking->sets);
}
