// SPDX-License-Identifier: GPL-2.0
/* The list of findings: one for each cause, the worst first. */
#include <stdlib.h>
#include <string.h>

#include "why/detector.h"

#define MOST_NAMED	4

struct finding *finding_add(struct findings *findings, const struct evidence *evidence,
			    const char *cause, __u16 culprit, __u16 victim, __u64 lost_ns)
{
	struct finding *finding = array_add(findings->items, findings->count);

	*finding = (struct finding){
		.cause = cause,
		.victim_tier = victim,
		.culprit_tier = culprit,
		.lost_ns = lost_ns,
		.portion = 1,
		.speedup = speedup_of(evidence, victim, lost_ns, evidence->spare_ns),
	};
	replace(&finding->culprit, name_of(evidence, culprit).text);
	replace(&finding->victim, name_of(evidence, victim).text);
	replace(&finding->culprit_key, tier_str(evidence->capture, culprit).text);
	replace(&finding->victim_key, tier_str(evidence->capture, victim).text);
	replace(&finding->object, "");
	return finding;
}

void finding_blame(struct finding *finding, const char *culprit)
{
	replace(&finding->culprit, culprit);
	replace(&finding->culprit_key, culprit);
}

void finding_figure(struct finding *finding, const char *name, double value)
{
	if (finding->nr_figures < MAX_FIGURES)
		finding->figures[finding->nr_figures++] = (struct figure){ name, value };
}

void finding_free(struct finding *finding)
{
	free(finding->identity);
	free(finding->culprit);
	free(finding->victim);
	free(finding->culprit_key);
	free(finding->victim_key);
	free(finding->object);
	free(finding->evidence);
	free(finding->next);
}

static bool explains(const struct finding *cause, const struct finding *symptom)
{
	const char *word = cause->explains ? strstr(cause->explains, symptom->cause) : NULL;

	if (!word || word[-1] != ' ' || word[strlen(symptom->cause)] != ' ')
		return false;
	if (cause->is_of_requests)
		return symptom->cost_ns < cause->cost_ns &&
		       (symptom->culprit_tier == cause->culprit_tier ||
			symptom->victim_tier == cause->culprit_tier);
	/* What the requests show has been told apart from other causes already, if it could be. */
	if (symptom->is_of_requests &&
	    (cause->cost.charge || cause->cost_ns < symptom->cost_ns / 2))
		return false;
	/* A wait for a lock that has ended counts in only one of the two. */
	if (!strcmp(symptom->cause, "lock") && !symptom->stands &&
	    cause->lost_ns < symptom->lost_ns / 2)
		return false;
	return symptom->culprit_tier == cause->culprit_tier ||
	       symptom->culprit_tier == cause->victim_tier;
}

static int worst_first(const void *left, const void *right)
{
	const struct finding *a = left, *b = right;

	return compare(b->cost_ns, a->cost_ns) ?: compare(b->lost_ns, a->lost_ns) ?:
	       strcmp(a->cause, b->cause) ?: compare(a->victim_tier, b->victim_tier);
}

static bool has_same_cause(const struct finding *a, const struct finding *b)
{
	return a->identity && b->identity && !strcmp(a->cause, b->cause) &&
	       !strcmp(a->identity, b->identity);
}

/* Take in the lesser findings, up to @end, that have the cause of @worst, and mark them. */
static void merge(struct finding *worst, const struct finding *end, bool *is_merged)
{
	unsigned int others = 0;
	__u64 others_ns = 0;

	for (const struct finding *other = worst + 1; other < end; other++) {
		if (is_merged[other - worst] || !has_same_cause(worst, other))
			continue;
		is_merged[other - worst] = true;
		worst->lost_ns += other->lost_ns;
		worst->cost_ns += other->cost_ns;
		if (other->cost.charge && worst->cost.charge && !worst->cost.is_tail &&
		    other->cost.charge->key.service == worst->cost.charge->key.service)
			worst->cost.ns += other->cost.ns;
		if (other->victim_tier == worst->victim_tier || worst->is_of_requests)
			continue;
		if (others < MOST_NAMED)
			append(&worst->evidence, others ? ", %s" : " It also held up %s",
			       other->victim);
		others++;
		others_ns += other->lost_ns;
	}
	if (others > MOST_NAMED)
		append(&worst->evidence, " and %u more", others - MOST_NAMED);
	if (others)
		append(&worst->evidence, ", for %s.", time_str(others_ns).text);
}

void findings_rank(struct findings *findings)
{
	bool *is_gone = must_zalloc(findings->count, sizeof(*is_gone));
	struct finding *items = findings->items;
	size_t kept = 0;

	array_sort(items, findings->count, sizeof(*items), worst_first);
	/* Of two that would explain each other, the worse stays. */
	for (size_t i = 0; i < findings->count; i++)
		for (size_t j = 0; j < findings->count && !is_gone[i] && items[i].explains; j++)
			is_gone[j] |= !has_same_cause(&items[i], &items[j]) && i != j &&
				      explains(&items[i], &items[j]);
	for (size_t i = 0; i < findings->count; i++) {
		if (is_gone[i]) {
			finding_free(&items[i]);
			continue;
		}
		merge(&items[i], items + findings->count, is_gone + i);
		items[kept++] = items[i];
	}
	findings->count = kept;
	array_sort(items, kept, sizeof(*items), worst_first);
	free(is_gone);
}

void findings_free(struct findings *findings)
{
	for (size_t i = 0; i < findings->count; i++)
		finding_free(&findings->items[i]);
	free(findings->items);
}
