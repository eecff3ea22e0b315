/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of the source of stack events. */
#ifndef SK_TRACE_STACKS_H
#define SK_TRACE_STACKS_H

#include <linux/proc_fs.h>
#include <linux/ptrace.h>

#include "compat/tracepoints.h"
#include "uapi/stacks.h"
#include "uapi/trace.h"

void sk_stacks_on_switch(void *data, SK_SWITCH_ARGS);
void sk_stacks_on_waking(void *data, struct task_struct *task);

/* Above an interrupted function are the interrupt's frames, and ours. */
#define SK_STACK_SKIPPED	24

/* Where a CPU builds an event. */
struct sk_stack_room {
	union {
		struct {
			struct sketch_stack head;
			struct sketch_frame frames[SKETCH_STACK_MAX_FRAMES];
		};
		u8 bytes[SKETCH_TRACE_MAX_DATA];
	};
	u64 words[SKETCH_STACK_MAX_WORDS];
	unsigned long kernel[SK_STACK_SKIPPED + SKETCH_STACK_MAX_KERNEL];
};

/* stacks.c, for the one reader. Stopping what was not started does nothing. */
int sk_stacks_start(void);
void sk_stacks_stop(void);
void sk_stacks_pause(void);
int sk_stacks_resume(void);

/* stacks_walk.c */
size_t sk_stack_take(struct sk_stack_room *room, struct pt_regs *interrupted);

/* stacks_names.c */
extern const struct proc_ops sk_symbols_ops;
int sk_symbols_get(void);
void sk_symbols_put(void);
u16 sk_symbol_id(unsigned long address);

#endif
