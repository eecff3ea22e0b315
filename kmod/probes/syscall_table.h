/* SPDX-License-Identifier: GPL-2.0 */
/* The syscall tables give each syscall its event id, and the class that selects its decoder. */
#ifndef SKE_PROBES_SYSCALL_TABLE_H
#define SKE_PROBES_SYSCALL_TABLE_H

#include <linux/types.h>

#define SKE_SYSCALL_NUMBERS	512

enum ske_class {
	SKE_CLASS_PLAIN,
	SKE_CLASS_READ,
	SKE_CLASS_RECVFROM,
	SKE_CLASS_RECVMSG,
	SKE_CLASS_RECVMMSG,
	SKE_CLASS_WRITE,	/* its third argument is its length */
	SKE_CLASS_WRITEV,
	SKE_CLASS_SENDTO,
	SKE_CLASS_SENDMSG,
	SKE_CLASS_SENDMMSG,
	SKE_CLASS_SPLICE,
	SKE_CLASS_VMSPLICE,
	SKE_CLASS_TEE,
	SKE_CLASS_MSGRCV,
	SKE_CLASS_MSGSND,
	SKE_CLASS_CONNECT,
	SKE_CLASS_CLOSE,
	/* From here on, a syscall can be decoded from another task's registers. */
	SKE_CLASS_FUTEX,
	SKE_CLASS_FUTEX_WAITV,
	SKE_CLASS_FUTEX_WAIT,
	SKE_CLASS_POLL,
	SKE_CLASS_POLL_OR_SLEEP,
	SKE_CLASS_SELECT,
	SKE_CLASS_SLEEP,
	SKE_CLASS_ACCEPT,
	SKE_CLASS_WAIT,
	SKE_CLASS_FLOCK,
	SKE_CLASS_FCNTL,
	/* These need the caller's memory, or never block. */
	SKE_CLASS_FUTEX_WAKE,
	SKE_CLASS_FUTEX_REQUEUE,
	SKE_CLASS_SEMOP,
	SKE_CLASS_KILL,
	SKE_CLASS_AFFINITY,
	SKE_CLASS_IO_SUBMIT,
	SKE_CLASS_IO_URING,
	SKE_CLASS_SOCKETCALL,
	SKE_CLASS_IPC,
};

struct ske_syscall {
	u16 event;
	u16 class;
} __aligned(4);

extern struct ske_syscall ske_native_syscalls[SKE_SYSCALL_NUMBERS];
extern struct ske_syscall ske_compat_syscalls[SKE_SYSCALL_NUMBERS];

/* The syscalls that i386's socketcall() and ipc() multiplex, by their first argument. */
#define SKE_SUBCALLS		32
extern struct ske_syscall ske_socket_subcalls[SKE_SUBCALLS], ske_ipc_subcalls[SKE_SUBCALLS];

void ske_syscall_table_init(void);

#endif
