// SPDX-License-Identifier: GPL-2.0
/* Requests lie unread, or unaccepted, until one of a tier's workers is free. */
#include "why/detector.h"

void advise_wider_pool(struct finding *finding, const char *tier, unsigned int width)
{
	append(&finding->next,
	       "Raise the limit of %u on connections or calls in %s, if what it calls can take "
	       "more.", width, tier);
}

static void conclude(const struct evidence *evidence, void *state, struct findings *findings)
{
	struct charge *charge;

	hashmap_for_each(charge, &evidence->services->charges) {
		unsigned int workers = evidence->services->roles[charge->key.tier].threads;
		struct finding *finding;

		if (!needs_finding(evidence, charge, CHARGE_POOL))
			continue;
		finding = charge_finding(findings, evidence, "pool", charge->key.tier, charge);
		replace(&finding->object, count_str(workers, "worker").text);
		append(&finding->evidence,
		       "Each request waited %s for a free worker. %s has %s, which %s.",
		       time_str(finding->cost.ns / finding->cost.count).text, finding->culprit,
		       finding->object, behind_str(evidence, charge).text);
		append(&finding->next,
		       "Give %s more workers%s, or make each request hold one for less time.",
		       finding->culprit,
		       mostly_behind(charge) == DOING_RUN ? " if there are CPUs to spare" : "");
		finding_figure(finding, "workers", workers);
		finding->given = "for those requests, with a worker always free";
	}
}

const struct detector pool_detector = { .is_of_requests = true, .conclude = conclude };
