// SPDX-License-Identifier: GPL-2.0
/*
 * threaded PORT [CACHE [API]]: a service for musl, with a thread for each connection, and a pool
 * on a condition variable for calls that run side by side. It is also the other services' two
 * back ends, the cache and the API, so it logs which thread had each request, and when.
 *
 * /set?NAME=NUMBER&... says what every request costs from then on; see settings[].
 */
#include <err.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../http.h"

#define POOL_THREADS	48
#define MAX_IDLE	512
#define FAN_OUT		3

enum { SLEEP_MS, JITTER_MS, HASH_MS, LOCKED_MS, SLOW_EVERY, SLOW_MS, SETTINGS };

static struct {
	const char *key;
	atomic_int value;
} settings[SETTINGS] = {
	[SLEEP_MS] = { "sleep=" },	[JITTER_MS] = { "jitter=" },	[HASH_MS] = { "hash=" },
	[LOCKED_MS] = { "locked=" },	[SLOW_EVERY] = { "every=" },	[SLOW_MS] = { "slow=" },
};

static struct back_end {
	const char *path;
	struct sockaddr_in address;
	pthread_mutex_t lock;
	int idle[MAX_IDLE], nr_idle;
} cache = { .path = "/none" }, api = { .path = "/cached" };

struct job {
	struct job *next;
	struct back_end *back_end;
	const char *id;
	int number;
	bool done;
	pthread_cond_t finished;
};

static pthread_mutex_t jobs_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t jobs_waiting = PTHREAD_COND_INITIALIZER;
static struct job *jobs, **jobs_end = &jobs;

static void call(struct back_end *back_end, const char *parent, int number)
{
	char id[48];
	int fd;

	snprintf(id, sizeof(id), "%s.%d", parent, number);
	pthread_mutex_lock(&back_end->lock);
	fd = back_end->nr_idle ? back_end->idle[--back_end->nr_idle] : -1;
	pthread_mutex_unlock(&back_end->lock);
	if (!http_get(&fd, &back_end->address, back_end->path, id))
		errx(1, "a back end failed on %s", id);
	pthread_mutex_lock(&back_end->lock);
	if (back_end->nr_idle < MAX_IDLE)
		back_end->idle[back_end->nr_idle++] = fd;
	else
		close(fd);
	pthread_mutex_unlock(&back_end->lock);
}

static void *run_jobs(void *unused)
{
	pthread_mutex_lock(&jobs_lock);
	for (;;) {
		struct job *job;

		while (!jobs)
			pthread_cond_wait(&jobs_waiting, &jobs_lock);
		job = jobs;
		jobs = job->next;
		if (!jobs)
			jobs_end = &jobs;
		pthread_mutex_unlock(&jobs_lock);
		call(job->back_end, job->id, job->number);
		pthread_mutex_lock(&jobs_lock);
		job->done = true;
		pthread_cond_signal(&job->finished);
	}
	return NULL;
}

static void fan_out(const char *id)
{
	struct job calls[FAN_OUT];

	pthread_mutex_lock(&jobs_lock);
	for (int i = 0; i < FAN_OUT; i++) {
		calls[i] = (struct job){ NULL, i ? &api : &cache, id, i + 1, false,
					 PTHREAD_COND_INITIALIZER };
		*jobs_end = &calls[i];
		jobs_end = &calls[i].next;
		pthread_cond_signal(&jobs_waiting);
	}
	for (int i = 0; i < FAN_OUT; i++)
		while (!calls[i].done)
			pthread_cond_wait(&calls[i].finished, &jobs_lock);
	pthread_mutex_unlock(&jobs_lock);
}

/* Returns how long the thread was off the CPU meanwhile. */
static long long hash_for(int ms)
{
	long long began_ns = clock_ns(CLOCK_MONOTONIC), cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	long long used_ns;
	volatile unsigned int hash = 0;

	do {
		for (int i = 0; i < 20000; i++)
			hash = hash * 31 + i;
		used_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
	} while (used_ns < ms * 1000000LL);
	return clock_ns(CLOCK_MONOTONIC) - began_ns - used_ns;
}

/* Returns how long the thread waited for the lock. */
static long long hold_lock(int ms)
{
	static pthread_mutex_t ledger = PTHREAD_MUTEX_INITIALIZER;
	long long waited_ns = -clock_ns(CLOCK_MONOTONIC);

	pthread_mutex_lock(&ledger);
	waited_ns += clock_ns(CLOCK_MONOTONIC);
	sleep_us(ms * 1000L);
	pthread_mutex_unlock(&ledger);
	return waited_ns;
}

/* Returns the time waited, for a CPU or for the lock. */
static long long work(const char *id, unsigned int *seed)
{
	int every = settings[SLOW_EVERY].value, hash_ms = settings[HASH_MS].value;
	int locked_ms = settings[LOCKED_MS].value;

	if (every && atoi(id) % every == 0)
		sleep_us(settings[SLOW_MS].value * 1000L);
	sleep_us(settings[SLEEP_MS].value * 1000L +
		 rand_r(seed) % (settings[JITTER_MS].value * 1000L + 1));
	return (hash_ms ? hash_for(hash_ms) : 0) + (locked_ms ? hold_lock(locked_ms) : 0);
}

static void route(const char *path, const char *id)
{
	if (!strcmp(path, "/cached")) {
		call(&cache, id, 1);
	} else if (!strcmp(path, "/one")) {
		call(&api, id, 1);
	} else if (!strcmp(path, "/row")) {
		call(&cache, id, 1);
		call(&api, id, 2);
		call(&cache, id, 3);
	} else if (!strcmp(path, "/fan")) {
		fan_out(id);
	}
}

static void set(const char *query)
{
	for (int i = 0; i < SETTINGS; i++) {
		const char *found = strstr(query, settings[i].key);

		settings[i].value = found ? atoi(found + strlen(settings[i].key)) : 0;
	}
}

static void *serve(void *connection)
{
	unsigned int seed = gettid();
	struct http_request request;
	int fd = (long)connection;

	while (http_read_request(fd, &request)) {
		long long from_ns = clock_ns(CLOCK_MONOTONIC), waited_ns;

		if (!strncmp(request.path, "/set?", 5)) {
			set(request.path);
		} else {
			waited_ns = work(request.id, &seed);
			route(request.path, request.id);
			dprintf(STDOUT_FILENO, "id=%s tid=%d from_ns=%lld until_ns=%lld waited_ns=%lld\n",
				request.id, gettid(), from_ns, clock_ns(CLOCK_MONOTONIC), waited_ns);
		}
		if (send(fd, HTTP_OK, strlen(HTTP_OK), MSG_NOSIGNAL) < 0)
			break;
	}
	close(fd);
	return NULL;
}

static void start_thread(void *(*run)(void *), long argument)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, run, (void *)argument))
		errx(1, "cannot start a thread");
	pthread_detach(thread);
}

int main(int argc, char **argv)
{
	if (argc < 2)
		errx(2, "usage: threaded PORT [CACHE [API]]");
	if (argc > 2)
		cache.address = http_address(argv[2]);
	if (argc > 3)
		api.address = http_address(argv[3]);
	for (int i = 0; argc > 3 && i < POOL_THREADS; i++)
		start_thread(run_jobs, 0);
	for (int listener = http_listen(argv[1]);;) {
		int fd = accept(listener, NULL, NULL);

		if (fd < 0)
			err(1, "accept");
		start_thread(serve, fd);
	}
}
