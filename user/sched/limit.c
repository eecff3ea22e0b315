// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <string.h>

#include "lib/text.h"
#include "lib/util.h"
#include "model/names.h"
#include "sched/limit.h"

/* Returns whether any tier is in the scope. */
static bool gather(const struct limit *limit, const struct sched *sched, struct figures *figures)
{
	const struct focus scope = { .comm = limit->scope };
	const struct sched_row *row;
	bool found = false;

	if (!limit->scope[0]) {
		figures_merge(figures, &sched->total);
		return sched_saw_focus(sched);
	}
	map_for_each(row, &sched->rows[BY_TIER]) {
		if (focus_matches(&scope, &sched->capture->tiers[row->tier], 0, 0)) {
			figures_merge(figures, &row->figures);
			found = true;
		}
	}
	return found;
}

/* The other losses are of sketches' detail, which these figures do not use. */
static bool hides_records(const struct limit *limit, const char *loss)
{
	return after_prefix(loss, "lost_") || !strcmp(loss, "folded_threads") ||
	       (limit->scope[0] && !strcmp(loss, "folded_tiers"));
}

static struct str doubt_of_capture(const struct limit *limit, const struct sched *sched)
{
	const struct losses *losses = &sched->losses;

	if (losses->stopped)
		return strf("the module was not tracing");
	if (sched->capture->state != CAPTURE_WHOLE)
		return strf("the capture is cut short or damaged");
	for (enum lack lack = LACK_SWITCHES; lack <= LACK_WAKEUPS; lack++)
		if (lacks(losses, lack))
			return strf("the imported recording lacks %s", lack_texts[lack].what);
	for (unsigned int i = 0; i < losses->count; i++)
		if (hides_records(limit, losses->items[i].name))
			return strf("records are missing: %s=%llu", losses->items[i].name,
				    losses->items[i].count);
	return strf("%s", limit->scope[0] && sched->folded[BY_TIER] ? "there are too many tiers" : "");
}

static const char *doubt_of_figure(const struct limit *limit, const struct sched *sched,
				   const struct figures *figures)
{
	if (!limit->quantile)
		return sched_lacks(sched, limit->sum) ?: "";
	return figures->spreads[limit->spread].count || limit->value ? "" : "there are no samples";
}

static bool is_within(const struct limit *limit, __u64 value)
{
	return value == limit->bound ? limit->or_equal : (value > limit->bound) == limit->above;
}

static __u64 value_of(const struct limit *limit, const struct figures *figures)
{
	__u64 value;

	if (!limit->quantile)
		return figures->sums[limit->sum];
	value = histogram_quantile(&figures->spreads[limit->spread], limit->quantile->permille);
	/* A thread starved to the end gave no sample, and may have been woken or preempted. */
	if (limit->spread != SPREAD_RUN && limit->quantile->permille == 1000 && !limit->above &&
	    !is_within(limit, figures->unfinished_ns))
		return max(value, figures->unfinished_ns);
	return value;
}

void limit_judge(struct limit *limit, const struct sched *sched)
{
	struct str doubt = doubt_of_capture(limit, sched);
	struct figures figures = {};
	bool found = gather(limit, sched, &figures);

	limit->value = value_of(limit, &figures);
	if (!doubt.text[0])
		doubt = strf("%s", found ? doubt_of_figure(limit, sched, &figures) :
					   "no such thread ran");
	snprintf(limit->doubt, sizeof(limit->doubt), "%.*s", (int)sizeof(limit->doubt) - 1, doubt.text);
	limit->holds = !limit->doubt[0] && is_within(limit, limit->value);
	figures_free(&figures);
}
