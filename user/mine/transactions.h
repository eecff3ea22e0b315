/* SPDX-License-Identifier: GPL-2.0 */
/* A text file with one transaction a line: its items, with blanks between. */
#ifndef SKETCH_MINE_TRANSACTIONS_H
#define SKETCH_MINE_TRANSACTIONS_H

#include <linux/types.h>
#include <stdio.h>

#include "lib/error.h"

struct transaction_item {
	const char *name;	/* raw bytes */
	__u32 index, support;
	__u32 last_row;		/* from 1 */
};

/* Starts zeroed. */
struct transactions {
	struct transaction_item **items;	/* in the order first seen */
	__u32 *entries;				/* indexes of items[], each once a line */
	__u32 *ends;				/* of each transaction in entries[] */
	size_t nr_items, nr_entries, count;
	void *by_name;
};

/* @path is for errors. The result is to be freed, even after one. */
int transactions_read(struct transactions *transactions, FILE *file, const char *path,
		      struct error *error);
void transactions_free(struct transactions *transactions);

#endif
