/* SPDX-License-Identifier: GPL-2.0 */
/* A system call's number and arguments, on each architecture and ABI. */
#ifndef SKE_COMPAT_SYSCALL_H
#define SKE_COMPAT_SYSCALL_H

#include <linux/compat.h>
#include <linux/sched.h>
#include <asm/syscall.h>

#define SKE_SYSCALL_ARGS	6

#ifdef CONFIG_X86_64

/* x32 shares the native numbers and registers, and marks its syscalls with a bit. */
#define SKE_X32_BIT	__X32_SYSCALL_BIT

static __always_inline bool ske_in_compat_syscall(const struct task_struct *task)
{
	return task->thread_info.status & TS_COMPAT;
}

/* The register with argument @n of a native syscall. */
static __always_inline unsigned long *ske_arg_register(struct pt_regs *regs, int n)
{
	switch (n) {
	case 0:
		return &regs->di;
	case 1:
		return &regs->si;
	case 2:
		return &regs->dx;
	case 3:
		return &regs->r10;
	case 4:
		return &regs->r8;
	default:
		return &regs->r9;
	}
}

/* Where Go keeps the running goroutine. */
static inline unsigned long ske_goroutine_register(const struct pt_regs *regs)
{
	return regs->r14;
}

static inline void ske_compat_args(const struct pt_regs *regs, u32 args[SKE_SYSCALL_ARGS])
{
	args[0] = regs->bx;
	args[1] = regs->cx;
	args[2] = regs->dx;
	args[3] = regs->si;
	args[4] = regs->di;
	args[5] = regs->bp;
}

#else

#define SKE_X32_BIT	0

static __always_inline bool ske_in_compat_syscall(const struct task_struct *task)
{
	return IS_ENABLED(CONFIG_COMPAT) && (task->thread_info.flags & _TIF_32BIT);
}

/* The return value overwrites x0. */
static __always_inline unsigned long *ske_arg_register(struct pt_regs *regs, int n)
{
	return (unsigned long *)(n ? &regs->regs[n] : &regs->orig_x0);
}

static inline unsigned long ske_goroutine_register(const struct pt_regs *regs)
{
	return regs->regs[28];
}

static inline void ske_compat_args(const struct pt_regs *regs, u32 args[SKE_SYSCALL_ARGS])
{
	int i;

	for (i = 0; i < SKE_SYSCALL_ARGS; i++)
		args[i] = i ? regs->regs[i] : regs->orig_x0;
}

#endif

/* sigreturn sets the syscall number to -1. An invalid syscall can have that number too. */
static inline bool ske_was_sigreturn(int id, long ret)
{
	return id == -1 && ret != -ENOSYS;
}

static __always_inline unsigned long ske_arg(struct pt_regs *regs, int n)
{
	return *ske_arg_register(regs, n);
}

#endif
