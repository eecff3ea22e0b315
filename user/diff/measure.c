// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "diff/latencies.h"
#include "diff/measure.h"
#include "lib/map.h"
#include "lib/util.h"
#include "model/model.h"
#include "model/names.h"
#include "sched/sched.h"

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
			struct topic *topic, unsigned int side)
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
		topic_add(topic, side, METRIC_WAKEUP_P50, "", histogram_quantile(wakeup, 500));
		topic_add(topic, side, METRIC_WAKEUP_P99, "", histogram_quantile(wakeup, 990));
	}
	if (preempt->count)
		topic_add(topic, side, METRIC_PREEMPT_P99, "", histogram_quantile(preempt, 990));
	for (size_t i = 0; i < ARRAY_SIZE(sums); i++)
		if (!lacks(&sched->model->losses, LACK_MASKS) || !sched_lacks(sched, sums[i][1]))
			topic_add(topic, side, sums[i][0], "", figures->sums[sums[i][1]]);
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
			    runs_topic(runs, TOPIC_TIER, tier->key, escape(tier->name).text), side);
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

static void report_facets(const struct sched *sched, struct runs *runs, unsigned int side)
{
	const struct capture *capture = sched->capture;
	const struct sketch_hello *hello = &capture->hello;
	const char *command = capture->facts.command;

	runs_remark(runs, side, FACET_CPUS, strf("%u", hello->cpus).text);
	runs_remark(runs, side, FACET_KERNEL,
		    strf("%s %s", escape(hello->release).text, escape(hello->arch).text).text);
	runs_remark(runs, side, FACET_COMMAND, command[0] ? command_str(command).text : "none");
	runs_remark(runs, side, FACET_MODE, was_sched_only(capture) ? "sched" : "full");
	if (!command[0])
		runs_remark(runs, side, FACET_LENGTH,
			    strf("%.0f s", duration_of(capture) / 1e9).text);
	if (sched->model->losses.lacks)
		runs_remark(runs, side, FACET_LACK, lacks_str(&sched->model->losses).text);
	for (unsigned int i = 0; i < sched->model->losses.count; i++) {
		const char *name = sched->model->losses.items[i].name;

		/* No figure comes from those tables. */
		if (strcmp(name, "folded_exemplars") && strcmp(name, "folded_edges"))
			runs_remark(runs, side, FACET_LOSS, name);
	}
}

void measure_finish(struct measure *measure, struct runs *runs, unsigned int side, const char *file)
{
	const struct capture *capture = measure->sched->capture;
	/* Its instants tell a recording under any file name. */
	struct key key = { capture->first_ns, capture->last_ns, capture->hello.since_ns };
	struct recording *recording = map_get(&runs->seen, key, sizeof(*recording));
	struct str name = escape(file);

	if (recording->on[side]) {
		runs_remark(runs, side, FACET_REPEAT, name.text);
		return;
	}
	if (recording->on[!side])
		runs_remark(runs, side, FACET_SHARED, name.text);
	recording->on[side] = true;
	runs->count[side]++;

	sched_finish(measure->sched);
	if (measure->sched->model->losses.stopped)
		runs_remark(runs, side, FACET_STOPPED, name.text);
	if (capture->state != CAPTURE_WHOLE)
		runs_remark(runs, side, FACET_CUT, name.text);
	else if (capture->facts.command[0])
		topic_add(runs_topic(runs, TOPIC_COMMAND, (struct key){ 0 }, "[command]"), side,
			  METRIC_DURATION, "", duration_of(capture));
	latencies_report(&measure->latencies, runs, side);
	report_tiers(measure->sched, runs, side);
	report_facets(measure->sched, runs, side);
}
