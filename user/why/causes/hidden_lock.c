// SPDX-License-Identifier: GPL-2.0
/* Locks and pools that the module did not call so, and that are inferred from the requests. */
#include "why/detector.h"

static void describe(const struct admission *admission, struct finding *finding)
{
	replace(&finding->object, "inferred");
	if (admission->width == 1)
		append(&finding->evidence, "Requests passed through %s one at a time",
		       finding->culprit);
	else
		append(&finding->evidence, "Requests passed through %s %u at a time",
		       finding->culprit, admission->width);
	append(&finding->evidence, ", in %s each, while on average %.1f more waited inside it. ",
	       time_str(admission->turn_ns).text, admission->waiting);
	if (admission->by_calls)
		append(&finding->evidence,
		       "It kept %s open, and no more: a request holds its place while it waits for "
		       "the reply.", count_str(admission->width, "call").text);
	else
		append(&finding->evidence, "Their answers left evenly, and its threads mostly "
					   "idled.");
	append(&finding->evidence, " The runtime hides the %s, so it is inferred.",
	       admission->width == 1 ? "lock, or pool of one" : "pool");
	if (admission->width > 1)
		advise_wider_pool(finding, finding->culprit, admission->width);
	else
		append(&finding->next,
		       "Look in %s for a mutex that is held across a %s. In Go, the mutex and "
		       "block profiles name it.",
		       finding->culprit,
		       admission->by_calls ? "call, or a pool of one connection" : "sleep");
	finding_figure(finding, "at_a_time", admission->width);
	finding_time(finding, "turn_ns", admission->turn_ns);
	finding_figure(finding, "waiting", admission->waiting);
	finding->given = "for those requests, if none had to wait its turn";
	finding->explains = " slow-stage ";
}

static void report(const struct evidence *evidence, struct charge *charge, __u16 tier,
		   struct findings *findings)
{
	struct admission admission = admission_of(evidence->services, tier);
	struct finding *finding;

	if (!admission.width)
		return;
	finding = charge_finding(findings, evidence, admission.width == 1 ? "lock" : "pool", tier,
				 charge);
	describe(&admission, finding);
	/* The request's own turn is not lost. */
	finding->cost.ns = min(finding->cost.ns, span(finding->cost.count * admission.turn_ns,
						      finding->cost.latency_ns));
	finding->lost_ns = finding->cost.ns;
	finding->cost_ns = finding->cost.ns;
	finding->speedup = speedup_without(&finding->cost);
}

static void report_turns(const struct evidence *evidence, struct charge *charge,
			 struct findings *findings)
{
	struct finding *finding = charge_finding(findings, evidence, "lock", charge->key.tier,
						 charge);

	replace(&finding->object, "inferred");
	append(&finding->evidence,
	       "The thread of each request was blocked for %s, until another of %s let it go on. "
	       "That one %s. The lock is inferred: it may be an interpreter's.",
	       time_str(finding->cost.ns / finding->cost.count).text, finding->culprit,
	       behind_str(evidence, charge).text);
	append(&finding->next, "Hold the lock for less time, or run %s as several processes.",
	       finding->culprit);
	finding->given = "for those requests, if none had to wait its turn";
}

static void find_hidden(const struct evidence *evidence, void *state, struct findings *findings)
{
	struct charge *charge;

	hashmap_for_each(charge, &evidence->services->charges) {
		const struct sketch_sketch *example = &charge->key.service->example;

		if (needs_finding(evidence, charge, CHARGE_LOCK))
			report_turns(evidence, charge, findings);
		if (needs_finding(evidence, charge, CHARGE_OWN) &&
		    mostly_behind(charge) == DOING_PARKED)
			report(evidence, charge, charge->key.tier, findings);
		for (unsigned int i = 0; i < example->nr_stages; i++)
			if (needs_finding(evidence, charge, CHARGE_UNKNOWN))
				report(evidence, charge, example->stages[i].tier, findings);
	}
}

const struct detector hidden_lock_detector = { .is_of_requests = true, .conclude = find_hidden };
