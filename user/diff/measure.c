// SPDX-License-Identifier: GPL-2.0
/* Reducing one capture, as it is read, to one run's figures. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "diff/diff.h"
#include "model/where.h"
#include "record/benchmarks.h"
#include "sched/balance.h"
#include "sched/sched.h"

#define BUCKETS_PER_OCTAVE	4

/* Sketches of about one latency. Which are the tail is known only at the end. */
struct bucket {
	unsigned int key;
	double count;			/* of those that are not uncertain */
	double ns[PARTS];
};

struct named_stage {
	const char *key;
	__u16 tier;

	DECLARE_HASHMAP(struct bucket) buckets;
};

/* Unlike the model's shapes, these are told apart by names, which hold across runs. */
struct named_shape {
	const char *key;		/* see calls_of() */
	struct sketch_sketch example;
	struct sample latencies;

	DECLARE_HASHMAP(struct named_stage) stages;
};

/* Caches the lookup by names for one sequence of tiers. */
struct route {
	struct route_key {
		__u16 tiers[SKETCH_MAX_TIERS];
		__u8 callers[SKETCH_MAX_TIERS], nr_stages;
	} __packed key;
	bool known;
	struct named_shape *shape;	/* NULL if out of focus */
	struct named_stage *stages[SKETCH_MAX_TIERS];
};

/* A service's replicas and restarts are several tiers. */
struct named_tier {
	const char *key;
	__u16 tier;		/* one of them */
	struct figures figures;
};

struct measure {
	const struct model *model;
	struct sched *sched;

	DECLARE_HASHMAP(struct { __u16 key; }) recorder_tiers;
	DECLARE_HASHMAP(struct named_shape) shapes;
	DECLARE_HASHMAP(struct route) routes;
};

static int alphabetical(const void *left, const void *right)
{
	return strcmp(left, right);
}

/* Who called whom, sorted, since parallel stages come in any order. The caller frees it. */
static char *calls_of(const struct capture *capture, const struct sketch_sketch *head,
		      struct str (*name)(const struct capture *capture, __u16 tier))
{
	struct str calls[SKETCH_MAX_TIERS];
	char *text = must_zalloc(1, 1);

	for (unsigned int i = 0; i < head->nr_stages; i++) {
		__u16 caller = head->stages[head->stages[i].caller % head->nr_stages].tier;

		calls[i] = strf("%s>%s", i ? name(capture, caller).text : "",
				name(capture, head->stages[i].tier).text);
	}
	array_sort(calls, head->nr_stages, sizeof(calls[0]), alphabetical);
	for (unsigned int i = 0; i < head->nr_stages; i++)
		append(&text, "%s ", calls[i].text);
	return text;
}

static void resolve_route(struct measure *measure, struct route *route,
			  const struct sketch_sketch *head)
{
	const struct sketch_tier *tiers = measure->model->capture->tiers;
	bool wanted = false;
	char *calls;

	route->known = true;
	for (unsigned int i = 0; i < head->nr_stages; i++)
		wanted |= focus_matches(&measure->model->focus, &tiers[head->stages[i].tier], 0, 0);
	if (!wanted)
		return;
	calls = calls_of(measure->model->capture, head, tier_where_str);
	route->shape = hashmap_get(&measure->shapes, calls);
	route->shape->example = *head;
	free(calls);
	for (unsigned int i = 0; i < head->nr_stages; i++) {
		__u16 tier = head->stages[i].tier;
		struct str name = tier_where_str(measure->model->capture, tier);

		route->stages[i] = hashmap_get(&route->shape->stages, name.text);
		route->stages[i]->tier = tier;
	}
}

static const struct route *route_of(struct measure *measure, const struct sketch_sketch *head)
{
	struct route_key key = { .nr_stages = head->nr_stages };
	struct route *route;

	for (unsigned int i = 0; i < head->nr_stages; i++) {
		key.tiers[i] = head->stages[i].tier;
		key.callers[i] = head->stages[i].caller % SKETCH_MAX_TIERS;
	}
	route = hashmap_get(&measure->routes, key);
	if (!route->known)
		resolve_route(measure, route, head);
	return route;
}

static unsigned int bucket_of(double ns)
{
	return BUCKETS_PER_OCTAVE * log2(ns + 1);
}

static void take_sketch(void *data, const struct sketch *sketch, const struct sketch_slice *slices,
			const struct sketch_wait *copies)
{
	const struct sketch_sketch *head = &sketch->head;
	struct parts parts[SKETCH_MAX_TIERS];
	const struct route *route;

	if (!is_sample(head) || head->header.flags & SKETCH_EXEMPLAR)
		return;
	route = route_of(data, head);
	if (!route->shape)
		return;
	*array_add(route->shape->latencies.values, route->shape->latencies.count) =
		head->latency_ns;
	if (is_uncertain(head))
		return;
	parts_of(parts, head, sketch, slices, copies);
	for (unsigned int i = 0; i < head->nr_stages; i++) {
		struct bucket *bucket =
			hashmap_get(&route->stages[i]->buckets, bucket_of(head->latency_ns));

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
	unsigned int edge = bucket_of(latencies.values[first]);
	size_t from = first, until = first;
	struct bucket *bucket;
	double count = 0;

	while (from && bucket_of(latencies.values[from - 1]) == edge)
		from--;
	while (until < latencies.count && bucket_of(latencies.values[until]) == edge)
		until++;
	hashmap_for_each(bucket, &stage->buckets) {
		double share = bucket->key == edge ? (double)(until - first) / (until - from) :
						     bucket->key > edge;

		count += share * bucket->count;
		for (unsigned int part = 0; part < PARTS; part++)
			means[part] += share * bucket->ns[part];
	}
	for (unsigned int part = 0; count && part < PARTS; part++)
		means[part] /= count;
	return count;
}

/* The command's process is in the recorder's tier too, until it has been started. */
static void find_recorder(struct measure *measure)
{
	const struct model *model = measure->model;
	const struct thread *thread;

	hashmap_for_each(thread, &model->threads.all)
		if (is_recorder(model->capture, thread->key.tid, thread->tgid))
			hashmap_get(&measure->recorder_tiers, thread->key.tier);
}

static bool involves_recorder(const struct measure *measure, const struct sketch_sketch *sketch)
{
	for (unsigned int i = 0; i < sketch->nr_stages; i++)
		if (hashmap_find(&measure->recorder_tiers, sketch->stages[i].tier))
			return true;
	return false;
}

static struct diff_subject *find_shape(const struct capture *capture,
				       const struct named_shape *shape, struct runs *runs)
{
	struct str path = path_str(capture, &shape->example);
	struct str full_path = join_stages(capture, &shape->example, tier_where_str);
	char *calls = calls_of(capture, &shape->example, tier_str);
	struct diff_subject *subject =
		runs_find(runs, SUBJECT_SHAPE, (struct subject_names){ calls, path.text },
			  (struct subject_names){ shape->key, full_path.text });

	free(calls);
	return subject;
}

static struct str stage_str(const struct capture *capture, const struct named_shape *shape,
			    const struct named_stage *stage)
{
	struct str name = tier_str(capture, stage->tier);
	const struct named_stage *other;

	hashmap_for_each(other, &shape->stages)
		if (other != stage && !strcmp(tier_str(capture, other->tier).text, name.text))
			return strf("%s", stage->key);
	return name;
}

static void report_shape(const struct capture *capture, struct named_shape *shape,
			 struct runs *runs, unsigned int side)
{
	struct diff_subject *subject = find_shape(capture, shape, runs);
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
	hashmap_for_each(stage, &shape->stages) {
		struct str tier = stage_str(capture, shape, stage);
		double means[METRICS] = { 0 };
		bool has_all = mean_parts(means + METRIC_PART, stage, shape->latencies, 0);
		bool has_tail = mean_parts(means + METRIC_TAIL, stage, shape->latencies, tail);

		for (enum metric_id metric = METRIC_PART; metric < METRICS; metric++)
			if (metric < METRIC_TAIL ? has_all : has_tail)
				subject_add(subject, side, metric, tier.text, means[metric]);
	}
}

struct measure *measure_new(struct model *model)
{
	struct measure *measure = must_zalloc(1, sizeof(*measure));

	measure->sched = sched_new(model);
	measure->model = model;
	model_observe(model, (struct observer){ .sketch = take_sketch, .data = measure });
	return measure;
}

void measure_free(struct measure *measure)
{
	struct named_shape *shape;
	struct named_stage *stage;

	hashmap_for_each(shape, &measure->shapes) {
		hashmap_for_each(stage, &shape->stages)
			hashmap_free(&stage->buckets);
		free(shape->latencies.values);
		hashmap_free(&shape->stages);
	}
	hashmap_free(&measure->shapes);
	hashmap_free(&measure->routes);
	hashmap_free(&measure->recorder_tiers);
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
		{ METRIC_MIGRATIONS_QUEUED, SUM_MIGRATIONS_QUEUED },
	};
	const struct histogram *wakeup = &figures->histograms[HIST_WAKEUP];
	const struct histogram *preempt = &figures->histograms[HIST_PREEMPT];

	if (wakeup->count && !figures_lack(sched, figures, SUM_WAKEUPS)) {
		subject_add(subject, side, METRIC_WAKEUP_P50, "", histogram_quantile(wakeup, 500));
		subject_add(subject, side, METRIC_WAKEUP_P99, "", histogram_quantile(wakeup, 990));
	}
	if (preempt->count)
		subject_add(subject, side, METRIC_PREEMPT_P99, "",
			    histogram_quantile(preempt, 990));
	for (size_t i = 0; i < ARRAY_SIZE(sums); i++)
		if (!sched_lacks(sched, sums[i][1]) && !sched_falls_short(sched, sums[i][1]))
			subject_add(subject, side, sums[i][0], "", figures->sums[sums[i][1]]);
}

static void report_tiers(const struct measure *measure, struct runs *runs, unsigned int side)
{
	const struct sched *sched = measure->sched;
	DECLARE_HASHMAP(struct named_tier) tiers = {};
	struct named_tier *tier;
	struct sched_row *row;

	hashmap_for_each(row, &sched->rows[BY_TIER]) {
		const struct sketch_tier *source = &sched->capture->tiers[row->tier];

		/* Kernel threads, the module's among them, have no program. */
		if (!source->program[0] && !focus_is_set(&sched->model->focus))
			continue;
		if (hashmap_find(&measure->recorder_tiers, row->tier))
			continue;
		tier = hashmap_get(&tiers, tier_where_str(sched->capture, row->tier).text);
		tier->tier = row->tier;
		figures_merge(&tier->figures, &row->figures);
	}
	hashmap_for_each(tier, &tiers) {
		struct str name = tier_str(sched->capture, tier->tier);
		struct subject_names plain = { name.text, name.text };
		struct subject_names full = { tier->key, tier->key };

		report_tier(sched, &tier->figures, runs_find(runs, SUBJECT_TIER, plain, full),
			    side);
		figures_free(&tier->figures);
	}
	hashmap_free(&tiers);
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
	return str;
}

/* Scores of different kinds are different subjects, and so are never compared. */
static void report_score(const struct command_outcome *outcome, struct runs *runs,
			 unsigned int side)
{
	const struct score *score = &outcome->score;
	struct str kind = strf("%s%s%s%s%s is better", prose(score->benchmark).text,
			       score->benchmark[0] ? ": " : "", prose(score->unit).text,
			       score->unit[0] ? ", " : "",
			       score->lower_is_better ? "lower" : "higher");
	struct diff_subject *subject;
	double rounding;

	runs->seek_score[side] += outcome->seeks_score;
	runs_add_property(runs, side, PROPERTY_SCORE, score->is_known ? kind.text : "none");
	if (!score->is_known)
		return;
	subject = runs_subject(runs, SUBJECT_SCORE, kind.text, "[command]");
	rounding = fmax(subject->score.rounding, score->rounding);
	subject->score = *score;
	subject->score.rounding = rounding;
	subject_add(subject, side, METRIC_SCORE, "", score->value);
}

static void report_duration(const struct capture *capture, struct runs *runs, unsigned int side)
{
	const struct command_outcome *outcome = &capture->facts.outcome;
	const char *command = capture->facts.command;

	if (!command[0] || capture->state != CAPTURE_WHOLE)
		return;
	/* A capture may have no outcome, but only the command. */
	if (outcome->ending != ENDING_STOPPED && !outcome->set_time && !runs_for_set_time(command))
		subject_add(runs_subject(runs, SUBJECT_COMMAND, "", "[command]"), side,
			    METRIC_DURATION, "", duration_of(capture));
	else if (!outcome->score.is_known)
		runs_add_property(runs, side, PROPERTY_SET_TIME, "");
}

static void report_balance(const struct capture *capture, struct runs *runs, unsigned int side)
{
	struct balance balance;

	balance_of(capture, &balance);
	for (size_t i = 0; i < balance.count; i++) {
		const struct balance_count *one = &balance.counts[i];

		subject_add(runs_subject(runs, SUBJECT_DOMAIN, one->domain, one->domain), side,
			    METRIC_COUNTER, one->name, one->count);
	}
	if (balance.unknown.text[0])
		runs_add_property(runs, side, PROPERTY_BALANCE, balance.unknown.text);
	balance_free(&balance);
}

static void report_properties(const struct model *model, struct runs *runs, unsigned int side)
{
	const struct capture *capture = model->capture;
	const struct sketch_hello *hello = &capture->hello;
	const char *command = capture->facts.command;
	struct str kernel = strf("%s %s", escape(hello->release).text, escape(hello->arch).text);

	runs_add_property(runs, side, PROPERTY_CPUS, strf("%u", hello->cpus).text);
	runs_add_property(runs, side, PROPERTY_KERNEL, kernel.text);
	runs_add_property(runs, side, PROPERTY_COMMAND,
			  command[0] ? strf("'%s'", command_str(command).text).text : "none");
	runs_add_property(runs, side, PROPERTY_MODE,
			  model->losses.lacks ? "import" :
			  was_sched_only(capture) ? "sched" : "full");
	if (!command[0])
		runs_add_property(runs, side, PROPERTY_LENGTH,
				  strf("%.0f s", duration_of(capture) / 1e9).text);
	if (model->losses.lacks)
		runs_add_property(runs, side, PROPERTY_LACK, lacks_str(&model->losses).text);
	for (unsigned int i = 0; i < model->losses.count; i++) {
		const char *name = model->losses.items[i].name;

		/* No figure comes from those tables. */
		if (strcmp(name, "folded_exemplars") && strcmp(name, "folded_edges"))
			runs_add_property(runs, side, PROPERTY_LOSS, name);
	}
}

void measure_finish(struct measure *measure, struct runs *runs, unsigned int side, const char *file)
{
	const struct capture *capture = measure->model->capture;
	struct recording *recording = hashmap_get(&runs->seen, (struct recording_key){
		capture->first_ns, capture->last_ns, capture->hello.since_ns,
	});
	struct str name = escape(file);
	struct named_shape *shape;

	if (recording->on[side]) {
		runs_add_property(runs, side, PROPERTY_REPEAT, name.text);
		return;
	}
	if (recording->on[!side])
		runs_add_property(runs, side, PROPERTY_SHARED, name.text);
	recording->on[side] = true;
	runs->count[side]++;

	sched_finish(measure->sched);
	if (measure->model->losses.stopped)
		runs_add_property(runs, side, PROPERTY_STOPPED, name.text);
	if (capture->state != CAPTURE_WHOLE)
		runs_add_property(runs, side, PROPERTY_CUT, name.text);
	if (capture->facts.outcome.ending == ENDING_FAILED)
		runs_add_property(runs, side, PROPERTY_FAILED, name.text);
	runs->unfinished[side] += capture->facts.outcome.ending != ENDING_FINISHED;
	if (side == SIDE_A && runs->count[side] == 1)
		runs->command = command_str(capture->facts.command);
	runs->lack_wakeups |= !is_measured(&measure->model->losses, ON_WAKEUPS, 1) ||
			      sched_falls_short(measure->sched, SUM_WAKEUPS);
	runs->lost_records |= !sched_can_spare(measure->sched, counted(capture, "lost_stream"));
	report_score(&capture->facts.outcome, runs, side);
	report_duration(capture, runs, side);
	find_recorder(measure);
	hashmap_for_each(shape, &measure->shapes)
		if (!involves_recorder(measure, &shape->example))
			report_shape(capture, shape, runs, side);
	report_tiers(measure, runs, side);
	report_balance(capture, runs, side);
	report_properties(measure->model, runs, side);
}

int read_run(struct runs *runs, const struct input *input, const char *file, unsigned int side,
	     struct error *error)
{
	struct model *model = input_model(input);
	struct measure *measure = measure_new(model);
	int result = capture_load(model->capture, file, error);

	if (!result) {
		model_finish(model);
		measure_finish(measure, runs, side, file);
	}
	say_filter(model->capture);
	measure_free(measure);
	input_free(model);
	return result;
}
