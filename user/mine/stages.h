/* SPDX-License-Identifier: GPL-2.0 */
/* The stages of mining_finish(), in their order, and what they hand on. */
#ifndef SKETCH_MINE_STAGES_H
#define SKETCH_MINE_STAGES_H

#include "mine/bits.h"
#include "mine/fold.h"
#include "mine/mine.h"

/* An item that may be in a pattern. */
struct column {
	const struct item *item;
	const struct series *series;
	__u64 *windows;		/* a bit for each that has it */
	__u64 sum;		/* over all windows; more than its count, if they overlap */
	__u16 group;
};

struct table {
	struct mining *mining;
	const struct ruler *ruler;
	size_t first_cell;		/* of what is mined */
	__u64 length_ns;
	__u64 *busiest;			/* by tier: the count of its busiest contact */
	struct column *columns;
	size_t nr_columns;
};

/* items.c: make the items of the grid, and columns of those that are frequent and no background. */
void items_list(struct table *table, struct grid *grid);

/* bursts.c: add those of one item, and return how many events they have. */
__u64 bursts_find(struct table *table, struct item *item, const struct series *series);
void bursts_rank(struct mining *mining);

/* groups.c: give the columns of tiers that act together one group, and sort them by it. */
void groups_join(struct table *table);

/* patterns.c */
int patterns_find(struct table *table, struct error *error);
void patterns_drop(struct mining *mining, size_t kept);

static inline __u32 window_count(const struct table *table, const struct series *series,
				 size_t window)
{
	return series_sum(series, table->ruler, table->first_cell + window * table->ruler->step);
}

/* From the start of the capture, for a time from the start of what is mined. */
static inline __u64 capture_ns(const struct table *table, __u64 ns)
{
	return table->first_cell * table->ruler->cell_ns + min(ns, table->length_ns);
}

/* The first and the last window may be cut short, so one may be missing even of a few. */
static inline bool is_always_on(const struct mining *mining, unsigned int support)
{
	unsigned int all = mining->nr_windows;

	return support + max(all / 10, all > 4) >= all;
}

/* How many events this rate makes in the time. */
static inline __u64 at_rate(unsigned int per_second, __u64 ns)
{
	return (double)ns / SEC * per_second;
}

#endif
