// SPDX-License-Identifier: GPL-2.0
/* Incidents in which the threads of one process wait for each other. */
#include <err.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

#include "scene.h"

#define MAX_THREADS	16
#define NR_DECOYS	4
#define LIGHT_GAP	(8 * MS)
#define CYCLE		(100 * MS)

enum urgency { LOW, MEDIUM, HIGH, NR_URGENCIES };

static pthread_mutex_t mutexes[MAX_THREADS], decoy_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t decoy_condition = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t barrier;
static const char *worker_name, *decoy_name, *urgency_names[NR_URGENCIES];
static int nr_workers, late_worker, only_cpu;
static long hold_ns, spin_ns;
static void (*hold)(long ns);

static void lock_timed(struct scene *scene, pthread_mutex_t *mutex)
{
	long start = now_ns();

	pthread_mutex_lock(mutex);
	scene->waited_ns += now_ns() - start;
}

static void contend(struct scene *scene, int index)
{
	pthread_mutex_t *mutex = &mutexes[scene->variant == FAULT ? 0 : index];

	for (;; scene->operations++) {
		if (scene->variant == CONTROL)
			await_tick(nr_workers * LIGHT_GAP, index * LIGHT_GAP);
		else
			nap(hold_ns / 2);
		lock_timed(scene, mutex);
		hold(hold_ns);
		pthread_mutex_unlock(mutex);
	}
}

static void await_work(struct scene *scene, int index)
{
	pthread_mutex_lock(&decoy_mutex);
	for (;;)
		pthread_cond_wait(&decoy_condition, &decoy_mutex);
}

/* The decoys are an idle pool: long futex waits that harm nobody. */
static void run_contenders(struct scene *scene, int index)
{
	for (int i = 0; i < NR_DECOYS; i++)
		start_thread(scene, decoy_name, i, await_work);
	for (int i = 0; i < nr_workers; i++) {
		pthread_mutex_init(&mutexes[i], NULL);
		start_thread(scene, worker_name, i, contend);
	}
	for (;;) {
		nap(CYCLE);
		pthread_cond_signal(&decoy_condition);
	}
}

static void stage_contenders(struct scene *scene, void (*how)(long ns))
{
	worker_name = draw_name();
	decoy_name = draw_name();
	nr_workers = draw(8, MAX_THREADS);
	hold_ns = draw(1 * MS, 2 * MS);
	hold = how;
	expect(scene, "lock", worker_name);
	EXPECT(scene, object, "%p", (void *)&mutexes[0]);
	EXPECT(scene, innocent, "%s", decoy_name);
	spawn(scene, scene->home, draw_name(), NO_INDEX, run_contenders);
}

static void stage_lock(struct scene *scene)
{
	stage_contenders(scene, burn);
}

static void stage_sleepy_lock(struct scene *scene)
{
	stage_contenders(scene, nap);
}

/* In each cycle low takes the lock, then high asks for it, then medium starts to spin. */
static void run_urgency(struct scene *scene, enum urgency urgency)
{
	const long phases[] = { [LOW] = 0, [HIGH] = hold_ns / 3, [MEDIUM] = hold_ns * 2 / 3 };

	if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 10 * (urgency + 1) }))
		err(1, "cannot use SCHED_FIFO");
	for (;;) {
		await_tick(CYCLE, phases[urgency]);
		if (urgency == MEDIUM) {
			burn(spin_ns);
			continue;
		}
		lock_timed(scene, &mutexes[0]);
		burn(urgency == LOW ? hold_ns : 100 * US);
		pthread_mutex_unlock(&mutexes[0]);
		scene->operations += urgency == HIGH;
	}
}

static void run_low(struct scene *scene, int index)
{
	run_urgency(scene, LOW);
}

static void run_medium(struct scene *scene, int index)
{
	run_urgency(scene, MEDIUM);
}

static void run_high(struct scene *scene, int index)
{
	run_urgency(scene, HIGH);
}

static void run_priorities(struct scene *scene, int index)
{
	pthread_mutexattr_t attributes;

	pthread_mutexattr_init(&attributes);
	if (scene->variant != FAULT)
		pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
	pthread_mutex_init(&mutexes[0], &attributes);
	pin(only_cpu);
	start_thread(scene, urgency_names[LOW], NO_INDEX, run_low);
	start_thread(scene, urgency_names[MEDIUM], NO_INDEX, run_medium);
	start_thread(scene, urgency_names[HIGH], NO_INDEX, run_high);
}

static void stage_inversion(struct scene *scene)
{
	for (int i = 0; i < NR_URGENCIES; i++)
		urgency_names[i] = draw_name();
	only_cpu = draw(0, online_cpus() - 1);
	hold_ns = draw(9 * MS, 12 * MS);
	spin_ns = draw(50 * MS, 65 * MS);
	if (scene->variant == CONTROL) {
		hold_ns /= 5;
		spin_ns = 1 * MS;
	}
	expect(scene, "priority-inversion", urgency_names[MEDIUM]);
	EXPECT(scene, victim, "%s", urgency_names[HIGH]);
	EXPECT(scene, evidence[0], "%s", urgency_names[LOW]);
	spawn(scene, scene->home, draw_name(), NO_INDEX, run_priorities);
}

/* The common share is mostly sleep, so that the workers need not queue for two CPUs. */
static void run_rounds(struct scene *scene, int index)
{
	bool late = scene->variant == FAULT && index == late_worker;

	if (late)
		EXPECT(scene, object, "tid %d", gettid());
	for (;; scene->operations += !index) {
		long start;

		nap(scene->variant == CONTROL ? CYCLE : 10 * MS);
		burn(late ? spin_ns : 200 * US);
		start = now_ns();
		pthread_barrier_wait(&barrier);
		scene->waited_ns += now_ns() - start;
	}
}

static void run_team(struct scene *scene, int index)
{
	pthread_barrier_init(&barrier, NULL, nr_workers);
	for (int i = 0; i < nr_workers; i++)
		start_thread(scene, worker_name, i, run_rounds);
}

static void stage_straggler(struct scene *scene)
{
	worker_name = draw_name();
	nr_workers = draw(4, 6);
	late_worker = draw(0, nr_workers - 1);
	spin_ns = draw(30 * MS, 50 * MS);
	expect(scene, "straggler", worker_name);
	spawn(scene, scene->home, draw_name(), NO_INDEX, run_team);
}

const struct incident lock_incidents[] = {
	{ "lock", stage_lock, 0.05, { { &logged_waits, 3 } } },
	{ "sleepy-lock", stage_sleepy_lock, 0.05, { { &logged_waits, 3 } } },
	{ "priority-inversion", stage_inversion, 0.08,
	  { { &logged_waits, 0.25 }, { &queued_time, 0.25 } } },
	{ "straggler", stage_straggler, 0.8, { { &logged_waits, 1.5 } } },
	{}
};
