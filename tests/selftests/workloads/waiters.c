// SPDX-License-Identifier: GPL-2.0
/*
 * waiters idle: threads that wait in every way but for a lock. A thread called "feeder" gives 20
 * jobs a second to those called "worker", and prints a line for each.
 * waiters mutex|rwlock|semaphore: threads called "rival" contend for that.
 *
 * It is built for musl too, and so uses nothing of ../lib.
 */
#include <limits.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* musl's headers lack these. */
#define WAIT_PRIVATE		128
#define WAKE_PRIVATE		129
#define WAIT_BITSET_PRIVATE	137

#define CREW		4
#define CONDITIONS	8

struct queue {
	pthread_mutex_t mutex;
	pthread_cond_t condition;
	int jobs;
};

static struct queue pool, herd, resting[2 * CONDITIONS];
static atomic_int counters[CONDITIONS], future;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static sem_t semaphore;
static const char *mode;

static pthread_t start(const char *name, void *(*work)(void *), void *arg)
{
	pthread_t thread;
	char own[16];

	/* A thread inherits its name, and so never runs under another. */
	prctl(PR_GET_NAME, own);
	prctl(PR_SET_NAME, name);
	pthread_create(&thread, NULL, work, arg);
	prctl(PR_SET_NAME, own);
	return thread;
}

static void post(struct queue *queue, int jobs)
{
	pthread_mutex_lock(&queue->mutex);
	queue->jobs += jobs;
	pthread_mutex_unlock(&queue->mutex);
	(jobs > 1 ? pthread_cond_broadcast : pthread_cond_signal)(&queue->condition);
}

static void *take_jobs(void *data)
{
	struct queue *queue = data;

	for (;; usleep(1000)) {
		pthread_mutex_lock(&queue->mutex);
		while (!queue->jobs)
			pthread_cond_wait(&queue->condition, &queue->mutex);
		queue->jobs--;
		pthread_mutex_unlock(&queue->mutex);
	}
	return NULL;
}

static void *time_out(void *data)
{
	struct queue *queue = data;
	struct timespec until;

	pthread_mutex_lock(&queue->mutex);
	while (!clock_gettime(CLOCK_REALTIME, &until)) {
		until.tv_sec++;
		pthread_cond_timedwait(&queue->condition, &queue->mutex, &until);
	}
	return NULL;
}

/* The call of Rust's Condvar, whose word counts its notifications. */
static void *await_counter(void *counter)
{
	for (;;)
		syscall(SYS_futex, counter, WAIT_BITSET_PRIVATE, *(atomic_int *)counter, NULL, NULL, ~0);
	return NULL;
}

/* The call of libstdc++'s future. */
static void *await_future(void *unused)
{
	for (future = INT_MIN;;)
		syscall(SYS_futex, &future, WAIT_PRIVATE, INT_MIN, NULL);
	return NULL;
}

static void *nap(void *unused)
{
	usleep(300000);
	return NULL;
}

static void *join_again_and_again(void *unused)
{
	for (;;)
		pthread_join(start("napper", nap, NULL), NULL);
	return NULL;
}

/* Each of the waiters gets one signal more than the last, and so comes to rest at another value. */
static void *feed(void *unused)
{
	for (int round = 0;; round++) {
		usleep(50000);
		for (int i = round + 1; i < CONDITIONS; i++) {
			post(&resting[i], 1);
			post(&resting[CONDITIONS + i], 1);
			counters[i]++;
			syscall(SYS_futex, &counters[i], WAKE_PRIVATE, 1);
		}
		post(&pool, 1);
		dprintf(STDOUT_FILENO, "job %d\n", round);
	}
	return NULL;
}

static void *rouse_herd(void *unused)
{
	for (;; post(&herd, CREW))
		usleep(400000);
	return NULL;
}

static void be_idle(void)
{
	for (int i = 0; i < CREW; i++) {
		start("worker", take_jobs, &pool);
		start("herd", take_jobs, &herd);
	}
	for (int i = 0; i < CONDITIONS; i++) {
		start("resting", take_jobs, &resting[i]);
		start("timed", time_out, &resting[CONDITIONS + i]);
		start("counting", await_counter, &counters[i]);
	}
	start("future", await_future, NULL);
	start("joiner", join_again_and_again, NULL);
	start("drover", rouse_herd, NULL);
	pthread_join(start("feeder", feed, NULL), NULL);
}

/* The mutex is taken again at once, so that its waiters are mostly woken in vain. */
static void *contend(void *writes)
{
	while (!strcmp(mode, "mutex")) {
		pthread_mutex_lock(&mutex);
		usleep(3000);
		pthread_mutex_unlock(&mutex);
	}
	for (; !strcmp(mode, "rwlock"); usleep(2000)) {
		(writes ? pthread_rwlock_wrlock : pthread_rwlock_rdlock)(&rwlock);
		if (writes)
			usleep(30000);
		pthread_rwlock_unlock(&rwlock);
	}
	for (;; usleep(1000)) {
		sem_wait(&semaphore);
		usleep(3000);
		sem_post(&semaphore);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	if (argc != 2)
		return 2;
	mode = argv[1];
	if (!strcmp(mode, "idle"))
		be_idle();
	sem_init(&semaphore, 0, 1);
	for (int i = 0; i < CREW; i++)
		start("rival", contend, i ? NULL : &rwlock);
	return pause();
}
