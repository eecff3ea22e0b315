/* SPDX-License-Identifier: GPL-2.0 */
/* Wake-ups and handoffs; see wakeup.c. */
#ifndef SKE_ENGINE_WAKEUP_H
#define SKE_ENGINE_WAKEUP_H

#include "futexes.h"
#include "slicer.h"

/* What the scheduler knows of a wake-up. */
#define SKE_WAKE_UNINTERRUPTIBLE	0x01	/* the wakee waits inside the kernel */
#define SKE_WAKE_IOWAIT		0x02
#define SKE_WAKE_KERNEL_LOCK	0x04
#define SKE_WAKE_SIGNALLED	0x08
#define SKE_WAKE_EXITING	0x10	/* the waker is exiting */
#define SKE_WAKE_MEMSTALL	0x20

void ske_wake_by_task(struct ske_cpu *cpu, struct ske_thread *waker, struct ske_thread *wakee,
		      unsigned int how, u64 now);
void ske_wake_unlabelled(const struct ske_thread *waker, struct ske_thread *wakee, u64 now);
void ske_wake_by_kernel(struct ske_thread *wakee, enum sketch_kind kind, u64 object,
			unsigned int how, u64 now);
void ske_wait_describe(const struct ske_thread *t, bool in_kernel, u8 *kind, u8 *reason,
		       u64 *object);
void ske_fork(struct ske_cpu *cpu, struct ske_thread *parent, struct ske_thread *child, bool joins,
	      u64 now);
void ske_futex_wait_begin(struct ske_cpu *cpu, struct ske_thread *t, u32 value,
			  enum ske_futex_pattern pattern, u64 now);
void ske_wait_begin(struct ske_cpu *cpu, struct ske_thread *t);
void ske_wait_end(struct ske_cpu *cpu, struct ske_thread *t, u64 now);

/* Drop a handoff that came too late for its wait or its thread, so that no later wait takes it. */
static __always_inline void ske_handoff_drop(struct ske_cpu *cpu, struct ske_thread *t)
{
	if (likely(!t->handoff.tid))
		return;
	ske_cpu_release(cpu, t->handoff.ctx.sketch, -t->handoff.ctx.slice, 0);
	t->handoff.tid = 0;
}

/* A futex or child wait returns. Has ske_wait_end() anything to do? */
static __always_inline bool ske_wait_has_outcome(const struct ske_thread *t)
{
	return t->handoff.tid || (t->op.flags & SKE_OPF_BUSY);
}

#endif
