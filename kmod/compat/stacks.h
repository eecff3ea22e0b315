/* SPDX-License-Identifier: GPL-2.0 */
/* What taking stacks needs of the architecture and the kernel. */
#ifndef SKE_COMPAT_STACKS_H
#define SKE_COMPAT_STACKS_H

#include <linux/hrtimer.h>
#include <linux/ptrace.h>
#include <linux/stacktrace.h>

#include "kernel.h"

#ifdef CONFIG_X86_64
#define ske_regs_are_native(regs)	user_64bit_mode(regs)
#define ske_thread_pointer()		(current->thread.fsbase)
#else
#define ske_regs_are_native(regs)	(!compat_user_mode(regs))
#define ske_thread_pointer()		(current->thread.uw.tp_value)
#endif

static inline unsigned long ske_link_register(struct pt_regs *regs)
{
#ifdef CONFIG_ARM64
	return procedure_link_pointer(regs);
#else
	return 0;
#endif
}

/* Inlined, so that the first entry is the caller's. */
static __always_inline unsigned int ske_save_kernel_stack(unsigned long *entries, unsigned int size)
{
#ifdef CONFIG_STACKTRACE
	return stack_trace_save(entries, size, 0);
#else
	return 0;
#endif
}

static inline void ske_init_hrtimer(struct hrtimer *timer,
				    enum hrtimer_restart (*function)(struct hrtimer *),
				    enum hrtimer_mode mode)
{
#ifdef SKE_HAVE_HRTIMER_SETUP
	hrtimer_setup(timer, function, CLOCK_MONOTONIC, mode);
#else
	hrtimer_init(timer, CLOCK_MONOTONIC, mode);
	timer->function = function;
#endif
}

#endif
