// SPDX-License-Identifier: GPL-2.0
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "lib/text.h"
#include "lib/util.h"
#include "mine/transactions.h"

#define MAX_ITEM_BYTES		128
#define MAX_TRANSACTIONS	1000000
#define MAX_ITEMS		1000000
#define MAX_ENTRIES		16000000

static int by_name(const void *left, const void *right)
{
	const struct transaction_item *a = left, *b = right;

	return strcmp(a->name, b->name);
}

static struct transaction_item *item_named(struct transactions *transactions, const char *name)
{
	struct transaction_item wanted = { .name = name }, *item;
	struct transaction_item **node = tfind(&wanted, &transactions->by_name, by_name);
	size_t size = strlen(name) + 1;

	if (node)
		return *node;
	item = must_zalloc(1, sizeof(*item) + size);
	item->name = memcpy(item + 1, name, size);
	item->index = transactions->nr_items;
	must_have(tsearch(item, &transactions->by_name, by_name));
	*array_add(transactions->items, transactions->nr_items) = item;
	return item;
}

static void add_item(struct transactions *transactions, const char *name)
{
	struct transaction_item *item;

	/* Files that were joined have one at each seam. */
	name = after_prefix(name, BYTE_ORDER_MARK) ?: name;
	if (!name[0])
		return;
	item = item_named(transactions, name);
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
	if (transactions->count <= MAX_TRANSACTIONS && transactions->nr_items <= MAX_ITEMS &&
	    transactions->nr_entries <= MAX_ENTRIES)
		return 0;
	return fail(error, STATUS_INPUT,
		    "%s is too large at line %zu: the limits are %d transactions, %d different items and %d in all",
		    path, line, MAX_TRANSACTIONS, MAX_ITEMS, MAX_ENTRIES);
}

int transactions_read(struct transactions *transactions, FILE *file, const char *path,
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

void transactions_free(struct transactions *transactions)
{
	tdestroy(transactions->by_name, free);
	free(transactions->items);
	free(transactions->entries);
	free(transactions->ends);
}
