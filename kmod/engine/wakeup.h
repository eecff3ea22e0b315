/* SPDX-License-Identifier: GPL-2.0 */
/* Who ended whose wait, through which object, and whether work changed hands. */
#ifndef SK_ENGINE_WAKEUP_H
#define SK_ENGINE_WAKEUP_H

#include "futexes.h"
#include "slicer.h"

/* What the scheduler knows of a wake-up. */
#define SK_WAKE_UNINTERRUPTIBLE	0x01	/* the wakee waits inside the kernel */
#define SK_WAKE_IOWAIT		0x02
#define SK_WAKE_KERNEL_LOCK	0x04
#define SK_WAKE_SIGNALLED	0x08
#define SK_WAKE_EXITING		0x10	/* the waker is */
#define SK_WAKE_MEMSTALL	0x20

void sk_wake_by_task(struct sk_cpu *cpu, struct sk_thread *waker, struct sk_thread *wakee,
		     unsigned int how, u64 now);
void sk_wake_unlabelled(const struct sk_thread *waker, struct sk_thread *wakee, u64 now);
void sk_wake_by_kernel(struct sk_thread *wakee, enum sketch_kind kind, u64 object,
		       unsigned int how, u64 now);
void sk_wait_describe(const struct sk_thread *t, bool in_kernel, u8 *kind, u8 *reason, u64 *object);
void sk_fork(struct sk_cpu *cpu, struct sk_thread *parent, struct sk_thread *child, bool joins,
	     u64 now);
void sk_futex_wait_begin(struct sk_cpu *cpu, struct sk_thread *t, u32 value, enum sk_futex_call call,
			 u64 now);
void sk_wait_begin(struct sk_cpu *cpu, struct sk_thread *t);
void sk_wait_end(struct sk_cpu *cpu, struct sk_thread *t, u64 now);

/* A gift that came too late for its wait, or for its thread, is no later wait's. */
static __always_inline void sk_thread_drop_gift(struct sk_cpu *cpu, struct sk_thread *t)
{
	if (likely(!t->gift.tid))
		return;
	sk_cpu_release(cpu, t->gift.ctx.sketch, -t->gift.ctx.slice, 0);
	t->gift.tid = 0;
}

/* A call that waits for a futex or a child returns. Has sk_wait_end() anything to do? */
static __always_inline bool sk_wait_has_outcome(const struct sk_thread *t)
{
	return t->gift.tid || (t->op.flags & SK_OPF_BUSY);
}

#endif
