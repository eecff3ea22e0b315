// SPDX-License-Identifier: GPL-2.0
#include "lib/util.h"
#include "sched/figures.h"

const struct quantile quantiles[QUANTILES] = {
	{ "p50", 500 }, { "p99", 990 }, { "p99.9", 999 }, { "max", 1000 },
};

const char *const spread_names[SPREADS] = {
	[SPREAD_WAKEUP] = "wakeup",
	[SPREAD_PREEMPT] = "preempt",
	[SPREAD_RUN] = "run",
};

const char *const sum_names[SUMS] = {
	[SUM_WAKEUPS] = "wakeups",
	[SUM_PREEMPTIONS] = "preemptions",
	[SUM_BUSY_WAKEUPS] = "busy_wakeups",
	[SUM_MISPLACED] = "misplaced",
	[SUM_MIGRATIONS] = "migrations",
	[SUM_MIGRATIONS_SMT] = "migrations_smt",
	[SUM_MIGRATIONS_CACHE] = "migrations_cache",
	[SUM_MIGRATIONS_NODE] = "migrations_node",
	[SUM_MIGRATIONS_REMOTE] = "migrations_remote",
	[SUM_RUN_NS] = "cpu",
	[SUM_QUEUED_NS] = "queued",
	[SUM_BESIDE_IDLE_NS] = "beside_idle",
	[SUM_THROTTLED_NS] = "throttled",
};

void figures_merge(struct figures *into, const struct figures *from)
{
	for (unsigned int i = 0; i < SPREADS; i++)
		histogram_merge(&into->spreads[i], &from->spreads[i]);
	for (unsigned int i = 0; i < SUMS; i++)
		into->sums[i] += from->sums[i];
	into->unfinished_ns = max(into->unfinished_ns, from->unfinished_ns);
}

void figures_free(struct figures *figures)
{
	for (unsigned int i = 0; i < SPREADS; i++)
		histogram_free(&figures->spreads[i]);
}
