// SPDX-License-Identifier: GPL-2.0
/*
 * Go keeps the running goroutine in a register, also during a system call. Three words of that
 * structure prove it one with no symbols: the bounds of its stack, and a pointer to itself.
 * A thread of any other program fails a few times, and is then left alone.
 */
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

noinline void ske_goroutine_find(struct ske_slot *slot, const struct pt_regs *regs)
{
	unsigned long g = ske_goroutine_register(regs);

	slot->thread.activity.goroutine = 0;
	if (is_goroutine(g, user_stack_pointer((struct pt_regs *)regs))) {
		slot->thread.activity.goroutine = ske_hash64(g) >> 32 | 1;
		/* Code that is called through cgo fails the test, and must not use the tries up. */
		slot->goroutine_tries = U8_MAX;
	} else {
		slot->goroutine_tries--;
	}
}
