// SPDX-License-Identifier: GPL-2.0
/* Reducing one capture, as it is read, to one run's figures. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "diff/diff.h"
#include "lib/map.h"
#include "model/names.h"
#include "sched/sched.h"

#define BUCKETS_PER_OCTAVE	4

/* Starts zeroed, but for the first two. */
struct latencies {
	const struct capture *capture;
	struct focus focus;
	struct map shapes, routes;
};

/* Sketches of about one latency. Which are the tail is known only at the end. */
struct bucket {
	struct key key;
	double count;			/* of those that are not uncertain */
	double ns[PARTS];
};

struct named_stage {
	struct key key;
	__u16 tier;
	struct map buckets;
};

struct named_shape {
	struct key key;
	struct sketch_sketch example;
	struct sample latencies;
	struct map stages;
};

/* Caches the lookup by names for one sequence of tiers. */
struct route {
	struct key key;			/* the tiers and their callers, by index */
	bool known;
	struct named_shape *shape;	/* NULL if out of focus */
	struct named_stage *stages[SKETCH_MAX_TIERS];
};

static struct key route_key(const struct sketch_sketch *head)
{
	__u64 words[3] = { 0 };

	for (unsigned int i = 0; i < head->nr_stages; i++) {
		words[i / 4] = words[i / 4] << 16 | head->stages[i].tier;
		words[2] = words[2] << 8 | (head->stages[i].caller % SKETCH_MAX_TIERS + 1);
	}
	return (struct key){ words[0], words[1], words[2] };
}

/* A sum over who called whom, since parallel stages come in any order. */
static struct key calls_key(const struct capture *capture, const struct sketch_sketch *head)
{
	struct key sum = { .c = head->nr_stages };

	for (unsigned int i = 0; i < head->nr_stages; i++) {
		__u16 caller = head->stages[head->stages[i].caller % head->nr_stages].tier;
		struct str call = strf("%s>%s", i ? tier_str(capture, caller).text : "",
				       tier_str(capture, head->stages[i].tier).text);
		struct key key = text_key(call.text);

		sum.a += key.a;
		sum.b += key.a * key.a;
	}
	return sum;
}

static void resolve_route(struct latencies *latencies, struct route *route, const struct sketch_sketch *head)
{
	const struct sketch_tier *tiers = latencies->capture->tiers;
	bool wanted = false;

	route->known = true;
	for (unsigned int i = 0; i < head->nr_stages; i++)
		wanted |= focus_matches(&latencies->focus, &tiers[head->stages[i].tier], 0, 0);
	if (!wanted)
		return;
	route->shape = map_get(&latencies->shapes, calls_key(latencies->capture, head),
			       sizeof(*route->shape));
	route->shape->example = *head;
	for (unsigned int i = 0; i < head->nr_stages; i++) {
		__u16 tier = head->stages[i].tier;

		route->stages[i] =
			map_get(&route->shape->stages, text_key(tier_name(&tiers[tier]).text),
				sizeof(struct named_stage));
		route->stages[i]->tier = tier;
	}
}

static struct key bucket_of(double ns)
{
	return (struct key){ .a = BUCKETS_PER_OCTAVE * log2(ns + 1) };
}

static void latencies_add(void *data, const struct sketch *sketch, const struct sketch_slice *slices,
			  const struct sketch_wait *copies)
{
	const struct sketch_sketch *head = &sketch->head;
	struct parts parts[SKETCH_MAX_TIERS];
	struct latencies *latencies = data;
	struct route *route;

	if (head->header.flags & (SKETCH_NO_SAMPLE | SKETCH_EXEMPLAR))
		return;
	route = map_get(&latencies->routes, route_key(head), sizeof(*route));
	if (!route->known)
		resolve_route(latencies, route, head);
	if (!route->shape)
		return;
	*array_add(route->shape->latencies.values, route->shape->latencies.count) = head->latency_ns;
	if (is_uncertain(head))
		return;
	parts_of(parts, head, sketch, slices, copies);
	for (unsigned int i = 0; i < head->nr_stages; i++) {
		struct bucket *bucket = map_get(&route->stages[i]->buckets,
						bucket_of(head->latency_ns), sizeof(*bucket));

		bucket->count++;
		for (unsigned int part = 0; part < PARTS; part++)
			bucket->ns[part] += parts[i].ns[part];
	}
}

/*
 * The mean parts of the sorted @latencies from @first on. The bucket that it cuts counts in part.
 * Returns false if all of those are uncertain.
 */
static bool mean_parts(double *means, const struct named_stage *stage, struct sample latencies,
		       size_t first)
{
	__u64 edge = bucket_of(latencies.values[first]).a;
	size_t from = first, until = first;
	struct bucket *bucket;
	double count = 0;

	while (from && bucket_of(latencies.values[from - 1]).a == edge)
		from--;
	while (until < latencies.count && bucket_of(latencies.values[until]).a == edge)
		until++;
	map_for_each(bucket, &stage->buckets) {
		double share = bucket->key.a == edge ? (double)(until - first) / (until - from) :
						       bucket->key.a > edge;

		count += share * bucket->count;
		for (unsigned int part = 0; part < PARTS; part++)
			means[part] += share * bucket->ns[part];
	}
	for (unsigned int part = 0; count && part < PARTS; part++)
		means[part] /= count;
	return count;
}

static void report_shape(const struct capture *capture, struct named_shape *shape,
			 struct diff_subject *subject, unsigned int side)
{
	size_t count = shape->latencies.count, tail = percentile_index(count, 99);
	double *ns = shape->latencies.values, total = 0;
	struct named_stage *stage;

	sort_values(ns, count);
	for (size_t i = 0; i < count; i++)
		total += ns[i];
	subject_add(subject, side, METRIC_COUNT, "", count);
	subject_add(subject, side, METRIC_TOTAL, "", total);
	subject_add(subject, side, METRIC_MEAN, "", total / count);
	subject_add(subject, side, METRIC_P50, "", ns[percentile_index(count, 50)]);
	subject_add(subject, side, METRIC_P99, "", ns[tail]);
	map_for_each(stage, &shape->stages) {
		struct str tier = tier_str(capture, stage->tier);
		double means[METRICS] = { 0 };
		bool has_all = mean_parts(means + METRIC_PART, stage, shape->latencies, 0);
		bool has_tail = mean_parts(means + METRIC_TAIL, stage, shape->latencies, tail);

		for (enum metric_id metric = METRIC_PART; metric < METRICS; metric++)
			if (metric < METRIC_TAIL ? has_all : has_tail)
				subject_add(subject, side, metric, tier.text, means[metric]);
	}
}

static void latencies_report(struct latencies *latencies, struct runs *runs, unsigned int side)
{
	struct named_shape *shape;

	map_for_each(shape, &latencies->shapes) {
		struct str path = path_str(latencies->capture, &shape->example);

		report_shape(latencies->capture, shape,
			     runs_subject(runs, SUBJECT_SHAPE, shape->key, path.text), side);
	}
}

static void latencies_free(struct latencies *latencies)
{
	struct named_shape *shape;
	struct named_stage *stage;

	map_for_each(shape, &latencies->shapes) {
		map_for_each(stage, &shape->stages)
			map_free(&stage->buckets);
		free(shape->latencies.values);
		map_free(&shape->stages);
	}
	map_free(&latencies->shapes);
	map_free(&latencies->routes);
}

struct measure {
	struct sched *sched;
	struct latencies latencies;
};

/* Tiers of one name may be in several cgroups. */
struct named_tier {
	struct key key;
	const char *name;
	struct figures figures;
};

struct recording {
	struct key key;
	bool on[SIDES];
};

struct measure *measure_new(struct model *model)
{
	struct measure *measure = must_zalloc(1, sizeof(*measure));

	measure->sched = sched_new(model);
	measure->latencies = (struct latencies){ .capture = model->capture, .focus = model->focus };
	model_observe(model, (struct observer){ .sketch = latencies_add, .data = &measure->latencies });
	return measure;
}

void measure_free(struct measure *measure)
{
	latencies_free(&measure->latencies);
	sched_free(measure->sched);
	free(measure);
}

static void report_tier(const struct sched *sched, const struct figures *figures,
			struct diff_subject *subject, unsigned int side)
{
	static const unsigned char sums[][2] = {
		{ METRIC_WAKEUPS, SUM_WAKEUPS },	    { METRIC_PREEMPTIONS, SUM_PREEMPTIONS },
		{ METRIC_MIGRATIONS, SUM_MIGRATIONS },	    { METRIC_MISPLACED, SUM_MISPLACED },
		{ METRIC_RUN, SUM_RUN_NS },		    { METRIC_QUEUED, SUM_QUEUED_NS },
		{ METRIC_BESIDE_IDLE, SUM_BESIDE_IDLE_NS }, { METRIC_THROTTLED, SUM_THROTTLED_NS },
	};
	const struct histogram *wakeup = &figures->histograms[HIST_WAKEUP];
	const struct histogram *preempt = &figures->histograms[HIST_PREEMPT];

	if (wakeup->count) {
		subject_add(subject, side, METRIC_WAKEUP_P50, "", histogram_quantile(wakeup, 500));
		subject_add(subject, side, METRIC_WAKEUP_P99, "", histogram_quantile(wakeup, 990));
	}
	if (preempt->count)
		subject_add(subject, side, METRIC_PREEMPT_P99, "",
			    histogram_quantile(preempt, 990));
	for (size_t i = 0; i < ARRAY_SIZE(sums); i++)
		if (!lacks(&sched->model->losses, LACK_MASKS) || !sched_lacks(sched, sums[i][1]))
			subject_add(subject, side, sums[i][0], "", figures->sums[sums[i][1]]);
}

static void report_tiers(const struct sched *sched, struct runs *runs, unsigned int side)
{
	struct map tiers = { 0 };
	struct named_tier *tier;
	struct sched_row *row;

	hashmap_for_each(row, &sched->rows[BY_TIER]) {
		const struct sketch_tier *source = &sched->capture->tiers[row->tier];

		/* Kernel threads, the module's among them, have no program. */
		if (!source->program[0] && !focus_is_set(&sched->model->focus))
			continue;
		tier = map_get(&tiers, text_key(source->name), sizeof(*tier));
		tier->name = source->name;
		figures_merge(&tier->figures, &row->figures);
	}
	map_for_each(tier, &tiers) {
		report_tier(sched, &tier->figures,
			    runs_subject(runs, SUBJECT_TIER, tier->key, escape(tier->name).text),
			    side);
		figures_free(&tier->figures);
	}
	map_free(&tiers);
}

/* The stats are read as the command ends; the capture goes on while the stream is drained. */
static __u64 duration_of(const struct capture *capture)
{
	return counted(capture, "elapsed_ns") + counted(capture, "lost_budget_ns") ?:
	       span(capture->first_ns, capture->last_ns);
}

/* Escaped word by word, to stay readable. */
static struct str command_str(const char *command)
{
	char copy[FACTS_COMMAND_LEN], *rest = copy, *word;
	struct str str = { "" };

	memcpy(copy, command, sizeof(copy));
	while ((word = strsep(&rest, " ")))
		str = strf("%s%s%s", str.text, str.text[0] ? " " : "", escape(word).text);
	return strf("'%s'", str.text);
}

static void report_properties(const struct sched *sched, struct runs *runs, unsigned int side)
{
	const struct capture *capture = sched->capture;
	const struct sketch_hello *hello = &capture->hello;
	const char *command = capture->facts.command;

	runs_add_property(runs, side, PROPERTY_CPUS, strf("%u", hello->cpus).text);
	runs_add_property(
		runs, side, PROPERTY_KERNEL,
		strf("%s %s", escape(hello->release).text, escape(hello->arch).text).text);
	runs_add_property(runs, side, PROPERTY_COMMAND,
			  command[0] ? command_str(command).text : "none");
	runs_add_property(runs, side, PROPERTY_MODE, was_sched_only(capture) ? "sched" : "full");
	if (!command[0])
		runs_add_property(runs, side, PROPERTY_LENGTH,
				  strf("%.0f s", duration_of(capture) / 1e9).text);
	if (sched->model->losses.lacks)
		runs_add_property(runs, side, PROPERTY_LACK, lacks_str(&sched->model->losses).text);
	for (unsigned int i = 0; i < sched->model->losses.count; i++) {
		const char *name = sched->model->losses.items[i].name;

		/* No figure comes from those tables. */
		if (strcmp(name, "folded_exemplars") && strcmp(name, "folded_edges"))
			runs_add_property(runs, side, PROPERTY_LOSS, name);
	}
}

void measure_finish(struct measure *measure, struct runs *runs, unsigned int side, const char *file)
{
	const struct capture *capture = measure->sched->capture;
	/* Timestamps identify a recording under any file name. */
	struct key key = { capture->first_ns, capture->last_ns, capture->hello.since_ns };
	struct recording *recording = map_get(&runs->seen, key, sizeof(*recording));
	struct str name = escape(file);

	if (recording->on[side]) {
		runs_add_property(runs, side, PROPERTY_REPEAT, name.text);
		return;
	}
	if (recording->on[!side])
		runs_add_property(runs, side, PROPERTY_SHARED, name.text);
	recording->on[side] = true;
	runs->count[side]++;

	sched_finish(measure->sched);
	if (measure->sched->model->losses.stopped)
		runs_add_property(runs, side, PROPERTY_STOPPED, name.text);
	if (capture->state != CAPTURE_WHOLE)
		runs_add_property(runs, side, PROPERTY_CUT, name.text);
	else if (capture->facts.command[0])
		subject_add(runs_subject(runs, SUBJECT_COMMAND, (struct key){ 0 }, "[command]"),
			    side, METRIC_DURATION, "", duration_of(capture));
	latencies_report(&measure->latencies, runs, side);
	report_tiers(measure->sched, runs, side);
	report_properties(measure->sched, runs, side);
}
