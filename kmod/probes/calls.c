// SPDX-License-Identifier: GPL-2.0
/* Builds the system call tables by name, from the numbers in the kernel's own headers. */
#include <linux/cache.h>
#include <linux/ipc.h>
#include <linux/net.h>

#include "calls.h"
#include "probes.h"

#define SK_NAME(name)		#name,
#define SK_NATIVE(number, name)
#define SK_COMPAT(number, name)
static const char * const event_names[] = {
	[SK_EVENT_OTHER] = "[other]",
	[SK_EVENT_SWITCH] = "switch",
	[SK_EVENT_PREEMPT] = "preempt",
	[SK_EVENT_MIGRATION] = "migration",
	[SK_EVENT_FAULT] = "fault",
	[SK_EVENT_SIGNAL] = "signal",
	[SK_EVENT_UNKNOWN_SYSCALL] = "unknown_syscall",
#include "generated-syscalls.h"
};
#undef SK_NAME
#undef SK_NATIVE
#undef SK_COMPAT

static_assert(ARRAY_SIZE(event_names) <= 1 << SKETCH_EVENT_BITS);

struct sk_syscall sk_native_calls[SK_SYSCALL_NUMBERS] __read_mostly;
struct sk_syscall sk_compat_calls[SK_SYSCALL_NUMBERS] __read_mostly;
struct sk_syscall sk_socket_calls[SK_SUBCALLS] __read_mostly;
struct sk_syscall sk_ipc_calls[SK_SUBCALLS] __read_mostly;

#define SK_NAME(name)
#define SK_NATIVE(number, name)	{ sk_native_calls, number, #name },
#define SK_COMPAT(number, name)	{ sk_compat_calls, number, #name },
#define SOCKET(number, name)	{ sk_socket_calls, SYS_##number, #name }
#define IPC(number, name)	{ sk_ipc_calls, number, #name }
static const struct {
	struct sk_syscall *table;
	unsigned int number;
	const char *name;
} numbers[] = {
	SOCKET(SOCKET, socket), SOCKET(BIND, bind), SOCKET(CONNECT, connect),
	SOCKET(LISTEN, listen), SOCKET(ACCEPT, accept), SOCKET(GETSOCKNAME, getsockname),
	SOCKET(GETPEERNAME, getpeername), SOCKET(SOCKETPAIR, socketpair), SOCKET(SEND, sendto),
	SOCKET(RECV, recvfrom), SOCKET(SENDTO, sendto), SOCKET(RECVFROM, recvfrom),
	SOCKET(SHUTDOWN, shutdown), SOCKET(SETSOCKOPT, setsockopt), SOCKET(GETSOCKOPT, getsockopt),
	SOCKET(SENDMSG, sendmsg), SOCKET(RECVMSG, recvmsg), SOCKET(ACCEPT4, accept4),
	SOCKET(RECVMMSG, recvmmsg), SOCKET(SENDMMSG, sendmmsg),
	IPC(SEMOP, semop), IPC(SEMGET, semget), IPC(SEMCTL, semctl), IPC(SEMTIMEDOP, semtimedop),
	IPC(MSGSND, msgsnd), IPC(MSGRCV, msgrcv), IPC(MSGGET, msgget), IPC(MSGCTL, msgctl),
	IPC(SHMAT, shmat), IPC(SHMDT, shmdt), IPC(SHMGET, shmget), IPC(SHMCTL, shmctl),
#include "generated-syscalls.h"
};

/* Each list of names begins and ends with a space. */
static const char * const class_members[] = {
	[SK_CLASS_READ] = " read readv preadv2 ",
	[SK_CLASS_RECVFROM] = " recvfrom ",
	[SK_CLASS_RECVMSG] = " recvmsg ",
	[SK_CLASS_RECVMMSG] = " recvmmsg ",
	[SK_CLASS_WRITE] = " write ",
	[SK_CLASS_WRITEV] = " writev pwritev2 sendfile ",
	[SK_CLASS_SENDTO] = " sendto ",
	[SK_CLASS_SENDMSG] = " sendmsg ",
	[SK_CLASS_SENDMMSG] = " sendmmsg ",
	[SK_CLASS_SPLICE] = " splice ",
	[SK_CLASS_VMSPLICE] = " vmsplice ",
	[SK_CLASS_TEE] = " tee ",
	[SK_CLASS_MSGRCV] = " msgrcv ",
	[SK_CLASS_MSGSND] = " msgsnd ",
	[SK_CLASS_CONNECT] = " connect ",
	[SK_CLASS_CLOSE] = " close ",
	[SK_CLASS_FUTEX] = " futex ",
	[SK_CLASS_FUTEX_WAITV] = " futex_waitv ",
	[SK_CLASS_FUTEX_WAIT] = " futex_wait ",
	[SK_CLASS_POLL] = " epoll_wait epoll_pwait epoll_pwait2 ",
	[SK_CLASS_POLL_OR_SLEEP] = " poll ppoll ",
	[SK_CLASS_SELECT] = " select pselect6 ",
	[SK_CLASS_SLEEP] = " nanosleep clock_nanosleep ",
	[SK_CLASS_ACCEPT] = " accept accept4 ",
	[SK_CLASS_WAIT] = " wait4 waitid ",
	[SK_CLASS_FLOCK] = " flock ",
	[SK_CLASS_FCNTL] = " fcntl ",
	[SK_CLASS_FUTEX_WAKE] = " futex_wake ",
	[SK_CLASS_FUTEX_REQUEUE] = " futex_requeue ",
	[SK_CLASS_SEMOP] = " semop semtimedop ",
	[SK_CLASS_KILL] = " kill tkill tgkill rt_sigqueueinfo rt_tgsigqueueinfo pidfd_send_signal ",
	[SK_CLASS_AFFINITY] = " sched_setaffinity ",
	[SK_CLASS_IO_SUBMIT] = " io_submit ",
	[SK_CLASS_IO_URING] = " io_uring_enter ",
	[SK_CLASS_SOCKETCALL] = " socketcall ",
	[SK_CLASS_IPC] = " ipc ",
};

const char *sk_event_name(unsigned int event)
{
	return event < ARRAY_SIZE(event_names) ? event_names[event] : NULL;
}

static struct sk_syscall look_up(const char *name)
{
	struct sk_syscall call = { .event = SK_EVENT_UNKNOWN_SYSCALL };
	char word[48];
	unsigned int i;

	for (i = SK_FIRST_SYSCALL_EVENT; i < ARRAY_SIZE(event_names); i++)
		if (event_names[i][0] == name[0] && !strcmp(event_names[i], name))
			call.event = i;
	snprintf(word, sizeof(word), " %s ", name);
	for (i = SK_CLASS_PLAIN + 1; i < ARRAY_SIZE(class_members); i++)
		if (strstr(class_members[i], word))
			call.class = i;
	return call;
}

void sk_calls_init(void)
{
	unsigned int i;

	for (i = 0; i < SK_SYSCALL_NUMBERS; i++) {
		sk_native_calls[i].event = SK_EVENT_UNKNOWN_SYSCALL;
		sk_compat_calls[i].event = SK_EVENT_UNKNOWN_SYSCALL;
	}
	for (i = 0; i < ARRAY_SIZE(numbers); i++)
		if (numbers[i].number < SK_SYSCALL_NUMBERS)
			numbers[i].table[numbers[i].number] = look_up(numbers[i].name);
}
