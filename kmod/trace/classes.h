/* SPDX-License-Identifier: GPL-2.0 */
/* The classes' names, and the system calls in each, for the module and the reader alike. */
#ifndef SK_TRACE_CLASSES_H
#define SK_TRACE_CLASSES_H

#include "uapi/trace.h"

#define SK_CLASS_NAMES {								\
	"syscall", "fault", "irq", "softirq", "timer", "sched", "process", "fs", "ipc",	\
	"socket", "block", "memory", "net", "mark", "stack"				\
}

struct sk_call_group {
	__u8 class;
	__u8 id, size;		/* which argument each is, from 1; 0 if none */
	const char *names;	/* begins and ends with a space */
};

#define SK_CALL_GROUPS {									\
	{ SKETCH_CLASS_FS, 1, 3, " read write pread64 pwrite64 getdents getdents64 " },		\
	{ SKETCH_CLASS_FS, 1, 4, " sendfile tee " },						\
	{ SKETCH_CLASS_FS, 1, 5, " splice copy_file_range " },					\
	{ SKETCH_CLASS_FS, 1, 0, " readv writev preadv pwritev preadv2 pwritev2 vmsplice close "\
		"lseek ioctl fcntl flock fsync fdatasync syncfs sync_file_range fallocate "	\
		"ftruncate fadvise64 readahead fstat fstatfs fchmod fchown fchdir dup dup2 dup3 "\
		"epoll_ctl epoll_wait epoll_pwait epoll_pwait2 " },				\
	{ SKETCH_CLASS_FS, 0, 0, " open openat openat2 creat close_range stat lstat newfstatat "\
		"statx statfs access faccessat faccessat2 readlink readlinkat truncate rename "	\
		"renameat renameat2 link linkat symlink symlinkat unlink unlinkat mkdir mkdirat "\
		"rmdir mknod mknodat chmod fchmodat chown lchown fchownat utimensat chdir sync "\
		"mount umount2 pipe pipe2 poll ppoll select pselect6 " },			\
	{ SKETCH_CLASS_IPC, 1, 3, " msgsnd msgrcv " },						\
	{ SKETCH_CLASS_IPC, 1, 0, " msgctl semop semtimedop semctl shmat shmctl " },		\
	{ SKETCH_CLASS_IPC, 0, 2, " shmget " },							\
	{ SKETCH_CLASS_IPC, 0, 0, " msgget semget shmdt ipc " },				\
	{ SKETCH_CLASS_SOCKET, 1, 3, " sendto recvfrom " },					\
	{ SKETCH_CLASS_SOCKET, 1, 0, " sendmsg recvmsg sendmmsg recvmmsg bind listen connect "	\
		"accept accept4 shutdown getsockname getpeername getsockopt setsockopt " },	\
	{ SKETCH_CLASS_SOCKET, 0, 0, " socket socketpair socketcall " },			\
}

#endif
