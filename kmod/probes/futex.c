// SPDX-License-Identifier: GPL-2.0
/* Decodes the futex calls. Their two sides are matched by the wake-up, so these only label it. */
#include <uapi/linux/futex.h>

#include "engine/wakeup.h"
#include "syscalls.h"

/* These are newer than the oldest kernel, and part of the ABI. */
#define SK_FUTEX_LOCK_PI2	13
#define SK_FUTEX2_PRIVATE	128

struct sk_futex_waitv {
	u64 value, address;
	u32 flags, reserved;
};

#define NO_ADDRESS		(~0ULL)
/* A word this near the top of the waiter's stack is a local of the call that waits. */
#define OWN_FRAMES_BYTES	512

static __always_inline void begin_wait(struct sk_op *op, u64 address, u8 flags)
{
	op->type = SK_OP_FUTEX_WAIT;
	op->flags = flags;
	op->in.kind = SKETCH_KIND_FUTEX;
	op->in.label = address;
}

static __always_inline enum sk_finish await_value(struct sk_probe_cpu *cpu, struct sk_thread *t,
						  u64 address, u32 value, enum sk_futex_call call,
						  u8 flags)
{
	begin_wait(&t->op, address, flags);
	sk_futex_wait_begin(&cpu->engine, t, value, call, sk_futex_is_state(value) ? sk_now(cpu) : 0);
	return SK_FINISH_WAIT;
}

/* musl makes the call of glibc's mutex to join a thread, and on the stack to await a condition. */
static __always_inline enum sk_futex_call likeness(const struct sk_slot *slot, u32 operation,
						   struct pt_regs *regs)
{
	if (!sk_futex_is_state(sk_arg(regs, 2)) ||
	    sk_arg(regs, 0) - user_stack_pointer(regs) < OWN_FRAMES_BYTES ||
	    !sk_task_uses_glibc(slot->task))
		return SK_LIKE_NO_LOCK;
	return sk_futex_call_of(operation, sk_arg(regs, 3));
}

static __always_inline enum sk_finish wake(struct sk_probe_cpu *cpu, struct sk_thread *t, u64 address,
					   u64 second, int count, u8 flags)
{
	struct sk_op *op = &t->op;

	op->type = SK_OP_FUTEX_WAKE;
	op->flags = flags | (count > 1 ? SK_OPF_MANY : 0);
	op->out.kind = SKETCH_KIND_FUTEX;
	op->out.label = address;
	op->in.label = second;
	sk_futex_wake_begin(&cpu->engine, t);
	return SK_FINISH_COUNT;
}

sk_hot enum sk_finish sk_futex_enter(struct sk_probe_cpu *cpu, struct sk_slot *slot,
				     struct pt_regs *regs)
{
	u32 operation = sk_arg(regs, 1), value = sk_arg(regs, 2);
	u8 flags = operation & FUTEX_PRIVATE_FLAG ? 0 : SK_OPF_SHARED;
	struct sk_thread *t = &slot->thread;
	u64 address = sk_arg(regs, 0);
	u32 command = operation & FUTEX_CMD_MASK;

	if (operation == FUTEX_WAKE_PRIVATE)
		return wake(cpu, t, address, NO_ADDRESS, value, 0);
	if (likely(command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET) ||
	    command == FUTEX_WAIT_REQUEUE_PI)
		return await_value(cpu, t, address, value, likeness(slot, operation, regs), flags);
	switch (command) {
	case FUTEX_LOCK_PI:
	case SK_FUTEX_LOCK_PI2:
		begin_wait(&t->op, address, flags | SK_OPF_LOCK);
		return SK_FINISH_WAIT;
	case FUTEX_WAKE:
	case FUTEX_WAKE_BITSET:
	case FUTEX_REQUEUE:
	case FUTEX_CMP_REQUEUE:
	case FUTEX_CMP_REQUEUE_PI:
		return wake(cpu, t, address, NO_ADDRESS, value, flags);
	case FUTEX_WAKE_OP:
		return wake(cpu, t, address, sk_arg(regs, 4), value, flags);
	case FUTEX_UNLOCK_PI:
		return wake(cpu, t, address, NO_ADDRESS, 1, flags | SK_OPF_LOCK);
	default:
		return SK_FINISH_NOTHING;
	}
}

static u8 futex2_flags(u32 flags)
{
	return flags & SK_FUTEX2_PRIVATE ? 0 : SK_OPF_SHARED;
}

enum sk_finish sk_futex2_enter(struct sk_probe_cpu *cpu, struct sk_slot *slot, enum sk_class class,
			       struct pt_regs *regs)
{
	struct sk_thread *t = &slot->thread;
	struct sk_futex_waitv first;

	switch (class) {
	case SK_CLASS_FUTEX_WAIT:
		return await_value(cpu, t, sk_arg(regs, 0), sk_arg(regs, 1), SK_LIKE_NO_LOCK,
				   futex2_flags(sk_arg(regs, 3)));
	case SK_CLASS_FUTEX_WAKE:
		return wake(cpu, t, sk_arg(regs, 0), NO_ADDRESS, sk_arg(regs, 2),
			    futex2_flags(sk_arg(regs, 3)));
	case SK_CLASS_FUTEX_WAITV:
		/* The waker's address says which one it was. */
		begin_wait(&t->op, 0, SK_OPF_VECTOR);
		sk_wait_begin(&cpu->engine, t);
		return SK_FINISH_WAIT;
	default:
		if (copy_from_user_nofault(&first, (const void __user *)sk_arg(regs, 0), sizeof(first)))
			return SK_FINISH_NOTHING;
		return wake(cpu, t, first.address, NO_ADDRESS, sk_arg(regs, 2),
			    futex2_flags(first.flags));
	}
}
