// SPDX-License-Identifier: GPL-2.0
/* Choosing the figures to compare, testing each, and reaching one verdict. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "diff/diff.h"

#define MAIN_SUBJECTS	3
#define MAIN_SHARE	0.01	/* of the weight of all */
#define LEAST_EVENTS	10	/* in a run */
#define LEAST_TOTAL_NS	1e6
#define STEADY_SHARE	0.8	/* of a side's runs, for a shape that came or went */

/* Gives zero a logarithm. */
#define SHORTEST_NS	100

/* Of DIFF_ALPHA, when there are both kinds of figure. */
#define END_TO_END_SHARE	0.8

struct candidate {
	const struct diff_subject *subject;
	double weight;
};

struct selection {
	const struct diff_subject *subjects[MAIN_SUBJECTS];
	size_t count;
};

static bool is_on_both_sides(const struct runs *runs, const struct figure_values *series)
{
	return series && 2 * series->sides[SIDE_A].count > runs->count[SIDE_A] &&
	       2 * series->sides[SIDE_B].count > runs->count[SIDE_B];
}

static int heaviest_first(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	return compare_reals(b->weight, a->weight) ?: strcmp(a->subject->name, b->subject->name);
}

/* Of those with enough of @events, the ones with the most of @weight. */
static struct selection select_main(const struct runs *runs, enum subject_kind kind,
				    enum metric_id events, enum metric_id weight)
{
	struct selection chosen = { 0 };
	struct candidate *all = NULL;
	struct diff_subject *subject;
	size_t count = 0;
	double total = 0;

	hashmap_for_each(subject, &runs->subjects[kind]) {
		const struct figure_values *series = subject_series(subject, events);

		if (!is_on_both_sides(runs, series) || pooled_median(series) < LEAST_EVENTS)
			continue;
		*array_add(all, count) =
			(struct candidate){ subject,
					    pooled_median(subject_series(subject, weight)) };
		total += all[count - 1].weight;
	}
	array_sort(all, count, sizeof(*all), heaviest_first);
	for (size_t i = 0; i < count && i < MAIN_SUBJECTS && all[i].weight >= MAIN_SHARE * total;
	     i++)
		chosen.subjects[chosen.count++] = all[i].subject;
	free(all);
	return chosen;
}

static bool is_selected(const struct selection *selection, const struct diff_subject *subject)
{
	for (size_t i = 0; i < selection->count; i++)
		if (selection->subjects[i] == subject)
			return true;
	return false;
}

static void add(struct diff *diff, enum family_id id, const struct diff_subject *subject,
		const struct figure_values *series, double least)
{
	struct changes *family = &diff->families[id];

	if (is_on_both_sides(diff->runs, series))
		*array_add(family->items, family->count) =
			(struct change){ .subject = subject, .series = series, .least = least };
}

static void add_ratio(struct diff *diff, enum family_id id, const struct diff_subject *subject,
		      enum metric_id metric)
{
	add(diff, id, subject, subject_series(subject, metric), log1p(metrics[metric].least));
}

/* A figure that is always under @least cannot have moved by that much. */
static void add_amount(struct diff *diff, enum family_id id, const struct diff_subject *subject,
		       const struct figure_values *series, double least)
{
	bool reaches = false;

	for (unsigned int side = 0; series && side < SIDES; side++)
		for (size_t i = 0; i < series->sides[side].count; i++)
			reaches |= series->sides[side].values[i] >= least;
	if (reaches)
		add(diff, id, subject, series, least);
}

static void add_total(struct diff *diff, const struct diff_subject *subject, enum metric_id metric)
{
	const struct figure_values *series = subject_series(subject, metric);

	add_amount(diff, FAMILY_TOTALS, subject, series,
		   fmax(metrics[metric].least * pooled_median(series),
			metrics[metric].is_count ? LEAST_EVENTS : LEAST_TOTAL_NS));
}

static void choose_shapes(struct diff *diff)
{
	struct selection shapes =
		select_main(diff->runs, SUBJECT_SHAPE, METRIC_COUNT, METRIC_TOTAL);
	struct figure_values *series;

	for (size_t i = 0; i < shapes.count; i++) {
		const struct diff_subject *shape = shapes.subjects[i];
		double mean = fmax(pooled_median(subject_series(shape, METRIC_MEAN)), 1);
		double p99 = fmax(pooled_median(subject_series(shape, METRIC_P99)), 1);

		for (enum metric_id metric = METRIC_MEAN; metric <= METRIC_P99; metric++)
			add_ratio(diff, FAMILY_END_TO_END, shape, metric);
		add_total(diff, shape, METRIC_COUNT);
		hashmap_for_each(series, &shape->series)
			if (series->key.metric >= METRIC_PART)
				add_amount(diff, FAMILY_PARTS, shape, series,
					   metrics[series->key.metric].least *
						   (series->key.metric < METRIC_TAIL ? mean : p99));
	}
}

static void choose_tiers(struct diff *diff)
{
	const struct runs *runs = diff->runs;
	struct selection woken = select_main(runs, SUBJECT_TIER, METRIC_WAKEUPS, METRIC_WAKEUPS);
	struct selection preempted =
		select_main(runs, SUBJECT_TIER, METRIC_PREEMPTIONS, METRIC_PREEMPTIONS);
	struct diff_subject *tier;

	hashmap_for_each(tier, &runs->subjects[SUBJECT_TIER]) {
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
	const struct unmatched_shape *a = left, *b = right;

	return compare_reals(b->count, a->count) ?: strcmp(a->subject->name, b->subject->name);
}

static void find_unmatched(struct diff *diff)
{
	const struct runs *runs = diff->runs;
	struct diff_subject *shape;

	hashmap_for_each(shape, &runs->subjects[SUBJECT_SHAPE]) {
		const struct figure_values *counts = subject_series(shape, METRIC_COUNT);
		unsigned int side = counts->sides[SIDE_B].count * runs->count[SIDE_A] >
				    counts->sides[SIDE_A].count * runs->count[SIDE_B];
		double count = pooled_median(counts);

		if (count >= LEAST_EVENTS && !is_on_both_sides(runs, counts) &&
		    counts->sides[side].count >= STEADY_SHARE * runs->count[side])
			*array_add(diff->unmatched, diff->nr_unmatched) =
				(struct unmatched_shape){ shape, side, count };
	}
	array_sort(diff->unmatched, diff->nr_unmatched, sizeof(*diff->unmatched), commonest_first);
}

/*
 * Which figures are compared. Each one more takes power from the rest, so there are few. They
 * are chosen by their size on both sides together, never by how the sides differ.
 */
static void choose_figures(struct diff *diff)
{
	struct diff_subject *command;

	hashmap_for_each(command, &diff->runs->subjects[SUBJECT_COMMAND])
		add_ratio(diff, FAMILY_END_TO_END, command, METRIC_DURATION);
	choose_shapes(diff);
	choose_tiers(diff);
	find_unmatched(diff);
}

struct pair {
	struct sample sides[SIDES];
};

static struct pair prepare(struct change *change, bool as_ratios)
{
	struct pair pair;

	for (unsigned int side = 0; side < SIDES; side++) {
		struct sample from = change->series->sides[side];
		double *values = must_zalloc(from.count, sizeof(*values));

		for (size_t i = 0; i < from.count; i++)
			values[i] = from.values[i];
		sort_values(values, from.count);
		pair.sides[side] = (struct sample){ values, from.count };
		change->medians[side] = sample_median(pair.sides[side]);
		for (size_t i = 0; as_ratios && i < from.count; i++)
			values[i] = log(fmax(values[i], SHORTEST_NS));
	}
	return pair;
}

static double tolerance_of(const struct change *change)
{
	return log1p(metrics[change->series->key.metric].tolerance);
}

/*
 * An interval narrows with the root of the number of runs. It must come to exclude zero, or to
 * fit the tolerance, whichever is nearer.
 */
static size_t runs_needed(const struct change *change, struct pair pair)
{
	size_t have = min(pair.sides[SIDE_A].count, pair.sides[SIDE_B].count);
	double size = fabs(change->shift.estimate), noise = change_noise(change);
	double room = fmax(size, tolerance_of(change) - size);

	if (isinf(noise))
		return least_sample(change->alpha);
	return fmax(ceil(have * pow(noise / room, 2)), have + 1);
}

static void judge(struct change *change, struct pair pair)
{
	struct shift shift = rank_shift(pair.sides[SIDE_A], pair.sides[SIDE_B], change->alpha);

	change->shift = shift;
	if (change->p <= DIFF_ALPHA && fabs(shift.estimate) >= change->least)
		change->verdict = shift.estimate > 0 ? VERDICT_WORSE : VERDICT_BETTER;
	else if (fmax(-shift.low, shift.high) <= tolerance_of(change))
		change->verdict = VERDICT_SAME;
	else if (tolerance_of(change))
		change->runs_needed = runs_needed(change, pair);
}

static void judge_family(struct changes *family, bool as_ratios, double alpha)
{
	struct pair *pairs = must_zalloc(family->count, sizeof(*pairs));
	size_t *divisors = must_zalloc(family->count, sizeof(*divisors));
	double *p = must_zalloc(family->count, sizeof(*p));

	for (size_t i = 0; i < family->count; i++) {
		pairs[i] = prepare(&family->items[i], as_ratios);
		p[i] = rank_test(pairs[i].sides[SIDE_A], pairs[i].sides[SIDE_B]);
	}
	holm(p, divisors, family->count, alpha);
	for (size_t i = 0; i < family->count; i++) {
		family->items[i].p = fmin(p[i] * DIFF_ALPHA / alpha, 1);
		family->items[i].alpha = alpha / divisors[i];
		judge(&family->items[i], pairs[i]);
		free(pairs[i].sides[SIDE_A].values);
		free(pairs[i].sides[SIDE_B].values);
	}
	free(p);
	free(divisors);
	free(pairs);
}

struct family_summary {
	enum verdict verdict;
	bool unsettled, too_few, has_shape;
	double net_shift;	/* the sum of the undecided figures' shifts */
	size_t runs_needed;
};

static struct family_summary summarise(const struct changes *family)
{
	struct family_summary summary = { 0 };
	bool better = false, worse = false;

	for (size_t i = 0; i < family->count; i++) {
		const struct change *change = &family->items[i];

		better |= change->verdict == VERDICT_BETTER;
		worse |= change->verdict == VERDICT_WORSE;
		summary.has_shape |= change->series->key.metric == METRIC_MEAN;
		if (change->verdict != VERDICT_UNDECIDED)
			continue;
		summary.unsettled = true;
		summary.too_few |= isinf(change_noise(change)) != 0;
		summary.net_shift += change->shift.estimate;
		summary.runs_needed = max(summary.runs_needed, change->runs_needed);
	}
	summary.verdict = better && worse ? VERDICT_MIXED :
			  better		? VERDICT_BETTER :
			  worse		? VERDICT_WORSE :
			  summary.unsettled ? VERDICT_UNDECIDED : VERDICT_SAME;
	return summary;
}

static void conclude(struct diff *diff, enum verdict verdict, const char *reason)
{
	diff->verdict = verdict;
	diff->reason = reason;
}

static void ask_for_runs(struct diff *diff, const struct family_summary *summary,
			 const char *reason)
{
	diff->runs_needed = summary->runs_needed;
	conclude(diff, VERDICT_UNDECIDED,
		 summary->too_few ? "There are too few runs to tell a change from chance." :
				    reason);
}

/* No end-to-end figure moved, but a scheduler figure did. */
static void weigh_scheduler(struct diff *diff, const struct family_summary *end_to_end,
			    enum verdict verdict)
{
	if (verdict == VERDICT_BETTER ? end_to_end->unsettled : end_to_end->net_shift < 0)
		ask_for_runs(diff, end_to_end,
			     "Scheduler figures moved, but the end-to-end figures are too noisy to rule out the opposite.");
	else if (diff->families[FAMILY_END_TO_END].count)
		conclude(diff, verdict,
			 "Scheduler figures moved; no end-to-end figure was shown to.");
	else
		conclude(diff, verdict,
			 "Scheduler figures moved. Nothing was measured end to end, so the work itself may have gone either way.");
}

/*
 * End-to-end figures speak first. Delays for a CPU can shrink while the work takes longer, as
 * when threads are switched more often, so scheduler figures never overrule them.
 */
static void reach_verdict(struct diff *diff)
{
	static const char noisy[] = "No change was shown, but the noise could hide one.";
	struct family_summary end_to_end = summarise(&diff->families[FAMILY_END_TO_END]);
	struct family_summary sched = summarise(&diff->families[FAMILY_SCHEDULER]);

	if (!diff->families[FAMILY_END_TO_END].count && !diff->families[FAMILY_SCHEDULER].count)
		conclude(diff, VERDICT_UNDECIDED,
			 "The sides have no command, busy shape or busy tier in common.");
	else if (end_to_end.verdict == VERDICT_MIXED)
		conclude(diff, end_to_end.verdict, "Some end-to-end figures rose and others fell.");
	else if (end_to_end.verdict >= VERDICT_BETTER && sched.verdict >= VERDICT_BETTER &&
		 sched.verdict != end_to_end.verdict)
		conclude(diff, end_to_end.verdict,
			 "End-to-end figures moved. Some scheduler figures went the other way, and do not overrule them.");
	else if (end_to_end.verdict >= VERDICT_BETTER)
		conclude(diff, end_to_end.verdict, "End-to-end figures moved.");
	else if (sched.verdict >= VERDICT_BETTER)
		weigh_scheduler(diff, &end_to_end, sched.verdict);
	else if (end_to_end.unsettled)
		ask_for_runs(diff, &end_to_end, noisy);
	/* A command that runs for a set time always takes as long, which proves nothing. */
	else if (sched.unsettled && !end_to_end.has_shape)
		ask_for_runs(diff, &sched, noisy);
	else if (diff->nr_unmatched)
		conclude(diff, VERDICT_UNDECIDED,
			 "What the sides share is the same, but shapes came or went.");
	else
		conclude(diff, VERDICT_SAME, "No change was shown, and the intervals rule out a large one.");
}

const char *verdict_name(enum verdict verdict)
{
	static const char *const names[] = { "undecided", "same", "better", "worse", "mixed" };

	return names[verdict];
}

static void keep_moved(struct changes *family)
{
	size_t kept = 0;

	for (size_t i = 0; i < family->count; i++)
		if (change_moved(&family->items[i]))
			family->items[kept++] = family->items[i];
	family->count = kept;
}

/* By @least, a share of the latency, so that the parts of unlike shapes compare. */
static int largest_first(const void *left, const void *right)
{
	const struct change *a = left, *b = right;
	double gap = fabs(b->shift.estimate) / b->least - fabs(a->shift.estimate) / a->least;

	return compare_reals(gap, 0);
}

void diff_runs(struct diff *diff, const struct runs *runs)
{
	struct changes *families = diff->families;
	double share;

	*diff = (struct diff){ .runs = runs };
	choose_figures(diff);
	share = !families[FAMILY_END_TO_END].count ? 0 :
		!families[FAMILY_SCHEDULER].count  ? 1 : END_TO_END_SHARE;
	judge_family(&families[FAMILY_END_TO_END], true, DIFF_ALPHA * share);
	judge_family(&families[FAMILY_SCHEDULER], true, DIFF_ALPHA * (1 - share));
	for (unsigned int id = FAMILY_PARTS; id < FAMILIES; id++) {
		judge_family(&families[id], false, DIFF_ALPHA);
		keep_moved(&families[id]);
	}
	array_sort(families[FAMILY_PARTS].items, families[FAMILY_PARTS].count,
		   sizeof(struct change), largest_first);
	reach_verdict(diff);
	write_notes(diff);
}

void diff_free(struct diff *diff)
{
	for (unsigned int id = 0; id < FAMILIES; id++)
		free(diff->families[id].items);
	texts_free(&diff->notes);
	free(diff->unmatched);
}
