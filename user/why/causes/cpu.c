// SPDX-License-Identifier: GPL-2.0
/* The five reasons for which a runnable thread is kept off the CPU. */
#include "why/detector.h"

/* Queued inside its CPU mask while CPUs outside it idled. */
static void find_affinity(const struct evidence *evidence, void *state, struct findings *findings)
{
	const struct queued *queued;

	hashmap_for_each(queued, &evidence->queues) {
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
		finding_time(finding, "idle_outside_ns", idle_ns);
		replace(&finding->identity, finding->object);
		finding->given = "with every CPU allowed";
		finding->explains = " slow-stage saturation ";
	}
}

const struct detector affinity_detector = { .conclude = find_affinity };

static bool is_isolated(const struct cgroup_facts *cgroup)
{
	return cgroup->isolated;
}

/* Queued while a CPU that it may use idled. */
static void find_idle_cpu(const struct evidence *evidence, void *state, struct findings *findings)
{
	const struct queued *queued;

	hashmap_for_each(queued, &evidence->queues) {
		const struct sketch_queue *example = &queued->longest[SKETCH_QUEUE_IDLE_CPU];
		const struct cgroup_facts *isolated;
		struct finding *finding;

		/* Under a busy hypervisor, CPUs are slow to wake and only seem to idle. */
		if (queued->parts[SKETCH_QUEUE_WAKING].ns >
		    queued->parts[SKETCH_QUEUE_IDLE_CPU].ns / 2)
			continue;
		finding = queued_finding(findings, evidence, queued, SKETCH_QUEUE_IDLE_CPU);
		if (!finding)
			continue;
		isolated = facts_cgroup(&evidence->capture->facts,
					cgroup_of(evidence, queued->tier), is_isolated);
		if (capture_lacks(evidence->capture, LACK_MASKS)) {
			append(&finding->object, "or affinity: the mask is unknown");
			append(&finding->evidence,
			       " while a CPU, which they may not be allowed, idled");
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
					       "thread to a CPU of its own.", escape(isolated->key).text);
		else
			append(&finding->next, "Look for CPUs without load balancing (isolcpus=, "
					       "cpuset.sched_load_balance, an isolated partition). If "
					       "there are none, the scheduler is leaving CPUs idle.");
		finding->speedup = speedup_of(evidence, queued->tier, finding->lost_ns,
					      idle_inside(evidence, example));
		replace(&finding->identity, finding->object);
		finding->given = "with the threads spread over their CPUs";
		finding->explains = " slow-stage saturation ";
	}
}

const struct detector idle_cpu_detector = { .conclude = find_idle_cpu };

static void describe_neighbour(const struct evidence *evidence, const struct queued *queued,
			       struct finding *finding)
{
	const struct sketch_queue *example = &queued->longest[SKETCH_QUEUE_NEIGHBOUR];
	const struct tier *neighbour = &evidence->tiers[queued->neighbour];
	__u64 behind_ns = queued->parts[SKETCH_QUEUE_NEIGHBOUR].ns;
	bool confined = queued->outside_ns > behind_ns / 2;

	finding->culprit_tier = queued->neighbour;
	replace(&finding->culprit, name_of(evidence, queued->neighbour).text);
	replace(&finding->culprit_key, tier_str(evidence->capture, queued->neighbour).text);
	replace(&finding->object, escape(cgroup_of(evidence, queued->neighbour)).text);
	append(&finding->evidence, " behind other work, %.0f%% of it %s%s%s, which ran for %s",
	       share_of(queued->neighbour_ns, behind_ns), finding->culprit,
	       finding->object[0] ? " in cgroup " : "",
	       cgroup_label(evidence->capture, finding->object).text,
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
	finding_time(finding, "neighbour_run_ns", neighbour->run_ns);
	append(&finding->identity, "%u", queued->neighbour);
	finding->given = "without the neighbour";
	/* A job that takes every CPU it can get is bound to queue behind itself. */
	finding->explains =
		confined ? " slow-stage saturation affinity " : " slow-stage saturation ";
}

/* Queued behind another workload. */
static void find_neighbour(const struct evidence *evidence, void *state, struct findings *findings)
{
	const struct queued *queued;

	hashmap_for_each(queued, &evidence->queues) {
		struct finding *finding;

		/* Two that share CPUs queue behind each other. The greedy one is no victim. */
		if (!has_focus(evidence) &&
		    queued->neighbours_run_ns < evidence->tiers[queued->tier].run_ns / 3 * 2)
			continue;
		finding = queued_finding(findings, evidence, queued, SKETCH_QUEUE_NEIGHBOUR);
		if (finding)
			describe_neighbour(evidence, queued, finding);
	}
}

const struct detector neighbour_detector = { .conclude = find_neighbour };

static bool has_quota(const struct cgroup_facts *cgroup)
{
	return cgroup->quota_us;
}

/* Throttled by its cgroup's CPU limit. */
static void find_quota(const struct evidence *evidence, void *state, struct findings *findings)
{
	const struct facts *facts = &evidence->capture->facts;
	const struct queued *queued;

	hashmap_for_each(queued, &evidence->queues) {
		struct finding *finding =
			queued_finding(findings, evidence, queued, SKETCH_QUEUE_QUOTA);
		const char *path = cgroup_of(evidence, queued->tier);
		const struct cgroup_facts *cgroup;

		if (!finding)
			continue;
		cgroup = facts_cgroup(facts, path, was_throttled) ?:
				 facts_cgroup(facts, path, has_quota);
		finding_blame(finding, escape(cgroup ? cgroup->key : path).text);
		replace(&finding->culprit,
			cgroup_label(evidence->capture, finding->culprit_key).text);
		append(&finding->evidence, " while throttled.");
		replace(&finding->identity, finding->culprit_key);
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
		       " %s may use %.0f%% of one CPU, and ran out in %llu of %s.",
		       finding->culprit, 100.0 * cgroup->quota_us / max(cgroup->period_us, 1),
		       growth_of(&cgroup->throttled),
		       count_str(growth_of(&cgroup->periods), "period").text);
		finding_figure(finding, "quota_percent",
			       100.0 * cgroup->quota_us / max(cgroup->period_us, 1));
		finding_figure(finding, "throttled_periods", growth_of(&cgroup->throttled));
		finding_figure(finding, "periods", growth_of(&cgroup->periods));
		append(&finding->next, "Raise cpu.max of %s (CPUQuota= in systemd, the CPU limit "
				       "of a container), or run fewer threads in it.", finding->culprit);
	}
}

const struct detector quota_detector = { .conclude = find_quota };

/* Queued behind its own kind, with no CPU to spare. */
static void find_saturation(const struct evidence *evidence, void *state, struct findings *findings)
{
	const struct queued *queued;

	hashmap_for_each(queued, &evidence->queues) {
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
		       "%s.", (double)part->ns / max(loss_span(evidence, part), 1),
		       cpus == 1 ? "the one CPU" : strf("one of %u CPUs", cpus).text);
		finding_figure(finding, "waiting",
			       (double)part->ns / max(loss_span(evidence, part), 1));
		finding_figure(finding, "cpus", cpus);
		replace(&finding->identity, finding->object);
		append(&finding->next, "Add CPUs or do less: 'sketch show' lists what %s spends them on. "
				       "Fewer threads would shorten the waits, but get no more done.",
		       finding->culprit);
		finding->speedup =
			speedup_of(evidence, queued->tier, finding->lost_ns, finding->lost_ns);
		finding->given = "with a CPU for each runnable thread";
	}
}

const struct detector saturation_detector = { .conclude = find_saturation };
