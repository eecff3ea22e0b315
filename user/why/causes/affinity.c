// SPDX-License-Identifier: GPL-2.0
/* Queued inside its CPU mask while CPUs outside it idled. */
#include "why/detector.h"
#include "why/queues.h"

static void conclude(const struct evidence *evidence, struct map *notes, struct findings *findings)
{
	const struct queued *queued;

	map_for_each(queued, &evidence->queues) {
		const struct sketch_queue *example = &queued->longest[SKETCH_QUEUE_AFFINITY];
		struct finding *finding =
			queued_finding(findings, evidence, queued, SKETCH_QUEUE_AFFINITY);
		__u64 outside = span(example->nr_allowed, evidence->capture->hello.cpus), idle_ns;

		if (!finding)
			continue;
		idle_ns = span(idle_inside(evidence, example), evidence->spare_ns);
		append(&finding->object, "cpus %s", mask_str(example).text);
		append(&finding->evidence, " on CPU %s, all that the mask allows, while CPU %u idled.",
		       mask_str(example).text, example->idle_cpu);
		append(&finding->evidence, " CPUs outside the mask idled %.0f%% of the time.",
		       share_of(idle_ns, outside * evidence->window_ns));
		if (example->pinned_by != SKETCH_TIER_NONE)
			append(&finding->evidence, " The mask was set by %s.",
			       name_of(evidence, example->pinned_by).text);
		else
			append(&finding->evidence, " It was set before tracing, or by a cpuset.");
		append(&finding->next,
		       "Widen the mask ('taskset -a -p %u' shows it), or stop it being inherited; "
		       "also check the cgroup's cpuset.cpus.", example->tid);
		finding->speedup = speedup_of(evidence, queued->tier, finding->lost_ns, idle_ns);
		finding->given = "with every CPU allowed";
		finding->explains = " slow-stage saturation ";
	}
}

const struct detector affinity_detector = { .conclude = conclude };
