/* SPDX-License-Identifier: GPL-2.0 */
/* One table says of every system call how to count it, and whether it needs more. */
#ifndef SK_PROBES_CALLS_H
#define SK_PROBES_CALLS_H

#include <linux/types.h>

#define SK_SYSCALL_NUMBERS	512

enum sk_class {
	SK_CLASS_PLAIN,
	SK_CLASS_READ,
	SK_CLASS_RECVFROM,
	SK_CLASS_RECVMSG,
	SK_CLASS_RECVMMSG,
	SK_CLASS_WRITE,		/* its third argument is its length */
	SK_CLASS_WRITEV,
	SK_CLASS_SENDTO,
	SK_CLASS_SENDMSG,
	SK_CLASS_SENDMMSG,
	SK_CLASS_SPLICE,
	SK_CLASS_VMSPLICE,
	SK_CLASS_TEE,
	SK_CLASS_MSGRCV,
	SK_CLASS_MSGSND,
	SK_CLASS_CONNECT,
	SK_CLASS_CLOSE,
	/* From here on, a call can be decoded from another task's registers. */
	SK_CLASS_FUTEX,
	SK_CLASS_FUTEX_WAITV,
	SK_CLASS_FUTEX_WAIT,
	SK_CLASS_POLL,
	SK_CLASS_POLL_OR_SLEEP,
	SK_CLASS_SELECT,
	SK_CLASS_SLEEP,
	SK_CLASS_ACCEPT,
	SK_CLASS_WAIT,
	SK_CLASS_FLOCK,
	SK_CLASS_FCNTL,
	/* These need the caller's memory, or never block. */
	SK_CLASS_FUTEX_WAKE,
	SK_CLASS_FUTEX_REQUEUE,
	SK_CLASS_SEMOP,
	SK_CLASS_KILL,
	SK_CLASS_AFFINITY,
	SK_CLASS_IO_SUBMIT,
	SK_CLASS_IO_URING,
	SK_CLASS_SOCKETCALL,
	SK_CLASS_IPC,
};

struct sk_syscall {
	u16 event;
	u16 class;
} __aligned(4);

extern struct sk_syscall sk_native_calls[SK_SYSCALL_NUMBERS];
extern struct sk_syscall sk_compat_calls[SK_SYSCALL_NUMBERS];

/* What i386's socketcall() and ipc() stand for, by their first argument. */
#define SK_SUBCALLS		32
extern struct sk_syscall sk_socket_calls[SK_SUBCALLS], sk_ipc_calls[SK_SUBCALLS];

void sk_calls_init(void);

#endif
