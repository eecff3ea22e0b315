/* SPDX-License-Identifier: GPL-2.0 */
/* Totals over one capture or many in a row, under labels made of names, never of ids. */
#ifndef SKETCH_EXPORT_METRICS_H
#define SKETCH_EXPORT_METRICS_H

#include <stdbool.h>

#include "lib/hashmap.h"
#include "model/where.h"

/*
 * A series is a row of counters under a label. Only so many are shown. At the end of an interval,
 * its counts go to their label's row if that is shown or now earns it, and else to a row for the
 * rest. No row is ever reset, so that no counter falls.
 */
#define SERIES_MAX_LABELS	1024	/* that are ever shown */
#define SERIES_MAX_IN_INTERVAL	4096
#define SERIES_STEADY_INTERVALS	3
#define SERIES_IDLE_INTERVALS	30

struct series {
	const char *key;	/* its label */
	__u64 weight;		/* in its interval: the heaviest are shown first */
	__u64 active_interval;
	unsigned int streak;	/* intervals in a row with some weight */
	bool shown;
	__u64 *values;
};

DEFINE_HASHMAP(series_map, struct series);

struct series_set {
	size_t width, most_shown, nr_shown;
	__u64 least_weight, intervals;
	union series_map totals, interval, last_interval;
	struct series rest;
	__u64 folded;		/* times that a label's interval went to the rest */
};

void series_end_interval(struct series_set *set);

/* The totals of the intervals so far, or NULL if the label has never been shown. */
const struct series *series_total(const struct series_set *set, const char *label);

/* The rows that are shown, by label, and then the rest. NULL ends the list; free() it. */
const struct series **series_list(const struct series_set *set);

#define METRICS_REST		"[other]"
#define METRICS_BOUNDS		37
#define METRICS_MAX_SHOWN	256

/*
 * The upper bounds of the latency buckets. One more bucket holds what is above them all. These are
 * decimal, so the buckets of struct histogram straddle them and cannot give exact counts.
 */
extern const __u64 metrics_bounds_ns[METRICS_BOUNDS];

/* The values of a path's row, which begin with the buckets. */
enum path_value {
	PATH_TOTAL_NS = METRICS_BOUNDS + 1,
	PATH_PARTIAL,
	PATH_UNCERTAIN,
	PATH_TRUE_NS,	/* of each tier, as in the label */
	PATH_VALUES = PATH_TRUE_NS + SKETCH_MAX_TIERS
};

enum finding_value { FINDING_TIMES, FINDING_LOST_NS, FINDING_VALUES };

/* Counters of the stats view. */
enum module_time { MODULE_TRACED, MODULE_PAUSED, MODULE_COST, MODULE_BUSY, MODULE_TIMES };

struct metrics {
	struct series_set paths;
	struct series_set queues;	/* of tiers, by enum sketch_queue_reason */
	struct series_set findings;	/* see finding_label() */
	struct series_set losses;	/* by their keys in the stats view */
	__u64 time_ns[MODULE_TIMES];
	bool lacks_queues;		/* an import that cannot tell all time queued */
	unsigned int known_times;	/* a bit for each */
	__u64 interval_ns[MODULE_TIMES];
	__u64 readers_ns, held_ns;	/* of the stats view too, but not shown */
	double coverage;		/* of the last interval; below 0 if it is unknown */

	/* From this capture's tier indexes to this interval's rows. */
	DECLARE_HASHMAP(struct cached_path) path_cache;
	DECLARE_HASHMAP(struct cached_tier) tier_cache;
};

/* At most @most_shown paths are shown, and as many tiers and findings. */
void metrics_init(struct metrics *metrics, size_t most_shown, __u64 least_sketches);
void metrics_free(struct metrics *metrics);

/* Returns its path's label, valid in this interval; NULL if it is no sample or has no row. */
const char *metrics_add_sketch(struct metrics *metrics, const struct capture *capture,
			       const struct sketch_sketch *sketch);
void metrics_add_queue(struct metrics *metrics, const struct capture *capture,
		       const struct sketch_queue *queue);

/* Call it after each capture, with NULL if that broke off. An interval has one or more. */
void metrics_end_capture(struct metrics *metrics, const struct capture *capture);
void metrics_end_interval(struct metrics *metrics);

/* Findings have intervals of their own, which series_end_interval() ends. */
void metrics_add_finding(struct metrics *metrics, const char *label, __u64 lost_ns);

/* Cause, victim and culprit, separated by tabs, which no escaped name contains. */
struct str finding_label(const char *cause, const char *culprit, const char *victim);

/*
 * As path_str(), but the callees of one tier are sorted by name, since their order varies. A tab
 * follows, and where each tier runs. The label of a tier's queues has the same two parts.
 */
struct str metric_path(const struct capture *capture, const struct sketch_sketch *sketch);
struct str label_name(const char *label);
const char *label_where(const char *label);

__u64 path_samples(const struct series *path);

/* The upper bound of the bucket that holds a percentile; ~0 past the last bound. */
__u64 path_percentile_ns(const struct series *path, unsigned int percent);

#endif
