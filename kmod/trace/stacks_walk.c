// SPDX-License-Identifier: GPL-2.0
/* Captures the current thread's stacks, with interrupts off. */
#include <linux/module.h>
#include <linux/stacktrace.h>

#include "compat/stacks.h"
#include "stacks.h"

static_assert(offsetof(struct ske_stack_scratch, frames[SKETCH_STACK_MAX_FRAMES]) +
	      SKE_STACK_SURE_WORDS * sizeof(u64) + SKETCH_STACK_MAX_KERNEL * sizeof(u16) <=
	      SKETCH_TRACE_MAX_DATA);
static_assert(SKETCH_STACK_PIECE <= SKETCH_TRACE_MAX_DATA);

/* During an exec the registers are of one program, and the memory of another. */
static bool has_user_stack(void)
{
	return current->mm && !(current->flags & (PF_KTHREAD | PF_IO_WORKER)) &&
	       !current->in_execve;
}

/* Returns the number of frames, which start at *@first. */
static unsigned int take_kernel(struct ske_stack_scratch *scratch, struct pt_regs *interrupted,
				unsigned long **first)
{
	unsigned long *entries = scratch->kernel;
	unsigned int count, i = 0;

	*first = entries;
	if (interrupted && user_mode(interrupted))
		return 0;
	if (IS_ENABLED(CONFIG_UNWINDER_ORC) && !interrupted)
		count = ske_save_orc_stack(entries, ARRAY_SIZE(scratch->kernel));
	else
		count = ske_save_kernel_stack(entries, ARRAY_SIZE(scratch->kernel));
	if (interrupted) {
		while (i < count && entries[i] != instruction_pointer(interrupted))
			i++;
		if (i == count) {
			i = 0;
			count = 1;
		}
		/* Not a return address, so cancel the 1 that ske_stack_take() subtracts. */
		entries[i] = instruction_pointer(interrupted) + 1;
	}
	while (!interrupted && i < count && within_module(entries[i], THIS_MODULE))
		i++;
	*first += i;
	return min_t(unsigned int, count - i, SKETCH_STACK_MAX_KERNEL);
}

/**
 * ske_stack_take - fill @scratch->bytes with the current thread's struct sketch_stack
 * @scratch: this CPU's
 * @interrupted: for a sample, the registers that it interrupted; else NULL
 *
 * Return: its size.
 */
size_t ske_stack_take(struct ske_stack_scratch *scratch, struct pt_regs *interrupted)
{
	struct sketch_stack *head = &scratch->head;
	unsigned long *kernel;
	size_t size, spare;
	unsigned int i;
	u16 *ids;

	memset(head, 0, sizeof(*head));
	if (has_user_stack())
		ske_stack_take_user(scratch, interrupted);
	head->nr_kernel = take_kernel(scratch, interrupted, &kernel);

	size = sizeof(*head) + head->nr_frames * sizeof(*scratch->frames);
	spare = sizeof(scratch->bytes) - size - head->nr_kernel * sizeof(*ids);
	head->nr_words = min_t(size_t, head->nr_words, spare / sizeof(u64));
	memcpy(scratch->bytes + size, scratch->words, head->nr_words * sizeof(u64));
	size += head->nr_words * sizeof(u64);
	ids = (u16 *)(scratch->bytes + size);
	/* Subtract 1: after a noreturn function, the return address can lie in the next symbol. */
	for (i = 0; i < head->nr_kernel; i++)
		ids[i] = ske_symbol_id(kernel[i] - 1);
	return size + head->nr_kernel * sizeof(*ids);
}
