// SPDX-License-Identifier: GPL-2.0
/* Queued behind its own kind, with no CPU to spare. */
#include "why/detector.h"
#include "why/queues.h"

static void conclude(const struct evidence *evidence, struct map *notes, struct findings *findings)
{
	const struct queued *queued;

	map_for_each(queued, &evidence->queues) {
		const struct loss *part = &queued->parts[SKETCH_QUEUE_SATURATION];
		unsigned int cpus = queued->longest[SKETCH_QUEUE_SATURATION].nr_allowed;
		__u64 capacity_ns = loss_span(evidence, part) * cpus;
		struct finding *finding;

		/* Threads that wake together queue for a moment on any machine. */
		if (evidence->busy_ns < capacity_ns / 4 * 3)
			continue;
		finding = queued_finding(findings, evidence, queued, SKETCH_QUEUE_SATURATION);
		if (!finding)
			continue;
		append(&finding->object, "cpus %s",
		       mask_str(&queued->longest[SKETCH_QUEUE_SATURATION]).text);
		append(&finding->evidence,
		       " behind the same workload, with no CPU idle. On average %.1f were waiting for "
		       "one of %u CPUs.", (double)part->ns / max(loss_span(evidence, part), 1),
		       cpus);
		append(&finding->next, "Add CPUs or do less: 'sketch show' lists what %s spends them on. "
				       "Fewer threads would shorten the waits, but get no more done.",
		       finding->culprit);
		finding->speedup = speedup_of(evidence, queued->tier, finding->lost_ns, finding->lost_ns);
		finding->given = "with a CPU for each runnable thread";
	}
}

const struct detector saturation_detector = { .conclude = conclude };
