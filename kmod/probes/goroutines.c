// SPDX-License-Identifier: GPL-2.0
/*
 * Identifies the running goroutine. Go keeps its address in a register, even during a
 * syscall. Three words of the structure confirm it without symbols: the stack's bounds,
 * and a pointer to itself. A thread of any other program fails the test a few times,
 * and is not tested again.
 */
#include <linux/ptrace.h>
#include <linux/sched/task_stack.h>

#include "compat/syscall.h"
#include "internal.h"

#define SELF_OFFSET	72

static bool is_goroutine(unsigned long g, unsigned long stack_pointer)
{
	unsigned long self, stack[2];

	return g >= PAGE_SIZE && !(g % sizeof(self)) &&
	       !copy_from_user_nofault(&self, (const void __user *)g + SELF_OFFSET, sizeof(self)) &&
	       self == g && !copy_from_user_nofault(stack, (const void __user *)g, sizeof(stack)) &&
	       stack[0] <= stack_pointer && stack_pointer < stack[1];
}

noinline void ske_goroutine_find(struct ske_slot *slot)
{
	struct pt_regs *regs = current_pt_regs();
	unsigned long g = ske_goroutine_register(regs);

	slot->thread.activity.goroutine = 0;
	if (!slot->syscall.compat && is_goroutine(g, user_stack_pointer(regs))) {
		slot->thread.activity.goroutine = ske_hash64(g) >> 32 | 1;
		/* Code called through cgo fails the test, and must not use up the tries. */
		slot->goroutine_tries = U8_MAX;
	} else {
		slot->goroutine_tries--;
	}
}
