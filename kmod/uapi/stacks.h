/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * SKETCH_EV_STACK. Its arguments are an enum sketch_stack_kind, that kind's value, and the
 * thread's tier id and tgid.
 *
 * From the module, its data is a struct sketch_stack, which holds some of the thread's memory.
 * The recorder replaces that with a __u32, the stack's number in the capture's CHUNK_SYMBOLS.
 */
#ifndef _UAPI_SKETCH_STACKS_H
#define _UAPI_SKETCH_STACKS_H

#include <linux/types.h>

enum sketch_stack_kind {
	SKETCH_STACK_SAMPLE,	/* it is running; the nanoseconds that this sample stands for */
	SKETCH_STACK_BLOCK,	/* it leaves the CPU to wait */
	SKETCH_STACK_WAKE,	/* the tid that it wakes; there is no data in a hard interrupt */
	SKETCH_STACK_KINDS
};

enum sketch_stack_arg {
	SKETCH_STACK_KIND,
	SKETCH_STACK_VALUE,
	SKETCH_STACK_TIER,
	SKETCH_STACK_TGID,
};

#define SKETCH_STACK_MAX_FRAMES	88
#define SKETCH_STACK_MAX_WORDS	128
#define SKETCH_STACK_MAX_KERNEL	48

/* What a frame pointer may point to. Places are in bytes above the stack pointer. */
struct sketch_frame {
	__u32 at;
	__u32 next;		/* the caller's frame; 0 if the word there cannot be one */
	__u64 return_to;
};

/**
 * struct sketch_stack - enough of a thread to unwind it
 * @ip: in user space; 0 if it has no user stack
 * @sp: likewise
 * @fp: likewise
 * @link: arm64's link register
 * @nr_frames: how many struct sketch_frame follow: the chain from @fp, then those from any
 *	of the words, since a function without a frame pointer may have saved its caller's there
 * @nr_words: how many __u64 follow those: the memory from @sp up
 * @nr_kernel: how many __u16 follow those: the ids of kernel frames, the innermost first
 * @reserved: zero
 */
struct sketch_stack {
	__u64 ip, sp, fp, link;
	__u16 nr_frames;
	__u16 nr_words;
	__u16 nr_kernel;
	__u16 reserved;
};

/*
 * /proc/sketch/symbols has a kernel frame's name, padded with NULs, at its id times
 * SKETCH_SYMBOL_LEN. It is empty if unknown, as id 0 always is. Ids last while the file is open.
 */
#define SKETCH_SYMBOL_IDS	32768
#define SKETCH_SYMBOL_LEN	128

#endif /* _UAPI_SKETCH_STACKS_H */
