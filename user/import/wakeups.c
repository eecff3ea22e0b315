// SPDX-License-Identifier: GPL-2.0
/* Who woke whom. The task on the CPU is named only if it was not merely interrupted. */
#include "import/machine.h"

/* A completion wakes its waiter at once. An older one was for somebody else. */
#define DEVICE_MARK_NS	(2 * MSEC)

static enum context context_of(const struct replay *replay, const struct cpu *cpu,
			       const struct foreign *event)
{
	if (cpu->in_timer || (cpu->is_known && !cpu->running))
		return CONTEXT_INTERRUPT;
	if (event->context != CONTEXT_UNKNOWN)
		return event->context;
	if (cpu->in_irq || cpu->in_softirq)
		return CONTEXT_INTERRUPT;
	/* sched_wakeup may come from the interrupt by which another CPU passed it on. */
	return event->type == SKETCH_EV_WAKING && sees_interrupts(replay) ? CONTEXT_TASK :
									    CONTEXT_UNKNOWN;
}

static bool calls_fit(const struct task *waker, const struct task *wakee)
{
	const struct ske_op *from = &waker->thread.op, *to = &wakee->thread.op;

	if (from->type == SKE_OP_FUTEX_WAKE && to->type == SKE_OP_FUTEX_WAIT)
		return to->in.label == from->out.label || to->in.label == from->in.label;
	return waker->is_exiting && to->type == SKE_OP_CHILD;
}

static void wake_by_task(struct replay *replay, struct cpu *cpu, struct task *wakee,
			 unsigned int how)
{
	struct task *waker = cpu->running;
	__u8 op = waker->thread.op.type;

	/* All descriptors look alike, so a read must not seem to have made room for a poller. */
	if (op == SKE_OP_RECEIVE)
		waker->thread.op.type = SKE_OP_NONE;
	/* Else each waker would seem to have a futex of its own. */
	if (!waker->has_tgid)
		waker->thread.op.flags |= SKE_OPF_SHARED;
	ske_wake_by_task(&cpu->engine, &waker->thread, &wakee->thread,
			 how | (waker->is_exiting ? SKE_WAKE_EXITING : 0), replay->now_ns);
	waker->thread.op.type = op;
}

/* A lock that no task released reads as a deadlock, and here the task is only unknown. */
static void wake_by_unknown(struct replay *replay, struct ske_thread *wakee, unsigned int how)
{
	ske_wake_by_kernel(wakee, SKETCH_KIND_OTHER, 0, how, replay->now_ns);
	if (wakee->wakeup.reason == SKETCH_WHY_LOCK)
		wakee->wakeup.reason = SKETCH_WHY_EMPTY;
}

static void wake(struct replay *replay, struct cpu *cpu, struct task *wakee,
		 const struct foreign *event)
{
	enum context context = context_of(replay, cpu, event);
	unsigned int how = wakee->is_uninterruptible ? SKE_WAKE_UNINTERRUPTIBLE : 0;
	__u64 now = replay->now_ns;

	if (how && wakee->is_reclaiming)
		how |= SKE_WAKE_MEMSTALL;
	if (how && cpu->device_ns && now - cpu->device_ns < DEVICE_MARK_NS && !cpu->in_timer)
		ske_wake_by_kernel(&wakee->thread, SKETCH_KIND_BLOCK, cpu->device,
				   how | SKE_WAKE_IOWAIT, now);
	else if (cpu->in_timer)
		ske_wake_by_kernel(&wakee->thread, SKETCH_KIND_TIMER, 0, how, now);
	else if (context == CONTEXT_INTERRUPT && event->type == SKETCH_EV_WAKING)
		ske_wake_by_kernel(&wakee->thread, SKETCH_KIND_IRQ, 0, how, now);
	/* The kernel's threads are also woken on the way out of interrupts, which looks like a task. */
	else if (context == CONTEXT_INTERRUPT || !cpu->running ||
		 (wakee->is_kernel && !after_prefix(wakee->comm, "kworker")) ||
		 (context == CONTEXT_UNKNOWN && !calls_fit(cpu->running, wakee)))
		wake_by_unknown(replay, &wakee->thread, how);
	else
		wake_by_task(replay, cpu, wakee, how);
}

void play_wakeup(struct replay *replay, struct cpu *cpu, const struct foreign *event)
{
	__u32 tid = event->args[0];
	struct task *wakee;

	if (!tid || (event->type == FOREIGN_WAKEUP && saw(replay, SKETCH_EV_WAKING)))
		return;
	wakee = task_get(replay, cpu, tid, event->comms[0]);
	keep_event(replay, cpu, (struct event){ .type = SKETCH_EV_WAKING, .args = { tid } });
	if (wakee == cpu->running)
		return;
	if (!task_is_known(replay, wakee))
		task_begin(replay, cpu, wakee, SKE_BLOCKED, max(wakee->unknown_until, replay->gap_ns));
	wake(replay, cpu, wakee, event);
}
