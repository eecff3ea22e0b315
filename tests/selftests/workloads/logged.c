// SPDX-License-Identifier: GPL-2.0
/* Computes, makes system calls and sleeps, and prints as JSON what it knows of that itself. */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define ROUNDS		10
#define CALLS		50	/* of each kind in a round */
#define MSEC		1000000L
#define SPIN_NS		(40 * MSEC)
#define COPY_NS		(20 * MSEC)
#define NAP_NS		(15 * MSEC)

static char buffer[1 << 20];
static long spun_ns, copied_ns, slept_ns, longest_ns;

static long now_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000 * MSEC + now.tv_nsec;
}

static void spin(int unused)
{
	for (volatile int i = 0; i < 200000; i++)
		;
}

static void copy(int zeros)
{
	if (pread(zeros, buffer, sizeof(buffer), 0) < 0)
		err(1, "read");
}

/* Returns the CPU time that it really took. */
static long repeat_for(long ns, void (*work)(int), int fd)
{
	long start = now_ns(CLOCK_THREAD_CPUTIME_ID), spent;

	do {
		work(fd);
		spent = now_ns(CLOCK_THREAD_CPUTIME_ID) - start;
	} while (spent < ns);
	return spent;
}

static void nap(void)
{
	long start = now_ns(CLOCK_MONOTONIC), ns;

	clock_nanosleep(CLOCK_MONOTONIC, 0, &(struct timespec){ .tv_nsec = NAP_NS }, NULL);
	ns = now_ns(CLOCK_MONOTONIC) - start;
	slept_ns += ns;
	longest_ns = ns > longest_ns ? ns : longest_ns;
}

/* In a thread of its own, which must still count as this process. */
static void *make_calls(void *unused)
{
	for (int i = 0; i < ROUNDS * CALLS; i++) {
		syscall(SYS_getppid);
		if (!syscall(SYS_fchdir, -1))
			errx(1, "fchdir did not fail");
	}
	return NULL;
}

static long ns_of(struct timeval time)
{
	return time.tv_sec * 1000 * MSEC + time.tv_usec * 1000;
}

int main(void)
{
	int zeros = open("/dev/zero", O_RDONLY);
	struct rusage usage;
	pthread_t caller;

	if (zeros < 0 || pthread_create(&caller, NULL, make_calls, NULL) || pthread_join(caller, NULL))
		errx(1, "cannot start");
	for (int i = 0; i < ROUNDS; i++) {
		spun_ns += repeat_for(SPIN_NS, spin, -1);
		copied_ns += repeat_for(COPY_NS, copy, zeros);
		nap();
	}
	getrusage(RUSAGE_SELF, &usage);
	printf("{\"pid\":%d,\"calls\":%d,\"naps\":%d,\"asked_ns\":%ld,", getpid(), ROUNDS * CALLS,
	       ROUNDS, ROUNDS * NAP_NS);
	printf("\"slept_ns\":%ld,\"longest_ns\":%ld,\"spun_ns\":%ld,\"copied_ns\":%ld,", slept_ns,
	       longest_ns, spun_ns, copied_ns);
	printf("\"user_ns\":%ld,\"system_ns\":%ld,\"switches\":%ld,\"fd\":%d}\n",
	       ns_of(usage.ru_utime), ns_of(usage.ru_stime), usage.ru_nvcsw + usage.ru_nivcsw, zeros);
	return 0;
}
