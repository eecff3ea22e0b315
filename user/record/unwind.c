// SPDX-License-Identifier: GPL-2.0
/*
 * Unwinds user stacks by call frame information, and by the frame pointer in code that has none.
 * It works from the frames that the module found, and from whatever memory it copied. Each rule
 * that it uses goes to the module as a hint.
 */
#include <string.h>
#include <sys/ioctl.h>
#include <ucontext.h>

#include "lib/util.h"
#include "record/unwind.h"

/* Any may be 0, for unknown. */
struct registers {
	__u64 ip, sp, fp, link;
};

void stack_copy_add(struct stack_copy *copy, const struct event *event)
{
	__u64 address = event->args[SKETCH_STACK_VALUE];
	struct stack_piece *piece;

	if (copy->count == ARRAY_SIZE(copy->pieces) || event->size > sizeof(piece->bytes))
		return;
	piece = &copy->pieces[copy->count++];
	copy->tid = event->args[2];
	piece->address = address;
	piece->size = event->size;
	memcpy(piece->bytes, event->data, event->size);
}

bool raw_stack_parse(struct raw_stack *raw, const void *data, size_t size)
{
	size_t frames, words, kernel;

	if (size < sizeof(raw->head))
		return false;
	memcpy(&raw->head, data, sizeof(raw->head));
	frames = raw->head.nr_frames * sizeof(*raw->frames);
	words = raw->head.nr_words * sizeof(*raw->words);
	kernel = raw->head.nr_kernel * sizeof(*raw->kernel);
	if (frames > sizeof(raw->frames) || words > sizeof(raw->words) ||
	    kernel > sizeof(raw->kernel) || sizeof(raw->head) + frames + words + kernel > size)
		return false;
	data += sizeof(raw->head);
	memcpy(raw->frames, data, frames);
	memcpy(raw->words, data + frames, words);
	memcpy(raw->kernel, data + frames + words, kernel);
	return true;
}

static bool read_from(const void *bytes, size_t size, __u64 at, __u64 *word)
{
	if (at >= size || size - at < sizeof(*word))
		return false;
	memcpy(word, bytes + at, sizeof(*word));
	return true;
}

static bool read_word(const struct raw_stack *raw, __u64 address, __u64 *word)
{
	for (size_t i = 0; raw->copy && i < raw->copy->count; i++) {
		const struct stack_piece *piece = &raw->copy->pieces[i];

		if (read_from(piece->bytes, piece->size, address - piece->address, word))
			return true;
	}
	return read_from(raw->words, raw->head.nr_words * sizeof(*word), address - raw->head.sp,
			 word);
}

/* The frame whose return address was at @slot, or NULL. */
static const struct sketch_frame *frame_at(const struct raw_stack *raw, __u64 slot)
{
	for (size_t i = 0; i < raw->head.nr_frames; i++)
		if (raw->head.sp + (__u32)(raw->frames[i].at + sizeof(__u64)) == slot)
			return &raw->frames[i];
	return NULL;
}

static bool step_by_rule(const struct raw_stack *raw, struct sketch_rule rule,
			 struct registers *now)
{
	__u64 base = rule.base == SKETCH_BASE_SP ? now->sp : now->fp;
	struct registers caller = { .ip = now->link, .sp = base + rule.offset, .fp = now->fp };
	__u64 slot = caller.sp + rule.return_at, fp_slot = caller.sp + rule.fp_at;
	const struct sketch_frame *frame = rule.return_at ? frame_at(raw, slot) : NULL;

	if (!base || caller.sp < now->sp || (rule.return_at ? slot < now->sp : !caller.ip))
		return false;
	if (frame)
		caller.ip = frame->return_to;
	else if (rule.return_at && !read_word(raw, slot, &caller.ip))
		return false;
	/* An epilogue that has popped it may not say so; it is then below the stack pointer. */
	if (rule.fp_at && fp_slot >= raw->head.sp && !read_word(raw, fp_slot, &caller.fp))
		caller.fp = frame && frame->next ? raw->head.sp + frame->next : 0;
	*now = caller;
	return true;
}

static bool step_by_fp(const struct raw_stack *raw, struct registers *now)
{
	__u64 fp = now->fp;

	if (fp < now->sp || !step_by_rule(raw, SKETCH_FRAME_POINTER_RULE, now))
		return false;
	if (now->fp <= fp)
		now->fp = 0;
	if (!SKETCH_FRAME_ENDS_AT_FP)
		now->sp = 0;
	return true;
}

/* The kernel left the interrupted registers on the stack. On arm64 it also makes a frame. */
static bool step_out_of_signal(const struct raw_stack *raw, struct registers *now)
{
#ifdef __x86_64__
	__u64 saved = now->sp + offsetof(ucontext_t, uc_mcontext.gregs);

	return read_word(raw, saved + REG_RIP * sizeof(greg_t), &now->ip) &&
	       read_word(raw, saved + REG_RSP * sizeof(greg_t), &now->sp) &&
	       read_word(raw, saved + REG_RBP * sizeof(greg_t), &now->fp);
#else
	return step_by_fp(raw, now);
#endif
}

/*
 * On arm64, a function that calls nothing may leave its return address in the link register. Then
 * that is not the one at the frame pointer, and points into code that has a rule.
 */
static bool step_by_link(struct unwinder *unwinder, struct address_space *space,
			 const struct raw_stack *raw, __u64 ns, struct registers *now)
{
	struct registers by_fp = *now;
	struct location caller;

	if (!now->link || !step_by_fp(raw, &by_fp) ||
	    !((by_fp.ip ^ now->link) & SKETCH_CODE_MASK) ||
	    !maps_locate(unwinder->maps, unwinder->interner, space,
			 (now->link & SKETCH_CODE_MASK) - 1, ns, &caller) || !caller.rule.base)
		return false;
	*now = (struct registers){ .ip = now->link, .fp = now->fp };
	return true;
}

/* A sample in user mode can be at any instruction, so its hint does not @evict another. */
static void give_hint(struct hints *hints, __u16 space, __u64 address, struct sketch_rule rule,
		      bool evict)
{
	struct sketch_set_hint set = { .hint.rule = rule };
	__u32 home = sketch_hint_home(space, address, &set.hint.tag);

	for (set.slot = home; set.slot < home + SKETCH_HINT_WAYS; set.slot++)
		if (!hints->table[set.slot].tag || hints->table[set.slot].tag == set.hint.tag)
			break;
	if (set.slot == home + SKETCH_HINT_WAYS) {
		if (!evict)
			return;
		set.slot = home + hints->evictions++ % SKETCH_HINT_WAYS;
	}
	if (!memcmp(&hints->table[set.slot], &set.hint, sizeof(set.hint)))
		return;
	hints->table[set.slot] = set.hint;
	/* Should this fail, the module goes on copying such stacks. */
	ioctl(hints->fd, SKETCH_SET_HINT, &set);
}

unsigned int unwind(struct unwinder *unwinder, struct address_space *space,
		    const struct raw_stack *raw, __u64 ns, __u32 names[MAX_USER_DEPTH])
{
	struct registers now = { raw->head.ip, raw->head.sp, raw->head.fp, raw->head.link };
	bool whole = false, in_program = false, skipped = false, was_called = false;
	bool in_doubt = false;
	struct interner *interner = unwinder->interner;
	unsigned int count = 0;

	while (count + 3 <= MAX_USER_DEPTH) {
		/* A call that never returns may be its function's last instruction. */
		__u64 address = (now.ip & SKETCH_CODE_MASK) - was_called;
		struct location location;
		struct sketch_rule rule;
		bool by_link;

		if (!maps_locate(unwinder->maps, interner, space, address, ns, &location))
			break;
		by_link = !location.rule.base && step_by_link(unwinder, space, raw, ns, &now);
		/* The module cannot take those two steps, and with no hint it copies the stack. */
		if (raw->head.sp && !by_link && !location.returns_from_signal)
			give_hint(&unwinder->hints, raw->head.space, address, location.rule,
				  count || raw->head.nr_kernel);
		if (skipped)
			names[count++] = intern_name(interner, SYMBOL_GAP, "[gap]");
		names[count++] = location.name;
		/* Threads begin in the C library, which may have no call frame information. */
		whole = location.rule.base == SKETCH_BASE_OUTERMOST ||
			(!location.rule.base && !location.returns_from_signal &&
			 location.in_runtime && in_program);
		in_program |= !location.in_runtime;
		if (location.rule.base == SKETCH_BASE_OUTERMOST)
			break;
		skipped = false;
		was_called = !location.returns_from_signal;
		rule = now.sp ? location.rule : sketch_rule_without_sp(location.rule);
		if (location.returns_from_signal) {
			if (!step_out_of_signal(raw, &now))
				break;
		} else if (!by_link && (!rule.base || !step_by_rule(raw, rule, &now))) {
			/* One mark serves for all frames of a JVM with no frame pointer. */
			skipped = location.rule.base == SKETCH_BASE_SP ||
				  (location.hides_callers && !in_doubt);
			in_doubt |= location.hides_callers;
			if (!step_by_fp(raw, &now))
				break;
		}
	}
	if (!count)
		names[count++] = intern_name(interner, SYMBOL_UNNAMED, "[unknown]");
	if (!whole)
		names[count++] = intern_name(interner, SYMBOL_GAP, "[incomplete]");
	return count;
}
