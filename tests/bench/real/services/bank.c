// SPDX-License-Identifier: GPL-2.0
/*
 * bank idle THREADS: that many threads, which do nothing.
 * bank ordered|careless: two threads move money between two accounts, in opposite directions, and
 * log each transfer. Careless ones lock the source first, and so soon deadlock.
 */
#include <err.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../http.h"

static pthread_mutex_t accounts[2] = { PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER };
static bool careless;

static void *idle(void *unused)
{
	pause();
	return NULL;
}

static void *transfer(void *source)
{
	long first = careless ? (long)source : 0;

	for (;;) {
		pthread_mutex_lock(&accounts[first]);
		sleep_us(careless ? 100000 : 0);
		pthread_mutex_lock(&accounts[!first]);
		pthread_mutex_unlock(&accounts[!first]);
		pthread_mutex_unlock(&accounts[first]);
		dprintf(STDOUT_FILENO, "from=%ld\n", (long)source);
		sleep_us(100000);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	long threads = argc == 3 ? atol(argv[2]) : 2;
	pthread_attr_t small;
	pthread_t thread;

	if (argc < 2)
		errx(2, "usage: bank idle THREADS | ordered | careless");
	careless = !strcmp(argv[1], "careless");
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 4 * PTHREAD_STACK_MIN);
	for (long i = 0; i < threads; i++)
		if (pthread_create(&thread, &small, argc == 3 ? idle : transfer, (void *)i))
			errx(1, "cannot start thread %ld", i);
	dprintf(STDOUT_FILENO, "started\n");
	return pthread_join(thread, NULL);
}
