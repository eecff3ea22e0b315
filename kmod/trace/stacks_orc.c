// SPDX-License-Identifier: GPL-2.0
/*
 * Kernel stacks of waits and wake-ups on x86. The ORC unwinder takes hundreds of instructions a
 * frame, which would be most of the cost of stacks. So what it does at each return address is
 * remembered, and a stack of known addresses is walked without it. Any other goes to the unwinder.
 */
#include <linux/sched/task_stack.h>
#include <asm/unwind.h>

#include "compat/kernel.h"
#include "stacks.h"

/* How to get from the stack pointer at a return address to the caller's. */
enum step_kind {
	STEP_UNKNOWN,
	STEP_FIXED,	/* add the value */
	STEP_FRAME,	/* about that; the frame pointer, which a callee saved, says exactly */
	STEP_SAVED,	/* it is saved in the frame, at the value */
	STEP_SWITCH,	/* it points to the task's own stack pointer; add the value to that */
	STEP_TO_TOP,	/* the top of the stack, if its return address has that id */
};

#define MAX_SEARCHED		128	/* words */

#define STEP(kind, value)	((kind) << 16 | (value))
#define STEP_KIND(step)		((step) >> 16)
#define STEP_VALUE(step)	((u16)(step))

struct frame {
	unsigned long ip, sp, bp;
};

/* A return address has the id of the call before it. */
static u16 id_of(unsigned long ip)
{
	return ske_symbol_id(ip - 1);
}

static unsigned long stack_top(void)
{
	return (unsigned long)task_pt_regs(current);
}

static bool is_on_task_stack(unsigned long address)
{
	return object_is_on_stack((void *)address);
}

/* 0 if it cannot be read. */
static __always_inline unsigned long word_at(unsigned long address)
{
	unsigned long word;

	if (!ske_is_kernel_pointer((void *)address))
		return 0;
	ske_read_nofault(word, *(unsigned long *)address, fault);
	return word;
fault:
	return 0;
}

/* gcc aligns some frames before it sets the frame pointer, and then saves where they end. */
static u32 step_by_saved_end(const struct frame *from, const struct frame *to)
{
	unsigned long at;

	for (at = from->bp - sizeof(long); at >= from->sp; at -= sizeof(long))
		if (word_at(at) == to->sp)
			return STEP(STEP_SAVED, at - from->sp);
	return STEP_UNKNOWN;
}

/*
 * Only a function with a frame pointer can have a frame whose size varies. The outermost does,
 * since it adds a random offset to each system call.
 */
static u32 step_between(const struct frame *from, const struct frame *to)
{
	bool has_fp = from->bp >= from->sp && from->bp < to->sp &&
		      word_at(from->bp + sizeof(long)) == to->ip;
	enum step_kind kind = has_fp ? STEP_FRAME : STEP_FIXED;
	unsigned long base = from->sp;

	if (word_at(to->sp - sizeof(long)) != to->ip)
		return STEP_UNKNOWN;
	if (!is_on_task_stack(from->sp) && is_on_task_stack(to->sp)) {
		kind = STEP_SWITCH;
		base = word_at(from->sp);
	} else if (has_fp && to->sp == stack_top()) {
		return STEP(STEP_TO_TOP, id_of(to->ip));
	} else if (has_fp && to->sp != from->bp + 2 * sizeof(long)) {
		return to->sp - from->sp <= U16_MAX ? step_by_saved_end(from, to) : STEP_UNKNOWN;
	}
	return to->sp - base <= U16_MAX ? STEP(kind, to->sp - base) : STEP_UNKNOWN;
}

/* A frame that is aligned to 16 bytes can be a word longer or shorter. 0 if it is not found. */
static unsigned long end_of_frame(unsigned long sp, unsigned long size)
{
	unsigned int i;

	for (i = 2; i < MAX_SEARCHED; i++) {
		unsigned long end = word_at(sp - i * sizeof(long)) + 2 * sizeof(long);

		if (end - (sp + size) + sizeof(long) <= 2 * sizeof(long) && IS_ALIGNED(end, 8))
			return end;
	}
	return 0;
}

/* Inlined, so that the first entry is the same as that of replay(). */
static __always_inline unsigned int unwind_and_learn(unsigned long *entries, unsigned int size)
{
	struct unwind_state state;
	struct frame last = {};
	unsigned int count = 0;

	for (unwind_start(&state, current, NULL, NULL); count < size && !unwind_done(&state);
	     unwind_next_frame(&state)) {
		struct frame now = { unwind_get_return_address(&state), state.sp, state.bp };
		u16 id = last.ip && !state.regs ? id_of(last.ip) : 0;

		if (!now.ip)
			break;
		if (id)
			WRITE_ONCE(ske_kernel_steps[id], step_between(&last, &now));
		entries[count++] = now.ip;
		/* Code that was interrupted is not at a return address. */
		last = state.regs ? (struct frame){} : now;
	}
	return count;
}

/* Returns 0 at a step that is not known. */
static unsigned int replay(unsigned long *entries, unsigned int size, unsigned long sp)
{
	unsigned long top = stack_top();
	unsigned int count = 0;

	while (count < size) {
		unsigned long ip = word_at(sp - sizeof(long));
		u32 step;

		if (!ip)
			return 0;
		entries[count++] = ip;
		if (sp == top)
			break;
		step = READ_ONCE(ske_kernel_steps[id_of(ip)]);
		if (STEP_KIND(step) == STEP_FIXED)
			sp += STEP_VALUE(step);
		else if (STEP_KIND(step) == STEP_FRAME)
			sp = end_of_frame(sp, STEP_VALUE(step));
		else if (STEP_KIND(step) == STEP_SAVED)
			sp = word_at(sp + STEP_VALUE(step));
		else if (STEP_KIND(step) == STEP_SWITCH && !is_on_task_stack(sp))
			sp = word_at(sp) + STEP_VALUE(step);
		else if (STEP_KIND(step) == STEP_TO_TOP && is_on_task_stack(sp) &&
			 id_of(word_at(top - sizeof(long))) == STEP_VALUE(step))
			sp = top;
		else
			return 0;
	}
	return count;
}

/* Like stack_trace_save(), from the caller on. Between ske_symbols_get() and its put. */
noinline unsigned int ske_save_orc_stack(unsigned long *entries, unsigned int size)
{
	unsigned long sp = (unsigned long)__builtin_frame_address(0) + 2 * sizeof(long);

	return replay(entries, size, sp) ?: unwind_and_learn(entries, size);
}
