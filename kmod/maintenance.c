// SPDX-License-Identifier: GPL-2.0
/*
 * Periodic work that lets the module stay loaded indefinitely: checkpoints for the
 * recent figures, reclaiming tiers, and growing the tables.
 */
#include <linux/cpumask.h>
#include <linux/ktime.h>

#include "params.h"
#include "probes/probes.h"
#include "tracer.h"
#include "maintenance.h"
#include "workers.h"

#define RETRY_NS	(60 * SKE_SECOND)

/* Under the tracer's lock. */
static bool must_renew;
static u64 refused_until_ns;

static void checkpoint_counters(void)
{
	u64 counters[SKE_COUNTERS];
	unsigned int i;

	ske_tracer_counters(counters);
	for (i = 0; i < SKE_COUNTERS; i++)
		ske_checkpoints_take(&ske_tracer.counters[i], counters[i]);
	ske_checkpoints_take(&ske_tracer.elapsed, ske_tracer_elapsed_ns());
}

/* Totals do not change while tracing is off, so checkpoints due in that time can be taken late. */
void ske_totals_checkpoint(void)
{
	struct ske_checkpoints *checkpoints = &ske_tracer.checkpoint_ns;
	u64 now = ktime_get_ns();
	unsigned int cpu;

	lockdep_assert_held(&ske_tracer.lock);
	if (now - checkpoints->newer > 2 * SKE_CHECKPOINT_NS)
		checkpoints->newer = now - 2 * SKE_CHECKPOINT_NS;
	while (now - checkpoints->newer >= SKE_CHECKPOINT_NS) {
		ske_workers_gather();
		mutex_lock(&ske_workers[0].lock);
		ske_shapes_checkpoint(&ske_workers[0].stitcher->shapes);
		ske_edges_checkpoint(&ske_workers[0].stitcher->edges);
		mutex_unlock(&ske_workers[0].lock);
		for_each_possible_cpu(cpu)
			ske_probes_cpu_checkpoint(cpu, now);
		checkpoint_counters();
		ske_checkpoints_take(checkpoints, checkpoints->newer + SKE_CHECKPOINT_NS);
	}
}

void ske_tiers_reclaim(void)
{
	unsigned int i;

	lockdep_assert_held(&ske_tracer.lock);
	/* Renew once more, for probes that looked a tier up just before it was forgotten. */
	if (must_renew)
		ske_tiers_renew();
	must_renew = ske_tiers_are_crowded();
	if (!must_renew)
		return;
	ske_tiers_forget_unused();
	ske_tiers_renew();
	for (i = 0; i < ske_params.stitchers; i++) {
		mutex_lock(&ske_workers[i].lock);
		ske_stitcher_forget(ske_workers[i].stitcher, ske_tier_is_gone);
		mutex_unlock(&ske_workers[i].lock);
	}
}

/* Has the machine outgrown the tables? */
bool ske_tables_must_grow(void)
{
	struct ske_sizes wanted = ske_params_fit();

	return memcmp(&wanted, &ske_params.sizes, sizeof(wanted)) &&
	       ktime_get_ns() >= refused_until_ns;
}

/* Tracing must be off, and the rings drained. A table that cannot grow keeps its size. */
void ske_tables_grow(void)
{
	struct ske_sizes wanted = ske_params_fit();

	lockdep_assert_held(&ske_tracer.lock);
	if (ske_probes_grow(&wanted) || ske_workers_grow(&wanted)) {
		pr_warn("no memory for larger tables; trying again in a minute\n");
		refused_until_ns = ktime_get_ns() + RETRY_NS;
	}
}
