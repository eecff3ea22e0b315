/* SPDX-License-Identifier: GPL-2.0 */
/* The recorded system, as far as its events have shown it. Private to the replay's files. */
#ifndef SKETCH_IMPORT_REPLAY_H
#define SKETCH_IMPORT_REPLAY_H

#include "capture/trace.h"
#include "import/import.h"
#include "import/spool.h"
#include "import/survey.h"
#include "kmod/engine/events.h"
#include "kmod/engine/stitcher.h"
#include "lib/hashmap.h"
#include "lib/util.h"

#define STREAM_TIERS	16384

/* The first failure is kept in @error, and nothing is written after it. */
struct stream {
	struct sink sink;
	struct trace_writer *trace;
	struct ske_sink stitched;
	DECLARE_HASHMAP(struct named_tier) tiers;
	__u64 now_ns, bytes;
	struct error error;
	struct chunk records, text;
};

void stream_init(struct stream *stream, struct sink sink);
void stream_free(struct stream *stream);

void stream_record(struct stream *stream, const struct sketch_header *record);
void stream_event(struct stream *stream, const struct event *event);

void stream_end(struct stream *stream);

/* The id of the tier, which is named if it is new; SKETCH_TIER_OTHER past STREAM_TIERS. */
__u16 stream_tier(struct stream *stream, const char name[SKETCH_NAME_LEN], bool kernel);

static inline bool stream_failed(const struct stream *stream)
{
	return stream->error.text[0];
}

#define MAX_TASKS	65536
#define MAX_SYSCALL_NUMBER	1024

/* What the replay counts beside the engine. Each means that detail is missing. */
enum replay_counter {
	LOST_EVENTS,
	LOST_GAPS,
	LOST_SWITCHES,
	LOST_WAKEUPS,
	LOST_CPUS,
	LOST_BUFFERS,
	FOLDED_SYSCALLS,
	CAPPED_ORDER,
	CAPPED_TEXT,
	REPLAY_COUNTERS
};

struct syscall {
	const char *key;	/* its name */
	__u16 event;
	enum ske_class class;
	bool is_clone, is_exec, is_exit, has_id;
	__u8 size;		/* as in struct ske_syscall_group */
};

struct task {
	struct ske_list busy;	/* in replay.busy, if it may have a slice to flush */
	struct task *next;	/* in its hash chain */
	char comm[SKETCH_NAME_LEN];
	bool is_live;		/* its state is known, and is in @thread */
	bool is_kernel, has_own_name, has_tgid;
	bool is_exiting, is_reclaiming, is_uninterruptible;
	bool is_waking;		/* its wake-up has begun, and has yet to queue it */
	bool was_numbered;	/* its last entry or exit came from raw_syscalls */
	bool has_left_syscall;
	bool is_32_bit;		/* an x86-64 kernel runs it with i386's numbers of syscalls */
	enum ske_finish finish;	/* of @syscall */
	const struct syscall *syscall;	/* in progress, or NULL */
	__s64 clone_flags, exit_status;	/* or UNKNOWN */
	__u64 unknown_until;
	__u64 known_ns;		/* when it last left a CPU, or its accounting began */
	bool is_woken;		/* and has yet to run */
	struct ske_thread thread;
};

struct cpu {
	struct ske_cpu engine;
	struct task *running;	/* NULL if it idles, or is not known */
	bool is_known;
	enum gap_cause gap;		/* that it is in, until its next event */
	bool is_filtered;	/* the gap hides only tasks that a filter left out */
	bool in_irq, in_softirq, in_timer;
	__u32 device;		/* whose request was completed at @device_ns */
	__u64 device_ns, last_ns, gap_events;
	__u64 since;		/* when @running got it, or it fell idle */
	__u64 busy_ns, idle_ns;
	__u64 seen_from;	/* the end of its latest gap */
};

struct replay {
	struct import_summary *summary;
	const char *path;
	struct sketch_hello hello;
	char assumed_arch[16];	/* syscall numbers were read as this machine's */
	__u64 first_ns, now_ns, sweep_ns;
	__u64 gap_ns;		/* what a thread did before this may have been missed */
	__u32 open_gaps;	/* ... and so may what it does now, unless this is 0 */
	__u64 played;		/* events, as the survey numbers them */
	__u64 seen;		/* a bit for each type of event */
	bool saw_context, saw_tgid, saw_hrtimer, saw_handler;
	__u64 counters[REPLAY_COUNTERS];

	struct ske_cpu shared;	/* owns the ring and objects that all CPUs use */
	struct ske_stitcher *stitcher;
	struct cpu *cpus[TRACE_MAX_CPUS];
	struct task *tasks[MAX_TASKS];
	struct ske_list busy;
	__u32 nr_tasks, scan_start;
	DECLARE_HASHMAP(struct syscall) syscalls;
	const struct syscall *numbered[2][MAX_SYSCALL_NUMBER];	/* by task.is_32_bit */
	struct stream stream;
	struct survey survey;
	struct spool spool;
};

static inline bool saw(const struct replay *replay, unsigned int type)
{
	return replay->seen >> type & 1;
}

/* If all kinds of interrupt are recorded, a task that is in none runs its own code. */
static inline bool sees_interrupts(const struct replay *replay)
{
	return replay->saw_handler && replay->saw_hrtimer && saw(replay, SKETCH_EV_SOFTIRQ_ENTRY);
}

static inline __u32 tid_on(const struct cpu *cpu)
{
	return cpu->running ? cpu->running->thread.tid : cpu->is_known ? 0 : EVENT_NO_TID;
}

/* replay.c */
struct cpu *cpu_get(struct replay *replay, __u32 id);
void engine_stitch(struct replay *replay, bool only_if_filling);

/* Write a single event, with the current time and the task on @cpu. */
void write_event(struct replay *replay, const struct cpu *cpu, struct event event);

/* tasks.c */
struct task *task_find(struct replay *replay, __u32 tid);
struct task *task_get(struct replay *replay, const struct cpu *cpu, __u32 tid, const char *comm);
void task_publish(struct replay *replay, const struct cpu *cpu, struct task *task);
void task_begin(struct replay *replay, struct cpu *cpu, struct task *task, enum ske_run_state state,
		__u64 since);
void task_suspend(struct replay *replay, struct task *task);
void task_write_edge(struct replay *replay, const struct task *task, __u16 flags, __u16 behind,
		     __u64 ns);
void task_remove(struct replay *replay, struct task *task);
void task_mark_busy(struct replay *replay, struct task *task);

/* @visit may remove the task that it is given. */
void tasks_visit(struct replay *replay, void (*visit)(struct replay *replay, struct task *task));
void tasks_make_room(struct replay *replay);
void play_fork(struct replay *replay, struct cpu *cpu, const struct raw_event *event);
void play_first_wakeup(struct replay *replay, struct cpu *cpu, const struct raw_event *event);
void play_exec(struct replay *replay, struct cpu *cpu, const struct raw_event *event);
void play_statedump(struct replay *replay, struct cpu *cpu, const struct raw_event *event);

static inline bool task_is_known(const struct replay *replay, const struct task *task)
{
	return task->is_live &&
	       (task->thread.state == SKE_RUNNING ||
		(!replay->open_gaps && task->known_ns >= replay->gap_ns &&
		 survey_sees_waits(&replay->survey, task->thread.tid)));
}

/* gaps.c */
void open_first_gaps(struct replay *replay);
void open_next_gap(struct replay *replay, struct cpu *cpu);
void close_gap(struct replay *replay, struct cpu *cpu);
void close_last_gaps(struct replay *replay);

/* sched.c */
void cpu_forget_task(struct replay *replay, struct cpu *cpu);
void cpu_sync_task(struct replay *replay, struct cpu *cpu, const struct raw_event *event);
void play_switch(struct replay *replay, struct cpu *cpu, const struct raw_event *event);
void play_wakeup(struct replay *replay, struct cpu *cpu, const struct raw_event *event);

/* migrations.c */
void play_migration(struct replay *replay, struct cpu *cpu, const struct raw_event *event);
/* Call it after any event that has been played. */
void track_wakeup(struct replay *replay, const struct raw_event *event);
/* False for a counter of migrations that the recording cannot give. */
bool can_count(const struct replay *replay, enum ske_counter counter);

/* syscalls.c */
/* @arch is as uname gives it. Fails if it is unknown, or libseccomp is absent. */
int check_arch(const char *arch, struct error *error);
void name_kernel_events(struct replay *replay);
void play_enter(struct replay *replay, struct cpu *cpu, const struct raw_event *event);
void play_exit(struct replay *replay, struct cpu *cpu, const struct raw_event *event);

/* stream.c */
void write_counters(struct replay *replay);
void write_cpus(struct replay *replay);
void write_threads(struct replay *replay);

#endif
