// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cgroup.h"
#include "util.h"

#define ROOT "/sys/fs/cgroup"

void cgroup_enter(const char *path, pid_t pid)
{
	char file[PATH_MAX];

	snprintf(file, sizeof(file), ROOT "%s", path);
	if (mkdir(file, 0755) && errno != EEXIST)
		die("cannot create a cgroup: %m");
	snprintf(file, sizeof(file), ROOT "%s/cgroup.procs", path);
	write_file(file, "%d", pid);
}

void cgroup_remove(const char *path)
{
	char file[PATH_MAX];

	snprintf(file, sizeof(file), ROOT "%s", path);
	/* A task that has been reaped may take a moment more to leave. */
	while (rmdir(file)) {
		if (errno != EBUSY)
			die("cannot remove a cgroup: %m");
		sleep_ns(10 * MSEC);
	}
}
