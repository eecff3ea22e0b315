/* SPDX-License-Identifier: GPL-2.0 */
/* Adds one measurement to the total, and to the rows of its thread, tier, cgroup and CPU. */
#ifndef SKETCH_SCHED_TALLY_H
#define SKETCH_SCHED_TALLY_H

#include "sched/sched.h"

/* A thread. @life tells apart those that had the same id in turn. */
struct who {
	__u32 tid, tgid, life;
	__u16 tier;
};

struct tally {
	unsigned int count;	/* 0 for a thread that is out of focus */
	struct figures *figures[SCHED_TABLES + 1];
	struct sched_row *thread;	/* or NULL */
};

struct tally tally_open(struct sched *sched, const struct who *who, __u32 cpu);
void tally_sum(const struct tally *tally, enum sum_id sum, __u64 amount);
void tally_sample(const struct tally *tally, enum spread_id spread, __u64 ns);

/* NULL if it has none. */
struct sched_row *tier_row(const struct sched *sched, enum sched_table table, __u16 tier);

#endif
