// SPDX-License-Identifier: GPL-2.0
/* Queued behind another workload. */
#include "why/detector.h"
#include "why/queues.h"

static void describe(const struct evidence *evidence, const struct queued *queued,
		     struct finding *finding)
{
	const struct sketch_queue *example = &queued->longest[SKETCH_QUEUE_NEIGHBOUR];
	const struct tier *neighbour = &evidence->tiers[queued->neighbour];
	__u64 behind_ns = queued->parts[SKETCH_QUEUE_NEIGHBOUR].ns;
	bool confined = queued->outside_ns > behind_ns / 2;

	finding->culprit_tier = queued->neighbour;
	replace(&finding->culprit, name_of(evidence, queued->neighbour).text);
	replace(&finding->object, escape(cgroup_of(evidence, queued->neighbour)).text);
	append(&finding->evidence, " behind other work, %.0f%% of it %s%s%s, which ran for %s",
	       share_of(queued->neighbour_ns, behind_ns), finding->culprit,
	       finding->object[0] ? " in cgroup " : "", finding->object,
	       time_str(neighbour->run_ns).text);
	if (neighbour->time_ns[TIME_QUEUED])
		append(&finding->evidence, " and itself queued for %s",
		       time_str(neighbour->time_ns[TIME_QUEUED]).text);
	append(&finding->evidence, ".");
	if (confined)
		append(&finding->evidence, " Its mask keeps %s on CPU %s, while others idle.",
		       finding->victim, mask_str(example).text);
	append(&finding->next, "Lower the priority of %s ('chrt -i', or cpu.idle or cpu.weight of its "
			       "cgroup), or give the two separate CPUs.", finding->culprit);
	finding->speedup = speedup_of(evidence, queued->tier, finding->lost_ns,
				      evidence->spare_ns + neighbour->run_ns);
	finding->given = "without the neighbour";
	/* A job that takes every CPU it can get is bound to queue behind itself. */
	finding->explains = confined ? " slow-stage saturation affinity " : " slow-stage saturation ";
}

static void conclude(const struct evidence *evidence, struct map *notes, struct findings *findings)
{
	const struct queued *queued;

	map_for_each(queued, &evidence->queues) {
		struct finding *finding;

		/* Two that share CPUs queue behind each other. The greedy one is no victim. */
		if (!has_focus(evidence) &&
		    queued->neighbours_run_ns < evidence->tiers[queued->tier].run_ns / 3 * 2)
			continue;
		finding = queued_finding(findings, evidence, queued, SKETCH_QUEUE_NEIGHBOUR);
		if (finding)
			describe(evidence, queued, finding);
	}
}

const struct detector neighbour_detector = { .conclude = conclude };
