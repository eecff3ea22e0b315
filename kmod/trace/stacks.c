// SPDX-License-Identifier: GPL-2.0
/*
 * Stack events: samples from a timer on each CPU, and a stack at each block and each wake-up.
 * Nothing here is attached, running or allocated unless a reader wants them.
 */
#include <linux/cpuhotplug.h>
#include <linux/slab.h>
#include <asm/irq_regs.h>

#include "compat/stacks.h"
#include "probes/tasks.h"
#include "stacks.h"
#include "trace.h"

/* The mean period. Each is randomized by up to half, so that no workload stays in phase. */
#define PERIOD_NS	(2 * NSEC_PER_MSEC)
/* PREEMPT_RT would otherwise run the timer in a thread, and sample only that. */
#define TIMER_MODE	HRTIMER_MODE_REL_PINNED_HARD

/* Used by its CPU alone, with interrupts off. */
struct sampler {
	struct hrtimer timer;
	u64 sampled_ns;
	struct ske_stack_scratch scratch;
};

static DEFINE_PER_CPU(struct sampler *, samplers);
static int hotplug_state;
static bool started;

/* The slot of a thread whose waits are recorded, or NULL. */
static const struct ske_slot *traced(const struct task_struct *task)
{
	const struct ske_slot *slot = task->pid ? ske_task_find(task) : NULL;

	return slot && !slot->thread.muted ? slot : NULL;
}

static void emit(enum sketch_stack_kind kind, u64 value, const struct ske_slot *slot,
		 struct pt_regs *interrupted)
{
	s64 args[SKETCH_TRACE_ARGS] = { kind, value, slot ? slot->thread.ctx.tier : 0,
					current->tgid };
	struct ske_stack_scratch *scratch = &__this_cpu_read(samplers)->scratch;

	ske_trace_emit(SKETCH_EV_STACK, args, scratch->bytes,
		       slot ? ske_stack_take(scratch, interrupted) : 0);
}

void ske_stacks_on_switch(void *data, SKE_SWITCH_ARGS)
{
	unsigned int state = preempt ? TASK_RUNNING : ske_task_state(prev);
	const struct ske_slot *slot;

	if (state == TASK_RUNNING || (state & TASK_DEAD))
		return;
	slot = traced(prev);
	if (slot)
		emit(SKETCH_STACK_BLOCK, 0, slot, NULL);
}

/* Interrupts are off, unless a task wakes itself. */
void ske_stacks_on_waking(void *data, struct task_struct *task)
{
	if (task != current && traced(task))
		emit(SKETCH_STACK_WAKE, task->pid,
		     hardirq_count() || in_nmi() ? NULL : traced(current), NULL);
}

static ktime_t next_period(u64 now)
{
	return PERIOD_NS / 2 + (u32)(ske_hash64(now) >> 32) % PERIOD_NS;
}

/* A sample stands for all the time since the last, so that a late timer loses none. */
static enum hrtimer_restart on_sample_timer(struct hrtimer *timer)
{
	struct sampler *sampler = container_of(timer, struct sampler, timer);
	const struct ske_slot *slot = traced(current);
	struct pt_regs *regs = get_irq_regs();
	u64 now = ktime_get_ns();

	if (slot && regs)
		emit(SKETCH_STACK_SAMPLE, now - sampler->sampled_ns, slot, regs);
	sampler->sampled_ns = now;
	hrtimer_set_expires(timer, ktime_get_ns() + next_period(now));
	return HRTIMER_RESTART;
}

/* This and stop_sampling() run on @cpu. */
static int start_sampling(unsigned int cpu)
{
	struct sampler *sampler = per_cpu(samplers, cpu);

	sampler->sampled_ns = ktime_get_ns();
	hrtimer_start(&sampler->timer, next_period(sampler->sampled_ns), TIMER_MODE);
	return 0;
}

static int stop_sampling(unsigned int cpu)
{
	hrtimer_cancel(&per_cpu(samplers, cpu)->timer);
	return 0;
}

static void free_samplers(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		kfree(per_cpu(samplers, cpu));
		per_cpu(samplers, cpu) = NULL;
	}
}

/* Not from vmalloc: a hardened copy into such memory takes a lock on some kernels. */
static int make_samplers(void)
{
	struct sampler *sampler;
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		sampler =
			kzalloc_node(sizeof(*sampler), GFP_KERNEL | __GFP_NOWARN, cpu_to_node(cpu));
		if (!sampler)
			return -ENOMEM;
		ske_init_hrtimer(&sampler->timer, on_sample_timer, TIMER_MODE);
		per_cpu(samplers, cpu) = sampler;
	}
	return 0;
}

/* This and ske_stacks_pause() start and stop the sampling timers, if stacks are wanted. */
int ske_stacks_resume(void)
{
	int result = started ? cpuhp_setup_state(CPUHP_AP_ONLINE_DYN, "sketch/stacks:online",
						 start_sampling, stop_sampling) : 0;

	if (result < 0)
		return result;
	hotplug_state = result;
	return 0;
}

void ske_stacks_pause(void)
{
	if (hotplug_state)
		cpuhp_remove_state(hotplug_state);
	hotplug_state = 0;
}

/* Call before attaching the probes. On failure, ske_stacks_stop() cleans up. */
int ske_stacks_start(void)
{
	int result = ske_symbols_get();

	if (result)
		return result;
	started = true;
	return make_samplers() ?: ske_stacks_resume();
}

/* Call after ske_stacks_pause(), once no probe is running. */
void ske_stacks_stop(void)
{
	if (!started)
		return;
	free_samplers();
	ske_symbols_put();
	started = false;
}
