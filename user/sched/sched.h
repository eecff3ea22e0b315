/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the scheduler did, in one pass and in bounded memory:
 *
 *	sched = sched_new(capture, focus);
 *	capture->visitor = &sched->visitor;	(or one that passes all three kinds of record on)
 *	... read the capture ...
 *	sched_finish(sched);
 *
 * Then sched->total, and the figures of each struct sched_row in sched->rows[BY_TIER], are ready.
 */
#ifndef SKETCH_SCHED_SCHED_H
#define SKETCH_SCHED_SCHED_H

#include "model/focus.h"
#include "model/losses.h"
#include "sched/figures.h"
#include "sched/worst.h"

#define SCHED_MAX_ROWS	8192	/* of each table */

enum sched_table { BY_TIER, BY_CGROUP, BY_CPU, BY_THREAD, SCHED_TABLES };

struct sched_row {
	struct key key;
	struct figures figures;
	__u16 tier;		/* in capture->tiers[]; a thread's latest, or one in the cgroup */
	__u32 id;		/* of a thread or a CPU */
	__u32 weight;		/* of a thread or a cgroup; 0 if it has none */
	__u64 due_ns;		/* the CPU time that weights entitled it to; see shares.c */

	/* Of a thread, as last seen. */
	__u32 tgid, cpu;
	__u16 nr_allowed;	/* 0 if unknown, and then so is @policy */
	__u8 prio, policy;
	__u64 blocked_ns;
};

struct preemption {
	struct key key;
	__u16 victim, by;	/* tiers; @by is SKETCH_TIER_NONE if no traced thread took over */
	__u64 count, delay_ns;
};

struct sched {
	struct visitor visitor;
	const struct capture *capture;
	struct focus focus;

	/* If set, is told of every run, in no order, with @observer. */
	void (*saw_run)(void *observer, __u32 cpu, const struct cpu_run *run);
	void *observer;

	/* Of the threads in focus, which without one is all but the recorder. */
	struct figures total;
	struct map rows[SCHED_TABLES];	/* CPUs end up by number, the others by time queued */
	struct map preemptions;		/* ... and these by delay */
	struct worst worst;

	/* How far to trust that. */
	struct losses losses;
	__u64 folded[SCHED_TABLES];	/* records left out of a full table, though not of @total */
	__u64 folded_preemptions;
	__u64 unplaced;		/* records that came too late, or past a cap, to give a run */
	bool has_evidence;	/* the module told why threads were queued */
	bool has_topology;

	struct order *order;
	struct map threads, cpus;	/* runs.h */
};

struct sched *sched_new(const struct capture *capture, struct focus focus);
void sched_finish(struct sched *sched);
void sched_free(struct sched *sched);

/* Why this capture cannot give @sum, or NULL if it can. */
const char *sched_lacks(const struct sched *sched, enum sum_id sum);

/* Did any thread in focus run, or wait to? */
static inline bool sched_saw_focus(const struct sched *sched)
{
	return sched->rows[BY_TIER].count;
}

#endif
