// SPDX-License-Identifier: GPL-2.0
/*
 * Makes COUNT sketches as cheaply as it can: each is one byte through a pipe, in batches that need
 * no switch. A new process with a new name takes over the reading after every EACH of them.
 */
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../lib/task.h"

/* Fewer than the module remembers of one pipe. */
#define BATCH	64

static void consume(int fd, const char *prefix, long number)
{
	char name[16], byte;

	/* A number at the end would be taken for a thread's index. */
	snprintf(name, sizeof(name), "%.4s%xz", prefix, (unsigned int)number);
	prctl(PR_SET_NAME, name);
	while (MUST(read(fd, &byte, 1)))
		continue;
	_exit(0);
}

static void let_it_drain(int fd)
{
	int unread;

	do {
		sched_yield();
		MUST(ioctl(fd, FIONREAD, &unread));
	} while (unread);
}

static void produce(const char *prefix, long number, long count)
{
	int ends[2];

	MUST(pipe(ends));
	if (!MUST(fork())) {
		close(ends[1]);
		consume(ends[0], prefix, number);
	}
	close(ends[0]);
	for (long i = 0; i < count; i++) {
		if (i % BATCH == 0)
			let_it_drain(ends[1]);
		MUST(write(ends[1], "x", 1));
	}
	close(ends[1]);
	MUST(wait(NULL));
}

int main(int argc, char **argv)
{
	long count, each;

	if (argc != 4)
		die("usage: %s PREFIX COUNT EACH", argv[0]);
	count = strtol(argv[2], NULL, 10);
	each = strtol(argv[3], NULL, 10);
	pin_to_cpu(0);
	MUST(sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){}));
	for (long number = 0; each > 0 && number * each < count; number++)
		produce(argv[1], number, each);
	return 0;
}
