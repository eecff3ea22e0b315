// SPDX-License-Identifier: GPL-2.0
/* One stage of a pipeline holds up the others: those before it find its input full. */
#include "why/detector.h"

#define MAX_STAGES	16

/* A tier's waits for data from another. */
struct link {
	struct pipe_key {
		__u16 writer, reader;
	} __packed key;
	__u64 empty_ns, object;
	__u8 kind;
};

DEFINE_HASHMAP(links, struct link);

struct stage {
	__u16 key;		/* its tier */
	struct loss upstream;
	const struct blame *worst, *direct;
};

/* The other stages. */
struct pipeline {
	__u16 tiers[MAX_STAGES];
	unsigned int count;
};

static void on_wait(struct evidence *evidence, void *state, const struct waiter *waiter,
		    const struct sketch_wait *wait)
{
	union links *links = state;
	struct link *link;

	if (wait->reason != SKETCH_WHY_EMPTY || !wait->waker_tid ||
	    wait->waker_tier == wait->tier ||
	    (wait->kind != SKETCH_KIND_PIPE && wait->kind != SKETCH_KIND_UNIX &&
	     wait->kind != SKETCH_KIND_TCP))
		return;
	link = evidence_entry(evidence, links, (struct pipe_key){ wait->waker_tier, wait->tier });
	if (!link)
		return;
	link->empty_ns += blocked_ns(wait);
	link->kind = wait->kind;
	link->object = wait->object;
}

static bool join(struct pipeline *pipeline, __u16 tier)
{
	for (unsigned int i = 0; i < pipeline->count; i++)
		if (pipeline->tiers[i] == tier)
			return false;
	if (pipeline->count == MAX_STAGES)
		return false;
	pipeline->tiers[pipeline->count++] = tier;
	return true;
}

static bool holds_up(const struct blame *blame)
{
	return blame->reason == SKETCH_WHY_FULL && blame->holder != SKETCH_TIER_NONE &&
	       ends_at_holder(blame);
}

/* Returns the link on which the next stage starves most, or NULL. */
static const struct link *find_others(const struct evidence *evidence, const union links *links,
				      __u16 culprit, struct pipeline *pipeline)
{
	const struct link *link, *starved = NULL;
	const struct blame *blame;

	join(pipeline, culprit);
	hashmap_for_each(blame, &evidence->blames)
		if (holds_up(blame) && blame->end.tier == culprit)
			join(pipeline, blame->victim);
	hashmap_for_each(link, links)
		if (link->key.writer == culprit && join(pipeline, link->key.reader) &&
		    (!starved || link->empty_ns > starved->empty_ns))
			starved = link;
	return starved;
}

/* The part of the time for which its threads were busy with work of their own. */
static double use_of(const struct evidence *evidence, __u16 tier, __u64 window_ns)
{
	const struct tier *totals = &evidence->tiers[tier];
	__u64 own_ns = span(totals->time_ns[TIME_FULL] + totals->time_ns[TIME_RUN],
			    active_ns(totals->time_ns)) + totals->run_ns;

	return (double)own_ns / max(totals->threads, 1) / max(window_ns, 1);
}

static void report(const struct evidence *evidence, const union links *links,
		   const struct stage *stage, struct findings *findings)
{
	__u64 window_ns = traced_ns(evidence, stage->upstream.first_ns, stage->upstream.last_ns);
	const struct blame *input = stage->direct ?: stage->worst;
	__u16 culprit = stage->key;
	struct pipeline pipeline = {};
	const struct link *starved = find_others(evidence, links, culprit, &pipeline);
	const __u64 *own = evidence->tiers[culprit].time_ns;
	double next_use = 0.001;
	struct finding *finding;

	finding = finding_add(findings, evidence, "slow-stage", culprit, stage->worst->victim,
			      stage->upstream.ns + (starved ? starved->empty_ns : 0));
	replace(&finding->object, awaited_str(input).text);
	append(&finding->evidence, "Upstream of %s, %s waited %s for room: %s was full.",
	       finding->culprit, finding->victim, time_str(stage->worst->ns).text, finding->object);
	if (starved)
		append(&finding->evidence, " Downstream, %s waited %s for data: %s was empty.",
		       name_of(evidence, starved->key.reader).text,
		       time_str(starved->empty_ns).text,
		       carrier_str(starved->kind, starved->object).text);
	append(&finding->evidence, " %s itself ran for %s", finding->culprit,
	       time_str(evidence->tiers[culprit].run_ns).text);
	append(&finding->evidence, own[TIME_SLEEP] ? " and slept for %s." : ".",
	       time_str(own[TIME_SLEEP]).text);
	append(&finding->next, "Speed up %s, or run several of it; a larger buffer will not help.",
	       finding->culprit);
	for (unsigned int i = 1; i < pipeline.count; i++)
		if (use_of(evidence, pipeline.tiers[i], window_ns) > next_use)
			next_use = use_of(evidence, pipeline.tiers[i], window_ns);
	finding->speedup = next_use < 1 ? 1 / next_use : 1;
	finding_time(finding, "full_ns", stage->upstream.ns);
	finding_time(finding, "run_ns", evidence->tiers[culprit].run_ns);
	finding_time(finding, "sleep_ns", own[TIME_SLEEP]);
	finding->given = "if it kept up with the next slowest stage";
	finding->explains = " slow-stage ";
}

static void conclude(const struct evidence *evidence, void *state, struct findings *findings)
{
	DECLARE_HASHMAP(struct stage) stages = {};
	const struct blame *blame;
	struct stage *stage;

	hashmap_for_each(blame, &evidence->blames) {
		if (!holds_up(blame))
			continue;
		stage = hashmap_get(&stages, blame->end.tier);
		loss_add_blame(&stage->upstream, blame);
		if (!stage->worst || blame->ns > stage->worst->ns)
			stage->worst = blame;
		if (blame->holder == blame->end.tier &&
		    (!stage->direct || blame->ns > stage->direct->ns))
			stage->direct = blame;
	}
	hashmap_for_each(stage, &stages)
		if (loss_matters(evidence, &stage->upstream, stage->worst->victim))
			report(evidence, state, stage, findings);
	hashmap_free(&stages);
}

const struct detector slow_stage_detector = {
	.size = sizeof(union links),
	.wait = on_wait,
	.conclude = conclude,
	.free = free_hashmap_state,
};
