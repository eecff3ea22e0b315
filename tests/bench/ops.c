// SPDX-License-Identifier: GPL-2.0
/*
 * ops syscall|pipe|futex COUNT: repeat one small operation.
 *
 * The caller is named "ping", and the other side of a round trip "pong". On one CPU under
 * SCHED_BATCH a wake-up never preempts, which fixes a round trip at four system calls, two
 * switches and two wake-ups.
 */
#include <err.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static long count;

static void call_getppid(void)
{
	for (long i = 0; i < count; i++)
		syscall(SYS_getppid);
}

static void put_byte(int fd)
{
	if (write(fd, "x", 1) != 1)
		err(1, "write");
}

static void take_byte(int fd)
{
	char byte;

	if (read(fd, &byte, 1) != 1)
		errx(1, "the other side has gone");
}

static void pipe_trips(void)
{
	int out[2], back[2], status;
	pid_t child;

	if (pipe(out) || pipe(back))
		err(1, "pipe");
	child = fork();
	if (child < 0)
		err(1, "fork");
	if (!child) {
		prctl(PR_SET_NAME, "pong");
		close(out[1]);
		for (long i = 0; i < count; i++) {
			take_byte(out[0]);
			put_byte(back[1]);
		}
		_exit(0);
	}
	close(back[1]);
	for (long i = 0; i < count; i++) {
		put_byte(out[1]);
		take_byte(back[0]);
	}
	if (wait(&status) != child || status)
		errx(1, "pong failed");
}

/* Whose move it is. A lock's waiters sleep on the value 2, which is therefore avoided. */
enum side { PING, PONG };
static atomic_int move = PING;

static void pass_to(enum side side)
{
	atomic_store(&move, side);
	syscall(SYS_futex, &move, FUTEX_WAKE_PRIVATE, 1);
}

static void wait_out(enum side side)
{
	while (atomic_load(&move) == (int)side)
		syscall(SYS_futex, &move, FUTEX_WAIT_PRIVATE, side, NULL);
}

static void *futex_pong(void *unused)
{
	prctl(PR_SET_NAME, "pong");
	for (long i = 0; i < count; i++) {
		wait_out(PING);
		pass_to(PING);
	}
	return NULL;
}

static void futex_trips(void)
{
	pthread_t pong;

	if (pthread_create(&pong, NULL, futex_pong, NULL))
		errx(1, "cannot start a thread");
	for (long i = 0; i < count; i++) {
		pass_to(PONG);
		wait_out(PONG);
	}
	pthread_join(pong, NULL);
}

int main(int argc, char **argv)
{
	count = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
	if (count <= 0)
		errx(2, "usage: ops syscall|pipe|futex COUNT");
	prctl(PR_SET_NAME, "ping");
	if (!strcmp(argv[1], "syscall"))
		call_getppid();
	else if (!strcmp(argv[1], "pipe"))
		pipe_trips();
	else if (!strcmp(argv[1], "futex"))
		futex_trips();
	else
		errx(2, "no operation is called '%s'", argv[1]);
	return 0;
}
