// SPDX-License-Identifier: GPL-2.0
/*
 * Call frame information leads from a function to its caller wherever the module took the memory
 * that it points to: near the top of the stack, and in every function that has a frame pointer.
 * Elsewhere the frame pointer leads on, past a gap that is marked.
 */
#include <string.h>

#include "record/unwind.h"

#ifdef __aarch64__
#define CODE_MASK	((1ULL << 48) - 1)	/* a return address may be signed above that */
#define FRAME_ENDS_AT_FP	false
#else
#define CODE_MASK	(~0ULL)
#define FRAME_ENDS_AT_FP	true
#endif

/* Any may be 0, for unknown. */
struct registers {
	__u64 ip, sp, fp, link;
};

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

static bool read_word(const struct raw_stack *raw, __u64 address, __u64 *word)
{
	__u64 at = address - raw->head.sp;

	if (at % sizeof(*word) == 0 && at / sizeof(*word) < raw->head.nr_words) {
		*word = raw->words[at / sizeof(*word)];
		return true;
	}
	for (const struct sketch_frame *frame = raw->frames;
	     frame < raw->frames + raw->head.nr_frames; frame++) {
		if (at == frame->at) {
			*word = frame->next ? raw->head.sp + frame->next : 0;
			return true;
		}
		if (at == frame->at + sizeof(*word)) {
			*word = frame->return_to;
			return true;
		}
	}
	return false;
}

static bool step_by_rule(const struct raw_stack *raw, struct rule rule, struct registers *now)
{
	__u64 base = rule.base == RULE_SP ? now->sp : rule.base == RULE_FP ? now->fp : 0;
	struct registers caller = { .ip = now->link, .sp = base + rule.offset, .fp = now->fp };

	if (!base || caller.sp < now->sp ||
	    (rule.return_at ? !read_word(raw, caller.sp + rule.return_at, &caller.ip) : !caller.ip))
		return false;
	/* An epilogue that has popped it may not say so; it is then below the stack pointer. */
	if (rule.fp_at && caller.sp + rule.fp_at >= raw->head.sp &&
	    !read_word(raw, caller.sp + rule.fp_at, &caller.fp))
		caller.fp = 0;
	*now = caller;
	return true;
}

static bool step_by_fp(const struct raw_stack *raw, struct registers *now)
{
	struct registers caller = { .sp = FRAME_ENDS_AT_FP ? now->fp + 2 * sizeof(__u64) : 0 };

	if (now->fp < now->sp || !read_word(raw, now->fp, &caller.fp) ||
	    !read_word(raw, now->fp + sizeof(__u64), &caller.ip))
		return false;
	if (caller.fp <= now->fp)
		caller.fp = 0;
	*now = caller;
	return true;
}

unsigned int unwind(struct spaces *spaces, struct interner *interner, const struct event *event,
		    const struct raw_stack *raw, __u32 names[MAX_USER_DEPTH])
{
	struct registers now = { raw->head.ip, raw->head.sp, raw->head.fp, raw->head.link };
	const struct space *space = spaces_find(spaces, event->args[SKETCH_STACK_TGID], event->tid,
						now.ip, event->time_ns);
	bool whole = false, in_program = false, skipped = false;
	unsigned int count = 0;

	while (count + 3 <= MAX_USER_DEPTH) {
		/* A call that never returns may be its function's last instruction. */
		__u64 address = (now.ip & CODE_MASK) - (count > 0);
		const struct mapping *mapping = space_mapping(space, address, event->time_ns);
		const struct site *site;

		if (!mapping)
			break;
		site = images_site(&spaces->images, interner, mapping, space->owners, address);
		if (skipped)
			names[count++] = intern_name(interner, SYMBOL_GAP, "[gap]");
		names[count++] = site->name;
		/* Threads begin in the C library, whose own frames cannot be followed. */
		whole = site->is_first || site->rule.base == RULE_OUTERMOST ||
			(site->in_runtime && in_program);
		in_program |= !site->in_runtime;
		if (site->is_first || site->rule.base == RULE_OUTERMOST)
			break;
		skipped = false;
		if (step_by_rule(raw, site->rule, &now))
			continue;
		skipped = site->rule.base == RULE_SP && now.sp;
		if (!step_by_fp(raw, &now))
			break;
	}
	if (!count)
		names[count++] = intern_name(interner, SYMBOL_UNNAMED, "[unknown]");
	if (!whole)
		names[count++] = intern_name(interner, SYMBOL_GAP, "[incomplete]");
	return count;
}
