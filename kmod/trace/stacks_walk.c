// SPDX-License-Identifier: GPL-2.0
/*
 * Captures the current thread's stacks, with interrupts off. User memory is read
 * without faulting it in, and is not trusted. The recorder does the unwinding, as it
 * has the binaries.
 */
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/sched/task_stack.h>
#include <linux/sizes.h>
#include <linux/stacktrace.h>

#include "compat/stacks.h"
#include "stacks.h"

/* Enough to get out of the C library's locks and waits. A sample, being rarer, takes more. */
#define WAIT_WORDS	48
#define MAX_STACK	SZ_8M
#define MAX_FRAME	SZ_1M

static_assert(offsetof(struct ske_stack_scratch, frames[SKETCH_STACK_MAX_FRAMES]) +
	      WAIT_WORDS * sizeof(u64) + SKETCH_STACK_MAX_KERNEL * sizeof(u16) <=
	      SKETCH_TRACE_MAX_DATA);

static bool read_user(void *to, unsigned long from, size_t size)
{
	return !copy_from_user_nofault(to, (const void __user *)from, size);
}

/*
 * The distance from @sp to the top of its stack, or 0 if unknown. The C library keeps a
 * thread's local storage just above its stack.
 */
static unsigned long stack_left(unsigned long sp)
{
	unsigned long left = min(current->mm->start_stack - sp, ske_thread_pointer() - sp);

	return left <= MAX_STACK ? left : 0;
}

static bool is_known(const struct ske_stack_scratch *scratch, u32 at)
{
	unsigned int i;

	for (i = 0; i < scratch->head.nr_frames; i++)
		if (scratch->frames[i].at == at)
			return true;
	return false;
}

static bool may_be_frame(unsigned long at, unsigned long below, unsigned long left)
{
	return at >= below && IS_ALIGNED(at, sizeof(u64)) &&
	       (left ? at < left : at < MAX_STACK && at - below < MAX_FRAME);
}

static void follow(struct ske_stack_scratch *scratch, unsigned long fp, unsigned long left)
{
	struct sketch_stack *head = &scratch->head;
	unsigned long at = fp - head->sp, next;
	u64 pair[2];

	if (!may_be_frame(at, 0, left))
		return;
	while (head->nr_frames < SKETCH_STACK_MAX_FRAMES && !is_known(scratch, at) &&
	       read_user(pair, head->sp + at, sizeof(pair))) {
		next = pair[0] - head->sp;
		if (!may_be_frame(next, at + sizeof(pair), left))
			next = 0;
		scratch->frames[head->nr_frames++] = (struct sketch_frame){ at, next, pair[1] };
		if (!next)
			break;
		at = next;
	}
}

/* The page after the first may be absent, or past the stack's end. */
static unsigned int read_words(struct ske_stack_scratch *scratch, size_t size)
{
	unsigned long sp = scratch->head.sp;
	size_t first = min_t(size_t, size, PAGE_SIZE - offset_in_page(sp));

	if (!read_user(scratch->words, sp, first))
		return 0;
	if (first < size && !read_user((u8 *)scratch->words + first, sp + first, size - first))
		size = first;
	return size / sizeof(u64);
}

static void take_user(struct ske_stack_scratch *scratch, unsigned int words)
{
	struct pt_regs *regs = task_pt_regs(current);
	struct sketch_stack *head = &scratch->head;
	unsigned long left;
	unsigned int i;

	head->ip = instruction_pointer(regs);
	if (!ske_regs_are_native(regs))
		return;
	head->sp = user_stack_pointer(regs);
	head->fp = frame_pointer(regs);
	head->link = ske_link_register(regs);
	left = stack_left(head->sp);

	pagefault_disable();
	head->nr_words = read_words(scratch, min(words * sizeof(u64), left ?: MAX_STACK));
	follow(scratch, head->fp, left);
	/* Outside a known stack, a stray word could point at a device's registers. */
	for (i = 0; left && i < min_t(unsigned int, head->nr_words, WAIT_WORDS); i++)
		follow(scratch, scratch->words[i], left);
	pagefault_enable();
}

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
		take_user(scratch, interrupted ? SKETCH_STACK_MAX_WORDS : WAIT_WORDS);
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
