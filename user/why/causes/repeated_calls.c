// SPDX-License-Identifier: GPL-2.0
/* One request calls one tier many times in a row. */
#include "why/detector.h"

static void conclude(const struct evidence *evidence, void *state, struct findings *findings)
{
	struct charge *charge;

	hashmap_for_each(charge, &evidence->services->charges) {
		struct finding *finding;
		double calls;

		if (!needs_finding(evidence, charge, CHARGE_CALLS))
			continue;
		calls = (double)charge->calls / charge->held.count;
		finding = charge_finding(findings, evidence, "repeated-calls", charge->key.tier,
					 charge);
		replace(&finding->object, tier_str(evidence->capture, charge->peer.choice).text);
		append(&finding->evidence,
		       "%s called %s %.0f times for each request, one call after another. A call "
		       "took %s, with the work around it.",
		       finding->culprit, name_of(evidence, charge->peer.choice).text, calls,
		       time_str(charge->held.ns / max(charge->calls, 1)).text);
		append(&finding->next,
		       "Make %s ask for everything at once: a join, a batch or a pipeline. Or "
		       "keep the answers.",
		       finding->culprit);
		finding_figure(finding, "calls", calls);
		finding_time(finding, "call_ns", charge->held.ns / max(charge->calls, 1));
		finding->speedup = min(finding->speedup, calls);
		finding->given = "at most, for those requests, with one call";
	}
}

const struct detector repeated_calls_detector = { .is_of_requests = true, .conclude = conclude };
