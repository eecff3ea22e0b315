// SPDX-License-Identifier: GPL-2.0
/* The figures of every run on both sides, and notes on how the runs differ in kind. */
#include <stdlib.h>
#include <string.h>

#include "diff/diff.h"

#define MOST_LISTED	3

static const char no_tier[] = "";

const struct metric metrics[METRICS] = {
	[METRIC_SCORE]		= { "score", false, 0.01, 0.1 },
	[METRIC_DURATION]	= { "duration", false, 0.02, 0.1 },
	[METRIC_COUNTER]	= { NULL, true, 0.1 },
	[METRIC_MEAN]		= { "mean", false, 0.02, 0.1 },
	[METRIC_P50]		= { "p50", false, 0.02, 0.1 },
	[METRIC_P99]		= { "p99", false, 0.1, 0.25 },
	[METRIC_COUNT]		= { "count", true, 0.02 },
	[METRIC_TOTAL]		= { "total", false, 0.02 },
	[METRIC_WAKEUP_P50]	= { "wakeup.p50", false, 0.1, 0.25 },
	[METRIC_WAKEUP_P99]	= { "wakeup.p99", false, 0.1, 0.25 },
	[METRIC_PREEMPT_P99]	= { "preempt.p99", false, 0.1, 0.25 },
	[METRIC_WAKEUPS]	= { "wakeups", true, 0.1 },
	[METRIC_PREEMPTIONS]	= { "preemptions", true, 0.1 },
	[METRIC_MIGRATIONS]	= { "migrations", true, 0.1 },
	[METRIC_MIGRATIONS_QUEUED] = { "migrations_queued", true, 0.1 },
	[METRIC_MISPLACED]	= { "misplaced", true, 0.1 },
	[METRIC_RUN]		= { "run", false, 0.1 },
	[METRIC_QUEUED]		= { "queued", false, 0.1 },
	[METRIC_BESIDE_IDLE]	= { "beside_idle", false, 0.1 },
	[METRIC_THROTTLED]	= { "throttled", false, 0.1 },
	/* These are shares of the shape's mean latency. */
	[METRIC_PART + SKETCH_TIME_RUN]		= { "run", false, 0.02 },
	[METRIC_PART + SKETCH_TIME_QUEUED]	= { "queued", false, 0.02 },
	[METRIC_PART + SKETCH_TIME_LOCK]	= { "lock", false, 0.02 },
	[METRIC_PART + SKETCH_TIME_IO]		= { "io", false, 0.02 },
	[METRIC_PART + SKETCH_TIME_SLEEP]	= { "sleep", false, 0.02 },
	[METRIC_PART + SKETCH_TIME_FULL]	= { "full", false, 0.02 },
	[METRIC_PART + PART_INBOX]		= { "inbox", false, 0.02 },
	[METRIC_PART + PART_REST]		= { "rest", false, 0.02 },
	/* And these of its p99. */
	[METRIC_TAIL + SKETCH_TIME_RUN]		= { "run.tail", false, 0.1 },
	[METRIC_TAIL + SKETCH_TIME_QUEUED]	= { "queued.tail", false, 0.1 },
	[METRIC_TAIL + SKETCH_TIME_LOCK]	= { "lock.tail", false, 0.1 },
	[METRIC_TAIL + SKETCH_TIME_IO]		= { "io.tail", false, 0.1 },
	[METRIC_TAIL + SKETCH_TIME_SLEEP]	= { "sleep.tail", false, 0.1 },
	[METRIC_TAIL + SKETCH_TIME_FULL]	= { "full.tail", false, 0.1 },
	[METRIC_TAIL + PART_INBOX]		= { "inbox.tail", false, 0.1 },
	[METRIC_TAIL + PART_REST]		= { "rest.tail", false, 0.1 },
};

struct diff_subject *runs_subject(struct runs *runs, enum subject_kind kind, const char *key,
				  const char *name)
{
	struct diff_subject *subject = hashmap_get(&runs->subjects[kind], key);

	subject->name = subject->name ?: must_have(strdup(name));
	return subject;
}

void runs_add_property(struct runs *runs, unsigned int side, enum property property,
		       const char *text)
{
	hashmap_get(&runs->values[property], text)->runs[side]++;
}

void subject_add(struct diff_subject *subject, unsigned int side, enum metric_id metric,
		 const char *tier, double value)
{
	const char *interned = tier[0] ? hashmap_get(&subject->tiers, tier)->key : no_tier;
	struct figure_values *series =
		hashmap_get(&subject->series, (struct series_key){ interned, metric });

	*array_add(series->sides[side].values, series->sides[side].count) = value;
}

struct figure_values *subject_series(const struct diff_subject *subject, enum metric_id metric)
{
	return hashmap_find(&subject->series, (struct series_key){ no_tier, metric });
}

double pooled_median(const struct figure_values *series)
{
	struct sample all = { 0 };
	double median;

	for (unsigned int side = 0; series && side < SIDES; side++)
		for (size_t i = 0; i < series->sides[side].count; i++)
			*array_add(all.values, all.count) = series->sides[side].values[i];
	sort_values(all.values, all.count);
	median = all.count ? sample_median(all) : 0;
	free(all.values);
	return median;
}

void subject_free(struct diff_subject *subject)
{
	struct figure_values *series;

	hashmap_for_each(series, &subject->series) {
		free(series->sides[SIDE_A].values);
		free(series->sides[SIDE_B].values);
	}
	hashmap_free(&subject->series);
	hashmap_free(&subject->tiers);
	free(subject->name);
}

void runs_free(struct runs *runs)
{
	struct diff_subject *subject;

	for (unsigned int kind = 0; kind < SUBJECT_KINDS; kind++) {
		hashmap_for_each(subject, &runs->subjects[kind])
			subject_free(subject);
		hashmap_free(&runs->subjects[kind]);
	}
	for (unsigned int property = 0; property < PROPERTIES; property++)
		hashmap_free(&runs->values[property]);
	hashmap_free(&runs->seen);
	runs_free_found(runs);
}

struct str property_str(const struct runs *runs, enum property property, unsigned int side)
{
	const struct property_value *value, *most = NULL;

	hashmap_for_each(value, &runs->values[property])
		if (!most || value->runs[side] > most->runs[side])
			most = value;
	return strf("%s", most ? most->key : "");
}

int check_focus(const struct runs *runs, const struct input *input, struct error *error)
{
	if (focus_is_set(&input->focus) && !runs->found[SUBJECT_TIER].count &&
	    !runs->found[SUBJECT_SHAPE].count)
		return fail_no_thread(input, error);
	return 0;
}

int read_runs(struct runs *runs, const struct input *input, struct error *error)
{
	const struct files *files = &input->files;

	for (unsigned int i = 0; i < files->count; i++)
		if (read_run(runs, input, files->names[i], i < side_end(files, 0) ? SIDE_A : SIDE_B,
			     error))
			return -1;
	return check_focus(runs, input, error);
}

static const struct {
	const char *opening;
	bool may_be_shared;	/* one value for all runs needs no note */
	bool counted;
} properties[PROPERTIES] = {
	[PROPERTY_CPUS]	= { "The CPU count differs", true, true },
	[PROPERTY_KERNEL]	= { "The kernel differs", true, true },
	[PROPERTY_COMMAND]	= { "The command differs", true, true },
	[PROPERTY_MODE]	= { "The module's mode differs, and with it the overhead", true, true },
	[PROPERTY_LENGTH]	= { "The length of the recordings differs, and with it the totals", true, true },
	[PROPERTY_LOSS]	= { "Data was lost or folded, which may bias the figures", false, true },
	[PROPERTY_LACK]	= { "An imported recording lacks evidence", false, true },
	[PROPERTY_CUT]	= { "A file is cut short or damaged, so it gives no duration" },
	[PROPERTY_STOPPED]	= { "The module was not tracing" },
	[PROPERTY_REPEAT]	= { "The same recording was given twice, and counts once" },
	[PROPERTY_SHARED]	= { "The same recording is on both sides" },
	[PROPERTY_SCORE]	= { "The kind of score differs", true, true },
	[PROPERTY_FAILED]	= { "The command failed" },
	[PROPERTY_SET_TIME]	= { "The command may run for a set time, so its duration is not compared. It has no score, which record --score would read" },
	[PROPERTY_BALANCE]	= { "The load balancer's counters are unknown", false, true },
};

static void list_side(char **note, const struct runs *runs, enum property property,
		      unsigned int side)
{
	struct property_value *value;
	size_t listed = 0;

	hashmap_for_each(value, &runs->values[property]) {
		if (!value->runs[side] || !value->key[0] || listed++ >= MOST_LISTED)
			continue;
		if (listed == 1)
			append(note, " %c: %s", side_letter(runs, side), value->key);
		else
			append(note, ", %s", value->key);
		if (properties[property].counted && value->runs[side] < runs->count[side])
			append(note, " (%u of %u runs)", value->runs[side], runs->count[side]);
	}
	if (listed > MOST_LISTED)
		append(note, " and %zu more", listed - MOST_LISTED);
	if (listed)
		append(note, ".");
}

void write_notes(struct diff *diff)
{
	for (enum property property = 0; property < PROPERTIES; property++) {
		char **note;

		if (diff->runs->values[property].count <= properties[property].may_be_shared)
			continue;
		note = texts_add(&diff->notes, "%s.", properties[property].opening);
		list_side(note, diff->runs, property, SIDE_A);
		list_side(note, diff->runs, property, SIDE_B);
	}
}
