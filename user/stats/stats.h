/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where each process's time went, and the whole system's, in one pass:
 *
 *	stats = stats_new(capture, focus);
 *	capture->visitor = &stats->visitor;
 *	... read the capture ...
 *	stats_finish(stats);
 */
#ifndef SKETCH_STATS_STATS_H
#define SKETCH_STATS_STATS_H

#include "capture/event.h"
#include "model/focus.h"
#include "model/losses.h"

#define STATS_PERIODS	16	/* at most; they double in length as the capture goes on */

enum stats_sum {
	STAT_CPU_NS,		/* on a CPU, the next three included */
	STAT_USER_NS,
	STAT_KERNEL_NS,
	STAT_INTERRUPT_NS,	/* hard and soft */
	STAT_CALLS,
	STAT_ERRORS,
	STAT_FAULTS,
	STAT_SWITCHES,
	STAT_SUMS
};

/* Waits, calls or interrupts. */
struct durations {
	__u64 count, total_ns, max_ns;
};

struct stats_call {
	struct key key;
	unsigned int call;	/* in capture->events[] */
	struct durations durations;	/* from entry to exit */
	__u64 cpu_ns, errors;
	int last_error;
};

struct stats_interrupt {
	struct key key;
	bool soft;
	__s64 number;
	char name[32];		/* raw; may be empty */
	struct durations durations;
};

struct stats_period {
	__u64 cpu_ns, queued_ns, calls, switches;
};

/* A process, all those of one name, or all in focus. */
struct stats_row {
	struct key key;
	char name[SKETCH_NAME_LEN];	/* raw */
	__u32 pid;			/* of a process */
	__u32 processes, threads;
	__u64 sums[STAT_SUMS];
	struct durations waits[SKETCH_REASONS];	/* SKETCH_WHY_CPU is all time queued */
	struct stats_period periods[STATS_PERIODS];
	struct map calls;		/* by time, or else by count; none for a program */
};

struct stats {
	struct visitor visitor;
	const struct capture *capture;
	struct focus focus;

	struct stats_row total;
	struct map processes, programs;		/* by time on a CPU */
	const struct stats_row *busiest[STATS_PERIODS];	/* programs; NULL if none ran */
	__u64 period_ns;
	unsigned int nr_periods;

	/* Of the whole machine, whatever the focus. The three add up to @capacity_ns. */
	__u64 capacity_ns, busy_ns, idle_ns, unknown_ns;
	__u64 interrupt_ns;			/* part of @busy_ns, and also on idle CPUs */
	struct map interrupts;			/* by time */
	__u64 events[SKETCH_EV_TYPES];

	/* What the capture can tell. Anything else is unknown, and not zero. */
	bool knows[STAT_SUMS], knows_waits, knows_call_times;
	__u64 calls_open;	/* whose entry or exit is outside the capture, or never came */
	__u64 calls_in_doubt;	/* across lost events, and so left out */
	__u64 reused_ids, folded;
	struct losses losses;

	struct stats_ledger *ledger;	/* ledger.h */
};

struct stats *stats_new(const struct capture *capture, struct focus focus);
void stats_finish(struct stats *stats);
void stats_free(struct stats *stats);

#endif
