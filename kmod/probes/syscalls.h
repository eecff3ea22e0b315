/* SPDX-License-Identifier: GPL-2.0 */
/* The system call probes, and the parts that decode each family of calls. */
#ifndef SK_PROBES_SYSCALLS_H
#define SK_PROBES_SYSCALLS_H

#include <linux/socket.h>

#include "calls.h"
#include "compat/syscall.h"
#include "internal.h"

/* These leave the data where it is, or read another queue. */
#define SK_NOT_CONSUMING	(MSG_PEEK | MSG_OOB | MSG_ERRQUEUE)

/* What is left to do when a call returns. It is counted then, in the slice that it opened. */
enum sk_finish {
	SK_FINISH_COUNT,
	SK_FINISH_WAIT,
	SK_FINISH_PIPE_READ,	/* four plain cases of receive and send */
	SK_FINISH_PIPE_WRITE,
	SK_FINISH_TCP_READ,
	SK_FINISH_TCP_WRITE,
	SK_FINISH_RECEIVE,
	SK_FINISH_SEND,
	SK_FINISH_SEND_UNBOUND,
	SK_FINISH_SPLICE,
	SK_FINISH_ACCEPT,
	SK_FINISH_CONNECT,
	SK_FINISH_SEMOP,
	SK_FINISH_AFFINITY,
	SK_FINISH_ADOPTED,	/* no entry has been seen since tracing began */
	SK_FINISH_NOTHING,	/* so count it now */
};

/* What a call's user pointer leads to. */
enum sk_user_form {
	SK_USER_NONE,
	SK_USER_ADDRESS,
	SK_USER_MSGHDR,
	SK_USER_MMSGHDR,
	SK_USER_MSGBUF,
};

void sk_on_sys_enter(void *data, struct pt_regs *regs, long id);
void sk_on_sys_exit(void *data, struct pt_regs *regs, long ret);
void sk_syscall_adopt(struct sk_probe_cpu *cpu, struct sk_slot *slot, struct task_struct *task);

/* transfer.c; @regs are laid out as for a native call */
enum sk_finish sk_transfer_enter(struct sk_probe_cpu *cpu, struct sk_slot *slot,
				 enum sk_class class, struct pt_regs *regs);
void sk_transfer_exit(struct sk_probe_cpu *cpu, struct sk_slot *slot, long ret);
void sk_transfer_adopted(struct sk_probe_cpu *cpu, struct sk_slot *slot, enum sk_class class,
			 struct pt_regs *regs, long ret);

/* uring.c */
struct sock;
void sk_on_socket_sent(void *data, struct sock *sk, int result, int flags);
void sk_on_socket_received(void *data, struct sock *sk, int result, int flags);

/* futex.c */
enum sk_finish sk_futex_enter(struct sk_probe_cpu *cpu, struct sk_slot *slot, struct pt_regs *regs);
enum sk_finish sk_futex2_enter(struct sk_probe_cpu *cpu, struct sk_slot *slot, enum sk_class class,
			       struct pt_regs *regs);

/* semaphores.c */
enum sk_finish sk_semop_enter(struct sk_probe_cpu *cpu, struct sk_slot *slot, struct pt_regs *regs);
void sk_semop_exit(struct sk_probe_cpu *cpu, struct sk_slot *slot, long ret);

/* meter.c: when a sample is due, the probes hand over, and are called back. */
void sk_timed_sys_enter(void *data, struct pt_regs *regs, long id);
void sk_timed_sys_exit(void *data, struct pt_regs *regs, long ret);

#endif
