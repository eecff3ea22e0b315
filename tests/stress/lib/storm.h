/* SPDX-License-Identifier: GPL-2.0 */
/* Background load: tasks that repeat a short round of work until they are stopped. */
#ifndef STRESS_STORM_H
#define STRESS_STORM_H

#include "task.h"

#define STORM_NS	(2 * SEC)	/* how long a race is given to go wrong */
#define STORM_WORKERS	8

struct storm {
	void (*round)(void);
	int nr_workers;
	struct task *workers[STORM_WORKERS];
	atomic_int started, stopping, rounds;
};

/* Worker N is bound to CPU N, unless it works alone. Each does at least one round. */
struct storm *storm_of_processes(const char *name, int workers, void (*round)(void));
struct storm *storm_of_threads(const char *name, int workers, void (*round)(void));
/* Make whatever call the workers are blocked in fail with EINTR. */
void storm_interrupt(struct storm *storm);
/* Returns the number of rounds done. */
int storm_stop(struct storm *storm);
/* Likewise, for rounds that may block for ever. */
int storm_break(struct storm *storm);
/* For two storms, either of which may block while it holds a lock that the other waits for. */
void storm_break_both(struct storm *one, struct storm *other);

/* Rounds for general use. */
void round_of_calls(void);
void round_of_forks(void);
void round_of_messages(void);

/* All three at once. */
void background_start(void);
void background_stop(void);

/* Run a program to its end as nobody, from /tmp. Its output is shown only if it fails. */
void run_program(const char *const argv[]);

#endif
