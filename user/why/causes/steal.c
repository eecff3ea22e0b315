// SPDX-License-Identifier: GPL-2.0
/* The hypervisor ran something else on this machine's CPUs. Only the kernel's counters show it. */
#include "why/detector.h"

#define USER_TICK_NS	(10 * MSEC)
/* Of the CPU time that the machine wanted. */
#define LEAST_PART	8

static __u64 ticks_ns(const struct evidence *evidence, const char *key)
{
	const struct meter *meter = facts_meter(&evidence->capture->facts, "cpus", "");

	return growth_of(meter_reading(meter, key)) * USER_TICK_NS;
}

/* A stolen CPU stretches all of the requests' time on it, or waiting for it. */
static __u64 cpu_bound_ns(const struct evidence *evidence)
{
	const struct services *services = evidence->services;
	const struct part *part;
	__u64 ns = 0;

	hashmap_for_each(part, &services->parts)
		if ((part->key.doing == DOING_RUN || part->key.doing == DOING_QUEUED) &&
		    host_of_tier(services->model->capture, part->key.tier) == evidence->host)
			ns += part->ns;
	return ns;
}

static void conclude(const struct evidence *evidence, void *state, struct findings *findings)
{
	const struct capture *capture = evidence->capture;
	__u64 stolen_ns = ticks_ns(evidence, "steal");
	__u64 wanted_ns = stolen_ns + ticks_ns(evidence, "user") + ticks_ns(evidence, "nice") +
			  ticks_ns(evidence, "system") + ticks_ns(evidence, "irq") +
			  ticks_ns(evidence, "softirq");
	struct finding *finding;
	size_t busiest = 0;

	for (size_t i = SKETCH_FIXED_TIERS; i < capture->nr_tiers; i++)
		if (evidence->tiers[i].time_ns[TIME_RUN] >
		    evidence->tiers[busiest].time_ns[TIME_RUN])
			busiest = i;
	if (!busiest || stolen_ns < wanted_ns / LEAST_PART ||
	    stolen_ns < max(span(capture->first_ns, capture->last_ns) / 10, 10 * USER_TICK_NS))
		return;
	finding = finding_add(findings, evidence, "steal", busiest, busiest, stolen_ns);
	finding_blame(finding, "[hypervisor]");
	append(&finding->evidence,
	       "The hypervisor kept this machine's CPUs from running for %s: %.0f%% of the time "
	       "for which they had work. %s did most of that work.",
	       time_str(stolen_ns).text, share_of(stolen_ns, wanted_ns), finding->victim);
	append(&finding->next, "Move to another host, or to dedicated CPUs. On a burstable cloud "
			       "instance, check its CPU credits.");
	finding_time(finding, "stolen_ns", stolen_ns);
	finding_figure(finding, "stolen_percent", share_of(stolen_ns, wanted_ns));
	finding->cost_ns = cpu_bound_ns(evidence) * ((double)stolen_ns / wanted_ns);
	finding->stands = true;
	finding->speedup = (double)wanted_ns / max(wanted_ns - stolen_ns, USER_TICK_NS);
	finding->given = "on the CPU, with none of it stolen";
	finding->explains = " idle-cpu straggler ";
}

const struct detector steal_detector = { .conclude = conclude };
