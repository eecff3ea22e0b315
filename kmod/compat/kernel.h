/* SPDX-License-Identifier: GPL-2.0 */
/* What differs between kernels and architectures, behind one spelling. */
#ifndef SKE_COMPAT_KERNEL_H
#define SKE_COMPAT_KERNEL_H

#include <linux/cgroup.h>
#include <linux/irq_work.h>
#include <linux/preempt.h>
#include <linux/sched.h>
#include <linux/tracepoint.h>
#include <linux/uaccess.h>

#include "generated-features.h"
#include "pointers.h"

#ifndef CONFIG_TRACEPOINTS
#error "sketch needs a kernel with CONFIG_TRACEPOINTS"
#endif
#ifndef CONFIG_HAVE_SYSCALL_TRACEPOINTS
#error "sketch needs a kernel with CONFIG_HAVE_SYSCALL_TRACEPOINTS"
#endif
#if !defined(CONFIG_X86_64) && !defined(CONFIG_ARM64)
#error "sketch runs on x86-64 and arm64 only"
#endif
#if !defined(CONFIG_CGROUPS) || !defined(CONFIG_PROC_FS) || !defined(CONFIG_INET)
#error "sketch needs a kernel with CONFIG_CGROUPS, CONFIG_PROC_FS and CONFIG_INET"
#endif

#ifdef TASK_RTLOCK_WAIT
#define SKE_TASK_RTLOCK_WAIT	TASK_RTLOCK_WAIT
#else
#define SKE_TASK_RTLOCK_WAIT	0
#endif

#ifdef SKE_HAVE_PDE_DATA
#define ske_proc_data		pde_data
#else
#define ske_proc_data		PDE_DATA
#endif

/* Unless the kernel is known to call every probe with preemption off, assume that it does not. */
#if defined(__DO_TRACE) && !defined(DECLARE_TRACE_SYSCALL) && !defined(CONFIG_PREEMPT_RT)
#define SKE_PROBES_ARE_PREEMPTIBLE	0
#else
#define SKE_PROBES_ARE_PREEMPTIBLE	1
#endif

static inline unsigned int ske_task_state(const struct task_struct *task)
{
#ifdef SKE_HAVE_TASK_STATE
	return READ_ONCE(task->__state);
#else
	return READ_ONCE(task->state);
#endif
}

/* On PREEMPT_RT a normal irq_work runs in a thread, which a real-time workload can starve. */
static inline void ske_init_hard_irq_work(struct irq_work *work,
					  void (*function)(struct irq_work *))
{
#ifdef IRQ_WORK_INIT_HARD
	*work = IRQ_WORK_INIT_HARD(function);
#else
	init_irq_work(work, function);
#endif
}

static inline bool ske_task_in_memstall(const struct task_struct *task)
{
#ifdef CONFIG_PSI
	return task->in_memstall;
#else
	return false;
#endif
}

/* Newer kernels mark the name for RCU, but that of a version 2 cgroup never changes. */
static inline const char *ske_cgroup_name(const struct cgroup *cgroup)
{
	return (const char __force *)READ_ONCE(cgroup->kn->name);
}

#ifdef SKE_HAVE_TASK_FUTEX
#define ske_task_futex(task)	(&(task)->futex)
#else
#define ske_task_futex(task)	(task)
#endif

/* glibc registers a robust list for every thread. musl does so only on demand, and Go never. */
static inline bool ske_task_uses_glibc(const struct task_struct *task)
{
#if defined(CONFIG_FUTEX) && defined(CONFIG_COMPAT)
	return ske_task_futex(task)->robust_list || ske_task_futex(task)->compat_robust_list;
#elif defined(CONFIG_FUTEX)
	return ske_task_futex(task)->robust_list;
#else
	return false;
#endif
}

/* True if the task has set up or used an io_uring, or is an io_uring worker. */
static inline bool ske_task_uses_io_uring(const struct task_struct *task)
{
#ifdef CONFIG_IO_URING
	return task->io_uring || (task->flags & PF_IO_WORKER);
#else
	return false;
#endif
}

/* The task's group in the CPU controller, only to be compared. NULL if there are no quotas. */
static inline const void *ske_task_group(const struct task_struct *task)
{
#ifdef CONFIG_CFS_BANDWIDTH
	return task->sched_task_group;
#else
	return NULL;
#endif
}

/*
 * Has a quota taken this runnable task off its CPU? Its run queue is locked. Older
 * kernels leave the task queued in its group, and take the group off its parent's queue.
 */
static inline bool ske_task_is_throttled(const struct task_struct *task)
{
#if defined(SKE_HAVE_TASK_THROTTLED)
	return task->throttled;
#elif defined(CONFIG_CFS_BANDWIDTH)
	const struct sched_entity *group;

	for (group = task->se.parent; group; group = group->parent)
		if (!group->on_rq)
			return task->se.on_rq;
	return false;
#else
	return false;
#endif
}

/*
 * Read a field of a structure that may just have been freed, or jump to @label.
 * The value may be garbage; the caller checks afterwards that the structure was
 * still in use. The pointer must have passed ske_is_kernel_pointer(), so that a
 * fault goes straight to its fix-up.
 */
#if defined(CONFIG_X86_64) && defined(EX_TYPE_ZERO_REG)
/* A fault gives zero, which is as good as any garbage and needs no branch. */
#define ske_zero_on_fault	"\n2:\n" _ASM_EXTABLE_TYPE_REG(1b, 2b, EX_TYPE_ZERO_REG, %0)
#define ske_load_or_zero(instruction, word, field) \
	asm volatile("1: " instruction ske_zero_on_fault : "=r" (word) : "m" (field))

#define ske_read_nofault(to, field, label) do {					\
	unsigned long word__;							\
										\
	BUILD_BUG_ON(sizeof(to) != sizeof(field) || sizeof(to) < 2);		\
	if (sizeof(to) == 8)							\
		ske_load_or_zero("movq %1, %q0", word__, field);		\
	else if (sizeof(to) == 4)						\
		ske_load_or_zero("movl %1, %k0", word__, field);		\
	else if (sizeof(to) == 2)						\
		ske_load_or_zero("movzwl %1, %k0", word__, field);		\
	else									\
		goto label;							\
	(to) = (typeof(to))word__;						\
} while (0)
#elif defined(__get_kernel_nofault)
#define ske_word_like(x)							\
	typeof(__builtin_choose_expr(sizeof(x) == 8, 0UL,			\
				     __builtin_choose_expr(sizeof(x) == 4, 0U, (u16)0)))

#define ske_read_nofault(to, field, label) do {					\
	ske_word_like(to) word__;						\
										\
	BUILD_BUG_ON(sizeof(word__) != sizeof(field));				\
	__get_kernel_nofault(&word__, (void __force *)&(field), typeof(word__), label); \
	(to) = (typeof(to))word__;						\
} while (0)
#else
#define ske_read_nofault(to, field, label) do {					\
	if (copy_from_kernel_nofault(&(to), (void __force *)&(field), sizeof(to)))	\
		goto label;							\
} while (0)
#endif

static inline bool ske_is_kernel_pointer(const void *pointer)
{
	return ske_is_safe_to_read((unsigned long)pointer, PAGE_OFFSET);
}

#endif
