// SPDX-License-Identifier: GPL-2.0
/* A process's threads are stopped, or kept busy, by its garbage collector. */
#include "why/detector.h"

/*
 * A collector with no threads of its own, such as Go's, works on those that serve. It stops them
 * with signals to each other. That alone says that it ran, and not for how long. So the process
 * must also be busy, and much of that must be on no request's path.
 */
static bool is_kept_busy(const struct evidence *evidence, const struct charge *charge)
{
	const struct role *program = program_of(evidence->services, charge->key.tier);
	__u64 held_ns = min(charge->held.ns, loss_span(evidence, &charge->held));

	return charge->signalled >= max(charge->held.count / 2, LEAST_CASES) &&
	       program->run_ns >= held_ns / 2 && program->path_run_ns < program->run_ns / 3 * 2;
}

static void describe_pauses(const struct evidence *evidence, const struct charge *charge,
			    struct finding *finding)
{
	const struct role *collector = &evidence->services->roles[charge->peer.choice];

	replace(&finding->object, tier_str(evidence->capture, charge->peer.choice).text);
	append(&finding->evidence,
	       "%s was stopped for %s of each request, until %s let it go on. In %s, that thread "
	       "also held threads that had asked it for nothing, as a collector does.",
	       finding->culprit, time_str(finding->cost.ns / finding->cost.count).text,
	       name_of(evidence, charge->peer.choice).text,
	       count_str(collector->stops, "pause").text);
	append(&finding->next, "Give the process a larger heap (-Xmx for a JVM), or make it "
			       "allocate less. Its own log of collections (-Xlog:gc) tells which.");
	finding_figure(finding, "pauses", collector->stops);
}

static void describe_work(const struct charge *charge, struct finding *finding)
{
	replace(&finding->object, "inferred");
	append(&finding->evidence,
	       "%s took %s of each request. In %llu of the %llu slow ones, its threads stopped "
	       "each other with signals, as a collector makes them do. The collector's share of "
	       "that time is inferred, and cannot be told exactly.",
	       finding->culprit, time_str(finding->cost.ns / finding->cost.count).text,
	       charge->signalled, charge->held.count);
	append(&finding->next, "Make the process allocate less, or collect less often (GOGC or "
			       "GOMEMLIMIT for Go). GODEBUG=gctrace=1 logs each collection.");
	finding_figure(finding, "signalled_requests", charge->signalled);
	finding->given = "at most, for those requests, with no collection";
}

static void conclude(const struct evidence *evidence, void *state, struct findings *findings)
{
	struct charge *charge;

	hashmap_for_each(charge, &evidence->services->charges) {
		bool is_paused = needs_finding(evidence, charge, CHARGE_GC);
		struct finding *finding;

		if (!is_paused && !(needs_finding(evidence, charge, CHARGE_OWN) &&
				    is_kept_busy(evidence, charge)))
			continue;
		finding = charge_finding(findings, evidence, "gc", charge->key.tier, charge);
		/* A collector that shares its threads with the program also contends with them. */
		finding->explains = is_paused ? " slow-stage saturation idle-cpu " :
						" slow-stage saturation idle-cpu lock ";
		if (is_paused)
			describe_pauses(evidence, charge, finding);
		else
			describe_work(charge, finding);
	}
}

const struct detector gc_detector = { .is_of_requests = true, .conclude = conclude };
