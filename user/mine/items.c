// SPDX-License-Identifier: GPL-2.0
/* Each item's windows, and whether it is background. */
#include <stdlib.h>
#include <string.h>

#include "mine/stages.h"
#include "model/requests.h"

#define MAX_COLUMNS	1024

/* A window with more of an item than both of these is busy with it. */
#define QUIET_COUNT	10
#define QUIET_RATE	200

/* Messages a second between two tiers that are worth a look though they never stop. */
#define FLOOD_RATE	500

struct habit {
	__u64 in_busy_windows, in_bursts;	/* events */
	size_t longest_gap;
};

static struct habit measure(struct table *table, struct item *item, struct column *column)
{
	const struct mining *mining = table->mining;
	__u64 quiet = max(QUIET_COUNT, at_rate(QUIET_RATE, mining->settings.window_ns));
	struct habit habit = { .in_bursts = bursts_find(table, item, column->series) };
	size_t gap = 0;

	for (size_t i = 0; i < mining->nr_windows; i++) {
		__u32 count = window_count(table, column->series, i);

		gap = count ? 0 : gap + 1;
		habit.longest_gap = max(habit.longest_gap, gap);
		if (!count)
			continue;
		bits_add(column->windows, i);
		item->support++;
		column->sum += count;
		habit.in_busy_windows += count > quiet ? count : 0;
	}
	return habit;
}

static bool is_background(const struct table *table, const struct column *column,
			  struct habit habit)
{
	const struct mining *mining = table->mining;
	const struct item *item = column->item;
	__u64 messages = table->busiest[column->series->tier];

	if (is_observer(mining->fold, column->series->tier))
		return true;
	/* A clock that ticks every second is always on too, though most windows miss it. */
	if (habit.in_busy_windows < column->sum / 2 + 1)
		return habit.longest_gap <= mining->nr_windows / 3 || is_scheduler_event(item->event);
	return is_always_on(mining, item->support) && habit.in_bursts < item->count / 4 &&
	       messages < max(at_rate(FLOOD_RATE, table->length_ns), item->count / 10);
}

static struct item name_item(const struct capture *capture, const struct series *series)
{
	struct str tier = tier_str(capture, series->tier);
	struct str event = kind_str(capture, series->kind);

	return (struct item){
		.tier = must_have(strdup(tier.text)),
		.event = must_have(strdup(event.text)),
		.name = must_have(strdup(strf("%s:%s", tier.text, event.text).text)),
		.count = series->count,
	};
}

static int commonest_first(const void *left, const void *right)
{
	const struct series *a = left, *b = right;

	return compare(b->count, a->count) ?: compare(a->tier, b->tier) ?:
	       compare(a->kind, b->kind);
}

void items_list(struct table *table, struct grid *grid)
{
	struct mining *mining = table->mining;
	size_t left_out = 0;

	array_sort(grid->series, grid->nr_series, sizeof(*grid->series), commonest_first);
	mining->items = must_zalloc(grid->nr_series, sizeof(*mining->items));
	for (size_t i = 0; i < grid->nr_series && grid->series[i].count; i++) {
		struct item *item = &mining->items[mining->nr_items++];
		struct column column = { .item = item, .series = &grid->series[i],
					 .windows = bits_new(mining->nr_windows) };
		bool wanted;

		*item = name_item(mining->capture, column.series);
		item->background = is_background(table, &column, measure(table, item, &column));
		wanted = !item->background && item->support >= mining->least_support;
		if (wanted && table->nr_columns < MAX_COLUMNS) {
			*array_add(table->columns, table->nr_columns) = column;
			continue;
		}
		left_out += wanted;
		free(column.windows);
	}
	if (left_out)
		texts_add(&mining->caveats,
			  "Only the %d commonest items were mined, and not %zu more.", MAX_COLUMNS,
			  left_out);
}
