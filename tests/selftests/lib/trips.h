/* SPDX-License-Identifier: GPL-2.0 */
/* Round trips between a client thread and a server thread, a byte or a flag each way. */
#ifndef SELFTEST_TRIPS_H
#define SELFTEST_TRIPS_H

#include "task.h"

enum { CLIENT, SERVER, SIDES };

struct trips {
	int count;
	bool by_futex;			/* rather than by pipes */
	bool across_cpus;		/* if not, each side sleeps once a trip */
	int cpu;			/* the client's */
	const char *names[SIDES];	/* "client" and "server" if NULL */
	void (*serve)(void);		/* optional: the server's work for a request */

	struct trips_side {
		struct task *task;
		int pipe[2];		/* the inbox, or else */
		atomic_int flag;
		atomic_int ready;
		long sleeps;		/* voluntary switches */
		uint64_t work_ns;	/* from its first trip to its last */
		uint64_t call_ns;	/* of that, the time spent sending and receiving */
	} sides[SIDES];
};

/* In steps, for a caller that runs several at once or looks at the live threads. */
void trips_create(struct trips *trips);
void trips_release(struct trips *trips);
void trips_await(struct trips *trips);
void trips_join(struct trips *trips);

/* All of those steps. It does not reset the module. */
void trips_run(struct trips *trips);

#endif
