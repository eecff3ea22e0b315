// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps the whole service within the budget. The module keeps itself, and the reading of its
 * stream, within 70% of it; the workers live on what is left. A review waits until it is paid
 * for. A save cannot wait, so it is paid for afterwards, by the module if need be.
 */
#include <math.h>

#include "lib/util.h"
#include "uapi/sketch.h"
#include "watch/watch.h"

/* The module's cost is an estimate, so only this much of the budget is spent. */
#define AIM		0.8
#define MODULE_AIM	(SKETCH_BUDGET_AIM_PERCENT / 100.0)
/* Unspent credit fades in about this time, so that a quiet hour pays for no dear minute. */
#define FADE_NS		(60 * SEC)
/* Budget or none, reviews take at most a hundredth of one CPU. */
#define REST_TIMES	100
/* However deep the debt, a review comes this often. */
#define LONGEST_WAIT_NS	(300 * SEC)
#define MOST_HALVINGS	3
#define LEAST_PERCENT	0.01

void purse_init(struct purse *purse, double percent, __u64 now_ns)
{
	*purse = (struct purse){
		.percent = percent, .counted.now_ns = now_ns, .reviewed_at_ns = now_ns
	};
}

static bool has_limit(const struct purse *purse)
{
	return purse->percent > 0 && purse->percent < 100;
}

static void fade(struct purse *purse, __u64 passed_ns)
{
	__s64 unspent_ns = purse->credit_ns - (__s64)purse->review_ns;

	if (unspent_ns > 0)
		purse->credit_ns -= unspent_ns * fmin(1, (double)passed_ns / FADE_NS);
}

/* No budget is set that would not bind. */
static void settle_saves(struct purse *purse, double budget_ns, __u64 traced_ns)
{
	if (purse->credit_ns >= 0) {
		purse->halvings = 0;
		purse->owes_save = false;
	} else if (purse->owes_save && purse->halvings < MOST_HALVINGS &&
		   traced_ns > budget_ns * MODULE_AIM / (2U << purse->halvings)) {
		purse->halvings++;
		purse->owes_save = false;
	}
}

void purse_end_round(struct purse *purse, const struct spending *totals)
{
	const struct spending old = purse->counted;
	double budget_ns = max(totals->busy_ns - old.busy_ns, totals->now_ns - old.now_ns) *
			   purse->percent / 100;
	__u64 reading_ns = totals->readers_ns - old.readers_ns;
	__u64 traced_ns = totals->module_ns - old.module_ns + reading_ns;
	__u64 standing_ns = span(old.service_ns + reading_ns, totals->service_ns);

	purse->counted = *totals;
	/* What an operator's command has cost is not the service's debt. */
	if (!has_limit(purse) || totals->held_ns > old.held_ns)
		return;
	fade(purse, totals->now_ns - old.now_ns);
	/* What a small budget cannot pay of the rounds is no debt, or it would never be paid. */
	purse->credit_ns += budget_ns * AIM - traced_ns -
			    fmin(standing_ns, budget_ns * (AIM - MODULE_AIM));
	settle_saves(purse, budget_ns, traced_ns);
}

bool purse_grant_review(struct purse *purse)
{
	__u64 waited_ns = purse->counted.now_ns - purse->reviewed_at_ns;

	if (waited_ns < REST_TIMES * purse->review_ns ||
	    (has_limit(purse) && waited_ns < LONGEST_WAIT_NS &&
	     purse->credit_ns < (__s64)purse->review_ns))
		return false;
	purse->reviewed_at_ns = purse->counted.now_ns;
	return true;
}

void purse_pay_review(struct purse *purse, __u64 cpu_ns)
{
	purse->credit_ns -= cpu_ns;
	purse->review_ns = cpu_ns;
}

void purse_pay_save(struct purse *purse, __u64 cpu_ns)
{
	purse->credit_ns -= cpu_ns;
	purse->owes_save = true;
}

double purse_module_percent(const struct purse *purse)
{
	if (!purse->halvings)
		return purse->percent;
	return fmax(purse->percent / (1U << purse->halvings), LEAST_PERCENT);
}

__u64 purse_debt_ns(const struct purse *purse)
{
	return has_limit(purse) && purse->credit_ns < 0 ? -purse->credit_ns : 0;
}
