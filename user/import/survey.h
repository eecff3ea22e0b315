/* SPDX-License-Identifier: GPL-2.0 */
/* The first pass over a recording, which finds what is missing from it. See survey.c. */
#ifndef SKETCH_IMPORT_SURVEY_H
#define SKETCH_IMPORT_SURVEY_H

#include "import/import.h"

#define SURVEY_MAX_EVENTS	(1ULL << 30)
#define SURVEY_RECENT		8
/* sched_waking can precede its task's switch away; by this much if a virtual CPU is held up. */
#define EARLY_WAKEUP_NS		(50 * MSEC)

/* Why it is not known what a CPU did for a time. */
enum gap_cause {
	GAP_NONE,
	GAP_SWITCH,	/* its events do not fit together, so a switch is missing */
	GAP_LOST,	/* the tracer says that it lost events */
	GAP_START,	/* its buffer begins later than the others */
};

struct surveyed_cpu {
	__u64 last;		/* 1 + the index of its latest event; 0 before the first */
	__u32 tid;		/* or EVENT_NO_TID */
	enum gap_cause first_gap;	/* before its first event */
	__u64 first_ns, last_ns;	/* of its events */
	bool begins_in_perf, ends_in_perf;	/* perf had it at the first, or after the last */
	bool is_suspect;	/* a task came to it, and left, before its first event */
	unsigned int nr_recent;
	struct recent_event {
		__u64 hash, time_ns;
		__u32 instance, repeated_by;
	} recent[SURVEY_RECENT];
};

/* Starts zeroed. Events are numbered from 0, without duplicates and the tracer's marks of gaps. */
struct survey {
	__u64 events, first_ns, now_ns;
	__u64 switches, wakeups, missed_switches, missed_wakeups;
	__u64 folded;		/* events of tasks that did not fit the table */
	bool has_overrun, has_no_overrun;	/* by the header */
	bool has_waking;
	struct surveyed_cpu *cpus[TRACE_MAX_CPUS];
	DECLARE_HASHMAP(struct surveyed_task) tasks;
	DECLARE_HASHMAP(struct switched_pair) pairs;
	__u8 *gaps;		/* two bits for each event: the enum gap_cause that follows it */
	size_t gaps_size;

	/* Known once it is finished. */
	bool is_filtered;	/* only the switches of some tasks were recorded */
	bool has_gaps;		/* of any kind */
	__u32 untraced_cpus;
};

/* Returns false, and takes no notice of @event, if it is a duplicate. Its time is in order. */
bool survey_event(struct survey *survey, const struct raw_event *event, __u64 now_ns);
void survey_lost_events(struct survey *survey, __u32 cpu);
void survey_finish(struct survey *survey);
void survey_free(struct survey *survey);

/* Narrow the two times to the stretch in which perf had all its CPUs on. False if that is all. */
bool survey_find_common(const struct survey *survey, __u64 *from_ns, __u64 *until_ns);
/* Forget the events, but not what the header said. */
void survey_restart(struct survey *survey);

/* The gap that lasts from this event until the next of its CPU. */
enum gap_cause survey_gap_after(const struct survey *survey, __u64 index);
/* Can a task, or with 0 an idle CPU, be believed to run on until the next switch? */
bool survey_sees_runs(const struct survey *survey, __u32 tid);
/* Can it be believed to be off the CPU from one switch until the next? */
bool survey_sees_waits(const struct survey *survey, __u32 tid);

#endif
