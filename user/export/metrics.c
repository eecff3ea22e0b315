// SPDX-License-Identifier: GPL-2.0
/* Adds up sketches, time queued, findings and losses under a bounded number of labels. */
#include <stdlib.h>
#include <string.h>

#include "export/metrics.h"
#include "model/losses.h"
#include "model/requests.h"

#define MAX_CACHED_PATHS	(4 * SERIES_MAX_IN_INTERVAL)
/* A tier's time queued weighs as one sketch for each of these. */
#define QUEUED_NS_PER_SKETCH	MSEC

/*
 * While there is room, a label is shown if it has @least_weight in one interval, or is steady. Only
 * a steady one replaces an idle one, so that short-lived names cause no turnover.
 */
static void series_init(struct series_set *set, size_t width, size_t most_shown, __u64 least_weight,
			const char *rest_label)
{
	*set = (struct series_set){
		.width = width, .most_shown = most_shown, .least_weight = least_weight,
	};
	set->rest.key = must_have(strdup(rest_label));
	set->rest.values = must_zalloc(width, sizeof(*set->rest.values));
}

static void free_rows(union series_map *rows)
{
	struct series *row;

	hashmap_for_each(row, rows)
		free(row->values);
	hashmap_free(rows);
}

static void series_free(struct series_set *set)
{
	free_rows(&set->totals);
	free_rows(&set->interval);
	free_rows(&set->last_interval);
	free((char *)set->rest.key);
	free(set->rest.values);
}

static struct series *row_in(const struct series_set *set, union series_map *rows,
			     const char *label)
{
	struct series *row = hashmap_get(rows, label);

	row->values = row->values ?: must_zalloc(set->width, sizeof(*row->values));
	return row;
}

const struct series *series_total(const struct series_set *set, const char *label)
{
	return hashmap_find(&set->totals, label);
}

/* The row to count in. It is valid until the interval ends. */
static struct series *series_get(struct series_set *set, const char *label)
{
	if (!strcmp(label, set->rest.key))
		return &set->rest;
	if (set->interval.count < SERIES_MAX_IN_INTERVAL || series_total(set, label) ||
	    hashmap_find(&set->interval, label))
		return row_in(set, &set->interval, label);
	set->folded++;
	return &set->rest;
}

static bool hide_idlest(struct series_set *set)
{
	struct series *row, *idlest = NULL;

	hashmap_for_each(row, &set->totals)
		if (row->shown && (!idlest || row->active_interval < idlest->active_interval))
			idlest = row;
	if (!idlest || set->intervals - idlest->active_interval < SERIES_IDLE_INTERVALS)
		return false;
	idlest->shown = false;
	set->nr_shown--;
	return true;
}

static bool earns_row(struct series_set *set, const struct series *counts)
{
	bool steady = counts->streak >= SERIES_STEADY_INTERVALS;

	if (set->totals.count == SERIES_MAX_LABELS && !hashmap_find(&set->totals, counts->key))
		return false;
	if (set->nr_shown < set->most_shown)
		return steady || counts->weight >= set->least_weight;
	return steady && hide_idlest(set);
}

static struct series *total_for(struct series_set *set, const struct series *counts)
{
	struct series *total = hashmap_find(&set->totals, counts->key);

	if (total && total->shown)
		return total;
	if (!earns_row(set, counts)) {
		set->folded += counts->weight > 0;
		return &set->rest;
	}
	total = row_in(set, &set->totals, counts->key);
	total->shown = true;
	total->active_interval = set->intervals;
	set->nr_shown++;
	return total;
}

static int by_label(const void *a, const void *b)
{
	return strcmp((*(const struct series *const *)a)->key,
		      (*(const struct series *const *)b)->key);
}

static int heaviest_first(const void *left, const void *right)
{
	const struct series *a = left, *b = right;

	return compare(b->weight, a->weight) ?: strcmp(a->key, b->key);
}

static void note_activity(struct series_set *set, struct series *counts)
{
	const struct series *before = hashmap_find(&set->last_interval, counts->key);
	struct series *total = hashmap_find(&set->totals, counts->key);

	counts->streak = min(before ? before->streak + 1 : 1, SERIES_STEADY_INTERVALS);
	if (total)
		total->active_interval = set->intervals;
}

void series_end_interval(struct series_set *set)
{
	struct series *counts;

	set->intervals++;
	hashmap_sort(&set->interval, heaviest_first);
	hashmap_for_each(counts, &set->interval)
		if (counts->weight)
			note_activity(set, counts);
	hashmap_for_each(counts, &set->interval) {
		struct series *total = total_for(set, counts);

		for (size_t i = 0; i < set->width; i++)
			total->values[i] += counts->values[i];
	}
	free_rows(&set->last_interval);
	set->last_interval = set->interval;
	set->interval = (union series_map){};
}

const struct series **series_list(const struct series_set *set)
{
	const struct series **list = must_zalloc(set->nr_shown + 2, sizeof(*list));
	const struct series *row;
	size_t count = 0;

	hashmap_for_each(row, &set->totals)
		if (row->shown)
			list[count++] = row;
	array_sort(list, count, sizeof(*list), by_label);
	list[count] = &set->rest;
	return list;
}

const __u64 metrics_bounds_ns[METRICS_BOUNDS] = {
	1e4, 1.5e4, 2e4, 3e4, 5e4, 7e4,
	1e5, 1.5e5, 2e5, 3e5, 5e5, 7e5,
	1e6, 1.5e6, 2e6, 3e6, 5e6, 7e6,
	1e7, 1.5e7, 2e7, 3e7, 5e7, 7e7,
	1e8, 1.5e8, 2e8, 3e8, 5e8, 7e8,
	1e9, 1.5e9, 2e9, 3e9, 5e9, 7e9,
	1e10,
};

/* The row of one sequence of stages, so that its label is not built for each sketch. */
struct cached_path {
	struct path_key {
		__u16 tiers[SKETCH_MAX_TIERS];
		__u8 callers[SKETCH_MAX_TIERS];
		__u8 nr_stages;
	} __packed key;
	struct series *row;
	__u8 positions[SKETCH_MAX_TIERS];	/* of each stage in the label */
};

struct cached_tier {
	__u16 key;
	struct series *row;
};

void metrics_init(struct metrics *metrics, size_t most_shown, __u64 least_sketches)
{
	*metrics = (struct metrics){ .coverage = -1 };
	series_init(&metrics->paths, PATH_VALUES, most_shown, least_sketches, METRICS_REST);
	series_init(&metrics->queues, SKETCH_QUEUE_REASONS, most_shown,
		    least_sketches * QUEUED_NS_PER_SKETCH, METRICS_REST);
	series_init(&metrics->findings, FINDING_VALUES, most_shown, 0,
		    finding_label(METRICS_REST, METRICS_REST, METRICS_REST).text);
	series_init(&metrics->losses, 1, CAPTURE_COUNTERS, 0, METRICS_REST);
}

void metrics_free(struct metrics *metrics)
{
	series_free(&metrics->paths);
	series_free(&metrics->queues);
	series_free(&metrics->findings);
	series_free(&metrics->losses);
	hashmap_free(&metrics->path_cache);
	hashmap_free(&metrics->tier_cache);
}

struct str label_name(const char *label)
{
	return strf("%.*s", (int)strcspn(label, "\t"), label);
}

const char *label_where(const char *label)
{
	const char *tab = strchr(label, '\t');

	return tab ? tab + 1 : "";
}

static struct str label_of(struct str name, struct str where)
{
	return where.text[strspn(where.text, ">")] ? strf("%s\t%s", name.text, where.text) : name;
}

static int compare_tiers(const struct capture *capture, __u16 a, __u16 b)
{
	return strcmp(capture->tiers[a].name, capture->tiers[b].name) ?:
	       strcmp(tier_where(capture, a).text, tier_where(capture, b).text);
}

/* Of the stages left, the first by name among those of the caller that was placed last. */
static unsigned int next_stage(const struct capture *capture, const struct sketch_sketch *sketch,
			       const int *positions)
{
	unsigned int best = 0;

	for (unsigned int i = 1; i < sketch->nr_stages; i++) {
		int later_caller = positions[sketch->stages[i].caller] -
				   positions[sketch->stages[best].caller];

		if (positions[i] < 0 &&
		    (!best || (later_caller ?: compare_tiers(capture, sketch->stages[best].tier,
							     sketch->stages[i].tier)) > 0))
			best = i;
	}
	return best;
}

static struct str sorted_path_str(const struct capture *capture, const struct sketch_sketch *sketch,
				  __u8 *positions)
{
	struct sketch_sketch sorted = *sketch;
	int placed[SKETCH_MAX_TIERS];

	memset(placed, -1, sizeof(placed));
	for (unsigned int position = 0; position < sketch->nr_stages; position++) {
		unsigned int stage = position ? next_stage(capture, sketch, placed) : 0;

		placed[stage] = position;
		positions[stage] = position;
		sorted.stages[position] = sketch->stages[stage];
	}
	return label_of(path_str(capture, &sorted), join_stages(capture, &sorted, tier_where));
}

struct str metric_path(const struct capture *capture, const struct sketch_sketch *sketch)
{
	__u8 positions[SKETCH_MAX_TIERS];

	return sorted_path_str(capture, sketch, positions);
}

static const struct cached_path *lookup_path(struct metrics *metrics, const struct capture *capture,
					     const struct sketch_sketch *sketch)
{
	struct path_key key = { .nr_stages = sketch->nr_stages };
	struct cached_path *path;

	for (unsigned int i = 0; i < sketch->nr_stages; i++) {
		key.tiers[i] = sketch->stages[i].tier;
		key.callers[i] = sketch->stages[i].caller;
	}
	if (metrics->path_cache.count == MAX_CACHED_PATHS &&
	    !hashmap_find(&metrics->path_cache, key))
		hashmap_free(&metrics->path_cache);
	path = hashmap_get(&metrics->path_cache, key);
	if (!path->row)
		path->row = series_get(&metrics->paths,
				       sorted_path_str(capture, sketch, path->positions).text);
	return path;
}

static unsigned int bucket_of(__u64 ns)
{
	unsigned int low = 0, high = METRICS_BOUNDS;

	while (low < high) {
		unsigned int middle = (low + high) / 2;

		if (metrics_bounds_ns[middle] < ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const char *metrics_add_sketch(struct metrics *metrics, const struct capture *capture,
			       const struct sketch_sketch *sketch)
{
	const struct cached_path *path;
	struct series *row;

	if (sketch->header.flags & (SKETCH_BACKGROUND | SKETCH_EXEMPLAR))
		return NULL;
	path = lookup_path(metrics, capture, sketch);
	row = path->row;
	if (!is_sample(sketch)) {
		row->values[PATH_PARTIAL]++;
		return NULL;
	}
	row->weight++;
	row->values[bucket_of(sketch->latency_ns)]++;
	row->values[PATH_TOTAL_NS] += sketch->latency_ns;
	row->values[PATH_UNCERTAIN] += is_uncertain(sketch);
	for (unsigned int i = 0; i < sketch->nr_stages; i++)
		row->values[PATH_TRUE_NS + path->positions[i]] += sketch->stages[i].true_ns;
	return row == &metrics->paths.rest ? NULL : row->key;
}

void metrics_add_queue(struct metrics *metrics, const struct capture *capture,
		       const struct sketch_queue *queue)
{
	struct cached_tier *tier = hashmap_get(&metrics->tier_cache, queue->tier);

	if (!tier->row)
		tier->row = series_get(&metrics->queues,
				       label_of(tier_str(capture, queue->tier),
						tier_where(capture, queue->tier)).text);
	for (unsigned int i = 0; i < SKETCH_QUEUE_REASONS; i++) {
		tier->row->values[i] += queue->part_ns[i];
		tier->row->weight += queue->part_ns[i];
	}
}

struct str finding_label(const char *cause, const char *culprit, const char *victim)
{
	/* The culprit is last, because it alone may fill the string. */
	return strf("%s\t%s\t%s", cause, victim, culprit);
}

void metrics_add_finding(struct metrics *metrics, const char *label, __u64 lost_ns)
{
	struct series *row = series_get(&metrics->findings, label);

	row->weight += lost_ns + 1;
	row->values[FINDING_TIMES]++;
	row->values[FINDING_LOST_NS] += lost_ns;
}

static enum module_time module_time_named(const char *name)
{
	static const char *const names[MODULE_TIMES] = {
		"elapsed_ns", "lost_budget_ns", "cost_ns", "busy_ns",
	};
	enum module_time time = 0;

	while (time < MODULE_TIMES && strcmp(name, names[time]))
		time++;
	return time;
}

static void add_counter(struct metrics *metrics, const struct capture *capture,
			const struct counter *counter)
{
	enum module_time time = module_time_named(counter->name);

	if (time < MODULE_TIMES) {
		metrics->interval_ns[time] += counted(capture, counter->name);
		metrics->known_times |= (capture->nr_stats > 1) << time;
	} else if (!strncmp(counter->name, "lost_", 5)) {
		/* Prometheus sees the first rise of a counter only if it has seen the zero. */
		series_get(&metrics->losses, counter->name);
	}
}

void metrics_end_capture(struct metrics *metrics, const struct capture *capture)
{
	struct losses losses;

	hashmap_free(&metrics->path_cache);
	hashmap_free(&metrics->tier_cache);
	if (!capture)
		return;
	for (unsigned int i = 0; i < capture->nr_counters; i++)
		add_counter(metrics, capture, &capture->counters[i]);
	metrics->readers_ns += counted(capture, "readers_ns");
	metrics->held_ns += counted(capture, "held_ns");
	losses_of(capture, &losses);
	metrics->lacks_queues |= !has_all(&losses, ON_WAKEUPS);
	for (unsigned int i = 0; i < losses.count; i++)
		if (module_time_named(losses.items[i].name) == MODULE_TIMES)
			series_get(&metrics->losses, losses.items[i].name)->values[0] +=
				losses.items[i].count;
}

void metrics_end_interval(struct metrics *metrics)
{
	double traced = metrics->interval_ns[MODULE_TRACED];
	double paused = metrics->interval_ns[MODULE_PAUSED];

	if (metrics->known_times & 1U << MODULE_TRACED)
		metrics->coverage = traced > 0 ? traced / (traced + paused) : 0;
	for (unsigned int i = 0; i < MODULE_TIMES; i++) {
		metrics->time_ns[i] += metrics->interval_ns[i];
		metrics->interval_ns[i] = 0;
	}
	series_end_interval(&metrics->paths);
	series_end_interval(&metrics->queues);
	series_end_interval(&metrics->losses);
}

__u64 path_samples(const struct series *path)
{
	__u64 count = 0;

	for (unsigned int i = 0; i <= METRICS_BOUNDS; i++)
		count += path->values[i];
	return count;
}

__u64 path_percentile_ns(const struct series *path, unsigned int percent)
{
	__u64 rank = (path_samples(path) * percent + 99) / 100, seen = 0;

	for (unsigned int i = 0; i < METRICS_BOUNDS; i++) {
		seen += path->values[i];
		if (seen >= rank)
			return metrics_bounds_ns[i];
	}
	return ~0ULL;
}
