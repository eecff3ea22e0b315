/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The engine's event interface. A caller reports the plain facts of a switch, a wake-up,
 * a syscall or a fork, and these functions decide what they mean. The probes,
 * "sketch import" and the unit tests all call them, so the three cannot disagree.
 *
 * A switch to a thread and a thread's exit need no decision: see ske_switch_in() and
 * ske_thread_end(). Transfers on pipes and sockets are in transfer.h.
 */
#ifndef SKE_ENGINE_EVENTS_H
#define SKE_ENGINE_EVENTS_H

#include "account.h"
#include "wakeup.h"

#define SKE_FIXED_EVENT_NAMES				\
	[SKE_EVENT_OTHER] = "[other]",			\
	[SKE_EVENT_SWITCH] = "switch",			\
	[SKE_EVENT_PREEMPT] = "preempt",		\
	[SKE_EVENT_MIGRATION] = "migration",		\
	[SKE_EVENT_FAULT] = "fault",			\
	[SKE_EVENT_SIGNAL] = "signal",			\
	[SKE_EVENT_UNKNOWN_SYSCALL] = "unknown_syscall"

/* These are part of the ABI, but missing from some kernels' headers. */
#define SKE_F_SETLKW64		14
#define SKE_FUTEX_LOCK_PI2	13

#define SKE_NO_ADDRESS		(~0ULL)

/* Selects a syscall's decoder. */
enum ske_class {
	SKE_CLASS_PLAIN,
	SKE_CLASS_READ,
	SKE_CLASS_RECVFROM,
	SKE_CLASS_RECVMSG,
	SKE_CLASS_RECVMMSG,
	SKE_CLASS_WRITE,	/* its third argument is its length */
	SKE_CLASS_WRITEV,
	SKE_CLASS_SENDTO,
	SKE_CLASS_SENDMSG,
	SKE_CLASS_SENDMMSG,
	SKE_CLASS_SPLICE,
	SKE_CLASS_VMSPLICE,
	SKE_CLASS_TEE,
	SKE_CLASS_MSGRCV,
	SKE_CLASS_MSGSND,
	SKE_CLASS_CONNECT,
	SKE_CLASS_CLOSE,
	/* From here on, a syscall can be decoded from another task's registers. */
	SKE_CLASS_FUTEX,
	SKE_CLASS_FUTEX_WAITV,
	SKE_CLASS_FUTEX_WAIT,
	SKE_CLASS_POLL,
	SKE_CLASS_POLL_OR_SLEEP,
	SKE_CLASS_SELECT,
	SKE_CLASS_SLEEP,
	SKE_CLASS_ACCEPT,
	SKE_CLASS_WAIT,
	SKE_CLASS_FLOCK,
	SKE_CLASS_FCNTL,
	/* These need the caller's memory, or never block. */
	SKE_CLASS_FUTEX_WAKE,
	SKE_CLASS_FUTEX_REQUEUE,
	SKE_CLASS_SEMOP,
	SKE_CLASS_KILL,
	SKE_CLASS_AFFINITY,
	SKE_CLASS_IO_SUBMIT,
	SKE_CLASS_IO_URING,
	SKE_CLASS_SOCKETCALL,
	SKE_CLASS_IPC,
};

/*
 * What sys_exit has to do. Such a syscall is counted at exit, in the slice that it may
 * have opened.
 */
enum ske_finish {
	SKE_FINISH_COUNT,
	SKE_FINISH_WAIT,
	SKE_FINISH_RECEIVE_BYTES,	/* with these two, the result is a count of bytes */
	SKE_FINISH_SEND_BYTES,
	SKE_FINISH_RECEIVE,
	SKE_FINISH_SEND,
	SKE_FINISH_SEND_UNBOUND,
	SKE_FINISH_SPLICE,
	SKE_FINISH_ACCEPT,
	SKE_FINISH_CONNECT,
	SKE_FINISH_MSGRCV,
	SKE_FINISH_SEMOP,
	SKE_FINISH_AFFINITY,
	SKE_FINISH_ADOPTED,	/* no entry has been seen since tracing began */
	SKE_FINISH_NOTHING,	/* count the syscall at entry */
};

/* The context in which a wake-up was made. */
enum ske_wake_source {
	SKE_FROM_TASK,		/* the waker's own code */
	SKE_FROM_INTERRUPT,
	SKE_FROM_TIMER,		/* a timer's callback */
	SKE_FROM_UNKNOWN,	/* another tracer's recording does not say */
};

/**
 * struct ske_wake_facts - what is known of a wake-up
 * @source: the context in which it was made
 * @how: SKE_WAKE_* flags for the state of the wakee
 * @device: the block device whose completion the wakee waited for, or 0
 * @waker_is_exiting: used only with SKE_FROM_TASK
 * @wakee_serves_interrupts: the wakee is a kernel thread that is woken on interrupt exit,
 *	which looks like task context. Used only with SKE_FROM_TASK.
 */
struct ske_wake_facts {
	enum ske_wake_source source;
	unsigned int how;
	u32 device;
	bool waker_is_exiting;
	bool wakee_serves_interrupts;
};

/* Decide who or what ended the wait of @wakee. @cpu and @waker are used only with SKE_FROM_TASK. */
static __always_inline void ske_event_wakeup(struct ske_cpu *cpu, struct ske_thread *waker,
					     struct ske_thread *wakee, struct ske_wake_facts facts,
					     u64 now)
{
	bool interrupt = facts.source == SKE_FROM_INTERRUPT || facts.source == SKE_FROM_TIMER;
	unsigned int how = facts.how;

	if (facts.device || ((how & SKE_WAKE_IOWAIT) && interrupt)) {
		ske_wake_by_kernel(wakee, SKETCH_KIND_BLOCK, facts.device, how | SKE_WAKE_IOWAIT,
				   now);
	} else if (facts.source == SKE_FROM_TIMER) {
		ske_wake_by_kernel(wakee, SKETCH_KIND_TIMER, 0, how, now);
	} else if (facts.source == SKE_FROM_INTERRUPT) {
		ske_wake_by_kernel(wakee, SKETCH_KIND_IRQ, 0, how, now);
	} else if (facts.source == SKE_FROM_UNKNOWN) {
		ske_wake_by_kernel(wakee, SKETCH_KIND_OTHER, 0, how, now);
		/* A lock that no task released would read as a deadlock. */
		if (wakee->wakeup.reason == SKETCH_WHY_LOCK)
			wakee->wakeup.reason = SKETCH_WHY_EMPTY;
	} else if (facts.wakee_serves_interrupts) {
		ske_wake_by_kernel(wakee, SKETCH_KIND_OTHER, 0, how, now);
	} else {
		how |= facts.waker_is_exiting ? SKE_WAKE_EXITING : 0;
		ske_wake_by_task(cpu, waker, wakee, how, now);
	}
}

static __always_inline void ske_event_switch_out(struct ske_cpu *cpu, struct ske_thread *t,
						 int prio, bool blocked, u64 now)
{
	t->prio = prio;
	ske_switch_out(cpu, t, blocked, now);
}

/*
 * The kernel moves a thread that is on no CPU: at its wake-up, or while it is @queued. The moves
 * are charged when it next runs. @t is NULL if the thread is not followed.
 */
static inline void ske_event_migrate(struct ske_cpu *cpu, struct ske_thread *t, bool queued)
{
	cpu->counters[SKE_MIGRATIONS]++;
	cpu->counters[SKE_QUEUED_MOVES] += queued;
	if (!t)
		return;
	if (!queued)
		t->moves |= SKETCH_MOVES_WAKEUP;
	else if ((t->moves & SKETCH_MOVES_QUEUED) < SKETCH_MOVES_QUEUED)
		t->moves++;
	else
		cpu->counters[SKE_CAPPED_MOVES]++;
}

/*
 * @child has only its ids and tier set. It joins its parent's sketch only if both are
 * threads of user space, whose syscalls are seen.
 */
static __always_inline void ske_event_fork(struct ske_cpu *cpu, struct ske_thread *parent,
					   struct ske_thread *child, bool in_user_space, u64 now)
{
	ske_thread_init(cpu, child, SKE_NEW, now);
	ske_fork(cpu, parent, child, cpu->slicing && in_user_space, now);
}

/* The same, for a recording that does not show the parent. */
static inline void ske_event_new_thread(struct ske_cpu *cpu, struct ske_thread *child, u64 now)
{
	ske_thread_init(cpu, child, SKE_NEW, now);
	child->wakeup.kind = SKETCH_KIND_FORK;
}

/* @name is that of the 64-bit syscall. */
enum ske_class ske_syscall_class(const char *name);

static __always_inline void ske_event_poll(struct ske_thread *t)
{
	t->op.type = SKE_OP_POLL;
	t->activity.polls++;
}

/*
 * The entry to a syscall that only says what a wait is for; other classes are ignored. The
 * op may stay set until the next syscall, which spares most of them any work at exit.
 */
static __always_inline enum ske_finish ske_event_sys_enter(struct ske_thread *t,
							   enum ske_class class, u32 arg0, u32 arg1)
{
	struct ske_op *op = &t->op;

	switch (class) {
	case SKE_CLASS_POLL:
		ske_event_poll(t);
		break;
	case SKE_CLASS_POLL_OR_SLEEP:
	case SKE_CLASS_SELECT:
		if (class == SKE_CLASS_SELECT ? arg0 : arg1)
			ske_event_poll(t);
		else
			op->type = SKE_OP_SLEEP;
		break;
	case SKE_CLASS_SLEEP:
		op->type = SKE_OP_SLEEP;
		break;
	case SKE_CLASS_ACCEPT:
		op->type = SKE_OP_ACCEPT;
		return SKE_FINISH_ACCEPT;
	case SKE_CLASS_WAIT:
		op->type = SKE_OP_CHILD;
		op->flags = 0;
		op->in.kind = SKETCH_KIND_EXIT;
		op->in.label = 0;
		return SKE_FINISH_WAIT;
	case SKE_CLASS_FCNTL:
		if (arg1 == F_SETLKW || arg1 == SKE_F_SETLKW64 || arg1 == F_OFD_SETLKW)
			op->type = SKE_OP_FILE_LOCK;
		break;
	case SKE_CLASS_FLOCK:
		op->type = SKE_OP_FILE_LOCK;
		break;
	case SKE_CLASS_KILL:
		op->type = SKE_OP_KILL;
		return SKE_FINISH_COUNT;
	default:
		break;
	}
	return SKE_FINISH_NOTHING;
}

static __always_inline u8 ske_futex_flags(u32 operation)
{
	return operation & FUTEX_PRIVATE_FLAG ? 0 : SKE_OPF_SHARED;
}

/* Does futex() wait on a value? Then call ske_event_futex_wait(), and else ske_event_futex(). */
static __always_inline bool ske_futex_waits_on_value(u32 operation)
{
	u32 command = operation & FUTEX_CMD_MASK;

	return likely(command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET) ||
	       command == FUTEX_WAIT_REQUEUE_PI;
}

static __always_inline void ske_op_set_futex_wait(struct ske_op *op, u64 address, u8 flags)
{
	op->type = SKE_OP_FUTEX_WAIT;
	op->flags = flags;
	op->in.kind = SKETCH_KIND_FUTEX;
	op->in.label = address;
}

/* @now is needed only if ske_futex_is_state(@value). */
static __always_inline enum ske_finish
ske_event_futex_wait(struct ske_cpu *cpu, struct ske_thread *t, u64 address, u32 value,
		     enum ske_futex_pattern pattern, u8 flags, u64 now)
{
	ske_op_set_futex_wait(&t->op, address, flags);
	ske_futex_wait_begin(cpu, t, value, pattern, now);
	return SKE_FINISH_WAIT;
}

/* @second is the other address of FUTEX_WAKE_OP, or SKE_NO_ADDRESS. */
static __always_inline enum ske_finish
ske_event_futex_wake(struct ske_cpu *cpu, struct ske_thread *t, u64 address, u64 second, int count,
		     u8 flags)
{
	struct ske_op *op = &t->op;

	op->type = SKE_OP_FUTEX_WAKE;
	op->flags = flags | (count > 1 ? SKE_OPF_MANY : 0);
	op->out.kind = SKETCH_KIND_FUTEX;
	op->out.label = address;
	op->in.label = second;
	ske_futex_wake_begin(cpu, t);
	return SKE_FINISH_COUNT;
}

/* The entry to futex(), with its arguments uaddr, futex_op, val and uaddr2. */
static __always_inline enum ske_finish ske_event_futex(struct ske_cpu *cpu, struct ske_thread *t,
						       u64 address, u32 operation, u32 value,
						       u64 second)
{
	u8 flags = ske_futex_flags(operation);

	switch (operation & FUTEX_CMD_MASK) {
	case FUTEX_LOCK_PI:
	case SKE_FUTEX_LOCK_PI2:
		ske_op_set_futex_wait(&t->op, address, flags | SKE_OPF_LOCK);
		return SKE_FINISH_WAIT;
	case FUTEX_WAKE:
	case FUTEX_WAKE_BITSET:
	case FUTEX_REQUEUE:
	case FUTEX_CMP_REQUEUE:
	case FUTEX_CMP_REQUEUE_PI:
		return ske_event_futex_wake(cpu, t, address, SKE_NO_ADDRESS, value, flags);
	case FUTEX_WAKE_OP:
		return ske_event_futex_wake(cpu, t, address, second, value, flags);
	case FUTEX_UNLOCK_PI:
		return ske_event_futex_wake(cpu, t, address, SKE_NO_ADDRESS, 1,
					    flags | SKE_OPF_LOCK);
	default:
		return SKE_FINISH_NOTHING;
	}
}

/* Can the syscall in progress end with a handoff? */
static __always_inline bool ske_op_takes_handoff(const struct ske_op *op)
{
	return op->type == SKE_OP_FUTEX_WAIT || op->type == SKE_OP_CHILD;
}

/*
 * The exit from a syscall whose entry did not return SKE_FINISH_NOTHING. The probes take
 * these steps one by one, so that they seldom need to read the clock.
 */
static inline void ske_event_sys_exit(struct ske_cpu *cpu, struct ske_thread *t, unsigned int event,
				      u64 now)
{
	if (ske_op_takes_handoff(&t->op) && ske_wait_has_outcome(t))
		ske_wait_end(cpu, t, now);
	t->op.type = SKE_OP_NONE;
	ske_count(cpu, t, event);
}

#endif
