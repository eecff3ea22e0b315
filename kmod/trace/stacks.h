/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of the source of stack events. */
#ifndef SKE_TRACE_STACKS_H
#define SKE_TRACE_STACKS_H

#include <linux/proc_fs.h>
#include <linux/ptrace.h>

#include "compat/tracepoints.h"
#include "uapi/stacks.h"
#include "uapi/trace.h"

void ske_stacks_on_switch(void *data, SKE_SWITCH_ARGS);
void ske_stacks_on_waking(void *data, struct task_struct *task);

/* The most frames that the interrupt and this module add above an interrupted function. */
#define SKE_STACK_SKIPPED	24

/* Per-CPU space for building a stack event. */
struct ske_stack_scratch {
	union {
		struct {
			struct sketch_stack head;
			struct sketch_frame frames[SKETCH_STACK_MAX_FRAMES];
		};
		u8 bytes[SKETCH_TRACE_MAX_DATA];
	};
	u64 words[SKETCH_STACK_MAX_WORDS];
	unsigned long kernel[SKE_STACK_SKIPPED + SKETCH_STACK_MAX_KERNEL];
};

/* stacks.c, for the reader only. Stopping without having started does nothing. */
int ske_stacks_start(void);
void ske_stacks_stop(void);
void ske_stacks_pause(void);
int ske_stacks_resume(void);

/* stacks_walk.c */
size_t ske_stack_take(struct ske_stack_scratch *scratch, struct pt_regs *interrupted);

/* stacks_names.c */
extern const struct proc_ops ske_symbols_ops;
int ske_symbols_get(void);
void ske_symbols_put(void);
u16 ske_symbol_id(unsigned long address);

#endif
