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

/* So many words of the stack fit in an event, however many frames it has. */
#define SKE_STACK_SURE_WORDS	60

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
	u8 piece[SKETCH_STACK_PIECE];
	unsigned long left;	/* from the stack pointer to the stack's top; 0 if unknown */
	u64 paid_until_ns;	/* limits the rate of copying */
};

/* stacks.c, for the reader only. Stopping without having started does nothing. */
int ske_stacks_start(void);
void ske_stacks_stop(void);
void ske_stacks_pause(void);
int ske_stacks_resume(void);

/* stacks_walk.c */
size_t ske_stack_take(struct ske_stack_scratch *scratch, struct pt_regs *interrupted);

/* stacks_orc.c, which is built only for CONFIG_UNWINDER_ORC */
unsigned int ske_save_orc_stack(unsigned long *entries, unsigned int size);

/* stacks_user.c */
void ske_stack_take_user(struct ske_stack_scratch *scratch, bool is_sample);

/* stacks_hints.c */
extern struct sketch_hint *ske_hints;
long ske_hints_ioctl(struct file *file, unsigned int command, unsigned long argument);

/* In any context, between ske_symbols_get() and ske_symbols_put(). */
static inline bool ske_hint_find(u16 space, unsigned long address, struct sketch_rule *rule)
{
	u32 tag, found, i;
	const struct sketch_hint *hint = &ske_hints[sketch_hint_home(space, address, &tag)];

	for (i = 0; i < SKETCH_HINT_WAYS && (found = READ_ONCE(hint[i].tag)); i++) {
		if (found == tag) {
			*rule = hint[i].rule;
			return true;
		}
	}
	return false;
}

/* stacks_names.c */
extern const struct proc_ops ske_symbols_ops;
extern u32 *ske_kernel_steps;
int ske_symbols_get(void);
void ske_symbols_put(void);
u16 ske_symbol_id(unsigned long address);

#endif
