// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps the cost within a share of the machine by pausing. The cost is the
 * stitchers' CPU time plus the time of a sample of the probes. It leaves out the
 * kernel's dispatch to them, and the pausing itself.
 */
#include <linux/cpumask.h>
#include <linux/ktime.h>
#include <linux/workqueue.h>

#include "budget.h"
#include "probes/probes.h"
#include "tracer.h"
#include "workers.h"

#define PERIOD		(HZ / 4)
#define MAX_PAUSE_NS	(60 * SK_SECOND)

static unsigned int budget;
static u64 window_ns, window_cost_ns;

static u64 cost_ns(void)
{
	return sk_probes_metered_ns() + sk_workers_runtime_ns();
}

static void open_window(void)
{
	window_ns = ktime_get_ns();
	window_cost_ns = cost_ns();
}

/* How long to pause, for the window and the pause together to meet the budget. */
static u64 overdraft_ns(void)
{
	u64 earned_in = div_u64((cost_ns() - window_cost_ns) * 10000, budget * num_online_cpus());

	return min(sk_elapsed(ktime_get_ns() - window_ns, earned_in), MAX_PAUSE_NS);
}

static void govern(struct work_struct *work)
{
	u64 pause = 0;

	mutex_lock(&sk_tracer.lock);
	if (sk_tracer.state == SK_PAUSED)
		sk_tracer_start();
	else if (sk_tracer.state == SK_TRACING && budget)
		pause = overdraft_ns();
	if (pause)
		sk_tracer_stop(SK_PAUSED);
	open_window();
	if (budget)
		queue_delayed_work(system_long_wq, to_delayed_work(work),
				   pause ? nsecs_to_jiffies(pause) + 1 : PERIOD);
	mutex_unlock(&sk_tracer.lock);
}

static DECLARE_DELAYED_WORK(governor, govern);

void sk_budget_set(unsigned int hundredths)
{
	lockdep_assert_held(&sk_tracer.lock);
	budget = hundredths;
	sk_tracer.metered = budget;
	open_window();
	if (budget)
		mod_delayed_work(system_long_wq, &governor, PERIOD);
}

unsigned int sk_budget_get(void)
{
	return budget;
}

void sk_budget_exit(void)
{
	cancel_delayed_work_sync(&governor);
}
