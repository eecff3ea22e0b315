// SPDX-License-Identifier: GPL-2.0
/* Opens files that a traced process controls. The recorder is root, and trusts none of them. */
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/util.h"
#include "record/stacks.h"

int root_of(__u32 pid)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%u/root", pid);
	return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

int find_in_root(int root, const char *path)
{
	struct open_how how = {
		.flags = O_PATH | O_CLOEXEC,
		.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS,
	};

	return root < 0 ? -1 : syscall(SYS_openat2, root, path, &how, sizeof(how));
}

/* O_NONBLOCK is for a lease, whose holder could otherwise make the recorder wait. */
int open_found(int found, struct stat *status)
{
	char path[32];

	if (found < 0 || fstat(found, status) || !S_ISREG(status->st_mode))
		return -1;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", found);
	return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}
