// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps the cost within a share of the machine's busy time, or of one CPU if that is
 * more. This is a token bucket: time earns credit, and cost spends it. When the credit
 * runs out the probes are detached, since even empty probes would cost too much.
 * Tracing resumes when there is enough credit for another window, so a window is paid
 * for before it opens.
 */
#include <linux/cpumask.h>
#include <linux/kthread.h>
#include <linux/ktime.h>
#include <linux/sched.h>

#include "budget.h"
#include "cost.h"
#include "export/parse.h"
#include "params.h"
#include "tracer.h"
#include "uapi/sketch.h"
#include "maintenance.h"

#define CHECK_NS	(100 * SKE_MS)
/* Unspent credit decays in about this time, so that a quiet hour cannot pay for a costly minute. */
#define FADE_NS		(4 * SKE_SECOND)
/* A new budget starts with what one CPU earns in this time. */
#define OPENING_NS	(250 * SKE_MS)
/* A window must be able to pay for its own attaching and detaching this many times. */
#define WINDOW_WORTH	4
/* Patching the tracepoints in, or out, interrupts every other CPU about 100 times. */
#define PATCH_NS	(250 * 1000ULL)

/* Protected by the tracer's lock, except for @task and @changed. */
static struct {
	struct task_struct *task;
	bool changed;
	struct list_head leases;	/* the latest first */
	unsigned int own_budget;	/* set through the control file */
	unsigned int budget;		/* in force */
	u64 held_since_ns;		/* 0 unless a hold suspends it */
	u64 held_ns;
	s64 credit_ns;
	s64 drain_per_ms;	/* how fast the credit fell, when last tracing */
	u64 switching_ns;	/* the cost of the last start and stop */
	u64 checked_ns;
	struct ske_cost checked;
} governor = {
	.leases = LIST_HEAD_INIT(governor.leases),
};

static s64 earned_by(u64 busy_ns)
{
	return mul_u64_u64_div_u64(busy_ns, governor.budget * SKETCH_BUDGET_AIM_PERCENT,
				   SKE_BUDGET_WHOLE * 100);
}

static void update_credit(void)
{
	const struct ske_cost *old = &governor.checked;
	struct ske_cost cost = ske_cost_read();
	u64 now = ktime_get_ns(), passed = now - governor.checked_ns;
	s64 drain = cost.own_ns - old->own_ns + cost.readers_ns - old->readers_ns -
		    earned_by(max(ske_elapsed(old->busy_ns, cost.busy_ns), passed));

	if (ske_tracer.state == SKE_TRACING) {
		governor.drain_per_ms = div64_s64(drain, div_u64(passed, SKE_MS) + 1);
		if (governor.credit_ns > 0)
			drain += mul_u64_u64_div_u64(governor.credit_ns, min(passed, FADE_NS),
						     FADE_NS);
	}
	governor.credit_ns -= drain;
	governor.checked = cost;
	governor.checked_ns = now;
}

/* Returns the CPU time that the switch cost. */
static u64 switch_tracing(bool on)
{
	struct ske_stopwatch watch = ske_stopwatch_start();
	u64 elsewhere_ns = PATCH_NS * (num_online_cpus() - 1);

	if (on)
		ske_tracer_start();
	else
		ske_tracer_stop(SKE_PAUSED);
	ske_cost_add_own(elsewhere_ns);
	return ske_stopwatch_read(&watch) + elsewhere_ns;
}

static long until_credit_ends(void)
{
	u64 ns = CHECK_NS;

	if (governor.drain_per_ms > 0 && governor.budget < SKE_BUDGET_WHOLE)
		ns = min(ns,
			 div64_u64(max(governor.credit_ns, 0LL), governor.drain_per_ms) * SKE_MS);
	return nsecs_to_jiffies(ns) + 1;
}

static bool can_pay(s64 ns)
{
	return governor.credit_ns >= ns || governor.budget == SKE_BUDGET_WHOLE;
}

static void open_account(void)
{
	governor.credit_ns = earned_by(OPENING_NS);
	governor.drain_per_ms = 0;
	governor.switching_ns = 0;
	governor.checked = ske_cost_read();
	governor.checked_ns = ktime_get_ns();
}

/* Apply the leases to the budget. Returns the time left of the longest hold, or 0. */
static u64 apply_leases(void)
{
	u64 now = ktime_get_ns(), left_ns = 0;
	unsigned int budget = governor.own_budget;
	const struct ske_lease *lease;

	list_for_each_entry_reverse(lease, &governor.leases, list) {
		left_ns = max(left_ns, ske_elapsed(now, lease->held_until_ns));
		if (lease->has_budget)
			budget = lease->budget;
	}
	if (governor.held_since_ns)
		governor.held_ns += now - governor.held_since_ns;
	/* The cost during a hold is not charged to the budget. */
	if (budget != governor.budget || governor.held_since_ns) {
		governor.budget = budget;
		open_account();
	}
	governor.held_since_ns = budget && left_ns ? now : 0;
	return budget ? left_ns : 0;
}

/* Returns the jiffies until the next run. A failed resume is retried. */
static long govern(void)
{
	u64 pause_ns = ske_params.pause_ms * SKE_MS, held_ns = apply_leases();

	/* Tables grow here, so that the stitcher that saw the need can keep draining the rings. */
	if (ske_tracer.state == SKE_TRACING && ske_tables_must_grow()) {
		ske_tracer_stop(SKE_PAUSED);
		ske_tracer_start();
	}
	if (ske_tracer.state == SKE_STOPPED || !governor.budget || held_ns) {
		if (ske_tracer.state == SKE_PAUSED && ske_tracer_start())
			return HZ;
		return held_ns ? nsecs_to_jiffies(held_ns) + 1 : MAX_SCHEDULE_TIMEOUT;
	}
	update_credit();
	if (ske_tracer.state == SKE_TRACING) {
		if (can_pay(1))
			return until_credit_ends();
		governor.switching_ns += switch_tracing(false);
		return nsecs_to_jiffies(pause_ns) + 1;
	}
	if (ktime_get_ns() - ske_tracer.changed_ns < pause_ns ||
	    !can_pay(WINDOW_WORTH * governor.switching_ns))
		return nsecs_to_jiffies(pause_ns / 2) + 1;
	governor.switching_ns = switch_tracing(true);
	return until_credit_ends();
}

static int run_governor(void *unused)
{
	u64 charged_ns = 0, runtime_ns;
	long timeout;

	while (!kthread_should_stop()) {
		runtime_ns = READ_ONCE(current->se.sum_exec_runtime);
		ske_cost_add_own(runtime_ns - charged_ns);
		charged_ns = runtime_ns;
		mutex_lock(&ske_tracer.lock);
		WRITE_ONCE(governor.changed, false);
		timeout = govern();
		mutex_unlock(&ske_tracer.lock);
		set_current_state(TASK_IDLE);
		if (!READ_ONCE(governor.changed) && !kthread_should_stop())
			schedule_timeout(timeout);
		__set_current_state(TASK_RUNNING);
	}
	return 0;
}

/* Make the governor run again. */
void ske_budget_kick(void)
{
	lockdep_assert_held(&ske_tracer.lock);
	apply_leases();
	WRITE_ONCE(governor.changed, true);
	if (governor.task)
		wake_up_process(governor.task);
}

/* The control file overrides the budgets of all existing leases. */
void ske_budget_set(unsigned int hundredths)
{
	struct ske_lease *lease;

	list_for_each_entry(lease, &governor.leases, list) {
		lease->overruled |= lease->has_budget;
		lease->has_budget = false;
	}
	governor.own_budget = hundredths;
}

/* Reset the credit. With @figures, also reset the total time held. */
void ske_budget_restart(bool figures)
{
	ske_budget_kick();
	open_account();
	if (figures)
		governor.held_ns = 0;
}

unsigned int ske_budget_get(void)
{
	return governor.budget;
}

bool ske_budget_is_held(void)
{
	return governor.held_since_ns;
}

u64 ske_budget_held_ns(void)
{
	return governor.held_ns +
	       (governor.held_since_ns ? ktime_get_ns() - governor.held_since_ns : 0);
}

/* For the next SKE_HOLD_NS tracing does not pause, whatever it costs. */
int ske_lease_hold(struct ske_lease *lease)
{
	lease->held_until_ns = ktime_get_ns() + SKE_HOLD_NS;
	if (list_empty(&lease->list))
		list_add(&lease->list, &governor.leases);
	/* During another hold, the governor already wakes when that one expires. */
	if (governor.budget && !governor.held_since_ns)
		ske_budget_kick();
	return ske_tracer.state == SKE_PAUSED ? ske_tracer_start() : 0;
}

int ske_lease_budget(struct ske_lease *lease, unsigned int hundredths)
{
	if (lease->overruled)
		return -ESTALE;
	if (!lease->has_budget)
		list_move(&lease->list, &governor.leases);
	lease->has_budget = true;
	lease->budget = hundredths;
	ske_budget_kick();
	return 0;
}

void ske_lease_end(struct ske_lease *lease)
{
	list_del_init(&lease->list);
	ske_budget_kick();
	if (!governor.budget && ske_tracer.state == SKE_PAUSED)
		ske_tracer_start();
}

int ske_budget_init(void)
{
	struct task_struct *task = kthread_run(run_governor, NULL, "sketchd/budget");

	if (IS_ERR(task))
		return PTR_ERR(task);
	/* The workload must not starve the governor. */
	set_user_nice(task, MIN_NICE);
	mutex_lock(&ske_tracer.lock);
	governor.task = task;
	mutex_unlock(&ske_tracer.lock);
	return 0;
}

/* The first stitcher may still call ske_budget_kick(), so clear the pointer first. */
void ske_budget_exit(void)
{
	struct task_struct *task = governor.task;

	mutex_lock(&ske_tracer.lock);
	governor.task = NULL;
	mutex_unlock(&ske_tracer.lock);
	kthread_stop(task);
}
