// SPDX-License-Identifier: GPL-2.0
/* Blocked on reclaim, swap or major faults, or on a thread that is. */
#include "why/detector.h"

#define LEAST_REFAULTS	1000

struct shortage {
	__u16 key;		/* the tier that is short of memory */
	struct loss loss;
	__u64 own_ns;
};

DEFINE_HASHMAP(shortages, struct shortage);

static bool thrashes(const struct cgroup_facts *cgroup)
{
	return cgroup->memory_bytes && growth_of(&cgroup->refaults) >= LEAST_REFAULTS;
}

static bool stalls(const struct cgroup_facts *cgroup)
{
	return cgroup->memory_bytes && growth_of(&cgroup->stalled_us);
}

const struct cgroup_facts *thrashing_cgroup(const struct evidence *evidence, __u16 tier)
{
	return facts_cgroup(&evidence->capture->facts, cgroup_of(evidence, tier), thrashes);
}

/* Reclaim on the CPU, and swap to compressed memory, block nobody. The busiest tier takes those. */
static void add_stall(const struct evidence *evidence, const struct cgroup_facts *cgroup,
		      union shortages *shortages)
{
	struct shortage *shortage;
	size_t busiest = 0;

	for (size_t i = SKETCH_FIXED_TIERS; i < evidence->capture->nr_tiers; i++)
		if (evidence->tiers[i].time_ns[TIME_RUN] >
			    evidence->tiers[busiest].time_ns[TIME_RUN] &&
		    cgroup_is_within(cgroup_of(evidence, i), cgroup->key))
			busiest = i;
	if (!busiest)
		return;
	shortage = hashmap_get(shortages, busiest);
	loss_add(&shortage->loss, 0, span(shortage->own_ns, growth_of(&cgroup->stalled_us) * 1000),
		 evidence->capture->first_ns, evidence->capture->last_ns);
	shortage->loss.is_lasting = true;
	shortage->own_ns = max(shortage->own_ns, growth_of(&cgroup->stalled_us) * 1000);
}

/* A thrashing tier's CPU time goes on its faults, and is no measure of its work. */
static bool matters(const struct evidence *evidence, const struct shortage *shortage)
{
	return loss_matters(evidence, &shortage->loss, shortage->key) ||
	       (thrashing_cgroup(evidence, shortage->key) &&
		shortage->loss.ns >= evidence->window_ns / 50);
}

static void describe(const struct evidence *evidence, const struct shortage *shortage,
		     struct finding *finding)
{
	__u16 tier = shortage->key;
	const struct cgroup_facts *cgroup = thrashing_cgroup(evidence, tier) ?:
		facts_cgroup(&evidence->capture->facts, cgroup_of(evidence, tier), stalls);
	struct str label;

	append(&finding->evidence, "%s spent %s on reclaim, swap or major faults",
	       threads_str(evidence, tier).text, time_str(shortage->own_ns).text);
	append(&finding->evidence, shortage->loss.ns > shortage->own_ns ?
	       ", and others waited %s for that." : ".",
	       time_str(span(shortage->own_ns, shortage->loss.ns)).text);
	finding_time(finding, "stalled_ns", shortage->own_ns);
	/* Reclaim on the CPU shows in the requests as their own work. */
	finding->stands = cgroup;
	finding->given = "with its data in memory";
	finding->explains = " slow-stage ";
	if (!cgroup) {
		append(&finding->next, "If it has just started, let it warm up. Else add memory or use "
				       "less; /proc/pressure/memory shows the shortage.");
		return;
	}
	finding_figure(finding, "limit_bytes", cgroup->memory_bytes);
	finding_figure(finding, "refaults", growth_of(&cgroup->refaults));
	replace(&finding->object, escape(cgroup->key).text);
	label = cgroup_label(evidence->capture, finding->object);
	append(&finding->evidence, " %s is limited to %llu MiB, and read back %llu evicted pages; "
	       "the CPU time for that is not counted here.", label.text,
	       cgroup->memory_bytes >> 20, growth_of(&cgroup->refaults));
	append(&finding->next, "Raise memory.max or memory.high of %s, or use less.", label.text);
}

static void conclude(const struct evidence *evidence, void *state, struct findings *findings)
{
	union shortages shortages = {};
	const struct cgroup_facts *cgroup;
	struct shortage *shortage;
	const struct blame *blame;

	hashmap_for_each(blame, &evidence->blames) {
		if (blame->end.type != END_MEMORY &&
		    !(blame->end.type == END_DEVICE && thrashing_cgroup(evidence, blame->end.tier)))
			continue;
		shortage = hashmap_get(&shortages, blame->end.tier);
		loss_add_blame(&shortage->loss, blame);
		shortage->own_ns += blame->holder == SKETCH_TIER_NONE ? blame->ns : 0;
	}
	hashmap_for_each(cgroup, &evidence->capture->facts.cgroups)
		if (stalls(cgroup))
			add_stall(evidence, cgroup, &shortages);
	hashmap_for_each(shortage, &shortages)
		if (matters(evidence, shortage))
			describe(evidence, shortage,
				 finding_add(findings, evidence, "memory", shortage->key,
					     shortage->key, shortage->loss.ns));
	hashmap_free(&shortages);
}

const struct detector memory_detector = { .conclude = conclude };
