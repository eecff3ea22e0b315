/* SPDX-License-Identifier: GPL-2.0 */
/* The system calls that have a class of their own, for the module and the reader alike. */
#ifndef SKE_TRACE_CLASSES_H
#define SKE_TRACE_CLASSES_H

#ifdef __KERNEL__
#include <linux/string.h>
#else
#include <string.h>
#endif

#include "uapi/trace.h"

struct ske_syscall_group {
	__u8 class;
	__u8 has_id;		/* the first argument is a descriptor, or an IPC id */
	__u8 size;		/* which later argument is a size, or 0 */
	const char *names;	/* begins and ends with a space */
};

/* Returns NULL for a syscall with no class of its own. */
static inline const struct ske_syscall_group *ske_syscall_group(const char *name)
{
	static const struct ske_syscall_group groups[] = {
		{ SKETCH_CLASS_FS, 1, 2, " read write pread64 pwrite64 getdents getdents64 tee " },
		{ SKETCH_CLASS_FS, 1, 3, " sendfile " },
		{ SKETCH_CLASS_FS, 1, 4, " splice copy_file_range " },
		{ SKETCH_CLASS_FS, 1, 0, " readv writev preadv pwritev preadv2 pwritev2 vmsplice " },
		{ SKETCH_CLASS_FS, 1, 0, " close lseek ioctl fcntl flock fsync fdatasync syncfs " },
		{ SKETCH_CLASS_FS, 1, 0, " sync_file_range fallocate ftruncate fadvise64 readahead " },
		{ SKETCH_CLASS_FS, 1, 0, " fstat fstatfs fchmod fchown fchdir dup dup2 dup3 " },
		{ SKETCH_CLASS_FS, 1, 0, " epoll_ctl epoll_wait epoll_pwait epoll_pwait2 " },
		{ SKETCH_CLASS_FS, 0, 0, " open openat openat2 creat close_range stat lstat statx " },
		{ SKETCH_CLASS_FS, 0, 0, " newfstatat statfs access faccessat faccessat2 readlink " },
		{ SKETCH_CLASS_FS, 0, 0, " readlinkat truncate rename renameat renameat2 link " },
		{ SKETCH_CLASS_FS, 0, 0, " linkat symlink symlinkat unlink unlinkat mkdir mkdirat " },
		{ SKETCH_CLASS_FS, 0, 0, " rmdir mknod mknodat chmod fchmodat chown lchown " },
		{ SKETCH_CLASS_FS, 0, 0, " fchownat utimensat chdir sync mount umount2 pipe pipe2 " },
		{ SKETCH_CLASS_FS, 0, 0, " poll ppoll select pselect6 " },
		{ SKETCH_CLASS_IPC, 1, 2, " msgsnd msgrcv " },
		{ SKETCH_CLASS_IPC, 1, 0, " msgctl semop semtimedop semctl shmat shmctl " },
		{ SKETCH_CLASS_IPC, 0, 0, " msgget semget shmget shmdt ipc " },
		{ SKETCH_CLASS_SOCKET, 1, 2, " sendto recvfrom " },
		{ SKETCH_CLASS_SOCKET, 1, 0, " sendmsg recvmsg sendmmsg recvmmsg bind listen " },
		{ SKETCH_CLASS_SOCKET, 1, 0, " connect accept accept4 shutdown getsockname " },
		{ SKETCH_CLASS_SOCKET, 1, 0, " getpeername getsockopt setsockopt " },
		{ SKETCH_CLASS_SOCKET, 0, 0, " socket socketpair socketcall " },
		{}
	};
	const struct ske_syscall_group *group;
	size_t size = strlen(name);
	char word[32] = " ";

	if (size + 3 > sizeof(word))
		return NULL;
	memcpy(word + 1, name, size);
	word[size + 1] = ' ';
	for (group = groups; group->names; group++)
		if (strstr(group->names, word))
			return group;
	return NULL;
}

#endif
