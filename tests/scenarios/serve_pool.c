// SPDX-License-Identifier: GPL-2.0
/* A dispatcher reads each request, and a worker behind a condition variable answers it. */
#include <pthread.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "crew.h"
#include "servers.h"
#include "truth.h"

#define WORKERS 4

struct job {
	int fd;
	uint32_t request;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t work = PTHREAD_COND_INITIALIZER;
/* A connection has one request at a time, so this cannot overflow. */
static struct job jobs[WIRE_MAX_FD];
static unsigned int given, taken;
static atomic_uint waits;

static void give(struct job job)
{
	pthread_mutex_lock(&lock);
	jobs[given++ % WIRE_MAX_FD] = job;
	pthread_cond_signal(&work);
	pthread_mutex_unlock(&lock);
}

static struct job take(void)
{
	struct job job;

	pthread_mutex_lock(&lock);
	while (taken == given) {
		waits++;
		pthread_cond_wait(&work, &lock);
	}
	job = jobs[taken++ % WIRE_MAX_FD];
	pthread_mutex_unlock(&lock);
	return job;
}

static void *worker(void *unused)
{
	prctl(PR_SET_NAME, "worker");
	for (;;) {
		struct job job = take();

		truth_log(job.request);
		wire_send(job.fd, job.request);
	}
	return NULL;
}

/* A job that a worker finds as it starts cannot be told from its start-up. */
static void start_workers(void)
{
	for (int i = 0; i < WORKERS; i++)
		crew_thread(worker, NULL);
	while (waits < WORKERS)
		usleep(1000);
	/* The last one has counted itself, and has yet to fall asleep. */
	usleep(10000);
}

void serve_by_pool(void *arg)
{
	const struct server *server = arg;
	int poller = wire_poller(&server->service);
	int fds[WIRE_BATCH];

	start_workers();
	for (;;) {
		int count = wire_ready(poller, &server->service, fds);

		for (int i = 0; i < count; i++) {
			struct job job = { fds[i], wire_receive(fds[i]) };

			if (job.request)
				give(job);
			else
				wire_drop(poller, job.fd);
		}
	}
}
