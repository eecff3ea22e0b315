/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What changed from the runs of side A to those of side B. sketch-diff(1) gives the rules.
 *
 * Each run is reduced to one value of each figure. Events within a run are not independent, so only
 * whole runs count as evidence. Everything is found by name, because ids change at boot.
 */
#ifndef SKETCH_DIFF_DIFF_H
#define SKETCH_DIFF_DIFF_H

#include <stdio.h>

#include "clusters/rows.h"
#include "diff/ranks.h"
#include "lib/hashmap.h"
#include "lib/json.h"
#include "lib/text.h"
#include "model/input.h"
#include "model/model.h"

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
struct figure_values {
	struct series_key {
		const char *tier;	/* of a part, and interned; otherwise empty */
		enum metric_id metric;
	} __packed key;
	struct sample sides[SIDES];	/* unsorted, and may be empty */
};

/* What a figure is about. */
enum subject_kind { SUBJECT_COMMAND, SUBJECT_SHAPE, SUBJECT_TIER, SUBJECT_KINDS };

struct diff_subject {
	const char *key;
	char *name;

	DECLARE_HASHMAP(struct figure_values) series;
	DECLARE_HASHMAP(struct { const char *key; }) tiers;	/* the names in the series' keys */
};

/* Something that should be alike in all runs, or should not happen in any. */
enum property {
	PROPERTY_CPUS, PROPERTY_KERNEL, PROPERTY_COMMAND, PROPERTY_MODE, PROPERTY_LENGTH,
	PROPERTY_LOSS, PROPERTY_LACK, PROPERTY_CUT, PROPERTY_STOPPED, PROPERTY_REPEAT,
	PROPERTY_SHARED,
	PROPERTIES
};

struct property_value {
	const char *key;
	unsigned int runs[SIDES];
};

/* Timestamps identify a recording under any file name. */
struct recording {
	struct recording_key {
		__u64 first_ns, last_ns, since_ns;
	} __packed key;
	bool on[SIDES];
};

/* Starts zeroed. Every name in it is escaped. */
struct runs {
	unsigned int count[SIDES];

	DECLARE_HASHMAP(struct diff_subject) subjects[SUBJECT_KINDS];
	DECLARE_HASHMAP(struct property_value) values[PROPERTIES];
	DECLARE_HASHMAP(struct recording) seen;	/* to detect one that is given twice */
};

struct diff_subject *runs_subject(struct runs *runs, enum subject_kind kind, const char *key,
				  const char *name);
void runs_add_property(struct runs *runs, unsigned int side, enum property property,
		       const char *text);
void runs_free(struct runs *runs);

void subject_add(struct diff_subject *subject, unsigned int side, enum metric_id metric,
		 const char *tier, double value);

/* NULL if no run had it. Not for parts. */
struct figure_values *subject_series(const struct diff_subject *subject, enum metric_id metric);

/* Over both sides, so that choosing by it cannot favour a difference. 0 for NULL. */
double pooled_median(const struct figure_values *series);

/* Observes the model. Pids differ between runs, so its focus has none. */
struct measure *measure_new(struct model *model);

/* Add the run to a side, unless it is there already. */
void measure_finish(struct measure *measure, struct runs *runs, unsigned int side,
		    const char *file);
void measure_free(struct measure *measure);

/* Measure every file on either side of --vs. */
int read_runs(struct runs *runs, const struct input *input, struct error *error);

/* The chance of a verdict of change between identical sides, at most. */
#define DIFF_ALPHA	0.05

/*
 * Families of tests. Each gets its own correction for multiple comparisons. The first two decide
 * the verdict, and the others explain it.
 */
enum family_id { FAMILY_END_TO_END, FAMILY_SCHEDULER, FAMILY_PARTS, FAMILY_TOTALS, FAMILIES };

/* Of the whole and, but for VERDICT_MIXED, of one figure. A rise is worse. */
enum verdict { VERDICT_UNDECIDED, VERDICT_SAME, VERDICT_BETTER, VERDICT_WORSE, VERDICT_MIXED };

struct change {
	const struct diff_subject *subject;
	const struct figure_values *series;
	double medians[SIDES];
	double least;		/* the smallest shift that is reported */
	struct shift shift;	/* for a figure that decides, of its logarithm */
	double p;		/* corrected, so that it compares with DIFF_ALPHA */
	double alpha;		/* what the uncorrected p-value and the interval were held to */
	enum verdict verdict;
	size_t runs_needed;	/* on each side, if undecided */
};

struct changes {
	struct change *items;
	size_t count;
};

/* A shape that only one side has. */
struct unmatched_shape {
	const struct diff_subject *subject;
	unsigned int side;	/* where it is */
	double count;		/* in a run there */
};

struct diff {
	const struct runs *runs;
	struct changes families[FAMILIES];	/* of those that explain, only what moved */
	struct unmatched_shape *unmatched;
	struct texts notes;
	size_t nr_unmatched;
	enum verdict verdict;
	const char *reason;
	size_t runs_needed;	/* on each side; 0 if more would not help */
};

/* The result points into @runs. */
void diff_runs(struct diff *diff, const struct runs *runs);
void diff_free(struct diff *diff);

const char *verdict_name(enum verdict verdict);

static inline bool family_decides(enum family_id family)
{
	return family <= FAMILY_SCHEDULER;
}

static inline bool change_moved(const struct change *change)
{
	return change->verdict >= VERDICT_BETTER;
}

/* The least shift that these runs could have told from none. */
static inline double change_noise(const struct change *change)
{
	return (change->shift.high - change->shift.low) / 2;
}

/* Say what makes the sides less comparable than they seem. */
void write_notes(struct diff *diff);

/* In 72 columns, for a commit message or a cover letter. */
void print_diff_text(FILE *out, const struct diff *diff);
json_t *diff_json(const struct diff *diff);

#endif
