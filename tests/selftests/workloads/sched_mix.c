// SPDX-License-Identifier: GPL-2.0
/* Two spinners and a real-time sleeper share CPU 0, while another sleeper hops between 0 and 1. */
#include <err.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#define ROLES		4
#define NAPS		300
#define NAP_US		4000
#define NAPS_PER_HOP	30

static struct role {
	const char *name;
	int policy, nice;
	bool naps, hops;
	pthread_t thread;
} roles[ROLES] = {
	{ .name = "w-normal", .policy = SCHED_OTHER },
	{ .name = "w-batch", .policy = SCHED_BATCH, .nice = 5 },
	{ .name = "w-fifo", .policy = SCHED_FIFO, .naps = true },
	{ .name = "w-sleeper", .policy = SCHED_OTHER, .naps = true, .hops = true },
};

static pthread_barrier_t ready;
static atomic_int nappers = 2;

static void move_to(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set))
		err(1, "cannot move to CPU %d", cpu);
}

static void *play(void *data)
{
	const struct role *role = data;
	struct sched_param param = { .sched_priority = role->policy == SCHED_FIFO };

	move_to(0);
	if (prctl(PR_SET_NAME, role->name) || sched_setscheduler(0, role->policy, &param) ||
	    setpriority(PRIO_PROCESS, 0, role->nice))
		err(1, "cannot become %s", role->name);
	pthread_barrier_wait(&ready);
	for (int i = 0; role->naps && i < NAPS; i++) {
		if (role->hops && i % NAPS_PER_HOP == 0)
			move_to(i / NAPS_PER_HOP % 2);
		usleep(NAP_US);
	}
	nappers -= role->naps;
	while (!role->naps && nappers)
		;
	return NULL;
}

int main(void)
{
	pthread_barrier_init(&ready, NULL, ROLES);
	for (int i = 0; i < ROLES; i++)
		if (pthread_create(&roles[i].thread, NULL, play, &roles[i]))
			errx(1, "cannot start %s", roles[i].name);
	for (int i = 0; i < ROLES; i++)
		pthread_join(roles[i].thread, NULL);
	return 0;
}
