/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What is counted for each task, beside the model's times. Only at the end is it known which
 * process a task is of, and whether single events or the model tell more, so both are kept.
 */
#ifndef SKETCH_STATS_TASKS_H
#define SKETCH_STATS_TASKS_H

#include "stats/stats.h"

#define MAX_CALLS		(1 << 20)
#define MAX_INTERRUPTS		4096

enum source { FROM_MODEL, FROM_EVENTS, SOURCES };

/* Where a thread is between its system calls' events. */
enum mode { MODE_UNKNOWN, MODE_USER, MODE_KERNEL };

/* One thread. Those that had one tid in turn are a list, from the latest back. */
struct task_stats {
	struct life key;	/* the tid 0 stands for all that did not fit */
	struct task_stats *earlier;
	__u64 first_ns;		/* when it was first seen */
	struct trace_thread who;	/* what single events last said of it */
	const struct thread *thread;	/* its latest in the model, or NULL */
	__u64 thread_ns;	/* when that was last seen */
	__u32 tgid;		/* of its latest wait, or 0 */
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

struct task_id {
	__u32 key;
	struct task_stats *latest;
};

struct stats_tasks {
	DECLARE_HASHMAP(struct task_stats) threads;
	DECLARE_HASHMAP(struct task_id) ids;
	DECLARE_HASHMAP(struct syscall_stats) calls;
	struct trace_threads names;

	struct cpu_stats *cpus[TRACE_MAX_CPUS];
	__u64 first_event_ns, last_event_ns;
	__u64 busy_ns, idle_ns;
	__u64 gaps;		/* LOST events so far */
	__u8 vector_kinds[CAPTURE_EVENTS];
};

/* The thread that had @tid at that time. The first makes one if need be; the second may not. */
struct task_stats *stats_task(struct stats *stats, __u32 tid, __u64 ns);
struct task_stats *stats_find_task(const struct stats *stats, __u32 tid, __u64 ns);
/* A fork gave out @tid. Single events and waits may both tell of it. */
void stats_fork(struct stats *stats, __u32 tid, __u64 ns);
struct syscall_stats *stats_syscall(struct stats *stats, enum source source,
				    const struct task_stats *thread, unsigned int call);

/* The index of the period that @ns is in. It may make periods longer, and so void other indices. */
unsigned int stats_period_at(struct stats *stats, __u64 ns);

/* Share @amount out over the periods of a stretch, into the member at @offset of each. */
void stats_spread(struct stats *stats, struct stats_period *periods, size_t offset, __u64 amount,
		  __u64 from_ns, __u64 until_ns);

static inline void period_add(struct stats_period *to, struct stats_period from)
{
	to->cpu_ns += from.cpu_ns;
	to->queued_ns += from.queued_ns;
	to->calls += from.calls;
	to->switches += from.switches;
}

void stats_take_slice(void *data, struct thread *thread, const struct sketch_slice *slice);
void stats_take_raw_wait(void *data, const struct sketch_wait *wait);
void stats_take_wait(void *data, const struct wait *wait);
void stats_take_run(void *data, const struct run *run);
void stats_take_event(void *data, const struct event *event);
void stats_end_events(struct stats *stats);

#endif
