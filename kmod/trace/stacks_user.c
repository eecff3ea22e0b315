// SPDX-License-Identifier: GPL-2.0
/*
 * Takes what the recorder needs to unwind the current thread's user stack, with interrupts off.
 * User memory is read without faulting it in, and is not trusted. Nor are the hints: a wrong one
 * only picks the wrong words of the stack.
 *
 * The cheapest way that works is used:
 *  1. Every address has a hint. The frames alone are sent.
 *  2. The innermost has none, as is usual for a sample. The top of the stack is sent too, and
 *     the hints are followed from a return address in there.
 *  3. The stack is copied from the first frame with no hint. From that copy the recorder learns
 *     the hints for next time.
 */
#include <linux/mm.h>
#include <linux/sched/clock.h>
#include <linux/sched/task_stack.h>
#include <linux/sizes.h>
#include <linux/uaccess.h>

#include "compat/stacks.h"
#include "engine/shim.h"
#include "stacks.h"
#include "trace.h"

#define MAX_STACK	SZ_8M
#define MAX_FRAME	SZ_1M
#define MAX_TRIES	8

/* The most that is copied of a wait, and of a stack whose end is unknown, such as a coroutine's. */
#define SHORT_COPY	SZ_16K
/* Waits can come at any rate, so each CPU copies 8 MB a second for them, or 2 MB in a burst. */
#define NS_PER_BYTE	125
#define BURST_NS	(250 * NSEC_PER_MSEC)
/* Copies stop when the buffer is this full, in percent, so that they cause no loss of events. */
#define WAIT_BACKLOG	30
#define SAMPLE_BACKLOG	80

/* A frame's registers. Any may be 0, for unknown. */
struct position {
	unsigned long ip, sp, fp, link;
	unsigned long floor;	/* the frames still to come lie at or above this */
};

enum walk_end { WALK_WHOLE, WALK_STUCK, WALK_NO_HINT, WALK_TOO_DEEP };

/*
 * The distance from @sp to the top of its stack, or 0 if unknown. The C library keeps a
 * thread's local storage just above its stack.
 */
static unsigned long stack_left(unsigned long sp)
{
	unsigned long left = min(current->mm->start_stack - sp, ske_thread_pointer() - sp);

	return left <= MAX_STACK ? left : 0;
}

static bool is_on_stack(const struct ske_stack_scratch *scratch, unsigned long address,
			unsigned long floor)
{
	unsigned long at = address - scratch->head.sp;

	return address >= floor && IS_ALIGNED(address, sizeof(u64)) &&
	       (scratch->left ? at < scratch->left : at < MAX_STACK && address - floor < MAX_FRAME);
}

static bool read_word(const struct ske_stack_scratch *scratch, unsigned long address,
		      unsigned long floor, unsigned long *word)
{
	return is_on_stack(scratch, address, floor) &&
	       !get_user(*word, (const unsigned long __user *)address);
}

static bool read_user(void *to, unsigned long from, size_t size)
{
	return !copy_from_user_nofault(to, (const void __user *)from, size);
}

/* Go to the caller, and note the frame. */
static bool step(struct ske_stack_scratch *scratch, struct sketch_rule rule, struct position *now)
{
	struct sketch_stack *head = &scratch->head;
	unsigned long sp, slot, ip = now->link, fp = now->fp;
	bool by_fp;

	if (!now->sp)
		rule = sketch_rule_without_sp(rule);
	by_fp = rule.base == SKETCH_BASE_NONE;
	if (by_fp)
		rule = SKETCH_FRAME_POINTER_RULE;
	sp = (rule.base == SKETCH_BASE_SP ? now->sp : fp) + rule.offset;
	slot = sp + rule.return_at;
	if (rule.return_at) {
		if (!read_word(scratch, slot, now->floor, &ip))
			return false;
		/* An epilogue may have popped it already. */
		if (rule.fp_at && sp + rule.fp_at >= now->floor &&
		    !read_word(scratch, sp + rule.fp_at, now->floor, &fp))
			return false;
		now->floor = slot + sizeof(u64);
		scratch->frames[head->nr_frames++] = (struct sketch_frame){
			.at = slot - sizeof(u64) - head->sp,
			.next = is_on_stack(scratch, fp, now->floor) ? fp - head->sp : 0,
			.return_to = ip,
		};
	}
	now->ip = (ip & SKETCH_CODE_MASK) - 1;
	now->sp = by_fp && !SKETCH_FRAME_ENDS_AT_FP ? 0 : sp;
	now->fp = fp;
	now->link = 0;
	return ip;
}

/* With @guess, a frame that has no hint is taken to have a frame pointer. */
static enum walk_end walk(struct ske_stack_scratch *scratch, struct position *now, bool guess)
{
	while (scratch->head.nr_frames < SKETCH_STACK_MAX_FRAMES) {
		struct sketch_rule rule = {};

		if (!ske_hint_find(scratch->head.space, now->ip, &rule) && !guess)
			return WALK_NO_HINT;
		if (rule.base == SKETCH_BASE_OUTERMOST)
			return WALK_WHOLE;
		if (!step(scratch, rule, now))
			return WALK_STUCK;
	}
	return WALK_TOO_DEEP;
}

/* The page after the first may be absent, or past the stack's end. */
static unsigned int read_top(struct ske_stack_scratch *scratch, unsigned int words)
{
	unsigned long sp = scratch->head.sp;
	size_t size = min_t(size_t, words * sizeof(u64), scratch->left ?: MAX_STACK);
	size_t first = min_t(size_t, size, PAGE_SIZE - offset_in_page(sp));

	if (!read_user(scratch->words, sp, first))
		return 0;
	if (first < size && !read_user((u8 *)scratch->words + first, sp + first, size - first))
		size = first;
	return size / sizeof(u64);
}

/*
 * Look near the top of the stack for a return address from which the hints lead all the way. One
 * that an earlier call left behind leads nowhere, or joins the true frames.
 */
static bool walk_from_top(struct ske_stack_scratch *scratch, const struct position *stuck)
{
	struct sketch_stack *head = &scratch->head;
	unsigned int count = min_t(unsigned int, head->nr_words, SKE_STACK_SURE_WORDS);
	unsigned int frames = head->nr_frames, tries = 0;
	unsigned long i;

	for (i = (stuck->floor - head->sp) / sizeof(u64); i < count && tries < MAX_TRIES; i++) {
		unsigned long sp = head->sp + (i + 1) * sizeof(u64);
		struct position now = { scratch->words[i] - 1, sp, stuck->fp, 0, sp };
		struct sketch_rule rule;
		enum walk_end end;

		if (!ske_hint_find(head->space, now.ip, &rule))
			continue;
		if (i && is_on_stack(scratch, scratch->words[i - 1], sp))
			now.fp = scratch->words[i - 1];
		end = walk(scratch, &now, false);
		if (end == WALK_WHOLE)
			return true;
		head->nr_frames = frames;
		tries += end == WALK_TOO_DEEP ? MAX_TRIES : 1;
	}
	return false;
}

static bool may_copy_for_wait(struct ske_stack_scratch *scratch, size_t size)
{
	u64 now = local_clock();

	if (scratch->paid_until_ns > now + BURST_NS)
		return false;
	scratch->paid_until_ns = max(scratch->paid_until_ns, now) + size * NS_PER_BYTE;
	return true;
}

/* A piece lies within one page. A known stack may have pages that were never touched. */
static void copy_stack(struct ske_stack_scratch *scratch, unsigned long from, bool is_sample)
{
	size_t size = is_sample && scratch->left ? SKETCH_STACK_MAX_COPY : SHORT_COPY;
	unsigned int backlog = is_sample ? SAMPLE_BACKLOG : WAIT_BACKLOG;
	unsigned long end = from + size;

	if (scratch->left)
		end = min_t(unsigned long, end, scratch->head.sp + scratch->left);
	if (from >= end || (!is_sample && !may_copy_for_wait(scratch, end - from)))
		return;
	for (; from < end && ske_trace_backlog() < backlog; from += size) {
		s64 args[SKETCH_TRACE_ARGS] = { SKETCH_STACK_MEMORY, from, current->pid };

		size = min(end - from, SKETCH_STACK_PIECE - from % SKETCH_STACK_PIECE);
		if (read_user(scratch->piece, from, size))
			ske_trace_emit_preface(SKETCH_EV_STACK, args, scratch->piece, size);
		else if (!scratch->left)
			break;
	}
}

/* Processes that forked from one another have the same code at the same addresses. */
static u16 space_of(const struct mm_struct *mm)
{
	return ske_hash64(mm->start_stack ^ rol64(mm->end_code, 32)) >> 48;
}

/* Fills in @scratch's head, frames and words. The head starts zeroed. */
void ske_stack_take_user(struct ske_stack_scratch *scratch, bool is_sample)
{
	unsigned int words = is_sample ? SKETCH_STACK_MAX_WORDS : SKE_STACK_SURE_WORDS;
	struct pt_regs *regs = task_pt_regs(current);
	struct sketch_stack *head = &scratch->head;
	struct position now;
	enum walk_end end;

	head->ip = instruction_pointer(regs);
	if (!ske_regs_are_native(regs) || user_stack_pointer(regs) >= TASK_SIZE)
		return;
	head->sp = user_stack_pointer(regs);
	head->fp = frame_pointer(regs);
	head->link = ske_link_register(regs);
	head->space = space_of(current->mm);
	scratch->left = stack_left(head->sp);
	now = (struct position){ head->ip, head->sp, head->fp, head->link, head->sp };

	pagefault_disable();
	end = walk(scratch, &now, false);
	if (end == WALK_NO_HINT)
		head->nr_words = read_top(scratch, words);
	/* On arm64, the place of a return address does not give the caller's stack pointer. */
	if (end == WALK_NO_HINT && SKETCH_FRAME_ENDS_AT_FP && walk_from_top(scratch, &now))
		end = WALK_WHOLE;
	if (end == WALK_NO_HINT || end == WALK_TOO_DEEP) {
		copy_stack(scratch, now.floor, is_sample);
		walk(scratch, &now, true);
	}
	pagefault_enable();
}
