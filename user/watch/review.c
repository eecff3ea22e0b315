// SPDX-License-Identifier: GPL-2.0
/* Looks at a round for findings, bursts and patterns. */
#include "watch/watch.h"

static int read_round(const struct watch *watch, struct model *model, struct error *error)
{
	if (past_replay(watch->past, watch->round_ns, LIVE_FOREVER, NULL, capture_sink(model->capture),
			error))
		return -1;
	model_finish(model);
	return 0;
}

static int diagnose(const struct watch *watch, struct error *error)
{
	struct model *model = model_new(capture_new(), (struct focus){});
	struct diagnosis *diagnosis = diagnosis_new(model);
	int result = read_round(watch, model, error);

	if (!result) {
		diagnosis_finish(diagnosis);
		sightings_add_findings(&watch->results->sightings, diagnosis, watch->program);
	}
	diagnosis_free(diagnosis);
	input_free(model);
	return result;
}

static int mine(const struct watch *watch, struct error *error)
{
	struct model *model = model_new(capture_new(), (struct focus){});
	struct mining *mining = sightings_mining_new(model);
	int result = read_round(watch, model, error) ?: mining_finish(mining, error);

	if (!result)
		sightings_add_mining(&watch->results->sightings, mining, watch->program);
	mining_free(mining);
	input_free(model);
	return result;
}

static bool wants_findings(const struct watch_settings *settings)
{
	return settings->textfile || settings->triggers.kinds & 1U << TRIGGER_FINDING;
}

static bool wants_mining(const struct watch_settings *settings)
{
	return settings->triggers.kinds & (1U << TRIGGER_BURST | 1U << TRIGGER_PATTERN);
}

static int review(const struct watch *watch, struct error *error)
{
	watch->results->sightings.count = 0;
	if (wants_findings(watch->settings) && diagnose(watch, error))
		return -1;
	return wants_mining(watch->settings) ? mine(watch, error) : 0;
}

void review_start(struct watch *watch)
{
	if (!watch->metrics.coverage ||
	    (!wants_findings(watch->settings) && !wants_mining(watch->settings)))
		return;
	if (watch->reviewer.pid || !purse_grant_review(&watch->purse)) {
		watch->reviews_skipped++;
		return;
	}
	worker_start(watch, &watch->reviewer, "sketch-review", review);
}

void review_reap(struct watch *watch, int options)
{
	const struct sightings *sightings = &watch->results->sightings;
	__u64 cpu_ns;
	enum worker_state state = worker_reap(&watch->reviewer, options, &cpu_ns);

	if (state != WORKER_UNCHANGED)
		purse_pay_review(&watch->purse, cpu_ns);
	if (state != WORKER_DONE)
		return;
	for (unsigned int i = 0; i < sightings->count; i++) {
		const struct sighting *sighting = &sightings->items[i];

		if (sighting->kind == TRIGGER_FINDING)
			metrics_add_finding(&watch->metrics, sighting->label.text, sighting->lost_ns);
	}
	series_settle(&watch->metrics.findings);
	triggers_judge_review(&watch->triggers, sightings->items, sightings->count, monotonic_ns());
}
