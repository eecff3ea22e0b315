/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A task named "waker" ends DUET_ROUNDS sleeps of one named "waiter". They share a
 * CPU, and the waker acts only once the waiter sleeps, so the count is certain.
 */
#ifndef SELFTEST_DUET_H
#define SELFTEST_DUET_H

#include "view.h"

#define DUET_ROUNDS	10
#define DUET_PAIR	"waker=waker wakee=waiter"

struct duet {
	void (*prepare)(void *arg);	/* optional: by the waker, before the wait */
	void (*wait)(void *arg);
	void (*wake)(void *arg);
	void *arg;
	bool processes;			/* rather than threads */

	/* Filled in: bounds on the time asleep, by the tasks' own clocks. */
	uint64_t least_ns, most_ns;
};

/* For a @wake that needs to address the waiter. */
extern int duet_waiter;

/* Reset the module and play the rounds. Both tasks have ended on return. */
void duet_run(struct duet *duet);

/*
 * Whether the edges of the pair that @match account for every round and for the
 * time asleep. If not, it prints what there is.
 */
__printf(2, 3) bool duet_has_edges(const struct duet *duet, const char *match, ...);

/* How many sketches went from the waker to the waiter. */
uint64_t duet_sketches(void);

#endif
