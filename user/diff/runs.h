/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Two sets of runs, each reduced to one value of each figure. Events within a run share its
 * luck, so only whole runs count as evidence. Everything is found by name: ids change at boot.
 */
#ifndef SKETCH_DIFF_RUNS_H
#define SKETCH_DIFF_RUNS_H

#include "clusters/parts.h"
#include "diff/ranks.h"
#include "lib/map.h"

enum { SIDE_A, SIDE_B, SIDES };

enum metric_id {
	/* Of the recorded command. */
	METRIC_DURATION,
	/* Of a shape. */
	METRIC_MEAN, METRIC_P50, METRIC_P99, METRIC_COUNT, METRIC_TOTAL,
	/* Of a tier. */
	METRIC_WAKEUP_P50, METRIC_WAKEUP_P99, METRIC_PREEMPT_P99,
	METRIC_WAKEUPS, METRIC_PREEMPTIONS, METRIC_MIGRATIONS, METRIC_MISPLACED,
	METRIC_RUN, METRIC_QUEUED, METRIC_BESIDE_IDLE, METRIC_THROTTLED,
	/* Of a tier in a shape: the mean of each part of its true latency, in their order. */
	METRIC_PART,
	/* Likewise, in the slowest hundredth of its sketches. */
	METRIC_TAIL = METRIC_PART + PARTS,
	METRICS = METRIC_TAIL + PARTS
};

struct metric {
	const char *name;
	bool is_count;		/* otherwise nanoseconds */
	double least;		/* the share by which it must move to be reported */
	double tolerance;	/* and the share that must be ruled out to call it the same */
};

extern const struct metric metrics[METRICS];

/* A run that lacks the figure has no value here. */
struct series {
	struct key key;
	enum metric_id metric;
	char *tier;		/* of a part; otherwise empty */
	struct sample sides[SIDES];	/* unsorted, and may be empty */
};

enum topic_kind { TOPIC_COMMAND, TOPIC_SHAPE, TOPIC_TIER, TOPIC_KINDS };

struct topic {
	struct key key;
	char *name;
	struct map series;
};

/* Something that should be alike in all runs, or should not happen in any. */
enum facet {
	FACET_CPUS, FACET_KERNEL, FACET_COMMAND, FACET_MODE, FACET_LENGTH,
	FACET_LOSS, FACET_LACK, FACET_CUT, FACET_STOPPED, FACET_REPEAT, FACET_SHARED,
	FACETS
};

struct remark {
	struct key key;
	char *text;
	unsigned int runs[SIDES];
};

/* Starts zeroed. Every name in it is escaped. */
struct runs {
	unsigned int count[SIDES];
	struct map topics[TOPIC_KINDS];
	struct map remarks[FACETS];
	struct map seen;	/* the recordings, to know one that comes again */
};

struct topic *runs_topic(struct runs *runs, enum topic_kind kind, struct key key, const char *name);
void runs_remark(struct runs *runs, unsigned int side, enum facet facet, const char *text);
void runs_free(struct runs *runs);

void topic_add(struct topic *topic, unsigned int side, enum metric_id metric, const char *tier,
	       double value);

/* NULL if no run had it. Not for parts. */
struct series *topic_series(const struct topic *topic, enum metric_id metric);

/* Over both sides, so that choosing by it cannot favour a difference. 0 for NULL. */
double pooled_median(const struct series *series);

#endif
