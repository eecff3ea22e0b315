// SPDX-License-Identifier: GPL-2.0
/*
 * native [RUNS]: time the engine on this machine, on two threads with a CPU each. One plays the
 * probes with the unit tests' simulated machine, whose own work is in its time. The other stitches
 * whenever it is kicked, while the first goes on. Both times are the thread's CPU time.
 */
#include <err.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <time.h>

#include "audit.h"
#include "calls.h"

#define TRIPS		500000
#define CONNECTIONS	8
#define MOST_RUNS	101
/* The module's defaults. */
#define RING_BYTES	(512 * 1024)
#define TABLE_SIZE	4096
#define ADDRESS		0x7f0000001000

struct traffic {
	const char *title;
	enum sketch_kind kind;
	void (*start)(void);
	/* Returns how many round trips it made. */
	int (*step)(void);
};

static struct task *client, *server;
static struct link links[CONNECTIONS];
static int cpus[2];

/* Away from the simulated machine's cache lines, as a kernel thread's would be. */
static struct {
	_Alignas(64) sem_t kicked;
	sem_t is_idle;
	bool is_over;
	double ns;
} worker;

static void start_pipes(void)
{
	await(server, &links[0].server);
}

static void pass_byte(struct task *from, struct link *out, struct link *in, struct task *to)
{
	put(from, &out->client, 1);
	await(from, &in->server);
	elapse(2 * US);
	get(to, &out->server, 1);
	elapse(2 * US);
}

static int pipe_trip(void)
{
	pass_byte(client, &links[0], &links[1], server);
	pass_byte(server, &links[1], &links[0], client);
	return 1;
}

static void start_futex(void)
{
	futex_wait(server, ADDRESS, 0);
}

static void pass_move(struct task *from, struct task *to, u32 value)
{
	futex_wake(from, ADDRESS, to);
	futex_wait(from, ADDRESS, value);
	elapse(2 * US);
	leave(to, 0);
	elapse(2 * US);
}

static int futex_trip(void)
{
	pass_move(client, server, 1);
	pass_move(server, client, 0);
	return 1;
}

static void start_requests(void)
{
	idle(server, SKE_OP_POLL);
	for (int i = 0; i < CONNECTIONS; i++) {
		connect_end(client, &links[i].client);
		put(client, &links[i].client, 100);
	}
}

/* An event loop's turn: each connection has a message, and gets one. */
static void take_turn(struct task *task, struct task *other, u32 in, u32 out)
{
	idle(other, SKE_OP_POLL);
	interrupt(task, SKE_FROM_INTERRUPT, 0);
	for (int i = 0; i < CONNECTIONS; i++) {
		struct end *end = task == server ? &links[i].server : &links[i].client;

		elapse(5 * US);
		get(task, end, in);
		elapse(5 * US);
		put(task, end, out);
	}
}

static int requests(void)
{
	take_turn(server, client, 100, 850);
	take_turn(client, server, 850, 100);
	return CONNECTIONS;
}

static double cpu_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static void choose_cpus(void)
{
	cpu_set_t allowed;

	if (sched_getaffinity(0, sizeof(allowed), &allowed) || CPU_COUNT(&allowed) < 2)
		errx(1, "this needs two CPUs");
	for (int cpu = 0, found = 0; found < 2; cpu++)
		if (CPU_ISSET(cpu, &allowed))
			cpus[found++] = cpu;
}

static void bind_to(int cpu)
{
	cpu_set_t set = {};

	CPU_SET(cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set))
		err(1, "cannot move to CPU %d", cpu);
}

static void *stitch_when_kicked(void *unused)
{
	bind_to(cpus[1]);
	worker.ns = 0;
	while (!sem_wait(&worker.kicked) && !worker.is_over) {
		double began = cpu_ns();

		stitch();
		worker.ns += cpu_ns() - began;
		sem_post(&worker.is_idle);
	}
	return NULL;
}

/* With no kernel between its calls, the writer would otherwise overrun the ring. */
static void kick(struct ske_cpu *cpu)
{
	sem_wait(&worker.is_idle);
	sem_post(&worker.kicked);
}

static void start_machine(const struct traffic *traffic)
{
	boot((struct setup){ .ring_bytes = RING_BYTES, .objects = TABLE_SIZE,
			     .pending = TABLE_SIZE, .edges = TABLE_SIZE, .no_sink = true });
	for (int i = 0; i < CPUS; i++)
		machine.cpus[i].kick = kick;
	for (int i = 0; i < CONNECTIONS; i++)
		open_link(&links[i], traffic->kind);
	client = spawn(CLIENT);
	server = spawn(FRONT);
	/* One thread writes, so there is one ring. */
	server->cpu = client->cpu;
	traffic->start();
}

/* Sets the nanoseconds that a message took each thread. */
static void time_run(const struct traffic *traffic, double *probes_ns, double *stitcher_ns)
{
	pthread_t thread;
	double began;

	start_machine(traffic);
	worker.is_over = false;
	if (sem_init(&worker.kicked, 0, 0) || sem_init(&worker.is_idle, 0, 1) ||
	    pthread_create(&thread, NULL, stitch_when_kicked, NULL))
		errx(1, "cannot start a thread");
	began = cpu_ns();
	for (int trips = 0; trips < TRIPS;)
		trips += traffic->step();
	*probes_ns = (cpu_ns() - began) / (2 * TRIPS);

	sem_wait(&worker.is_idle);
	worker.is_over = true;
	sem_post(&worker.kicked);
	pthread_join(thread, NULL);
	*stitcher_ns = worker.ns / (2 * TRIPS);

	/* Stopping may kick once more. */
	sem_init(&worker.is_idle, 0, CPUS);
	stop();
	if (counter(SKE_LOST_RING) || counter(SKE_LOST_WAITS))
		errx(1, "%s: records were lost", traffic->title);
	if (counter(SKE_SKETCHES) < TRIPS || counter(SKE_SKETCHES) > TRIPS + CONNECTIONS)
		errx(1, "%s: %d round trips gave %llu sketches", traffic->title, TRIPS,
		     counter(SKE_SKETCHES));
}

static int compare(const void *a, const void *b)
{
	const double *x = a, *y = b;

	return (*x > *y) - (*x < *y);
}

static void print_quartiles(double *ns, long runs)
{
	qsort(ns, runs, sizeof(*ns), compare);
	printf(" %8.1f %6.1f to %5.1f", ns[runs / 2], ns[runs / 4], ns[runs - 1 - runs / 4]);
}

int main(int argc, char **argv)
{
	static const struct traffic kinds[] = {
		{ "pipe", SKETCH_KIND_PIPE, start_pipes, pipe_trip },
		{ "futex", SKETCH_KIND_FUTEX, start_futex, futex_trip },
		{ "TCP, 8 connections", SKETCH_KIND_TCP, start_requests, requests },
	};
	static double probes_ns[ARRAY_SIZE(kinds)][MOST_RUNS];
	static double stitcher_ns[ARRAY_SIZE(kinds)][MOST_RUNS];
	long runs = argc == 2 ? strtol(argv[1], NULL, 10) : 31;

	if (argc > 2 || runs < 1 || runs > MOST_RUNS)
		errx(2, "usage: native [RUNS], of 1 to %d", MOST_RUNS);
	choose_cpus();
	bind_to(cpus[0]);
	/* In turns, so that a slow spell of the machine falls on all alike. */
	for (long run = 0; run < runs; run++)
		for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
			time_run(&kinds[i], &probes_ns[i][run], &stitcher_ns[i][run]);

	printf("The engine on two native threads: median and quartiles of %ld runs\n", runs);
	printf("%-21s %8s %24s\n", "Nanoseconds a message", "probes", "stitcher");
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		printf("%-21s", kinds[i].title);
		print_quartiles(probes_ns[i], runs);
		print_quartiles(stitcher_ns[i], runs);
		putchar('\n');
	}
	return 0;
}
