/* SPDX-License-Identifier: GPL-2.0 */
/* What detectors report, and the measures that they share. */
#ifndef SKETCH_WHY_FINDINGS_H
#define SKETCH_WHY_FINDINGS_H

#include "lib/text.h"
#include "model/names.h"
#include "why/graph.h"

/* Time that somebody lost, and when. */
struct loss {
	__u64 count, ns, first_ns, last_ns;
};

/* Its strings are its own, and escaped. */
struct finding {
	const char *cause;
	__u16 victim_tier, culprit_tier;
	char *culprit, *victim, *object, *evidence, *next;
	__u64 lost_ns;

	/* An estimate: the victim would get this many times as much done, @given that. */
	double speedup;
	const char *given;

	/* The causes, between spaces, that for its tiers are only symptoms of this one. */
	const char *explains;
};

struct findings {
	struct finding *items;
	size_t count;
};

/* Good until the next call. The culprit and victim are named after their tiers. */
struct finding *finding_add(struct findings *findings, const struct evidence *evidence,
			    const char *cause, __u16 culprit, __u16 victim, __u64 lost_ns);

/* Drop the symptoms, and put the worst first. */
void findings_rank(struct findings *findings);
void findings_free(struct findings *findings);

void loss_add(struct loss *loss, __u64 count, __u64 ns, __u64 from, __u64 until);
void loss_add_blame(struct loss *loss, const struct blame *blame);

/* Is it worth a finding, beside the length of the capture and the victim's own work? */
bool loss_matters(const struct evidence *evidence, const struct loss *loss, __u16 victim);

/* If the victim got @lost_ns back, and could use @spare_ns more of the CPUs. */
double speedup_of(const struct evidence *evidence, __u16 victim, __u64 lost_ns, __u64 spare_ns);

static inline double share_of(__u64 part, __u64 whole)
{
	return whole ? 100.0 * min(part, whole) / whole : 0;
}

static inline struct str name_of(const struct evidence *evidence, __u16 tier)
{
	return tier_str(evidence->capture, tier);
}

static inline const char *cgroup_of(const struct evidence *evidence, __u16 tier)
{
	return evidence->capture->tiers[tier].cgroup;
}

/* "4 threads of worker" */
struct str threads_str(const struct evidence *evidence, __u16 tier);

/* What the blame's victim waited on: "futex 0x7f3a1c000b40", "a kernel lock", "pipe:[7]". */
struct str awaited_str(const struct blame *blame);

static inline __u64 loss_span(const struct evidence *evidence, const struct loss *loss)
{
	return traced_ns(evidence, loss->first_ns, loss->last_ns);
}

#endif
