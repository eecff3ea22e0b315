/* SPDX-License-Identifier: GPL-2.0 */
/* The syscall probes, and the decoders for each family of syscalls. */
#ifndef SKE_PROBES_SYSCALLS_H
#define SKE_PROBES_SYSCALLS_H

#include <linux/socket.h>

#include "syscall_table.h"
#include "compat/syscall.h"
#include "internal.h"

/* These leave the data where it is, or read another queue. */
#define SKE_NOT_CONSUMING	(MSG_PEEK | MSG_OOB | MSG_ERRQUEUE)

/* What the syscall's saved user pointer points to. */
enum ske_user_form {
	SKE_USER_NONE,
	SKE_USER_ADDRESS,
	SKE_USER_MSGHDR,
	SKE_USER_MMSGHDR,
	SKE_USER_MSGBUF,
};

void ske_on_sys_enter(void *data, struct pt_regs *regs, long id);
void ske_on_sys_exit(void *data, struct pt_regs *regs, long ret);
void ske_syscall_adopt(struct ske_probe_cpu *cpu, struct ske_slot *slot, struct task_struct *task);

/* transfer.c. @regs are laid out as for a native syscall. */
enum ske_finish ske_transfer_enter(struct ske_probe_cpu *cpu, struct ske_slot *slot,
				   enum ske_class class, struct pt_regs *regs);
void ske_transfer_exit(struct ske_probe_cpu *cpu, struct ske_slot *slot, long ret);
void ske_transfer_adopted(struct ske_probe_cpu *cpu, struct ske_slot *slot, enum ske_class class,
			  struct pt_regs *regs, long ret);

/* uring.c */
struct sock;
void ske_on_socket_sent(void *data, struct sock *sk, int result, int flags);
void ske_on_socket_received(void *data, struct sock *sk, int result, int flags);

/* futex.c */
enum ske_finish ske_futex_enter(struct ske_probe_cpu *cpu, struct ske_slot *slot,
				struct pt_regs *regs);
enum ske_finish ske_futex2_enter(struct ske_probe_cpu *cpu, struct ske_slot *slot,
				 enum ske_class class, struct pt_regs *regs);

/* semaphores.c */
enum ske_finish ske_semop_enter(struct ske_probe_cpu *cpu, struct ske_slot *slot,
				struct pt_regs *regs);
void ske_semop_exit(struct ske_probe_cpu *cpu, struct ske_slot *slot, long ret);

/* meter.c. When a sample is due, a probe calls its wrapper, which calls the probe again. */
void ske_timed_sys_enter(void *data, struct pt_regs *regs, long id);
void ske_timed_sys_exit(void *data, struct pt_regs *regs, long ret);

#endif
