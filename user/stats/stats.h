/* SPDX-License-Identifier: GPL-2.0 */
/* Where each process's time went, and the whole system's. */
#ifndef SKETCH_STATS_STATS_H
#define SKETCH_STATS_STATS_H

#include "lib/json.h"
#include "model/model.h"
#include "model/where.h"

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

/* A thread or a process: its id, and how many had that id before it. */
struct life {
	__u32 id, number;
} __packed;

struct syscall_stats {
	struct syscall_key {
		struct life thread;
		__u16 call;	/* in capture->events[] */
		__u8 source;
	} __packed key;
	struct durations durations;	/* from entry to exit */
	__u64 cpu_ns, errors;
	int last_error;
};

struct stats_interrupt {
	struct interrupt_key {
		__s64 number;
		bool soft;
	} __packed key;
	char name[32];		/* raw; may be empty */
	struct durations durations;
};

struct stats_period {
	__u64 cpu_ns, queued_ns, calls, switches;
};

/* A process, all those of one name and place, or all in focus. */
struct stats_row {
	struct row_key {
		char program[SKETCH_NAME_LEN];
		__u64 where_hash;
		__u32 pid, life;
	} __packed key;			/* the first two, or the last two */
	char name[SKETCH_NAME_LEN];	/* raw */
	__u16 tier;			/* of its leader, or of any thread */
	__u32 processes, threads;
	__u64 sums[STAT_SUMS];
	struct durations waits[SKETCH_REASONS];	/* SKETCH_WHY_CPU is all time queued */
	struct stats_period periods[STATS_PERIODS];
	DECLARE_HASHMAP(struct syscall_stats) calls;	/* by time or count; none for a program */
};

struct stats {
	struct model *model;
	const struct capture *capture;

	struct stats_row total;
	DECLARE_HASHMAP(struct stats_row) processes, programs;	/* by time on a CPU */
	const struct stats_row *busiest[STATS_PERIODS];	/* programs; NULL if none ran */
	__u64 period_ns;
	unsigned int nr_periods;

	/* Of the whole machine, whatever the focus. The three add up to @capacity_ns. */
	__u64 capacity_ns, busy_ns, idle_ns, unknown_ns;
	__u64 interrupt_ns;			/* part of @busy_ns, and also on idle CPUs */
	DECLARE_HASHMAP(struct stats_interrupt) interrupts;	/* by time */
	__u64 events[SKETCH_EV_TYPES];

	/* What the capture can tell. Anything else is unknown, and not zero. */
	bool knows[STAT_SUMS], knows_waits, knows_call_times;
	__u64 calls_open;	/* whose entry or exit is outside the capture, or never came */
	__u64 calls_in_doubt;	/* across lost events, and so left out */
	__u64 reused_ids, folded;

	struct stats_tasks *tasks;
};

/* Observes the model. Finish it after that. */
struct stats *stats_new(struct model *model);
void stats_finish(struct stats *stats);
void stats_free(struct stats *stats);

/* Unless @all is set, each table is cut short. */
void print_stats_text(FILE *out, const struct stats *stats, bool all);
json_t *stats_json(const struct stats *stats);

static inline struct str row_where(const struct stats *stats, const struct stats_row *row)
{
	return where_beside(&stats->capture->tiers[row->tier], row->name);
}

/* The last one ends with the capture. */
static inline __u64 period_length(const struct stats *stats, unsigned int index)
{
	return min(stats->period_ns, span(stats->capture->first_ns + index * stats->period_ns,
					  stats->capture->last_ns));
}

#endif
