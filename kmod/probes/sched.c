// SPDX-License-Identifier: GPL-2.0
/* Switches, wake-ups and process life, and the marks that tell one interrupt from another. */
#include "engine/wakeup.h"
#include "meter.h"
#include "sched.h"
#include "tasks.h"

static noinline void end_task(struct sk_probe_cpu *cpu, struct sk_slot *slot,
			      struct task_struct *task, u64 now)
{
	/* The walk at attach may have given it a slot while it ran without one. */
	if (slot->anonymous)
		slot = sk_task_claim(task);
	if (!slot)
		return;
	sk_thread_end(&cpu->engine, &slot->thread, true, now);
	sk_task_remove(slot);
}

/*
 * The tracepoint's own prev_state is the state that the task asked for. A pending
 * signal may have undone that since, and it then stays on the run queue.
 */
static __always_inline void switch_out(struct sk_probe_cpu *cpu, struct sk_slot *slot,
				       struct task_struct *task, bool preempt, u64 now)
{
	unsigned int state = preempt ? TASK_RUNNING : sk_task_state(task);

	if (slot == &cpu->idle) {
		cpu->busy_since = now;
		sk_history_wake(&cpu->engine.history, now);
	} else {
		slot->state = state;
		slot->thread.prio = task->prio;
		sk_switch_out(&cpu->engine, &slot->thread, state != TASK_RUNNING, now);
		if (state == TASK_RUNNING && unlikely(sk_task_is_throttled(task)))
			sk_history_throttle(&cpu->engine.history, sk_task_group(task), now);
	}
	if (unlikely(state & TASK_DEAD))
		end_task(cpu, slot, task, now);
	else
		sk_slot_release(slot);
}

/* Interrupts are off, and the run queue is locked. */
void sk_on_switch(void *data, SK_SWITCH_ARGS)
{
	struct sk_probe_cpu *cpu = sk_this_cpu(data);
	struct sk_slot *slot = cpu->running;
	u16 behind = slot->thread.ctx.tier;
	struct sk_turn turn;
	u64 now;

	if (sk_meter_is_due(cpu)) {
		sk_timed_switch(data, SK_SWITCH_NAMES);
		return;
	}
	now = sk_now(cpu);
	cpu->engine.counters[SK_EVENTS]++;
	cpu->engine.switches++;
	switch_out(cpu, slot, prev, preempt, now);

	if (!next->pid) {
		cpu->busy_ns += sk_elapsed(cpu->busy_since, now);
		WRITE_ONCE(cpu->engine.history.idle.since, now);
		slot = &cpu->idle;
	} else {
		slot = sk_task_claim(next);
		if (likely(slot)) {
			sk_identity_check(&cpu->engine, slot, next);
			if (unlikely(cpu->engine.each_wait)) {
				slot->thread.nr_allowed = next->nr_cpus_allowed;
				slot->thread.policy = next->policy;
			}
			turn = sk_switch_in(&cpu->engine, &slot->thread, behind, now);
			if (unlikely(turn.queued_ns >= SKETCH_QUEUE_MIN_NS))
				sk_survey_queue(cpu, slot, next, prev, turn);
		} else {
			slot = sk_task_admit(cpu, next, SK_EVICT_ANY_SLEEPER, now);
		}
	}
	cpu->running = slot;
}

static __always_inline unsigned int how_woken(struct task_struct *task)
{
	unsigned int state = sk_task_state(task), how = 0;

	if (unlikely(!(state & TASK_INTERRUPTIBLE))) {
		if (state & SK_TASK_RTLOCK_WAIT)
			return SK_WAKE_KERNEL_LOCK;
		if (sk_is_uninterruptible(state))
			how = SK_WAKE_UNINTERRUPTIBLE | (task->in_iowait ? SK_WAKE_IOWAIT : 0) |
			      (sk_task_in_memstall(task) ? SK_WAKE_MEMSTALL : 0);
	}
	if (unlikely(test_tsk_thread_flag(task, TIF_SIGPENDING)))
		how |= SK_WAKE_SIGNALLED;
	return how;
}

/*
 * Is the current task only the stage for an interrupt's work? On PREEMPT_RT,
 * handlers run in kernel threads with softirqs off.
 */
static __always_inline bool in_interrupt_work(const struct sk_probe_cpu *cpu)
{
	return !in_task() || cpu->in_probe || cpu->running == &cpu->idle ||
	       cpu->running->in_timer || ((current->flags & PF_KTHREAD) && softirq_count());
}

/*
 * Softirq, timer and RCU threads are woken on the way out of interrupts, which looks like a task.
 * Those of RCU are also woken by whoever ends a grace period, and not all are bound to a CPU.
 */
static bool serves_interrupts(const struct task_struct *task)
{
	return (task->flags & (PF_KTHREAD | PF_WQ_WORKER)) == PF_KTHREAD &&
	       (task->nr_cpus_allowed == 1 || !memcmp(task->comm, "rcu", 3));
}

static noinline void wake_by_any_task(struct sk_probe_cpu *cpu, struct sk_thread *wakee,
				      unsigned int how, u64 now)
{
	if (current->flags & PF_EXITING)
		how |= SK_WAKE_EXITING;
	sk_wake_by_task(&cpu->engine, &cpu->running->thread, wakee, how, now);
}

static noinline void wake_unusually(struct sk_probe_cpu *cpu, struct task_struct *task,
				    struct sk_slot *slot)
{
	struct sk_thread *wakee = &slot->thread;
	unsigned int how = how_woken(task);
	u64 now = cpu->in_probe ? sk_clock_read_nested() : sk_now(cpu);
	u32 device = sk_block_behind(cpu, slot, how, now);
	bool interrupt = in_interrupt_work(cpu);

	if (device || ((how & SK_WAKE_IOWAIT) && interrupt))
		sk_wake_by_kernel(wakee, SKETCH_KIND_BLOCK, device, how | SK_WAKE_IOWAIT, now);
	else if (interrupt && (hardirq_count() ? cpu->in_timer : cpu->running->in_timer))
		sk_wake_by_kernel(wakee, SKETCH_KIND_TIMER, 0, how, now);
	else if (interrupt)
		sk_wake_by_kernel(wakee, SKETCH_KIND_IRQ, 0, how, now);
	else if (serves_interrupts(task))
		sk_wake_by_kernel(wakee, SKETCH_KIND_OTHER, 0, how, now);
	else
		wake_by_any_task(cpu, wakee, how, now);
}

static __always_inline void wake_slot(struct sk_probe_cpu *cpu, struct task_struct *task,
				      struct sk_slot *slot)
{
	struct sk_slot *waker = cpu->running;
	u64 now;

	/* The waker is in a call that we follow. The way out of an interrupt wakes only kthreads. */
	if (likely(sk_call_is_followed(&waker->call) && in_task() && !slot->kernel &&
		   !how_woken(task) && sk_clock_try_read(&cpu->clock, &now)))
		sk_wake_by_task(&cpu->engine, &waker->thread, &slot->thread, 0, now);
	else
		wake_unusually(cpu, task, slot);
}

static noinline void wake_away_from_home(struct sk_probe_cpu *cpu, struct task_struct *task)
{
	struct sk_slot *slot = sk_task_search(task);

	if (slot)
		wake_slot(cpu, task, slot);
}

/* In any context. Interrupts are off, but for a task that wakes itself, and so never slept. */
void sk_on_waking(void *data, struct task_struct *task)
{
	struct sk_probe_cpu *cpu = sk_this_cpu(data);
	unsigned long home;

	if (sk_meter_is_due(cpu)) {
		sk_timed_waking(data, task);
		return;
	}
	if (unlikely(task == current))
		return;
	cpu->engine.counters[SK_EVENTS]++;
	home = sk_task_home(task);
	if (likely(READ_ONCE(sk_tasks.keys[home]) == task))
		wake_slot(cpu, task, &sk_tasks.slots[home]);
	else
		wake_away_from_home(cpu, task);
}

/* The same, when no system call is followed. */
void sk_on_bare_waking(void *data, struct task_struct *task)
{
	struct sk_probe_cpu *cpu = sk_this_cpu(data);
	struct sk_slot *slot = &sk_tasks.slots[sk_task_home(task)];

	if (unlikely(READ_ONCE(slot->task) != task || task == current || slot->kernel ||
		     how_woken(task) || in_interrupt_work(cpu) || (current->flags & PF_EXITING))) {
		sk_on_waking(data, task);
		return;
	}
	if (sk_meter_is_due(cpu)) {
		sk_timed_waking(data, task);
		return;
	}
	cpu->engine.counters[SK_EVENTS]++;
	sk_wake_unlabelled(&cpu->running->thread, &slot->thread, sk_now(cpu));
}

static struct sk_slot *slot_for_child(struct sk_probe_cpu *cpu, struct task_struct *child, u64 now)
{
	bool found;
	struct sk_slot *slot = sk_task_insert(cpu, child, SK_EVICT_IDLE, &found, now);

	/* The walk at attach can see a task before its fork is over. */
	if (found) {
		slot = sk_task_claim(child);
		if (slot)
			sk_slot_clear(slot);
	}
	return slot;
}

void sk_on_fork(void *data, struct task_struct *parent, struct task_struct *child)
{
	struct sk_probe_cpu *cpu;
	struct sk_slot *slot;
	unsigned long flags;
	u64 began, now;

	local_irq_save(flags);
	cpu = sk_this_cpu(data);
	began = sk_meter_begin(cpu);
	now = sk_now(cpu);
	slot = slot_for_child(cpu, child, now);
	if (slot) {
		if (cpu->running->anonymous)
			sk_identity_adopt(&cpu->engine, slot, child);
		else
			sk_identity_inherit(&cpu->engine, slot, child, cpu->running);
		sk_thread_init(&cpu->engine, &slot->thread, SK_NEW, now);
		sk_fork(&cpu->engine, &cpu->running->thread, &slot->thread,
			cpu->engine.slicing && !cpu->running->anonymous && !slot->kernel, now);
		sk_slot_release(slot);
	}
	sk_meter_end(cpu, began);
	local_irq_restore(flags);
}

void sk_on_exec(void *data, struct task_struct *task, pid_t old_pid, struct linux_binprm *bprm)
{
	struct sk_probe_cpu *cpu = sk_probe_begin(data);
	u64 began = sk_meter_begin(cpu);

	if (!cpu->running->anonymous)
		sk_identity_exec(&cpu->engine, cpu->running, task);
	sk_meter_end(cpu, began);
	sk_probe_end(cpu);
}

/* @task need not be the current one. An exec is dealt with when it is over. */
void sk_on_rename(void *data, struct task_struct *task, const char *comm)
{
	struct sk_probe_cpu *cpu = sk_probe_begin(data);
	u64 began = sk_meter_begin(cpu);
	struct sk_slot *slot = sk_task_find(task);

	if (slot && !task->in_execve)
		sk_identity_rename(&cpu->engine, slot, task, comm);
	sk_meter_end(cpu, began);
	sk_probe_end(cpu);
}

static __always_inline void count_event(void *data, enum sk_event event)
{
	struct sk_probe_cpu *cpu = sk_probe_begin(data);
	u64 began = sk_meter_begin(cpu);

	cpu->engine.counters[SK_EVENTS]++;
	sk_count(&cpu->engine, &cpu->running->thread, event);
	if (event == SK_EVENT_FAULT)
		cpu->running->thread.op.type = SK_OP_FAULT;
	sk_meter_end(cpu, began);
	sk_probe_end(cpu);
}

/* Fires only for faults taken in user mode, so never inside another probe. */
void sk_on_fault(void *data, unsigned long address, struct pt_regs *regs, unsigned long code)
{
	count_event(data, SK_EVENT_FAULT);
}

void sk_on_signal(void *data, int signal, struct kernel_siginfo *info, struct k_sigaction *action)
{
	count_event(data, SK_EVENT_SIGNAL);
}

static void mark_timer(void *data, bool inside)
{
	struct sk_probe_cpu *cpu;
	u64 began;

	preempt_disable_notrace();
	cpu = sk_this_cpu(data);
	began = sk_meter_begin(cpu);
	sk_block_leave_interrupt(cpu);
	if (hardirq_count()) {
		cpu->in_timer = inside;
		/* The tick also flushes a thread that never leaves its CPU. */
		if (inside && !cpu->in_probe && irqs_disabled())
			sk_cpu_flush(cpu, false);
	} else {
		cpu->running->in_timer = inside;
	}
	sk_meter_end(cpu, began);
	preempt_enable_notrace();
}

void sk_on_hrtimer_entry(void *data, struct hrtimer *timer, SK_HRTIMER_NOW now)
{
	mark_timer(data, true);
}

void sk_on_hrtimer_exit(void *data, struct hrtimer *timer)
{
	mark_timer(data, false);
}

void sk_on_timer_entry(void *data, struct timer_list *timer, unsigned long clock)
{
	mark_timer(data, true);
}

void sk_on_timer_exit(void *data, struct timer_list *timer)
{
	mark_timer(data, false);
}
