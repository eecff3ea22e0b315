/* SPDX-License-Identifier: GPL-2.0 */
/* The longest delays, and who had the CPU during each. */
#ifndef SKETCH_SCHED_WORST_H
#define SKETCH_SCHED_WORST_H

#include <linux/types.h>
#include <stdbool.h>

#define WORST_DELAYS	10
#define WORST_RUNNERS	8

enum delay_kind { DELAY_WAKEUP, DELAY_PREEMPT, DELAY_UNFINISHED };

/* One thread's stay on one CPU. */
struct cpu_run {
	__u64 from_ns, until_ns;
	__u32 tid;
	__u16 tier;
};

/* A tier's part in a delay. */
struct runner {
	__u64 ns, longest_ns;
	__u32 tid;	/* of its longest run */
	__u16 tier;
};

struct delay {
	enum delay_kind kind;
	__u64 from_ns, ns;
	__u32 tid, cpu;
	__u16 tier;
	bool forgotten;		/* it outlasted the runs that are remembered */
	unsigned int nr_runners;
	struct runner runners[WORST_RUNNERS];	/* the longest first */
	__u64 others_ns;	/* of tiers that did not fit */
};

struct worst {
	unsigned int count;
	struct delay delays[WORST_DELAYS];	/* the longest first */
};

/* Returns the copy, or NULL if it is not among the worst. */
struct delay *worst_add(struct worst *worst, const struct delay *delay);

/* Count the part of @run, which was on the delay's CPU, that fell within it. */
void delay_add_run(struct delay *delay, const struct cpu_run *run);

/* The time for which the CPU idled, or ran something that left no record. */
__u64 delay_rest_ns(const struct delay *delay);

const char *delay_kind_name(enum delay_kind kind);

#endif
