/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Rebuilds what ran on each CPU. A wait record tells when a run began, but only the thread's next
 * one, perhaps seconds later, tells when it ended. So a run stays open until then, and meanwhile
 * notes who got its CPU next.
 */
#ifndef SKETCH_SCHED_RUNS_H
#define SKETCH_SCHED_RUNS_H

#include "sched/tally.h"

#define RUNS_MAX_THREADS	(1 << 17)
#define RUNS_REMEMBERED		2048	/* on each CPU */

struct sched_thread {
	struct key key;
	struct who who;

	/* Its latest run. */
	bool open;
	__u32 cpu;
	__u64 from_ns;		/* 0 before its first */
	__u64 next_ns;		/* when another got the CPU, or 0 */
	__u16 next_tier;
	bool handed_over;	/* that one took it straight from this thread */

	/* The wait before that run, for its queue record. */
	bool was_woken;
	__u32 queued_on;

	/* The end of its latest slice. */
	__u64 active_ns;
	__u16 active_tier;
};

/* NULL once the table is full. */
struct sched_thread *runs_thread(struct sched *sched, __u32 tid);

/* End the thread's run and begin its next. Returns the tier that took its CPU, if one did. */
__u16 runs_switch(struct sched *sched, struct sched_thread *thread, const struct sketch_wait *wait);

/* End a run that no wait record follows. */
void runs_end_last(struct sched *sched, struct sched_thread *thread);

/* The thread had been running since @since_ns when tracing ended, at @until_ns. */
void runs_cut_short(struct sched *sched, struct sched_thread *thread, __u32 cpu, __u64 since_ns,
		    __u64 until_ns);

/* Keep it if it is among the worst, with the runs so far; those that end later are added then. */
void runs_explain(struct sched *sched, const struct delay *delay);

#endif
