/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What is added up for each thread while the capture is read. Only at the end is it known which
 * process a thread is of, and whether single events or slices tell more, so both are kept.
 */
#ifndef SKETCH_STATS_LEDGER_H
#define SKETCH_STATS_LEDGER_H

#include "lib/util.h"
#include "stats/stats.h"

#define LEDGER_THREADS		(1 << 17)
#define LEDGER_CALLS		(1 << 20)
#define LEDGER_INTERRUPTS	4096

enum source { FROM_SLICES, FROM_EVENTS, SOURCES };

/* Where a thread is between its system calls' events. */
enum mode { MODE_UNKNOWN, MODE_USER, MODE_KERNEL };

struct ledger_thread {
	struct key key;		/* its tid; 0 stands for all that did not fit */
	__u32 tgid;		/* 0 if no record gave it */
	__u16 tier;
	__u64 tier_ns;		/* when it was seen in that */
	struct durations waits[SKETCH_REASONS];
	struct {
		__u64 sums[STAT_SUMS];
		struct stats_period periods[STATS_PERIODS];
	} from[SOURCES];

	enum mode mode;
	__u64 unsettled_ns;	/* on a CPU since its last call began or ended */
	struct open_call {
		bool is_open, slept;
		unsigned int call;
		__u64 since_ns, gaps;
	} call;
};

struct stats_ledger {
	struct map threads;
	struct map calls;	/* struct stats_call, by source, tid and call */
	struct trace_threads names;

	struct ledger_cpu *cpus[TRACE_MAX_CPUS];
	__u64 first_event_ns, last_event_ns;
	__u64 busy_ns, idle_ns;
	__u64 gaps;		/* LOST events so far */
	__u8 vector_kinds[CAPTURE_EVENTS];
};

struct ledger_thread *ledger_thread(struct stats *stats, __u32 tid);
struct stats_call *ledger_call(struct stats *stats, enum source source,
			       const struct ledger_thread *thread, unsigned int call);

/* The index of the period that @ns is in. It may make periods longer, and so void other indices. */
unsigned int ledger_period(struct stats *stats, __u64 ns);

/* Share @amount out over the periods of a stretch, into the member at @offset of each. */
void ledger_spread(struct stats *stats, struct stats_period *periods, size_t offset, __u64 amount,
		   __u64 from_ns, __u64 until_ns);

static inline void durations_add(struct durations *durations, __u64 ns)
{
	durations->count++;
	durations->total_ns += ns;
	durations->max_ns = max(durations->max_ns, ns);
}

static inline void period_add(struct stats_period *to, struct stats_period from)
{
	to->cpu_ns += from.cpu_ns;
	to->queued_ns += from.queued_ns;
	to->calls += from.calls;
	to->switches += from.switches;
}

/* records.c */
void ledger_take_sketch(void *data, const struct sketch *sketch, const struct sketch_slice *slices,
			const struct sketch_wait *copies);
void ledger_take_wait(void *data, const struct sketch_wait *wait);

/* replay.c */
void ledger_take_event(void *data, const struct event *event);
void ledger_end_events(struct stats *stats);

#endif
