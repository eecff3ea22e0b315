// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps the cost within a share of the machine's busy time. Busy time earns credit, and cost
 * spends it. When none is left the probes come off, since even empty ones would cost too much,
 * until there is enough for another window. So a window is paid for before it opens.
 *
 * A pause is also the one time at which tiers can be forgotten, so a crowded table brings one on.
 */
#include <linux/cpumask.h>
#include <linux/kthread.h>
#include <linux/ktime.h>
#include <linux/sched.h>

#include "budget.h"
#include "cost.h"
#include "export/export.h"
#include "export/parse.h"
#include "params.h"
#include "probes/probes.h"
#include "tracer.h"
#include "uapi/sketch.h"

#define CHECK_NS	(100 * SK_MS)
/* Unspent credit fades in about this time, so that a quiet hour pays for no dear minute. */
#define FADE_NS		(4 * SK_SECOND)
/* Tiers are not forgotten while a reader of the stream is behind. How long to wait; and to retry. */
#define CATCH_UP_NS	(5 * SK_SECOND)
#define RETRY_NS	(60 * SK_SECOND)
/* A new budget starts with what one CPU earns in this time. */
#define OPENING_NS	(250 * SK_MS)
/* A window must be able to pay for its own attaching and detaching this many times. */
#define WINDOW_WORTH	4
/* Patching the tracepoints in, or out, interrupts every other CPU about 100 times. */
#define PATCH_NS	(250 * 1000ULL)

/* All under the tracer's lock, but for @task and @changed. */
static struct {
	struct task_struct *task;
	bool changed;
	bool no_room;		/* the last pause could not forget any tier */
	unsigned int budget, holds;
	s64 credit_ns;
	s64 drain_per_ms;	/* how fast the credit fell, when last tracing */
	u64 switching_ns;	/* the cost of the last start and stop */
	u64 checked_ns;
	struct sk_cost checked;
} governor;

static s64 earned_by(u64 busy_ns)
{
	return mul_u64_u64_div_u64(busy_ns, governor.budget * SKETCH_BUDGET_AIM_PERCENT,
				   SK_BUDGET_WHOLE * 100);
}

static void update_credit(void)
{
	const struct sk_cost *old = &governor.checked;
	struct sk_cost cost = sk_cost_read();
	u64 now = ktime_get_ns(), passed = now - governor.checked_ns;
	s64 drain = cost.own_ns - old->own_ns + cost.readers_ns - old->readers_ns -
		    earned_by(sk_elapsed(old->busy_ns, cost.busy_ns));

	if (sk_tracer.state == SK_TRACING) {
		governor.drain_per_ms = div64_s64(drain, div_u64(passed, SK_MS) + 1);
		if (governor.credit_ns > 0)
			drain += mul_u64_u64_div_u64(governor.credit_ns, min(passed, FADE_NS), FADE_NS);
	}
	governor.credit_ns -= drain;
	governor.checked = cost;
	governor.checked_ns = now;
}

/* Returns what that cost. */
static u64 switch_tracing(bool on)
{
	struct sk_stopwatch watch = sk_stopwatch_start();
	u64 elsewhere_ns = PATCH_NS * (num_online_cpus() - 1);

	if (on)
		sk_tracer_start();
	else
		sk_tracer_stop(SK_PAUSED);
	sk_cost_add_own(elsewhere_ns);
	return sk_stopwatch_read(&watch) + elsewhere_ns;
}

static long until_credit_ends(void)
{
	u64 ns = CHECK_NS;

	if (governor.drain_per_ms > 0 && governor.budget < SK_BUDGET_WHOLE)
		ns = min(ns, div64_u64(max(governor.credit_ns, 0LL), governor.drain_per_ms) * SK_MS);
	return nsecs_to_jiffies(ns) + 1;
}

static bool can_pay(s64 ns)
{
	return governor.credit_ns >= ns || governor.budget == SK_BUDGET_WHOLE;
}

/* A stalled reader of the stream must not keep tracing paused. */
static bool must_make_room(void)
{
	return sk_tiers_are_crowded() &&
	       (!governor.no_room || ktime_get_ns() - sk_tracer.changed_ns >= RETRY_NS);
}

/* Returns the jiffies until the next call. */
static long govern(void)
{
	u64 pause_ns = sk_params.pause_ms * SK_MS, paused_ns;

	if (!governor.budget || governor.holds || sk_tracer.state == SK_STOPPED)
		return MAX_SCHEDULE_TIMEOUT;
	update_credit();
	if (sk_tracer.state == SK_TRACING) {
		if (can_pay(1) && !must_make_room())
			return until_credit_ends();
		governor.switching_ns += switch_tracing(false);
		return nsecs_to_jiffies(pause_ns) + 1;
	}
	paused_ns = ktime_get_ns() - sk_tracer.changed_ns;
	if (paused_ns < pause_ns || !can_pay(WINDOW_WORTH * governor.switching_ns))
		return nsecs_to_jiffies(pause_ns / 2) + 1;
	if (sk_tiers_are_crowded())
		sk_stream_recycle_tiers();
	governor.no_room = sk_tiers_are_crowded();
	if (governor.no_room && paused_ns < pause_ns + CATCH_UP_NS)
		return nsecs_to_jiffies(CHECK_NS);
	governor.switching_ns = switch_tracing(true);
	return until_credit_ends();
}

static int run_governor(void *unused)
{
	u64 charged_ns = 0, runtime_ns;
	long timeout;

	while (!kthread_should_stop()) {
		runtime_ns = READ_ONCE(current->se.sum_exec_runtime);
		sk_cost_add_own(runtime_ns - charged_ns);
		charged_ns = runtime_ns;
		mutex_lock(&sk_tracer.lock);
		WRITE_ONCE(governor.changed, false);
		timeout = govern();
		mutex_unlock(&sk_tracer.lock);
		set_current_state(TASK_IDLE);
		if (!READ_ONCE(governor.changed) && !kthread_should_stop())
			schedule_timeout(timeout);
		__set_current_state(TASK_RUNNING);
	}
	return 0;
}

void sk_budget_set(unsigned int hundredths)
{
	lockdep_assert_held(&sk_tracer.lock);
	governor.budget = hundredths;
	governor.credit_ns = earned_by(OPENING_NS);
	governor.drain_per_ms = 0;
	governor.switching_ns = 0;
	governor.checked = sk_cost_read();
	governor.checked_ns = ktime_get_ns();
	WRITE_ONCE(governor.changed, true);
	wake_up_process(governor.task);
}

unsigned int sk_budget_get(void)
{
	return governor.budget;
}

void sk_budget_hold(void)
{
	lockdep_assert_held(&sk_tracer.lock);
	governor.holds++;
	if (sk_tracer.state == SK_PAUSED)
		sk_tracer_start();
}

void sk_budget_release(void)
{
	if (!--governor.holds)
		sk_budget_set(governor.budget);
}

int sk_budget_init(void)
{
	governor.task = kthread_run(run_governor, NULL, "sketchd/budget");
	if (IS_ERR(governor.task))
		return PTR_ERR(governor.task);
	/* The load that it guards must not keep it from its work. */
	set_user_nice(governor.task, MIN_NICE);
	return 0;
}

void sk_budget_exit(void)
{
	kthread_stop(governor.task);
}
