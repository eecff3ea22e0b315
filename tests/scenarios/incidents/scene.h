/* SPDX-License-Identifier: GPL-2.0 */
/* What an incident is made of: a scene, the actors in it, and gauges that show it took place. */
#ifndef SCENE_H
#define SCENE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

#define US		1000L
#define MS		1000000L
#define SECOND		1000000000L
#define CGROUPS		"/sys/fs/cgroup"
#define TEXT_SIZE	64
#define MAX_GAUGES	2

enum variant {
	FAULT,
	CONTROL,	/* no fault, and a light load */
	FIXED,		/* no fault, and the fault's load, so that throughput can rise */
};

/* What a right diagnosis says. An empty string asks for nothing. */
struct expected {
	char cause[TEXT_SIZE], culprit[TEXT_SIZE], victim[TEXT_SIZE], object[TEXT_SIZE];
	char evidence[2][TEXT_SIZE];
	char innocent[TEXT_SIZE];
	char path[TEXT_SIZE], feature[TEXT_SIZE];	/* of clusters */
};

/* Shared with every actor. Other settings are static variables, set before the fork. */
struct scene {
	enum variant variant;
	char home[TEXT_SIZE];		/* the cgroup of the actors that gauges measure */
	char away[TEXT_SIZE];		/* the cgroup of the others */
	const char *skip;		/* why this guest cannot stage it */
	struct expected expected;
	atomic_long operations;
	atomic_long waited_ns;		/* the actors' own timing log */
};

/* A counter that owes nothing to sketch. */
struct gauge {
	const char *name;
	double (*read)(const struct scene *scene);
	bool per_operation;		/* else per second */
};

struct incident {
	const char *name;
	void (*stage)(struct scene *scene);
	double calm;			/* in a control, the first sign stays below this */
	struct sign {
		const struct gauge *gauge;
		double least;		/* a fault reaches this rate */
	} signs[MAX_GAUGES];
};

/* Each ends with an empty entry. */
extern const struct incident cpu_incidents[], lock_incidents[], flow_incidents[],
	storage_incidents[], foreign_incidents[], chatter_incidents[];

/* gauges.c */
extern const struct gauge queued_time, timeslices, timeslice_rate, idle_time, busy_time,
	throttled_time, io_stalls, refaults, delayed_acks, logged_waits, logged_excess;

/* actors.c */
#define NO_INDEX	(-1)
#define EXPECT(scene, field, ...) snprintf((scene)->expected.field, TEXT_SIZE, __VA_ARGS__)

typedef void role_fn(struct scene *scene, int index);

void seed_draws(unsigned long seed, const char *salt);
long draw(long least, long most);
const char *draw_name(void);
void expect(struct scene *scene, const char *cause, const char *culprit);
void spawn(struct scene *scene, const char *cgroup, const char *name, int index, role_fn *role);
void start_thread(struct scene *scene, const char *name, int index, role_fn *role);
void check_actors(void);
void await_operations(const struct scene *scene);
void pin(int cpu);
long now_ns(void);
void burn(long ns);
void nap(long ns);
void await_tick(long period_ns, long phase_ns);
void send_all(int fd, const void *data, size_t size);
void receive_all(int fd, void *data, size_t size);

/* machine.c */
bool set_file(const char *folder, const char *file, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
void set_cgroup(const char *cgroup, const char *file, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
void make_cgroup(char *path);
void enable_controller(const char *name);
void limit_cpu(struct scene *scene, long percent);
int online_cpus(void);
void keep_two_cpus(void);
void restore_machine(void);

#endif
