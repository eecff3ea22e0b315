// SPDX-License-Identifier: GPL-2.0
/* Drawing sizes and names, starting actors, and the ways in which they pass time. */
#include <err.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "scene.h"

#define NAME_LENGTH	7
#define MAX_NAMES	32
#define LONGEST_START	(120 * SECOND)
/* Two readings of the clock further apart than this had something else run between them. */
#define LONGEST_STEP	(200 * US)

struct part {
	struct scene *scene;
	const char *name;
	int index;
	role_fn *role;
};

void seed_draws(unsigned long seed, const char *salt)
{
	while (*salt)
		seed = seed * 31 + *salt++;
	srandom(seed ^ seed >> 32);
}

long draw(long least, long most)
{
	return least + random() % (most - least + 1);
}

const char *draw_name(void)
{
	static char names[MAX_NAMES][NAME_LENGTH + 1];
	static int used;

	if (used == MAX_NAMES)
		errx(1, "too many names");
	for (int i = 0; i < NAME_LENGTH; i++)
		names[used][i] = draw('a', 'z');
	return names[used++];
}

void expect(struct scene *scene, const char *cause, const char *culprit)
{
	EXPECT(scene, cause, "%s", cause);
	EXPECT(scene, culprit, "%s", culprit);
}

static void play(struct part part)
{
	char comm[16];

	snprintf(comm, sizeof(comm), part.index == NO_INDEX ? "%s" : "%s-%d", part.name, part.index);
	prctl(PR_SET_NAME, comm);
	part.role(part.scene, part.index);
	for (;;)
		pause();
}

/* With no cgroup, the new process stays in the caller's. A role that returns sleeps on. */
void spawn(struct scene *scene, const char *cgroup, const char *name, int index, role_fn *role)
{
	pid_t pid = fork();

	if (pid < 0)
		err(1, "fork");
	if (pid)
		return;
	if (cgroup)
		set_cgroup(cgroup, "cgroup.procs", "0");
	play((struct part){ scene, name, index, role });
}

static void *play_thread(void *part)
{
	play(*(struct part *)part);
	return NULL;
}

void start_thread(struct scene *scene, const char *name, int index, role_fn *role)
{
	struct part *part = malloc(sizeof(*part));
	pthread_t thread;

	if (!part)
		err(1, "malloc");
	*part = (struct part){ scene, name, index, role };
	if (pthread_create(&thread, NULL, play_thread, part))
		errx(1, "cannot start a thread");
}

void check_actors(void)
{
	if (waitpid(-1, NULL, WNOHANG) > 0)
		errx(1, "an actor died");
}

void await_operations(const struct scene *scene)
{
	long deadline = now_ns() + LONGEST_START;

	while (!scene->operations) {
		check_actors();
		if (now_ns() > deadline)
			errx(1, "the workload did not start");
		nap(20 * MS);
	}
}

void pin(int cpu)
{
	cpu_set_t mask;

	CPU_ZERO(&mask);
	CPU_SET(cpu, &mask);
	if (sched_setaffinity(0, sizeof(mask), &mask))
		err(1, "cannot move to CPU %d", cpu);
}

long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * SECOND + now.tv_nsec;
}

/* Use this much CPU time. The thread's own clock would take a system call to read. */
void burn(long ns)
{
	for (long last = now_ns(); ns > 0;) {
		long step = now_ns() - last;

		last += step;
		if (step < LONGEST_STEP)
			ns -= step;
	}
}

void nap(long ns)
{
	nanosleep(&(struct timespec){ ns / SECOND, ns % SECOND }, NULL);
}

/* Actors of one period and different phases keep out of each other's way. */
void await_tick(long period_ns, long phase_ns)
{
	nap(period_ns - (now_ns() - phase_ns) % period_ns);
}

void send_all(int fd, const void *data, size_t size)
{
	if (write(fd, data, size) != (ssize_t)size)
		err(1, "write");
}

void receive_all(int fd, void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t got = read(fd, (char *)data + done, size - done);

		if (got <= 0)
			errx(1, "the peer hung up");
		done += got;
	}
}
