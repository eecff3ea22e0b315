// SPDX-License-Identifier: GPL-2.0
/*
 * A hundred requests a second, each of which takes a lock and then a few milliseconds. Before
 * every PERIOD-th, a thread called "janitor" takes that lock for 200 ms. At the end it prints each
 * latency as the client saw it. A COUNT of 0 has no end.
 */
#include <math.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "../lib/util.h"

#define STALL_NS	(200 * MSEC)
#define PAUSE_NS	(8 * MSEC)
#define MEAN_NS		(1500 * USEC)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int requests[2], replies[2];
static sem_t chore;

static void *tidy(void *unused)
{
	prctl(PR_SET_NAME, "janitor");
	while (!sem_wait(&chore)) {
		pthread_mutex_lock(&lock);
		sleep_ns(PAUSE_NS + STALL_NS);
		pthread_mutex_unlock(&lock);
	}
	return NULL;
}

static void *serve(void *name)
{
	char byte;

	prctl(PR_SET_NAME, name);
	while (MUST(read(requests[0], &byte, 1))) {
		pthread_mutex_lock(&lock);
		pthread_mutex_unlock(&lock);
		sleep_ns(MEAN_NS * (1 / 3.0 - log(1 - drand48())));
		MUST(write(replies[1], &byte, 1));
	}
	return NULL;
}

static uint64_t ask(void)
{
	uint64_t start = now_ns();
	char byte = 0;

	MUST(write(requests[1], &byte, 1));
	MUST(read(replies[0], &byte, 1));
	return now_ns() - start;
}

int main(int argc, char **argv)
{
	long count, period;
	uint64_t *latencies;
	pthread_t thread;

	if (argc != 5)
		die("usage: %s CLIENT SERVER COUNT PERIOD", argv[0]);
	count = strtol(argv[3], NULL, 10);
	period = strtol(argv[4], NULL, 10);
	latencies = shared_alloc((count + 1) * sizeof(*latencies));
	MUST(pipe(requests));
	MUST(pipe(replies));
	sem_init(&chore, 0, 0);
	pthread_create(&thread, NULL, tidy, NULL);
	pthread_create(&thread, NULL, serve, argv[2]);
	prctl(PR_SET_NAME, argv[1]);
	sleep_ns(STALL_NS);

	for (long i = 1; !count || i <= count; i++) {
		if (period && i % period == 0)
			sem_post(&chore);
		sleep_ns(PAUSE_NS);
		latencies[count ? i : 0] = ask();
	}
	for (long i = 1; i <= count; i++)
		printf("%lu\n", (unsigned long)latencies[i]);
	return 0;
}
