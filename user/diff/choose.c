// SPDX-License-Identifier: GPL-2.0
/*
 * Which figures are compared. Each one more takes power from the rest, so there are few. They
 * are chosen by their size on both sides together, never by how the sides differ.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "diff/diff.h"
#include "lib/util.h"

#define MAIN_TOPICS	3
#define MAIN_SHARE	0.01	/* of the weight of all */
#define LEAST_EVENTS	10	/* in a run */
#define LEAST_TOTAL_NS	1e6
#define STEADY_SHARE	0.8	/* of a side's runs, for a shape that came or went */

struct candidate {
	const struct topic *topic;
	double weight;
};

struct selection {
	const struct topic *topics[MAIN_TOPICS];
	size_t count;
};

static bool is_on_both_sides(const struct runs *runs, const struct series *series)
{
	return series && 2 * series->sides[SIDE_A].count > runs->count[SIDE_A] &&
	       2 * series->sides[SIDE_B].count > runs->count[SIDE_B];
}

static int heaviest_first(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	return compare_reals(b->weight, a->weight) ?:
		       strcmp(a->topic->name, b->topic->name);
}

/* Of those with enough of @events, the ones with the most of @weight. */
static struct selection select_main(const struct runs *runs, enum topic_kind kind,
				    enum metric_id events, enum metric_id weight)
{
	struct selection chosen = { 0 };
	struct candidate *all = NULL;
	struct topic *topic;
	size_t count = 0;
	double total = 0;

	map_for_each(topic, &runs->topics[kind]) {
		const struct series *series = topic_series(topic, events);

		if (!is_on_both_sides(runs, series) || pooled_median(series) < LEAST_EVENTS)
			continue;
		*array_add(all, count) =
			(struct candidate){ topic, pooled_median(topic_series(topic, weight)) };
		total += all[count - 1].weight;
	}
	array_sort(all, count, sizeof(*all), heaviest_first);
	for (size_t i = 0; i < count && i < MAIN_TOPICS && all[i].weight >= MAIN_SHARE * total; i++)
		chosen.topics[chosen.count++] = all[i].topic;
	free(all);
	return chosen;
}

static bool is_selected(const struct selection *selection, const struct topic *topic)
{
	for (size_t i = 0; i < selection->count; i++)
		if (selection->topics[i] == topic)
			return true;
	return false;
}

static void add(struct diff *diff, enum family_id id, const struct topic *topic,
		const struct series *series, double least)
{
	struct changes *family = &diff->families[id];

	if (is_on_both_sides(diff->runs, series))
		*array_add(family->items, family->count) =
			(struct change){ .topic = topic, .series = series, .least = least };
}

static void add_ratio(struct diff *diff, enum family_id id, const struct topic *topic,
		      enum metric_id metric)
{
	add(diff, id, topic, topic_series(topic, metric), log1p(metrics[metric].least));
}

/* A figure that is always under @least cannot have moved by that much. */
static void add_amount(struct diff *diff, enum family_id id, const struct topic *topic,
		       const struct series *series, double least)
{
	bool reaches = false;

	for (unsigned int side = 0; series && side < SIDES; side++)
		for (size_t i = 0; i < series->sides[side].count; i++)
			reaches |= series->sides[side].values[i] >= least;
	if (reaches)
		add(diff, id, topic, series, least);
}

static void add_total(struct diff *diff, const struct topic *topic, enum metric_id metric)
{
	const struct series *series = topic_series(topic, metric);

	add_amount(diff, FAMILY_TOTALS, topic, series,
		   fmax(metrics[metric].least * pooled_median(series),
			metrics[metric].is_count ? LEAST_EVENTS : LEAST_TOTAL_NS));
}

static void choose_shapes(struct diff *diff)
{
	struct selection shapes = select_main(diff->runs, TOPIC_SHAPE, METRIC_COUNT, METRIC_TOTAL);
	struct series *series;

	for (size_t i = 0; i < shapes.count; i++) {
		const struct topic *shape = shapes.topics[i];
		double mean = fmax(pooled_median(topic_series(shape, METRIC_MEAN)), 1);
		double p99 = fmax(pooled_median(topic_series(shape, METRIC_P99)), 1);

		for (enum metric_id metric = METRIC_MEAN; metric <= METRIC_P99; metric++)
			add_ratio(diff, FAMILY_END_TO_END, shape, metric);
		add_total(diff, shape, METRIC_COUNT);
		map_for_each(series, &shape->series)
			if (series->metric >= METRIC_PART)
				add_amount(diff, FAMILY_PARTS, shape, series,
					   metrics[series->metric].least *
						   (series->metric < METRIC_TAIL ? mean : p99));
	}
}

static void choose_tiers(struct diff *diff)
{
	const struct runs *runs = diff->runs;
	struct selection woken = select_main(runs, TOPIC_TIER, METRIC_WAKEUPS, METRIC_WAKEUPS);
	struct selection preempted =
		select_main(runs, TOPIC_TIER, METRIC_PREEMPTIONS, METRIC_PREEMPTIONS);
	struct topic *tier;

	map_for_each(tier, &runs->topics[TOPIC_TIER]) {
		if (is_selected(&woken, tier)) {
			add_ratio(diff, FAMILY_SCHEDULER, tier, METRIC_WAKEUP_P50);
			add_ratio(diff, FAMILY_SCHEDULER, tier, METRIC_WAKEUP_P99);
		}
		if (is_selected(&preempted, tier))
			add_ratio(diff, FAMILY_SCHEDULER, tier, METRIC_PREEMPT_P99);
		if (is_selected(&woken, tier) || is_selected(&preempted, tier))
			for (enum metric_id metric = METRIC_WAKEUPS; metric < METRIC_PART; metric++)
				add_total(diff, tier, metric);
	}
}

static int commonest_first(const void *left, const void *right)
{
	const struct arrival *a = left, *b = right;

	return compare_reals(b->count, a->count) ?: strcmp(a->topic->name, b->topic->name);
}

static void find_arrivals(struct diff *diff)
{
	const struct runs *runs = diff->runs;
	struct topic *shape;

	map_for_each(shape, &runs->topics[TOPIC_SHAPE]) {
		const struct series *counts = topic_series(shape, METRIC_COUNT);
		unsigned int side = counts->sides[SIDE_B].count * runs->count[SIDE_A] >
				    counts->sides[SIDE_A].count * runs->count[SIDE_B];
		double count = pooled_median(counts);

		if (count >= LEAST_EVENTS && !is_on_both_sides(runs, counts) &&
		    counts->sides[side].count >= STEADY_SHARE * runs->count[side])
			*array_add(diff->arrivals, diff->nr_arrivals) =
				(struct arrival){ shape, side, count };
	}
	array_sort(diff->arrivals, diff->nr_arrivals, sizeof(*diff->arrivals), commonest_first);
}

void choose_figures(struct diff *diff)
{
	struct topic *command;

	map_for_each(command, &diff->runs->topics[TOPIC_COMMAND])
		add_ratio(diff, FAMILY_END_TO_END, command, METRIC_DURATION);
	choose_shapes(diff);
	choose_tiers(diff);
	find_arrivals(diff);
}
