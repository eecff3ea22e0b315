/* SPDX-License-Identifier: GPL-2.0 */
/* The probes on the scheduler, on process life, and on what interrupts do. */
#ifndef SK_PROBES_SCHED_H
#define SK_PROBES_SCHED_H

#include "compat/tracepoints.h"

void sk_on_switch(void *data, SK_SWITCH_ARGS);
void sk_on_waking(void *data, struct task_struct *task);
void sk_on_bare_waking(void *data, struct task_struct *task);
void sk_on_fork(void *data, struct task_struct *parent, struct task_struct *child);
void sk_on_exec(void *data, struct task_struct *task, pid_t old_pid, struct linux_binprm *bprm);
void sk_on_rename(void *data, struct task_struct *task, const char *comm);
void sk_on_fault(void *data, unsigned long address, struct pt_regs *regs, unsigned long code);
void sk_on_signal(void *data, int signal, struct kernel_siginfo *info, struct k_sigaction *action);
void sk_on_hrtimer_entry(void *data, struct hrtimer *timer, SK_HRTIMER_NOW now);
void sk_on_hrtimer_exit(void *data, struct hrtimer *timer);
void sk_on_timer_entry(void *data, struct timer_list *timer, unsigned long clock);
void sk_on_timer_exit(void *data, struct timer_list *timer);

/* block.c */
void sk_on_block_complete(void *data, struct request *request, SK_BLOCK_STATUS status,
			  unsigned int bytes);
void sk_on_bio_complete(void *data, struct request_queue *queue, struct bio *bio);

/* meter.c: when a sample is due, these probes hand over, and are called back. */
void sk_timed_switch(void *data, SK_SWITCH_ARGS);
void sk_timed_waking(void *data, struct task_struct *task);

#endif
