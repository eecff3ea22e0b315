// SPDX-License-Identifier: GPL-2.0
/* Queued while a CPU that it may use idled. */
#include "model/losses.h"
#include "why/detector.h"
#include "why/queues.h"

static bool is_isolated(const struct cgroup_facts *cgroup)
{
	return cgroup->isolated;
}

static void conclude(const struct evidence *evidence, struct map *notes, struct findings *findings)
{
	const struct queued *queued;

	map_for_each(queued, &evidence->queues) {
		const struct sketch_queue *example = &queued->longest[SKETCH_QUEUE_IDLE_CPU];
		struct finding *finding =
			queued_finding(findings, evidence, queued, SKETCH_QUEUE_IDLE_CPU);
		const struct cgroup_facts *isolated;

		if (!finding)
			continue;
		isolated = facts_cgroup(&evidence->capture->facts, cgroup_of(evidence, queued->tier),
					is_isolated);
		if (capture_lacks(evidence->capture, LACK_MASKS)) {
			append(&finding->object, "or affinity: the mask is unknown");
			append(&finding->evidence, " while a CPU, which they may not be allowed, idled");
		} else {
			append(&finding->object, "cpus %s", mask_str(example).text);
			append(&finding->evidence, " while a CPU in their mask (%s) idled",
			       mask_str(example).text);
		}
		append(&finding->evidence, ": CPU %u, for one, as they queued on CPU %u.",
		       example->idle_cpu, example->cpu);
		if (isolated)
			append(&finding->next, "%s is an isolated cpuset, which has no load balancing: "
					       "write 'root' to its cpuset.cpus.partition, or pin each "
					       "thread to a CPU of its own.", escape(isolated->path).text);
		else
			append(&finding->next, "Look for CPUs without load balancing (isolcpus=, "
					       "cpuset.sched_load_balance, an isolated partition). If "
					       "there are none, the scheduler is leaving CPUs idle.");
		finding->speedup = speedup_of(evidence, queued->tier, finding->lost_ns,
					      idle_inside(evidence, example));
		finding->given = "with the threads spread over their CPUs";
		finding->explains = " slow-stage saturation ";
	}
}

const struct detector idle_cpu_detector = { .conclude = conclude };
