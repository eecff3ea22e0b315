// SPDX-License-Identifier: GPL-2.0
/* Incidents in which runnable threads wait for a CPU. */
#include <err.h>
#include <sched.h>
#include <stdio.h>
#include <sys/resource.h>

#include "scene.h"

#define LIGHT_WORKERS	2
#define LIGHT_PERIOD	(20 * MS)

static const char *worker_name;
static int nr_workers, only_cpu, job_nice;
static long work_ns;

static void work(struct scene *scene, int index)
{
	for (;; scene->operations++) {
		if (scene->variant == CONTROL)
			await_tick(LIGHT_PERIOD, index * LIGHT_PERIOD / LIGHT_WORKERS);
		burn(work_ns);
	}
}

static void draw_workers(struct scene *scene, int least, int most)
{
	worker_name = draw_name();
	work_ns = draw(1 * MS, 3 * MS);
	nr_workers = draw(least, most);
	if (scene->variant == CONTROL)
		nr_workers = LIGHT_WORKERS;
}

static void fork_workers(struct scene *scene, int index)
{
	for (int i = 0; i < nr_workers; i++)
		spawn(scene, NULL, worker_name, i, work);
}

static void dispatch(struct scene *scene, int index)
{
	if (scene->variant == FAULT)
		pin(only_cpu);
	fork_workers(scene, index);
}

static void stage_affinity(struct scene *scene)
{
	const char *dispatcher = draw_name();

	draw_workers(scene, 4, 6);
	only_cpu = draw(0, online_cpus() - 1);
	expect(scene, "affinity", worker_name);
	EXPECT(scene, object, "cpus %d", only_cpu);
	EXPECT(scene, evidence[0], "%s", dispatcher);
	spawn(scene, scene->home, dispatcher, NO_INDEX, dispatch);
}

static void stage_quota(struct scene *scene)
{
	draw_workers(scene, 2, 4);
	limit_cpu(scene, draw(15, 30));
	spawn(scene, scene->home, draw_name(), NO_INDEX, fork_workers);
}

static void stage_saturation(struct scene *scene)
{
	keep_two_cpus();
	draw_workers(scene, 6, 10);
	expect(scene, "saturation", worker_name);
	spawn(scene, scene->home, draw_name(), NO_INDEX, fork_workers);
}

/* Nothing balances an isolated partition, so the workers stay where they were forked. */
static void stage_idle_cpu(struct scene *scene)
{
	int first;

	if (online_cpus() < 3) {
		scene->skip = "a partition of two CPUs needs a third outside it";
		return;
	}
	first = draw(1, online_cpus() - 2);
	draw_workers(scene, 2, 3);
	enable_controller("cpuset");
	set_cgroup(scene->home, "cpuset.cpus", "%d-%d", first, first + 1);
	if (!set_file(scene->home, "cpuset.cpus.partition", "%s",
		      scene->variant == FAULT ? "isolated" : "root")) {
		scene->skip = "this kernel has no isolated partitions";
		return;
	}
	expect(scene, "idle-cpu", worker_name);
	spawn(scene, scene->home, draw_name(), NO_INDEX, fork_workers);
}

static void serve(struct scene *scene, int index)
{
	for (;; scene->operations++) {
		await_tick(2 * LIGHT_PERIOD, index * LIGHT_PERIOD);
		burn(work_ns);
	}
}

static void crunch(struct scene *scene, int index)
{
	if (scene->variant == FAULT ? setpriority(PRIO_PROCESS, 0, job_nice) :
	    sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){ 0 }))
		err(1, "cannot set the job's priority");
	for (;;)
		burn(SECOND);
}

/* The job crowds the service by weight. With more threads, it would mostly delay itself. */
static void stage_neighbour(struct scene *scene)
{
	const char *service = draw_name(), *job = draw_name();

	keep_two_cpus();
	work_ns = draw(4 * MS, 6 * MS);
	/* A request that outlasts its timeslice would yield even to an idle job. */
	if (scene->variant == CONTROL)
		work_ns /= 8;
	job_nice = -draw(10, 14);
	expect(scene, "neighbour", job);
	EXPECT(scene, victim, "%s", service);
	EXPECT(scene, object, "%s", scene->away + sizeof(CGROUPS) - 1);
	for (int i = 0; i < 2; i++) {
		spawn(scene, scene->away, job, i, crunch);
		spawn(scene, scene->home, service, i, serve);
	}
}

const struct incident cpu_incidents[] = {
	{ "affinity", stage_affinity, 0.2, { { &queued_time, 2 }, { &idle_time, 0.3 } } },
	{ "quota", stage_quota, 0.01, { { &throttled_time, 0.5 } } },
	{ "saturation", stage_saturation, 0.2, { { &queued_time, 3 }, { &busy_time, 1.5 } } },
	{ "idle-cpu", stage_idle_cpu, 0.2, { { &queued_time, 0.7 }, { &idle_time, 1.3 } } },
	{ "neighbour", stage_neighbour, 0.2, { { &queued_time, 0.6 } } },
	{}
};
