/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * SKETCH_EV_STACK. Its arguments are an enum sketch_stack_kind, that kind's value, and the
 * thread's tier id and tgid.
 *
 * From the module, its data is a struct sketch_stack, which holds some of the thread's memory.
 * The recorder replaces that with a __u32, the stack's number in the capture's CHUNK_SYMBOLS.
 *
 * More of that memory may come just before, in the same lane, in events whose arguments are
 * SKETCH_STACK_MEMORY, an address and the tid. They take no time and are not counted, and the
 * recorder removes them.
 */
#ifndef _UAPI_SKETCH_STACKS_H
#define _UAPI_SKETCH_STACKS_H

#include <linux/ioctl.h>
#include <linux/types.h>

enum sketch_stack_kind {
	SKETCH_STACK_SAMPLE,	/* it is running; the nanoseconds that this sample stands for */
	SKETCH_STACK_BLOCK,	/* it leaves the CPU to wait */
	SKETCH_STACK_WAKE,	/* the tid that it wakes; there is no data in a hard interrupt */
	SKETCH_STACK_KINDS
};

#define SKETCH_STACK_MEMORY	16
#define SKETCH_STACK_PIECE	2048	/* no such event crosses a multiple of this address */
#define SKETCH_STACK_MAX_COPY	65536	/* bytes, for one stack */

enum sketch_stack_arg {
	SKETCH_STACK_KIND,
	SKETCH_STACK_VALUE,
	SKETCH_STACK_TIER,
	SKETCH_STACK_TGID,
};

#define SKETCH_STACK_MAX_FRAMES	88
#define SKETCH_STACK_MAX_WORDS	128
#define SKETCH_STACK_MAX_KERNEL	48

#ifdef __aarch64__
#define SKETCH_CODE_MASK	((1ULL << 48) - 1)	/* a return address may be signed above */
#define SKETCH_FRAME_ENDS_AT_FP	0
#else
#define SKETCH_CODE_MASK	(~0ULL)
#define SKETCH_FRAME_ENDS_AT_FP	1
#endif

/* One step of unwinding. Places are in bytes above the stack pointer. */
struct sketch_frame {
	__u32 at;		/* of the word below the return address; it may wrap */
	__u32 next;		/* the caller's frame pointer; 0 if it points to no frame */
	__u64 return_to;
};

/**
 * struct sketch_stack - enough of a thread to unwind it
 * @ip: in user space; 0 if it has no user stack
 * @sp: likewise
 * @fp: likewise
 * @link: arm64's link register
 * @nr_frames: how many struct sketch_frame follow, from the innermost on
 * @nr_words: how many __u64 follow those: the memory from @sp up
 * @nr_kernel: how many __u16 follow those: the ids of kernel frames, the innermost first
 * @space: the same for processes that can share their hints
 */
struct sketch_stack {
	__u64 ip, sp, fp, link;
	__u16 nr_frames;
	__u16 nr_words;
	__u16 nr_kernel;
	__u16 space;
};

/*
 * /proc/sketch/symbols has a kernel frame's name, padded with NULs, at its id times
 * SKETCH_SYMBOL_LEN. It is empty if unknown, as id 0 always is. Ids last while the file is open.
 */
#define SKETCH_SYMBOL_IDS	32768
#define SKETCH_SYMBOL_LEN	128

enum sketch_base {
	SKETCH_BASE_NONE,	/* there is no such information, so follow the frame pointer */
	SKETCH_BASE_SP,
	SKETCH_BASE_FP,
	SKETCH_BASE_OUTERMOST,	/* the function has no caller */
};

/* The call frame information at one instruction. */
struct sketch_rule {
	__u32 base;		/* enum sketch_base */
	__s32 offset;		/* of the caller's stack pointer from the base */
	__s32 return_at, fp_at;	/* from that; 0 if still in its register */
};

#define SKETCH_FRAME_POINTER_RULE	((struct sketch_rule){ SKETCH_BASE_FP, 16, -8, -16 })

/*
 * On arm64, following a frame pointer leaves the stack pointer unknown. A function that saves both
 * registers side by side points its frame pointer at them, so its rule can go by that instead.
 */
static inline struct sketch_rule sketch_rule_without_sp(struct sketch_rule rule)
{
	if (rule.base != SKETCH_BASE_SP)
		return rule;
	rule.base = rule.fp_at && rule.fp_at + 8 == rule.return_at ? SKETCH_BASE_FP :
								     SKETCH_BASE_NONE;
	rule.offset = -rule.fp_at;
	return rule;
}

/*
 * The recorder has the programs' files, so it does the unwinding. It tells the module the rule at
 * each address that it meets, so that the module need not copy the whole of the next such stack.
 * For a return address, the hint is for the byte before.
 *
 * The hints are a table, which an ioctl on /proc/sketch/symbols fills. A hint is in the first slot
 * with its tag, of the SKETCH_HINT_WAYS from its home on, and no empty slot comes before it.
 */
#define SKETCH_HINTS		65536
#define SKETCH_HINT_WAYS	4

struct sketch_hint {
	__u32 tag;		/* 0 in an empty slot */
	struct sketch_rule rule;
};

struct sketch_set_hint {
	__u32 slot;
	struct sketch_hint hint;
};

#define SKETCH_SET_HINT	_IOW('k', 0xe0, struct sketch_set_hint)

/* Returns the home slot. */
static inline __u32 sketch_hint_home(__u16 space, __u64 address, __u32 *tag)
{
	__u64 hash = (address << 16 | space) * 0x9e3779b97f4a7c15ULL;

	*tag = (__u32)(hash >> 18) | 1;
	return (hash >> 48) / SKETCH_HINT_WAYS * SKETCH_HINT_WAYS;
}

#endif /* _UAPI_SKETCH_STACKS_H */
