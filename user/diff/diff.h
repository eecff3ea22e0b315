/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What changed from the runs of side A to those of side B. sketch-diff(1) gives the rules.
 *
 * Each run is reduced to one value of each figure. Events within a run are not independent, so only
 * whole runs count as evidence. Everything is found by name, because ids change at boot.
 */
#ifndef SKETCH_DIFF_DIFF_H
#define SKETCH_DIFF_DIFF_H

#include <math.h>
#include <stdio.h>

#include "clusters/rows.h"
#include "diff/ranks.h"
#include "lib/hashmap.h"
#include "lib/json.h"
#include "lib/options.h"
#include "lib/text.h"
#include "model/input.h"
#include "model/model.h"

enum { SIDE_A, SIDE_B, SIDES };

enum metric_id {
	/* Of the recorded command. */
	METRIC_SCORE, METRIC_DURATION,
	/* Of a scheduling domain: any counter of the load balancer. */
	METRIC_COUNTER,
	/* Of a shape. */
	METRIC_MEAN, METRIC_P50, METRIC_P99, METRIC_COUNT, METRIC_TOTAL,
	/* Of a tier. */
	METRIC_WAKEUP_P50, METRIC_WAKEUP_P99, METRIC_PREEMPT_P99,
	METRIC_WAKEUPS, METRIC_PREEMPTIONS, METRIC_MIGRATIONS, METRIC_MIGRATIONS_QUEUED,
	METRIC_MISPLACED, METRIC_RUN, METRIC_QUEUED, METRIC_BESIDE_IDLE, METRIC_THROTTLED,
	/* Of a tier in a shape: the mean of each part of its true latency, in their order. */
	METRIC_PART,
	/* Likewise, in the slowest hundredth of its sketches. */
	METRIC_TAIL = METRIC_PART + PARTS,
	METRICS = METRIC_TAIL + PARTS
};

struct metric {
	const char *name;
	bool is_count;		/* otherwise nanoseconds, or a score */
	double least;		/* the share by which it must move to be reported */
	double margin;		/* and the share that must be ruled out to call it the same */
};

extern const struct metric metrics[METRICS];

/* A run that lacks the figure has no value here. */
struct figure_values {
	struct series_key {
		const char *tier;	/* of a part, or a counter's name; interned, or empty */
		enum metric_id metric;
	} __packed key;
	struct sample sides[SIDES];	/* unsorted, and may be empty */
};

/* What a figure is about. */
enum subject_kind {
	SUBJECT_SCORE, SUBJECT_COMMAND, SUBJECT_SHAPE, SUBJECT_TIER, SUBJECT_DOMAIN, SUBJECT_KINDS
};

struct diff_subject {
	const char *key;
	char *name;
	struct score score;	/* its kind, and the coarsest rounding of any run */

	DECLARE_HASHMAP(struct figure_values) series;
	DECLARE_HASHMAP(struct { const char *key; }) tiers;	/* the names in the series' keys */
};

/* The shapes or tiers of one name, as the runs report them. See match.c. */
struct namesakes {
	const char *key;
	char *name;
	DECLARE_HASHMAP(struct found_subject) all;
};

struct found_subject {
	const char *key;
	struct diff_subject subject;
	unsigned int *runs;	/* that had it, numbered over both sides */
	size_t nr_runs;
};

struct subject_names {
	const char *key, *name;
};

/* Something that should be alike in all runs, or should not happen in any. */
enum property {
	PROPERTY_CPUS, PROPERTY_KERNEL, PROPERTY_COMMAND, PROPERTY_MODE, PROPERTY_LENGTH,
	PROPERTY_LOSS, PROPERTY_LACK, PROPERTY_CUT, PROPERTY_STOPPED, PROPERTY_REPEAT,
	PROPERTY_SHARED, PROPERTY_SCORE, PROPERTY_FAILED, PROPERTY_SET_TIME, PROPERTY_BALANCE,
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
	unsigned int count[SIDES], unfinished[SIDES], seek_score[SIDES];
	unsigned int variant;	/* of several that are compared with A, which is side B here */
	struct str command;	/* of A's first run; empty if it had none */
	bool lack_wakeups;	/* some run lacks them all, or too many */
	bool lost_records;	/* some run lost so many that its totals are too low */

	DECLARE_HASHMAP(struct diff_subject) subjects[SUBJECT_KINDS];
	DECLARE_HASHMAP(struct namesakes) found[SUBJECT_KINDS];	/* until runs_match() */
	DECLARE_HASHMAP(struct property_value) values[PROPERTIES];
	DECLARE_HASHMAP(struct recording) seen;	/* to detect one that is given twice */
};

struct diff_subject *runs_subject(struct runs *runs, enum subject_kind kind, const char *key,
				  const char *name);
void runs_add_property(struct runs *runs, unsigned int side, enum property property,
		       const char *text);
void runs_free(struct runs *runs);

/* A shape or tier of the latest run, by its names alone and with where it runs. */
struct diff_subject *runs_find(struct runs *runs, enum subject_kind kind,
			       struct subject_names plain, struct subject_names full);
/* Make subjects of all that were found. */
void runs_match(struct runs *runs);
void runs_free_found(struct runs *runs);
void subject_free(struct diff_subject *subject);

/* What it was in most of a side's runs. */
struct str property_str(const struct runs *runs, enum property property, unsigned int side);

static inline char side_letter(const struct runs *runs, unsigned int side)
{
	return side == SIDE_A ? 'A' : 'B' + runs->variant;
}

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

/* Measure @file, and add it to a side. */
int read_run(struct runs *runs, const struct input *input, const char *file, unsigned int side,
	     struct error *error);

/* Fails if @input has a focus that nothing in @runs is in. */
int check_focus(const struct runs *runs, const struct input *input, struct error *error);

/* Measure every file on either side of --vs. */
int read_runs(struct runs *runs, const struct input *input, struct error *error);

/* The chance of a verdict of change between identical sides, at most. */
#define DIFF_ALPHA	0.05

/* Starts zeroed. */
struct rules {
	double margin;			/* for "same", in place of the figures' own */
	unsigned int comparisons;	/* that share DIFF_ALPHA */
};

/* The tables. Figures in the first three are compared as ratios, and the others as amounts. */
enum family_id {
	FAMILY_SCORE, FAMILY_END_TO_END, FAMILY_SCHEDULER,
	FAMILY_PARTS, FAMILY_TOTALS, FAMILY_BALANCE,
	FAMILIES
};

/* A figure's say in the verdict. One of the second role has it only if none of the first moved. */
enum figure_role { ROLE_EXPLAINS, ROLE_FIRST, ROLE_SECOND, ROLES };

/* Of the whole and, but for VERDICT_MIXED, of one figure. */
enum verdict { VERDICT_UNDECIDED, VERDICT_SAME, VERDICT_BETTER, VERDICT_WORSE, VERDICT_MIXED };

/* A logarithm beyond this is of a ratio with zero. */
#define ENDLESS_RATIO	30

/* For a ratio, the shifts, @least and @margin are logarithms. */
struct change {
	const struct diff_subject *subject;
	const struct figure_values *series;
	enum figure_role role;
	bool bounds;		/* the whole is the same only if this is */
	double least;		/* the smallest shift that is reported */
	double margin;		/* the largest that it may have and be the same */

	double medians[SIDES];
	double variations[SIDES];	/* standard deviation over mean; NAN if unknown */
	struct shift shift;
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
	struct rules rules;
	struct changes families[FAMILIES];	/* of parts and totals, only what moved */
	struct unmatched_shape *unmatched;
	struct texts notes;
	size_t nr_unmatched;
	enum verdict verdict;
	struct str reason;
	double margin;		/* if the same: the largest share that is not ruled out */
	size_t runs_needed;	/* on each side; 0 if more would not help */
};

/* The result points into @runs. */
void diff_runs(struct diff *diff, struct runs *runs, struct rules rules);
void diff_free(struct diff *diff);

/* The first and the last step of diff_runs(). */
void choose_figures(struct diff *diff);
void reach_verdict(struct diff *diff);

const char *verdict_name(enum verdict verdict);
enum verdict verdicts_together(enum verdict a, enum verdict b);

/* The score, or else the first figure that "same" needs. NULL if there is none. */
const struct change *leading_figure(const struct diff *diff);

/* Returns how many figures moved. Up to @room of them are put in @moved, the largest first. */
size_t largest_moves(const struct changes *family, const struct change **moved, size_t room);

static inline bool family_has_ratios(enum family_id family)
{
	return family <= FAMILY_SCHEDULER;
}

/* Through the tables of ratios, in order. NULL past the last. */
const struct change *nth_ratio(const struct diff *diff, size_t index);

#define for_each_ratio(one, diff) \
	for (size_t index_ = 0; ((one) = nth_ratio(diff, index_)); index_++)

static inline const char *figure_name(const struct change *change)
{
	return metrics[change->series->key.metric].name ?: change->series->key.tier;
}

static inline bool change_is_score(const struct change *change)
{
	return change->series->key.metric == METRIC_SCORE;
}

static inline bool lower_is_better(const struct change *change)
{
	return !change_is_score(change) || change->subject->score.lower_is_better;
}

/* The shift, with the sign that makes it positive for the worse. */
static inline double change_loss(const struct change *change)
{
	return lower_is_better(change) ? change->shift.estimate : -change->shift.estimate;
}

static inline double change_rounding(const struct change *change)
{
	return log1p(change->subject->score.rounding);
}

/* The largest shift, either way, that the interval holds. */
static inline double change_bound(const struct change *change)
{
	return fmax(-change->shift.low, change->shift.high);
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

/* In 72 columns, for a cover letter. @about has the user's words for the sides. */
void print_diff_text(FILE *out, const struct diff *diff, const struct repeats *about);
json_t *diff_json(const struct diff *diff);

#endif
