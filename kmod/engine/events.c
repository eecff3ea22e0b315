// SPDX-License-Identifier: GPL-2.0
/* The class of each syscall, by name. */
#include "events.h"

/* Each list of names begins and ends with a space. */
static const char *const class_members[] = {
	[SKE_CLASS_READ] = " read readv preadv2 ",
	[SKE_CLASS_RECVFROM] = " recvfrom ",
	[SKE_CLASS_RECVMSG] = " recvmsg ",
	[SKE_CLASS_RECVMMSG] = " recvmmsg ",
	[SKE_CLASS_WRITE] = " write ",
	[SKE_CLASS_WRITEV] = " writev pwritev2 sendfile ",
	[SKE_CLASS_SENDTO] = " sendto ",
	[SKE_CLASS_SENDMSG] = " sendmsg ",
	[SKE_CLASS_SENDMMSG] = " sendmmsg ",
	[SKE_CLASS_SPLICE] = " splice ",
	[SKE_CLASS_VMSPLICE] = " vmsplice ",
	[SKE_CLASS_TEE] = " tee ",
	[SKE_CLASS_MSGRCV] = " msgrcv ",
	[SKE_CLASS_MSGSND] = " msgsnd ",
	[SKE_CLASS_CONNECT] = " connect ",
	[SKE_CLASS_CLOSE] = " close ",
	[SKE_CLASS_FUTEX] = " futex ",
	[SKE_CLASS_FUTEX_WAITV] = " futex_waitv ",
	[SKE_CLASS_FUTEX_WAIT] = " futex_wait ",
	[SKE_CLASS_POLL] = " epoll_wait epoll_pwait epoll_pwait2 ",
	[SKE_CLASS_POLL_OR_SLEEP] = " poll ppoll ",
	[SKE_CLASS_SELECT] = " select pselect6 ",
	[SKE_CLASS_SLEEP] = " nanosleep clock_nanosleep ",
	[SKE_CLASS_ACCEPT] = " accept accept4 ",
	[SKE_CLASS_WAIT] = " wait4 waitid ",
	[SKE_CLASS_FLOCK] = " flock ",
	[SKE_CLASS_FCNTL] = " fcntl ",
	[SKE_CLASS_FUTEX_WAKE] = " futex_wake ",
	[SKE_CLASS_FUTEX_REQUEUE] = " futex_requeue ",
	[SKE_CLASS_SEMOP] = " semop semtimedop ",
	[SKE_CLASS_KILL] =
		" kill tkill tgkill rt_sigqueueinfo rt_tgsigqueueinfo pidfd_send_signal ",
	[SKE_CLASS_AFFINITY] = " sched_setaffinity ",
	[SKE_CLASS_IO_SUBMIT] = " io_submit ",
	[SKE_CLASS_IO_URING] = " io_uring_enter ",
	[SKE_CLASS_SOCKETCALL] = " socketcall ",
	[SKE_CLASS_IPC] = " ipc ",
};

enum ske_class ske_syscall_class(const char *name)
{
	char word[64];
	unsigned int i;

	snprintf(word, sizeof(word), " %s ", name);
	for (i = SKE_CLASS_PLAIN + 1; i < ARRAY_SIZE(class_members); i++)
		if (strstr(class_members[i], word))
			return i;
	return SKE_CLASS_PLAIN;
}
