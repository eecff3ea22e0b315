// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps the whole service within the CPU budget. The module keeps itself, and the reading of its
 * stream, within 70% of it. What is left becomes credit for the workers. A review waits until there
 * is enough credit. A save cannot wait, so it runs up a debt, which is repaid if need be by halving
 * the module's budget.
 */
#include <math.h>

#include "watch/watch.h"

/* The module's cost is an estimate, so only this much of the budget is spent. */
#define AIM		0.8
#define MODULE_AIM	(SKETCH_BUDGET_AIM_PERCENT / 100.0)
/* Unspent credit decays in about this time, so that a quiet hour cannot fund a costly minute. */
#define DECAY_NS	(60 * SEC)
/* Budget or none, reviews take at most a hundredth of one CPU. */
#define REST_TIMES	100
/* However deep the debt, a review comes this often. */
#define LONGEST_WAIT_NS	(300 * SEC)
#define MOST_HALVINGS	3
#define LEAST_PERCENT	0.01

void budget_init(struct budget *budget, double percent, __u64 now_ns)
{
	*budget = (struct budget){
		.percent = percent, .counted.now_ns = now_ns, .reviewed_at_ns = now_ns
	};
}

static bool has_limit(const struct budget *budget)
{
	return budget->percent > 0 && budget->percent < 100;
}

static void decay_credit(struct budget *budget, __u64 passed_ns)
{
	__s64 unspent_ns = budget->credit_ns - (__s64)budget->review_ns;

	if (unspent_ns > 0)
		budget->credit_ns -= unspent_ns * fmin(1, (double)passed_ns / DECAY_NS);
}

/* The module's budget is halved only if the lower limit would cut its cost. */
static void settle_saves(struct budget *budget, double budget_ns, __u64 traced_ns)
{
	if (budget->credit_ns >= 0) {
		budget->halvings = 0;
		budget->owes_save = false;
	} else if (budget->owes_save && budget->halvings < MOST_HALVINGS &&
		   traced_ns > budget_ns * MODULE_AIM / (2U << budget->halvings)) {
		budget->halvings++;
		budget->owes_save = false;
	}
}

void budget_end_interval(struct budget *budget, const struct cpu_totals *totals)
{
	const struct cpu_totals old = budget->counted;
	double budget_ns = max(totals->busy_ns - old.busy_ns, totals->now_ns - old.now_ns) *
			   budget->percent / 100;
	__u64 reading_ns = totals->readers_ns - old.readers_ns;
	__u64 traced_ns = totals->module_ns - old.module_ns + reading_ns;
	__u64 overhead_ns = span(old.service_ns + reading_ns, totals->service_ns);

	budget->counted = *totals;
	/* What an operator's command has cost is not the service's debt. */
	if (!has_limit(budget) || totals->held_ns > old.held_ns)
		return;
	decay_credit(budget, totals->now_ns - old.now_ns);
	/* Overhead that a small budget cannot cover is no debt: it could never be repaid. */
	budget->credit_ns += budget_ns * AIM - traced_ns -
			     fmin(overhead_ns, budget_ns * (AIM - MODULE_AIM));
	settle_saves(budget, budget_ns, traced_ns);
}

bool budget_grant_review(struct budget *budget)
{
	__u64 waited_ns = budget->counted.now_ns - budget->reviewed_at_ns;

	if (waited_ns < REST_TIMES * budget->review_ns ||
	    (has_limit(budget) && waited_ns < LONGEST_WAIT_NS &&
	     budget->credit_ns < (__s64)budget->review_ns))
		return false;
	budget->reviewed_at_ns = budget->counted.now_ns;
	return true;
}

void budget_pay_review(struct budget *budget, __u64 cpu_ns)
{
	budget->credit_ns -= cpu_ns;
	budget->review_ns = cpu_ns;
}

void budget_pay_save(struct budget *budget, __u64 cpu_ns)
{
	budget->credit_ns -= cpu_ns;
	budget->owes_save = true;
}

double budget_module_percent(const struct budget *budget)
{
	if (!budget->halvings)
		return budget->percent;
	return fmax(budget->percent / (1U << budget->halvings), LEAST_PERCENT);
}

__u64 budget_debt_ns(const struct budget *budget)
{
	return has_limit(budget) && budget->credit_ns < 0 ? -budget->credit_ns : 0;
}
