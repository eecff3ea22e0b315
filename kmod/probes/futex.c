// SPDX-License-Identifier: GPL-2.0
/*
 * Decodes the futex syscalls. The wake-up itself pairs the two sides, so the address is
 * only a label.
 */
#include <uapi/linux/futex.h>

#include "engine/wakeup.h"
#include "syscalls.h"

/* This is newer than the oldest kernel, and part of the ABI. */
#define SKE_FUTEX2_PRIVATE	128

struct ske_futex_waitv {
	u64 value, address;
	u32 flags, reserved;
};

/* A futex this close above the stack pointer is a local variable of the waiting function. */
#define OWN_FRAMES_BYTES	512

/* As ske_event_futex_wait(), which would cost the hot path a few instructions. */
static __always_inline enum ske_finish await_value(struct ske_probe_cpu *cpu, struct ske_thread *t,
						   u64 address, u32 value,
						   enum ske_futex_pattern pattern, u8 flags)
{
	ske_op_set_futex_wait(&t->op, address, flags);
	ske_futex_wait_begin(&cpu->engine, t, value, pattern,
			     ske_futex_is_state(value) ? ske_now(cpu) : 0);
	return SKE_FINISH_WAIT;
}

/* musl waits just like glibc's mutex in pthread_join(), and in condition waits on the stack. */
static __always_inline enum ske_futex_pattern wait_pattern(const struct ske_slot *slot,
							   u32 operation, struct pt_regs *regs)
{
	if (!ske_futex_is_state(ske_arg(regs, 2)) ||
	    ske_arg(regs, 0) - user_stack_pointer(regs) < OWN_FRAMES_BYTES ||
	    !ske_task_uses_glibc(slot->task))
		return SKE_LIKE_NO_LOCK;
	return ske_futex_pattern_of(operation, ske_arg(regs, 3));
}

ske_hot enum ske_finish ske_futex_enter(struct ske_probe_cpu *cpu, struct ske_slot *slot,
					struct pt_regs *regs)
{
	u32 operation = ske_arg(regs, 1), value = ske_arg(regs, 2);
	struct ske_thread *t = &slot->thread;
	u64 address = ske_arg(regs, 0);

	if (operation == FUTEX_WAKE_PRIVATE)
		return ske_event_futex_wake(&cpu->engine, t, address, SKE_NO_ADDRESS, value, 0);
	if (ske_futex_waits_on_value(operation))
		return await_value(cpu, t, address, value, wait_pattern(slot, operation, regs),
				   ske_futex_flags(operation));
	return ske_event_futex(&cpu->engine, t, address, operation, value, ske_arg(regs, 4));
}

static u8 futex2_flags(u32 flags)
{
	return flags & SKE_FUTEX2_PRIVATE ? 0 : SKE_OPF_SHARED;
}

enum ske_finish ske_futex2_enter(struct ske_probe_cpu *cpu, struct ske_slot *slot,
				 enum ske_class class, struct pt_regs *regs)
{
	struct ske_thread *t = &slot->thread;
	struct ske_futex_waitv first;

	switch (class) {
	case SKE_CLASS_FUTEX_WAIT:
		return await_value(cpu, t, ske_arg(regs, 0), ske_arg(regs, 1), SKE_LIKE_NO_LOCK,
				   futex2_flags(ske_arg(regs, 3)));
	case SKE_CLASS_FUTEX_WAKE:
		return ske_event_futex_wake(&cpu->engine, t, ske_arg(regs, 0), SKE_NO_ADDRESS,
					    ske_arg(regs, 2), futex2_flags(ske_arg(regs, 3)));
	case SKE_CLASS_FUTEX_WAITV:
		/* The waker's address will tell which futex it was. */
		ske_op_set_futex_wait(&t->op, 0, SKE_OPF_VECTOR);
		ske_wait_begin(&cpu->engine, t);
		return SKE_FINISH_WAIT;
	default:
		if (copy_from_user_nofault(&first, (const void __user *)ske_arg(regs, 0),
					   sizeof(first)))
			return SKE_FINISH_NOTHING;
		return ske_event_futex_wake(&cpu->engine, t, first.address, SKE_NO_ADDRESS,
					    ske_arg(regs, 2), futex2_flags(first.flags));
	}
}
