// SPDX-License-Identifier: GPL-2.0
/*
 * service REQUESTS WORK_US SPINNERS: a client hands a server a job, works as long itself, takes
 * the answer and rests. Each of the first SPINNERS CPUs is kept busy meanwhile.
 */
#include <err.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#define REST_US		4000

/* Unlike a pipe or a socket, an eventfd gives no hint that its writer is about to sleep. */
static int requests, replies;
static long long work_ns;

static long long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

/* By the clock, so that a host with few cores does not hide what a second CPU gains. */
static void work(void)
{
	for (long long until = now_ns() + work_ns; now_ns() < until;)
		;
}

static void *spin(void *cpu)
{
	cpu_set_t set;

	prctl(PR_SET_NAME, "spinner");
	CPU_ZERO(&set);
	CPU_SET((long)cpu, &set);
	/* The policy that the service was started under is not for its neighbours. */
	if (sched_setaffinity(0, sizeof(set), &set) ||
	    sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){ 0 }))
		err(1, "spinner");
	for (;;)
		;
}

static void *serve(void *unused)
{
	eventfd_t value;

	prctl(PR_SET_NAME, "server");
	while (!eventfd_read(requests, &value)) {
		work();
		if (eventfd_write(replies, 1))
			err(1, "reply");
	}
	return NULL;
}

static void start(void *(*run)(void *), long argument)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, run, (void *)argument))
		errx(1, "out of threads");
}

int main(int argc, char **argv)
{
	eventfd_t value;

	if (argc != 4)
		errx(2, "usage: service REQUESTS WORK_US SPINNERS");
	work_ns = atoll(argv[2]) * 1000;
	requests = eventfd(0, 0);
	replies = eventfd(0, 0);
	if (requests < 0 || replies < 0)
		err(1, "eventfd");
	for (int cpu = 0; cpu < atoi(argv[3]); cpu++)
		start(spin, cpu);
	start(serve, 0);
	prctl(PR_SET_NAME, "client");
	for (int left = atoi(argv[1]); left > 0; left--) {
		if (eventfd_write(requests, 1))
			err(1, "request");
		work();
		if (eventfd_read(replies, &value))
			err(1, "answer");
		usleep(REST_US);
	}
	return 0;
}
