/* SPDX-License-Identifier: GPL-2.0 */
/* A rally is round trips between two processes, "ping" and "pong". Its count is known. */
#ifndef STRESS_RALLY_H
#define STRESS_RALLY_H

#include "channel.h"
#include "task.h"

#define ANY_CPU (-1)

struct rally {
	struct channel there, back;
	int ping_cpu, pong_cpu;
	struct task *ping, *pong;
	atomic_int wanted;	/* may be lowered to end a run early */
	atomic_int done;
	long sleeps;		/* of ping, by the kernel's count */
};

struct rally *rally_start(enum channel_kind kind, int count, int ping_cpu, int pong_cpu);
/* Wait for the last trip, and return how many there were. */
int rally_finish(struct rally *rally);

/* The sketches of ping and pong that have a latency sample. */
uint64_t rally_counted(void);
/* Whether that is within 1% of @truth. If not, it prints the evidence. */
bool rally_adds_up(int truth);

#endif
