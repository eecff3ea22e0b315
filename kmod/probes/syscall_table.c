// SPDX-License-Identifier: GPL-2.0
/* Builds the system call tables by name, from the numbers in the kernel's own headers. */
#include <linux/cache.h>
#include <linux/ipc.h>
#include <linux/net.h>

#include "syscall_table.h"

#define SKE_NAME(name)		#name,
#define SKE_NATIVE(number, name)
#define SKE_COMPAT(number, name)
static const char * const event_names[] = {
	SKE_FIXED_EVENT_NAMES,
#include "generated-syscalls.h"
};
#undef SKE_NAME
#undef SKE_NATIVE
#undef SKE_COMPAT

static_assert(ARRAY_SIZE(event_names) <= 1 << SKETCH_EVENT_BITS);

struct ske_syscall ske_native_syscalls[SKE_SYSCALL_NUMBERS] __read_mostly;
struct ske_syscall ske_compat_syscalls[SKE_SYSCALL_NUMBERS] __read_mostly;
struct ske_syscall ske_socket_subcalls[SKE_SUBCALLS] __read_mostly;
struct ske_syscall ske_ipc_subcalls[SKE_SUBCALLS] __read_mostly;

#define SKE_NAME(name)
#define SKE_NATIVE(number, name)	{ ske_native_syscalls, number, #name },
#define SKE_COMPAT(number, name)	{ ske_compat_syscalls, number, #name },
#define SOCKET(number, name)	{ ske_socket_subcalls, SYS_##number, #name }
#define IPC(number, name)	{ ske_ipc_subcalls, number, #name }
static const struct {
	struct ske_syscall *table;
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

const char *ske_event_name(unsigned int event)
{
	return event < ARRAY_SIZE(event_names) ? event_names[event] : NULL;
}

static struct ske_syscall look_up(const char *name)
{
	struct ske_syscall syscall = { .event = SKE_EVENT_UNKNOWN_SYSCALL };
	unsigned int i;

	for (i = SKE_FIRST_SYSCALL_EVENT; i < ARRAY_SIZE(event_names); i++)
		if (event_names[i][0] == name[0] && !strcmp(event_names[i], name))
			syscall.event = i;
	syscall.class = ske_syscall_class(name);
	return syscall;
}

void ske_syscall_table_init(void)
{
	unsigned int i;

	for (i = 0; i < SKE_SYSCALL_NUMBERS; i++) {
		ske_native_syscalls[i].event = SKE_EVENT_UNKNOWN_SYSCALL;
		ske_compat_syscalls[i].event = SKE_EVENT_UNKNOWN_SYSCALL;
	}
	for (i = 0; i < ARRAY_SIZE(numbers); i++)
		if (numbers[i].number < SKE_SYSCALL_NUMBERS)
			numbers[i].table[numbers[i].number] = look_up(numbers[i].name);
}
