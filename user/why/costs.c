// SPDX-License-Identifier: GPL-2.0
/* What findings cost the requests, and which of the requests' charges are worth a finding. */
#include <string.h>

#include "why/detector.h"

#define LEAST_HELD_NS	(200 * MSEC)
/* With no quicker requests to compare with, less than this may well be normal. */
#define USUALLY_SLOW_NS	(20 * MSEC)
/* A request of the tail takes this many times the median. */
#define TAIL_TIMES	3
/* Even a rare delay counts if it is this long, and this many times the median. */
#define GRAVE_NS	(100 * MSEC)
#define GRAVE_TIMES	10

/* Of how many requests is it known whether the charge held them up? */
static __u64 nr_judged(const struct charge *charge)
{
	const struct service *service = charge->key.service;

	return service->count - (charge->key.kind == CHARGE_UNKNOWN ? 0 : service->uncertain);
}

static __u64 judged_ns(const struct charge *charge)
{
	const struct service *service = charge->key.service;

	return service->ns -
	       (charge->key.kind == CHARGE_UNKNOWN ? 0 : service->charged_ns[CHARGE_UNKNOWN]);
}

static bool is_in_tail(const struct charge *charge)
{
	return charge->held.count >= LEAST_CASES && charge->held.count <= nr_judged(charge) / 2 &&
	       charge->held.ns > charge->ns / 3 &&
	       charge->held_latency_ns / charge->held.count >=
		       TAIL_TIMES * charge->key.service->median_ns;
}

bool holds_up_requests(const struct evidence *evidence, const struct charge *charge)
{
	__u64 median_ns = charge->key.service->median_ns, ns = charge->held.ns;

	if (charge->held.count < LEAST_CASES || ns < LEAST_HELD_NS ||
	    ns < min(evidence->window_ns / 50, SEC))
		return false;
	if (!is_in_tail(charge))
		return (charge->key.kind == CHARGE_CALLS ||
			charge->ns / nr_judged(charge) >= USUALLY_SLOW_NS) &&
		       (charge->held.count > nr_judged(charge) / 2 || ns >= judged_ns(charge) / 3);
	return ns >= judged_ns(charge) /
		     (ns / charge->held.count >= max(GRAVE_NS, GRAVE_TIMES * median_ns) ? 20 : 5);
}

bool needs_finding(const struct evidence *evidence, const struct charge *charge,
		   enum charge_kind kind)
{
	return charge->key.kind == kind && !charge->is_explained &&
	       holds_up_requests(evidence, charge);
}

struct cost cost_of(const struct charge *charge)
{
	if (is_in_tail(charge))
		return (struct cost){
			charge, charge->held.count, charge->held_latency_ns, charge->held.ns, true
		};
	return (struct cost){ charge, max(nr_judged(charge), 1), judged_ns(charge), charge->ns };
}

double speedup_without(const struct cost *cost)
{
	return min((double)cost->latency_ns / max(span(cost->ns, cost->latency_ns), 1),
		   MOST_SPEEDUP);
}

struct finding *charge_finding(struct findings *findings, const struct evidence *evidence,
			       const char *cause, __u16 culprit, struct charge *charge)
{
	const struct sketch_sketch *example = &charge->key.service->example;
	struct cost cost = cost_of(charge);
	struct finding *finding =
		finding_add(findings, evidence, cause, culprit, example->stages[0].tier, cost.ns);

	charge->is_explained = true;
	finding->is_of_requests = true;
	finding->cost = cost;
	finding->cost_ns = cost.ns;
	finding->speedup = speedup_without(&cost);
	finding->given = "for those requests, without that time";
	append(&finding->identity, "%u", culprit);
	return finding;
}

/* The kinds of charge that a cause explains. None for a cause that the requests do not judge. */
static unsigned int kinds_of(const char *cause)
{
	static const struct {
		const char *causes;
		unsigned int kinds;
	} table[] = {
		{ " affinity quota neighbour saturation idle-cpu ", 1 << CHARGE_CPU },
		{ " priority-inversion ", 1 << CHARGE_CPU | 1 << CHARGE_LOCK },
		{ " lock pool ", 1 << CHARGE_LOCK },
		{ " disk memory ", 1 << CHARGE_IO },
		{ " slow-stage ", 1 << CHARGE_FULL },
		{ " tcp-delay ", 1 << CHARGE_TRANSIT },
	};

	for (size_t i = 0; i < ARRAY_SIZE(table); i++)
		if (strstr(table[i].causes, strf(" %s ", cause).text))
			return table[i].kinds;
	return 0;
}

/* Time queued is judged as a whole, since a shortage of CPU time is spread over all tiers. */
static bool is_considerable(const struct charge *charge, double portion)
{
	__u64 all_ns = charge->key.kind == CHARGE_CPU ?
			       charge->key.service->charged_ns[CHARGE_CPU] : charge->ns;

	return nr_judged(charge) >= LEAST_CASES && 5 * all_ns * portion >= judged_ns(charge) &&
	       charge->ns >= all_ns / 10;
}

/* Each tier has its own finding for time queued. A disk or a lock is found once for a program. */
static bool is_the_victims(struct services *services, const struct charge *charge, __u16 victim)
{
	if (charge->key.kind == CHARGE_CPU)
		return charge->key.tier == victim;
	return program_of(services, charge->key.tier) == program_of(services, victim);
}

static void add_costs(struct finding *finding, const struct evidence *evidence)
{
	__u16 victim = served_tier(evidence, finding->victim_tier);
	struct services *services = evidence->services;
	unsigned int kinds = kinds_of(finding->cause);
	struct charge *charge;
	__u64 all_ns = 0;

	hashmap_for_each(charge, &services->charges) {
		struct cost cost;

		if (!(kinds >> charge->key.kind & 1) || !is_the_victims(services, charge, victim) ||
		    !(is_considerable(charge, finding->portion) ||
		      holds_up_requests(evidence, charge)))
			continue;
		cost = cost_of(charge);
		cost.ns *= cost.is_tail ? 1 : finding->portion;
		charge->is_explained = true;
		all_ns += cost.ns;
		if (cost.ns > finding->cost.ns)
			finding->cost = cost;
	}
	finding->cost_ns = all_ns ?: finding->cost_ns;
	/* Requests also queue behind the threads that wait. */
	if (kinds == 1 << CHARGE_LOCK)
		finding->lost_ns = max(finding->lost_ns, all_ns);
}

/* Where most of the requests' time is not known, they cannot speak against a finding. */
static bool keeps(struct finding *finding, const struct evidence *evidence)
{
	const struct role *program =
		program_of(evidence->services, served_tier(evidence, finding->victim_tier));

	add_costs(finding, evidence);
	if (finding->cost_ns || finding->stands || !serves_requests(evidence, finding->victim_tier))
		return true;
	finding->cost_ns = min(finding->lost_ns, program->obscure_ns);
	/* A runtime's own locks are waited for by threads that have no request. */
	if (!strcmp(finding->cause, "lock") && finding->lost_ns < program->obscure_ns / 4)
		return false;
	return program->obscure_ns > program->known_ns && kinds_of(finding->cause);
}

void findings_weigh(struct findings *findings, const struct evidence *evidence)
{
	size_t kept = 0;

	for (size_t i = 0; i < findings->count; i++) {
		if (keeps(&findings->items[i], evidence))
			findings->items[kept++] = findings->items[i];
		else
			finding_free(&findings->items[i]);
	}
	findings->count = kept;
}

static void state_cost(struct finding *finding, const struct capture *capture)
{
	const struct cost *cost = &finding->cost;
	const struct service *service = cost->charge->key.service;
	struct str path = path_label(capture, &service->example);

	append(&finding->evidence, " That is %.0f%% of the latency of ",
	       share_of(cost->ns, cost->latency_ns));
	if (cost->is_tail)
		append(&finding->evidence,
		       "%llu of the %llu requests of %s, which took %s each. The median is %s.",
		       cost->count, service->count, path.text,
		       time_str(cost->latency_ns / cost->count).text,
		       time_str(service->median_ns).text);
	else
		append(&finding->evidence, "%s of %s, which took %s each.",
		       count_str(cost->count, "request").text, path.text,
		       time_str(cost->latency_ns / cost->count).text);
	finding_figure(finding, "requests", cost->count);
	finding_time(finding, "latency_ns", cost->latency_ns / cost->count);
	finding_time(finding, "each_ns", min(cost->ns, cost->latency_ns) / cost->count);
	finding_time(finding, "median_ns", service->median_ns);
}

void findings_state_costs(struct findings *findings, const struct capture *capture)
{
	for (size_t i = 0; i < findings->count; i++)
		if (findings->items[i].cost.charge)
			state_cost(&findings->items[i], capture);
}

static const struct {
	const char *name, *did;
} doings[DOINGS] = {
	[DOING_RUN] = { "running", "computed" },
	[DOING_QUEUED] = { "queued", "waited for a CPU" },
	[DOING_SLEEP] = { "sleeping", "slept" },
	[DOING_LOCK] = { "lock", "waited for a lock" },
	[DOING_IO] = { "io", "waited for I/O" },
	[DOING_MEMORY] = { "memory", "waited for memory" },
	[DOING_FULL] = { "full", "waited for room to write" },
	[DOING_INPUT] = { "input", "waited for input" },
	[DOING_UNREAD] = { "unread", "worked on other requests" },
	[DOING_PARKED] = { "parked", "left the request waiting, with no call open," },
	[DOING_GC] = { "gc", "was stopped by the collector" },
	[DOING_TRANSIT] = { "transit", "waited for data that had been sent" },
	[DOING_REMOTE] = { "remote", "worked on it" },
	[DOING_NETWORK] = { "network", "carried it" },
	[DOING_UNKNOWN] = { "unknown", "did something that was not recorded" },
};

const char *doing_name(enum doing doing)
{
	return doings[doing].name;
}

/* Behind a lock, time "on a lock" is that of waits which did not show their holder. */
static __u64 behind_ns(const struct charge *charge, enum doing doing)
{
	return charge->key.kind == CHARGE_LOCK && doing == DOING_LOCK ? 0 :
									charge->behind_ns[doing];
}

enum doing mostly_behind(const struct charge *charge)
{
	enum doing most = DOING_LOCK;

	for (enum doing doing = 0; doing < DOINGS; doing++)
		if (behind_ns(charge, doing) > behind_ns(charge, most))
			most = doing;
	return most;
}

struct str behind_str(const struct evidence *evidence, const struct charge *charge)
{
	enum doing doing = mostly_behind(charge);
	struct str did = strf("%s", doings[doing].did);
	__u64 all_ns = 0;

	for (enum doing any = 0; any < DOINGS; any++)
		all_ns += behind_ns(charge, any);
	if (doing == DOING_INPUT && charge->peer.lead)
		did = strf(
			"waited for %s",
			tier_label(evidence->services->model->capture, charge->peer.choice).text);
	return strf("%s for %.0f%% of that time", did.text,
		    share_of(charge->behind_ns[doing], all_ns ?: charge->ns));
}
