// SPDX-License-Identifier: GPL-2.0
/* From counts to items: the windows that have each, its bursts, and whether it is background. */
#include <stdlib.h>
#include <string.h>

#include "mine/counts.h"

/* What a burst needs. */
#define LEAST_RISE	5	/* times the median */
#define LEAST_EXCESS	50	/* events over it in a window, and ... */
#define LEAST_RATE	500	/* ... in a second */
#define LEAST_COVERAGE	0.75
#define KEPT_BURSTS	16	/* of each item */

#define MAX_COLUMNS	1024

/* A window with more of an item than both of these is busy with it. */
#define QUIET_COUNT	10
#define QUIET_RATE	200

/* Messages a second between two tiers that are worth a look though they never stop. */
#define FLOOD_RATE	500

/* Unless a support is given, a pattern must come twice, and in this part of the windows. */
#define LEAST_PART	50

/* Of a copy, because percentile_of() shuffles its values. */
static __u64 median_of(const __u64 *counts, size_t size)
{
	__u64 *copy = memcpy(must_zalloc(size, sizeof(*copy)), counts, size * sizeof(*copy));
	__u64 median = percentile_of(copy, size, 50);

	free(copy);
	return median;
}

static int largest_first(const void *left, const void *right)
{
	const struct burst *a = left, *b = right;

	return compare(b->count, a->count) ?: compare(a->start_ns, b->start_ns) ?:
	       (a->item > b->item) - (a->item < b->item);
}

static void keep_largest(struct mining *mining, struct burst *bursts, size_t count)
{
	array_sort(bursts, count, sizeof(*bursts), largest_first);
	for (size_t i = 0; i < count && i < KEPT_BURSTS; i++) {
		bursts[i].rank = i;
		bursts[i].of = count;
		*array_add(mining->bursts, mining->nr_bursts) = bursts[i];
	}
}

/* A burst is a run of adjacent windows in which an item is far above its median. */
static __u64 find_runs(struct matrix *matrix, const struct item *item, const __u64 *counts,
		       size_t size)
{
	__u64 window_ns = matrix->mining->settings.window_ns, usual = median_of(counts, size);
	__u64 least = max(LEAST_RISE * usual,
			  usual + max(LEAST_EXCESS, at_rate(LEAST_RATE, window_ns)));
	struct burst *bursts = NULL;
	size_t nr_bursts = 0;
	__u64 events = 0;

	for (size_t i = 0; i < size; i++) {
		struct burst burst = { .item = item, .usual = usual };

		burst.start_ns = capture_ns(matrix, i * window_ns);
		for (; i < size && counts[i] >= least; i++) {
			burst.count += counts[i];
			burst.peak = max(burst.peak, counts[i]);
		}
		burst.end_ns = capture_ns(matrix, i * window_ns);
		/* A last window that is cut short is no proof of a fall. */
		burst.open = (i + 1) * window_ns > matrix->length_ns;
		if (burst.count)
			*array_add(bursts, nr_bursts) = burst;
		events += burst.count;
	}
	keep_largest(matrix->mining, bursts, nr_bursts);
	free(bursts);
	return events;
}

/* A median needs a few windows, most of them traced: under a budget the others are empty. */
static bool can_find_bursts(const struct matrix *matrix)
{
	const struct mining *mining = matrix->mining;

	return matrix->length_ns >= 3 * mining->settings.window_ns &&
	       (!was_sampled(mining->losses) || mining->losses->coverage >= LEAST_COVERAGE);
}

/* Add the bursts of one item, and return how many events they have. */
static __u64 bursts_find(struct matrix *matrix, struct item *item, const struct series *series)
{
	__u64 window_ns = matrix->mining->settings.window_ns;
	size_t size = max((matrix->length_ns + window_ns - 1) / window_ns, 1);
	__u64 *counts = must_zalloc(size, sizeof(*counts));
	__u64 events = 0;

	for (size_t i = 0; i < size; i++) {
		counts[i] = series_sum(series, matrix->binning,
				       matrix->first_bin + i * matrix->binning->length);
		if (counts[i] > item->peak) {
			item->peak = counts[i];
			item->peak_ns = capture_ns(matrix, i * window_ns);
		}
	}
	if (item->peak >= LEAST_EXCESS && can_find_bursts(matrix) &&
	    !is_tracer(matrix->mining->counts, series->tier))
		events = find_runs(matrix, item, counts, size);
	free(counts);
	return events;
}

struct item_stats {
	__u64 in_busy_windows, in_bursts;	/* events */
	size_t longest_gap;
};

static struct item_stats measure_item(struct matrix *matrix, struct item *item,
				      struct column *column)
{
	const struct mining *mining = matrix->mining;
	__u64 quiet = max(QUIET_COUNT, at_rate(QUIET_RATE, mining->settings.window_ns));
	struct item_stats stats = { .in_bursts = bursts_find(matrix, item, column->series) };
	size_t gap = 0;

	for (size_t i = 0; i < mining->nr_windows; i++) {
		__u32 count = window_count(matrix, column->series, i);

		gap = count ? 0 : gap + 1;
		stats.longest_gap = max(stats.longest_gap, gap);
		if (!count)
			continue;
		bits_add(column->windows, i);
		item->support++;
		column->sum += count;
		stats.in_busy_windows += count > quiet ? count : 0;
	}
	return stats;
}

static bool is_background(const struct matrix *matrix, const struct column *column,
			  struct item_stats stats)
{
	const struct mining *mining = matrix->mining;
	const struct item *item = column->item;
	__u64 messages = matrix->busiest[column->series->tier];

	if (is_tracer(mining->counts, column->series->tier))
		return true;
	/* A clock that ticks every second is always on too, though most windows miss it. */
	if (stats.in_busy_windows < column->sum / 2 + 1)
		return stats.longest_gap <= mining->nr_windows / 3 ||
		       is_scheduler_event(item->event);
	return is_always_on(mining, item->support) && stats.in_bursts < item->count / 4 &&
	       messages < max(at_rate(FLOOD_RATE, matrix->length_ns), item->count / 10);
}

static void name_item(struct mining *mining, struct item *item, const struct series *series)
{
	item->tier_index = series->tier;
	item->tier = *texts_add(&mining->names, "%s",
				counted_tier_str(mining->counts, series->tier).text);
	item->event =
		*texts_add(&mining->names, "%s", kind_str(mining->capture, series->kind).text);
	item->name = *texts_add(&mining->names, "%s:%s", item->tier, item->event);
}

static int commonest_first(const void *left, const void *right)
{
	const struct series *a = left, *b = right;

	return compare(b->count, a->count) ?: compare(a->tier, b->tier) ?:
	       compare(a->kind, b->kind);
}

/* Make an item of each series, and a column of each that is frequent and not background. */
static void items_list(struct matrix *matrix, struct series_set *set)
{
	struct mining *mining = matrix->mining;
	size_t left_out = 0;

	array_sort(set->series, set->nr_series, sizeof(*set->series), commonest_first);
	mining->items = must_zalloc(set->nr_series, sizeof(*mining->items));
	for (size_t i = 0; i < set->nr_series && set->series[i].count; i++) {
		struct item *item = &mining->items[mining->nr_items++];
		struct column column = { .item = item, .series = &set->series[i],
					 .windows = bits_new(mining->nr_windows) };
		bool wanted;

		name_item(mining, item, column.series);
		item->count = column.series->count;
		item->background =
			is_background(matrix, &column, measure_item(matrix, item, &column));
		wanted = !item->background && item->support >= mining->least_support;
		if (wanted && matrix->nr_columns < MAX_COLUMNS) {
			*array_add(matrix->columns, matrix->nr_columns) = column;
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

struct mining *mining_new(struct model *model, struct mine_settings settings)
{
	struct mining *mining = must_zalloc(1, sizeof(*mining));

	settings.window_ns = settings.window_ns ?: MINE_WINDOW_NS;
	mining->capture = model->capture;
	mining->losses = &model->losses;
	mining->settings = settings;
	mining->counts = counts_new(model, &settings);
	return mining;
}

/* Single events have exact times, but a recording of a few classes misses most of what went on. */
static struct series_set *choose_source(struct mining *mining)
{
	enum mine_source *source = &mining->settings.source;
	struct counts *counts = mining->counts;

	if (*source == SOURCE_BEST)
		*source = counts->events.count > counts->slices.count / 2 ? SOURCE_EVENTS :
									    SOURCE_SLICES;
	return *source == SOURCE_EVENTS ? &counts->events : &counts->slices;
}

/* Single events start and stop within the capture, and the time outside them is not idle time. */
static void find_extent(struct matrix *matrix)
{
	const struct mining *mining = matrix->mining;
	const struct binning *binning = matrix->binning;
	__u64 end_ns = span(mining->capture->first_ns, mining->capture->last_ns);

	if (mining->settings.source == SOURCE_EVENTS) {
		matrix->first_bin = min(mining->counts->first_event_ns / binning->bin_ns,
					binning->nr_bins);
		end_ns = mining->counts->last_event_ns + 1;
	}
	if (end_ns / binning->bin_ns >= binning->nr_bins)
		end_ns = binning->nr_bins * binning->bin_ns;
	matrix->length_ns = span(matrix->first_bin * binning->bin_ns, end_ns);
}

/* The last window may run past the end, by up to half a step. */
static void count_windows(struct matrix *matrix)
{
	struct mining *mining = matrix->mining;
	const struct mine_settings *settings = &mining->settings;
	__u64 step_ns = settings->window_ns - settings->overlap_ns;
	__u64 twice = (settings->window_ns + step_ns - 1) / step_ns + 1;
	__u64 fewest = max(twice, settings->fewest_windows);

	mining->nr_windows =
		1 + (span(settings->window_ns, matrix->length_ns) + step_ns / 2) / step_ns;
	mining->least_support = support_is_set(settings->support) ?
				support_of(settings->support, mining->nr_windows) :
				max(fewest, mining->nr_windows / LEAST_PART);
}

static void find_busiest_edges(struct matrix *matrix)
{
	const struct edge *edge;
	__u64 *busiest = must_zalloc(matrix->mining->capture->nr_tiers, sizeof(*busiest));

	hashmap_for_each(edge, &matrix->mining->counts->edges) {
		busiest[edge->key.low] = max(busiest[edge->key.low], edge_count(edge));
		busiest[edge->key.high] = max(busiest[edge->key.high], edge_count(edge));
	}
	matrix->busiest = busiest;
}

static void note_limits(const struct matrix *matrix, const struct series_set *set)
{
	struct mining *mining = matrix->mining;

	if (set->late)
		texts_add(&mining->caveats,
			  "Only the first %s were mined, and not %llu later events; give a longer --window.",
			  time_str(capture_ns(matrix, matrix->length_ns)).text, set->late);
	if (was_sampled(mining->losses))
		texts_add(&mining->caveats,
			  "Under a budget bursts can be missed, and steady work can look unusual.");
	if (set->dropped)
		texts_add(&mining->caveats, "%llu events did not fit the analysis.", set->dropped);
	if (mining->counts->lost_edges)
		texts_add(&mining->caveats, "%llu messages and wake-ups did not fit the analysis.",
			  mining->counts->lost_edges);
	if (mining->settings.source == SOURCE_EVENTS && mining->capture->trace.lost)
		texts_add(&mining->caveats, "%llu single events were lost while recording.",
			  mining->capture->trace.lost);
	if (mining->nr_windows < mining->least_support)
		texts_add(&mining->caveats, "A pattern needs %u windows, and there are only %u.",
			  mining->least_support, mining->nr_windows);
}

int mining_finish(struct mining *mining, struct error *error)
{
	struct series_set *set = choose_source(mining);
	struct matrix matrix = { .mining = mining, .binning = &set->binning };
	int result;

	mining->events = set->count;
	mining->spread = set->spread;
	find_extent(&matrix);
	count_windows(&matrix);
	note_limits(&matrix, set);
	find_busiest_edges(&matrix);
	items_list(&matrix, set);
	array_sort(mining->bursts, mining->nr_bursts, sizeof(*mining->bursts), largest_first);
	result = patterns_find(&matrix, error);
	for (size_t i = 0; i < matrix.nr_columns; i++)
		free(matrix.columns[i].windows);
	free(matrix.columns);
	free(matrix.busiest);
	return result;
}

void mining_free(struct mining *mining)
{
	texts_free(&mining->names);
	patterns_drop(mining, 0);
	counts_free(mining->counts);
	free(mining->items);
	free(mining->patterns);
	free(mining->bursts);
	texts_free(&mining->caveats);
	free(mining);
}
