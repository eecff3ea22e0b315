// SPDX-License-Identifier: GPL-2.0
/* The clients. Each has one request at a time, numbered from 1, and logs it on standard output. */
#include <err.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "http.h"

#define USAGE \
	"usage: load [-c CLIENTS] [-n REQUESTS] [-t MEAN_PAUSE_MS] [-s SEED] ADDRESS:PORT PATH..."
#define MAX_CLIENTS	256

static struct sockaddr_in server;
static char **paths;
static int nr_paths, requests = INT_MAX, pause_ms, first_seed;
static atomic_int last_id;

static void *run_client(void *unused)
{
	unsigned int seed = first_seed + gettid();
	int fd = -1, number;

	while ((number = ++last_id) <= requests) {
		/* Every run has the same mix, in an order with no short period. */
		const char *path = paths[(unsigned long)(number * 2654435761U) * nr_paths >> 32];
		long long began_ns;
		char id[16];

		sleep_us(pause_ms * (500L + rand_r(&seed) % 1000));
		snprintf(id, sizeof(id), "%d", number);
		began_ns = clock_ns(CLOCK_MONOTONIC);
		if (!http_get(&fd, &server, path, id))
			errx(1, "request %s, for %s, failed", id, path);
		dprintf(STDOUT_FILENO, "id=%s tid=%d from_ns=%lld until_ns=%lld\n", id, gettid(),
			began_ns, clock_ns(CLOCK_MONOTONIC));
	}
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t threads[MAX_CLIENTS];
	int clients = 1, option;

	while ((option = getopt(argc, argv, "c:n:s:t:")) != -1) {
		if (option == 'c')
			clients = atoi(optarg);
		else if (option == 'n')
			requests = atoi(optarg);
		else if (option == 's')
			first_seed = atoi(optarg);
		else if (option == 't')
			pause_ms = atoi(optarg);
		else
			errx(2, USAGE);
	}
	if (argc - optind < 2 || clients < 1 || clients > MAX_CLIENTS)
		errx(2, USAGE);
	server = http_address(argv[optind]);
	paths = argv + optind + 1;
	nr_paths = argc - optind - 1;
	for (int i = 0; i < clients; i++)
		if (pthread_create(&threads[i], NULL, run_client, NULL))
			errx(1, "cannot start a client");
	for (int i = 0; i < clients; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
