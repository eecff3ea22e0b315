/* SPDX-License-Identifier: GPL-2.0 */
/* The model's table of threads: which are in question, and where the time of each went. */
#ifndef SKETCH_MODEL_THREADS_H
#define SKETCH_MODEL_THREADS_H

#include "capture/records.h"
#include "lib/histogram.h"

#define NO_CPU	(~0U)

/* --pid, --comm and --cgroup. A part that is not set matches all. */
struct focus {
	const char *comm, *cgroup;
	__u32 pid;
};

enum activity {
	TIME_RUN,
	TIME_QUEUED,
	TIME_SLEEP,
	TIME_LOCK,	/* this and the next two are stalls */
	TIME_DEVICE,	/* or memory, or any other wait inside the kernel */
	TIME_FULL,
	TIME_IDLE,	/* waiting for new work */
	ACTIVITIES
};

/* One thread id, through all its tiers. */
struct task {
	__u32 key;
	__u32 life;		/* tells apart the threads that had the id in turn */
	struct thread *latest;	/* the last that was looked up */

	/* Its latest run. */
	struct thread *runner;	/* NULL once that has ended */
	__u32 cpu;
	__u64 ran_ns;		/* when it began; 0 before the first */
	__u64 next_ns;		/* when another task got the CPU, or 0 */
	__u16 next_tier;
	__u32 losses;		/* of the wait that began it */
	bool was_found;		/* no switch began it */
	bool handed_over;	/* that task took the CPU straight from this one */

	/* The wait before that run. */
	bool was_woken;
	__u32 queued_on;

	/* Its latest slice. */
	struct thread *active;
	__u64 active_ns;

	__u64 runs_ns, slices_ns;	/* its CPU time by each */
};

/* A task while it is in one tier. In a full table, the tid 0 stands for the rest of a tier. */
struct thread {
	struct thread_key {
		__u32 tid;
		__u16 tier;
	} __packed key;
	struct task *task;
	__u32 tgid;		/* 0 if no record gave it */
	__u8 prio;		/* as last seen; 0 if it never was */
	__u64 first_ns, last_ns;
	__u64 time_ns[ACTIVITIES];
	struct durations waits[SKETCH_REASONS];	/* SKETCH_WHY_CPU is all time queued */
	__u64 slices_ns;
};

/* A stretch off the CPU. */
struct wait {
	struct sketch_wait record;	/* clipped to the capture; made up if it @is_open */
	struct thread *thread;
	__u64 delay_ns;		/* all its time queued, even before the capture */
	__u32 last_cpu;
	__u32 losses;		/* threads.losses when it was read */
	__u16 preempted_by;	/* the tier that took its CPU, or SKETCH_TIER_NONE */
	bool is_timed;		/* else its time queued is unknown */
	bool is_open;		/* it had not ended when the capture did */
};

/* A stretch on a CPU. With NO_CPU, it is time that only slices show, somewhere in the stretch. */
struct run {
	struct thread *thread;
	__u64 from_ns, until_ns, ns;
	__u32 cpu;
	bool is_whole;		/* both its ends were seen */
};

struct threads {
	DECLARE_HASHMAP(struct thread) all;
	DECLARE_HASHMAP(struct task) tasks;
	DECLARE_HASHMAP(struct cpu_state) cpus;
	struct task *recent[256];
	__u64 unplaced;		/* waits that came too late, or past a cap, to give a run */
	__u32 losses;		/* places in the stream so far where records may be missing */
};

struct model;

static inline bool focus_is_set(const struct focus *focus)
{
	return focus->pid || focus->comm || focus->cgroup;
}

bool focus_matches(const struct focus *focus, const struct sketch_tier *tier, __u32 tid,
		   __u32 tgid);
/* The same, for a thread whose own name is known too. */
bool focus_matches_thread(const struct focus *focus, const struct sketch_tier *tier,
			  const char *comm, __u32 tid, __u32 tgid);
bool is_recorder(const struct capture *capture, __u32 tid, __u32 tgid);
/* Is it in focus? With none, that is every thread but the kernel's and the recorder's. */
bool is_watched(const struct model *model, __u16 tier, __u32 tid, __u32 tgid);

static inline bool thread_is_watched(const struct model *model, const struct thread *thread)
{
	return is_watched(model, thread->key.tier, thread->key.tid, thread->tgid);
}

/* Finds or makes it. */
struct thread *model_thread(struct model *model, __u32 tid, __u16 tier);

/*
 * What a blocked thread was doing. A wait for input is idle, and so is one that timed out while the
 * thread served no request. The record does not say whether the input was a reply: only the slice
 * around it does.
 */
enum activity wait_activity(const struct sketch_wait *wait);

static inline bool is_stall(enum activity activity)
{
	return activity >= TIME_LOCK && activity <= TIME_FULL;
}

/* A record that is no wait, and only tells where a run begins or ends. */
static inline bool is_edge(const struct sketch_wait *wait)
{
	return wait->header.flags & SKETCH_WAIT_PARTIAL && wait->start_ns == wait->ran_ns &&
	       wait->kind != SKETCH_KIND_FORK;
}

/* A preempted task was not, and nor was a new one. */
static inline bool was_blocked(const struct sketch_wait *wait)
{
	return wait->reason != SKETCH_WHY_CPU && wait->kind != SKETCH_KIND_FORK;
}

static inline bool was_woken(const struct sketch_wait *wait)
{
	return wait->reason != SKETCH_WHY_CPU || wait->kind == SKETCH_KIND_FORK;
}

static inline __u64 wait_queued_ns(const struct wait *wait)
{
	return wait->is_timed ? span(wait->record.woken_ns, wait->record.ran_ns) : 0;
}

/* Under its reason, and its time queued under SKETCH_WHY_CPU. */
void wait_add_to(struct durations waits[SKETCH_REASONS], const struct wait *wait);

/* Everything but idling. */
__u64 active_ns(const __u64 time_ns[ACTIVITIES]);

/* For the feed. */
void threads_add_slice(struct model *model, const struct sketch_slice *slice);
void threads_switch(struct model *model, struct wait *wait);
void threads_add_wait(const struct wait *wait);
void threads_end_running(struct model *model, struct thread *thread, __u32 cpu, __u64 since_ns,
			 __u64 until_ns);
void threads_finish(struct model *model);
void threads_free(struct threads *threads);

#endif
