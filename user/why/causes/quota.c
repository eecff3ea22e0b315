// SPDX-License-Identifier: GPL-2.0
/* Throttled by its cgroup's CPU limit. */
#include "why/detector.h"
#include "why/queues.h"

static bool has_quota(const struct cgroup_facts *cgroup)
{
	return cgroup->quota_us;
}

static void conclude(const struct evidence *evidence, struct map *notes, struct findings *findings)
{
	const struct facts *facts = &evidence->capture->facts;
	const struct queued *queued;

	map_for_each(queued, &evidence->queues) {
		struct finding *finding = queued_finding(findings, evidence, queued, SKETCH_QUEUE_QUOTA);
		const char *path = cgroup_of(evidence, queued->tier);
		const struct cgroup_facts *cgroup;

		if (!finding)
			continue;
		cgroup = facts_cgroup(facts, path, was_throttled) ?: facts_cgroup(facts, path, has_quota);
		replace(&finding->culprit, escape(cgroup ? cgroup->path : path).text);
		append(&finding->evidence, " while throttled.");
		finding->given = "with no limit";
		if (!cgroup) {
			append(&finding->evidence, " The limit could not be read.");
			append(&finding->next, "Raise cpu.max, or cpu.cfs_quota_us, of the cgroup that "
					       "/proc/%u/cgroup names, or of one above it.",
			       queued->longest[SKETCH_QUEUE_QUOTA].tid);
			continue;
		}
		append(&finding->object, "cpu.max %llu %llu", cgroup->quota_us, cgroup->period_us);
		append(&finding->evidence,
		       " %s may use %.0f%% of one CPU, and ran out in %llu of %llu periods.",
		       finding->culprit, 100.0 * cgroup->quota_us / max(cgroup->period_us, 1),
		       growth_of(&cgroup->throttled), growth_of(&cgroup->periods));
		append(&finding->next, "Raise cpu.max of %s (CPUQuota= in systemd, the CPU limit "
				       "of a container), or run fewer threads in it.", finding->culprit);
	}
}

const struct detector quota_detector = { .conclude = conclude };
