/* SPDX-License-Identifier: GPL-2.0 */
/* What changed from side A to side B. sketch-diff(1) gives the rules. */
#ifndef SKETCH_DIFF_DIFF_H
#define SKETCH_DIFF_DIFF_H

#include "diff/runs.h"
#include "lib/text.h"

/* The chance of a verdict of change between identical sides, at most. */
#define DIFF_ALPHA	0.05

/* Each is corrected for its own size. The first two decide, and the others explain. */
enum family_id { FAMILY_END_TO_END, FAMILY_SCHEDULER, FAMILY_PARTS, FAMILY_TOTALS, FAMILIES };

/* Of the whole and, but for VERDICT_MIXED, of one figure. A rise is worse. */
enum verdict { VERDICT_UNDECIDED, VERDICT_SAME, VERDICT_BETTER, VERDICT_WORSE, VERDICT_MIXED };

struct change {
	const struct topic *topic;
	const struct series *series;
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

/* A shape that came or went. */
struct arrival {
	const struct topic *topic;
	unsigned int side;	/* where it is */
	double count;		/* in a run there */
};

struct diff {
	const struct runs *runs;
	struct changes families[FAMILIES];	/* of those that explain, only what moved */
	struct arrival *arrivals;
	struct texts notes;
	size_t nr_arrivals;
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

/* The steps of diff_runs(): choose.c, judge.c, verdict.c and notes.c. */
void choose_figures(struct diff *diff);
void judge_family(struct changes *family, bool as_ratios, double alpha);
void reach_verdict(struct diff *diff);
void write_notes(struct diff *diff);

#endif
