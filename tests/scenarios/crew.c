// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "crew.h"

#define MAX_PROCESSES	16
#define STACK_BYTES	(256 * 1024)

static pid_t members[MAX_PROCESSES];
static int nr_members;

void *crew_share(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		err(1, "mmap");
	return memory;
}

pid_t crew_process(const char *name, void (*body)(void *), void *arg)
{
	pid_t pid;

	if (nr_members == MAX_PROCESSES)
		errx(1, "too many processes");
	/* Orphans come here, so that crew_dismiss() can wait for them. */
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	fflush(NULL);
	pid = fork();
	if (pid < 0)
		err(1, "fork");
	setpgid(pid, pid);
	if (!pid) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		prctl(PR_SET_NAME, name);
		body(arg);
		_exit(0);
	}
	members[nr_members++] = pid;
	return pid;
}

void crew_thread(void *(*body)(void *), void *arg)
{
	pthread_attr_t attr;
	pthread_t thread;

	pthread_attr_init(&attr);
	pthread_attr_setdetachstate(&attr, PTHREAD_CREATE_DETACHED);
	pthread_attr_setstacksize(&attr, STACK_BYTES);
	errno = pthread_create(&thread, &attr, body, arg);
	if (errno)
		err(1, "pthread_create");
	pthread_attr_destroy(&attr);
}

void crew_join(pid_t pid)
{
	int status;

	if (waitpid(pid, &status, 0) != pid)
		err(1, "waitpid");
	if (status)
		errx(1, "a workload ended with status %#x", status);
	for (int i = 0; i < nr_members; i++)
		if (members[i] == pid)
			members[i] = members[--nr_members];
}

void crew_dismiss(void)
{
	/* Last first, so that nobody sees its back end vanish. */
	while (nr_members) {
		pid_t group = members[--nr_members];

		kill(-group, SIGKILL);
		while (waitpid(-group, NULL, 0) > 0)
			;
	}
}

void crew_meet(atomic_uint *gate, unsigned int parties)
{
	++*gate;
	while (*gate < parties)
		usleep(500 * parties);
}
