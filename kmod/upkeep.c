// SPDX-License-Identifier: GPL-2.0
/* What lets the module stay loaded for good: marks of the recent, room for tiers, larger tables. */
#include <linux/cpumask.h>
#include <linux/ktime.h>

#include "params.h"
#include "probes/probes.h"
#include "tracer.h"
#include "upkeep.h"
#include "workers.h"

#define RETRY_NS	(60 * SK_SECOND)

/* Under the tracer's lock. */
static bool must_renew;
static u64 refused_until_ns;

/* Nothing is added to the totals while tracing is off, so marks that fell due then can be late. */
void sk_upkeep_mark(void)
{
	struct sk_marks *marks = &sk_tracer.marked_ns;
	u64 now = ktime_get_ns();
	unsigned int cpu;

	lockdep_assert_held(&sk_tracer.lock);
	if (now - marks->newer > 2 * SK_MARK_PERIOD_NS)
		marks->newer = now - 2 * SK_MARK_PERIOD_NS;
	while (now - marks->newer >= SK_MARK_PERIOD_NS) {
		sk_workers_gather();
		mutex_lock(&sk_workers[0].lock);
		sk_shapes_mark(&sk_workers[0].stitcher->shapes);
		sk_edges_mark(&sk_workers[0].stitcher->edges);
		mutex_unlock(&sk_workers[0].lock);
		for_each_possible_cpu(cpu)
			sk_probes_cpu_mark(cpu, now);
		sk_marks_take(marks, marks->newer + SK_MARK_PERIOD_NS);
	}
}

void sk_upkeep_tiers(void)
{
	unsigned int i;

	lockdep_assert_held(&sk_tracer.lock);
	/* A second time, for a probe that had found a tier just before it went. */
	if (must_renew)
		sk_tiers_renew();
	must_renew = sk_tiers_are_crowded();
	if (!must_renew)
		return;
	sk_tiers_forget_unused();
	sk_tiers_renew();
	for (i = 0; i < sk_params.stitchers; i++) {
		mutex_lock(&sk_workers[i].lock);
		sk_stitcher_forget(sk_workers[i].stitcher, sk_tier_is_gone);
		mutex_unlock(&sk_workers[i].lock);
	}
}

/* Has the machine outgrown the tables? */
bool sk_upkeep_must_grow(void)
{
	struct sk_sizes wanted = sk_params_fit();

	return memcmp(&wanted, &sk_params.sizes, sizeof(wanted)) && ktime_get_ns() >= refused_until_ns;
}

/* Tracing is off, and all is stitched. What cannot be had stays as it was. */
void sk_upkeep_grow(void)
{
	struct sk_sizes wanted = sk_params_fit();

	lockdep_assert_held(&sk_tracer.lock);
	if (sk_probes_grow(&wanted) || sk_workers_grow(&wanted)) {
		pr_warn("no memory for larger tables; trying again in a minute\n");
		refused_until_ns = ktime_get_ns() + RETRY_NS;
	}
}
