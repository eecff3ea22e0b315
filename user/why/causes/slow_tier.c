// SPDX-License-Identifier: GPL-2.0
/* One tier takes most of the requests' time, and no other cause explains that. */
#include <string.h>

#include "why/detector.h"

static void describe_remote(const struct evidence *evidence, const struct charge *charge,
			    struct finding *finding)
{
	const char *port = strrchr(cgroup_of(evidence, charge->key.tier), ':');
	bool is_resolver = port && !strcmp(port, ":53");

	append(&finding->evidence,
	       "The calls to %s%s took %s of each request. It is not traced, so that includes the "
	       "network.", is_resolver ? "the name server " : "", finding->culprit,
	       time_str(finding->cost.ns / finding->cost.count).text);
	if (is_resolver)
		append(&finding->next, "Keep the addresses between requests, or run a caching "
				       "resolver on this host. /etc/resolv.conf chooses the "
				       "server.");
	else
		append(&finding->next,
		       "Ask who runs that address, or call it less. If you can record there at the "
		       "same time, give both captures to 'sketch why'.");
}

/* False if there are no stacks to tell. */
static bool describe_function(const struct evidence *evidence, __u16 tier, enum doing doing,
			      struct finding *finding)
{
	struct lock_sites sites = work_sites_of(evidence->profile, tier, doing == DOING_SLEEP);

	if (doing != DOING_RUN && doing != DOING_SLEEP)
		return false;
	describe_site(finding, doing == DOING_RUN ? "computing" : "asleep", &sites.waits, sites.ns);
	return sites.waits.ns;
}

static void advise(struct finding *finding, enum doing doing, bool is_blocked, bool has_function)
{
	const char *name = finding->culprit;

	if (is_blocked)
		append(&finding->next,
		       "Add workers to %s, or move the slow work off the thread that reads its "
		       "requests.",
		       name);
	else if (doing == DOING_RUN)
		append(&finding->next,
		       "Make %s compute less for each request, or keep its results.", name);
	else if (doing == DOING_SLEEP)
		append(&finding->next, "Look for a sleep, a retry or a time-out in %s.", name);
	else if (doing == DOING_PARKED)
		append(&finding->next,
		       "Look for a timer, a queue or a limit inside %s. Only its own runtime can "
		       "show which: take a dump of its goroutines or tasks.",
		       name);
	else
		append(&finding->next, "Find what %s waits for.", name);
	if (has_function)
		append(&finding->next, " 'sketch flame%s' shows the whole stacks.",
		       doing == DOING_SLEEP ? " --off-cpu" : "");
	else if (doing == DOING_RUN || doing == DOING_SLEEP)
		append(&finding->next, " With 'sketch record --stacks', this names the function.");
	else
		append(&finding->next, " 'sketch show --slowest' has the path of one such "
				       "request.");
}

static void describe(const struct evidence *evidence, const struct charge *charge,
		     struct finding *finding)
{
	bool is_blocked = charge->unread_ns > charge->ns / 3;
	enum doing doing = mostly_behind(charge);

	append(&finding->evidence, "%s took %s of each request, and %s.", finding->culprit,
	       time_str(finding->cost.ns / finding->cost.count).text,
	       behind_str(evidence, charge).text);
	if (is_blocked)
		append(&finding->evidence,
		       " For %.0f%% of the time the request lay unread, behind other work.",
		       share_of(charge->unread_ns, charge->ns));
	advise(finding, doing, is_blocked,
	       describe_function(evidence, charge->key.tier, doing, finding));
	finding_figure(finding, "running_percent",
		       share_of(charge->behind_ns[DOING_RUN], charge->ns));
	finding_figure(finding, "sleeping_percent",
		       share_of(charge->behind_ns[DOING_SLEEP], charge->ns));
	finding_figure(finding, "unread_percent", share_of(charge->unread_ns, charge->ns));
}

/* Time queued is never the tier's doing, and a client that reads its answer late is no service. */
static bool is_to_blame(const struct charge *charge)
{
	const struct service *service = charge->key.service;

	return charge->key.kind != CHARGE_CPU && charge->key.kind != CHARGE_UNKNOWN &&
	       charge->key.kind != CHARGE_NETWORK && charge->key.tier != SKETCH_TIER_OTHER &&
	       !(service->has_client && charge->key.tier == service->example.stages[0].tier);
}

static void conclude(const struct evidence *evidence, void *state, struct findings *findings)
{
	struct charge *charge;

	hashmap_for_each(charge, &evidence->services->charges) {
		struct finding *finding;

		if (!is_to_blame(charge) || !needs_finding(evidence, charge, charge->key.kind))
			continue;
		finding = charge_finding(findings, evidence, "slow-stage", charge->key.tier,
					 charge);
		append(&finding->object, "shape %u", charge->key.service->example.shape);
		if (is_remote_tier(evidence->capture, charge->key.tier))
			describe_remote(evidence, charge, finding);
		else
			describe(evidence, charge, finding);
	}
}

const struct detector slow_tier_detector = { .is_of_requests = true, .conclude = conclude };
