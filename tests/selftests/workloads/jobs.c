// SPDX-License-Identifier: GPL-2.0
/* jobs COUNT: that many short jobs, as from cron. Each is a process in a new cgroup of its own. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../lib/cgroup.h"
#include "../lib/task.h"

int main(int argc, char **argv)
{
	char path[64];

	if (argc != 2)
		die("usage: %s COUNT", argv[0]);
	for (long job = strtol(argv[1], NULL, 10); job > 0; job--) {
		snprintf(path, sizeof(path), "/job-%d-%ld.scope", getpid(), job);
		cgroup_enter(path, getpid());
		/* The child takes its tier from the cgroup that it is born in. */
		if (!MUST(vfork()))
			_exit(0);
		MUST(wait(NULL));
		cgroup_enter("/", getpid());
		cgroup_remove(path);
	}
	return 0;
}
