// SPDX-License-Identifier: GPL-2.0
/*
 * A hole in a recording shows only at its end, or later: a tracer marks lost events before the
 * next one that it kept, and a missed switch shows when a task turns up where it cannot be. By then
 * a replay would have measured across the hole on other CPUs. So the whole recording is surveyed
 * first, by following each task and each CPU and noting where their events contradict one another.
 *
 * There are three outcomes:
 *
 *  - A gap of one CPU, between two of its events or before the first. Any task may have run there,
 *    so the replay measures no wait that overlaps it.
 *  - A CPU that was used, but has no events. Its gap would void every wait, so those are kept
 *    of the tasks that stay on one other CPU throughout.
 *  - A filter by task. Gaps are then everywhere, but hide nothing of the chosen tasks. Every switch
 *    has one of those on one side, and their events never contradict one another.
 */
#include <stdlib.h>

#include "import/survey.h"
#include "lib/util.h"

#define MAX_SURVEYED	(1 << 20)	/* tasks, and pairs of them */
#define DUPLICATE_NS	(MSEC / 10)
/* A wake-up names the task's last CPU, and picks another well within this time. */
#define PASSING_NS	MSEC
/* With fewer missed switches than one in this many, the cause is loss and not a filter. */
#define FILTER_RATIO	100

enum task_state { TASK_UNKNOWN, TASK_RUNNING, TASK_PREEMPTED, TASK_BLOCKED, TASK_WOKEN };

struct surveyed_task {
	__u32 key;
	__u32 cpu;		/* whose run queue it was last known to be on */
	enum task_state state;
	bool has_cpu, has_moved, has_run;
	bool is_broken;		/* its events contradict one another */
	bool is_chosen;		/* by the filter, if there is one */
	__u64 placed_ns;	/* when it came to @cpu */
	__u64 early_ns;		/* of a wake-up while it ran, or 0 */
	__u64 hash, hash_ns;	/* of the scheduler's latest event about it */
};

struct switched_pair {
	struct switched_key {
		__u32 tids[2];
	} __packed key;
};

static struct surveyed_cpu *cpu_of(struct survey *survey, __u32 id)
{
	if (!survey->cpus[id]) {
		survey->cpus[id] = must_zalloc(1, sizeof(**survey->cpus));
		survey->cpus[id]->tid = EVENT_NO_TID;
	}
	return survey->cpus[id];
}

/* NULL for the idle task, and if the table is full. */
static struct surveyed_task *task_of(struct survey *survey, __u64 tid)
{
	struct surveyed_task *task;

	if (!tid || tid >= EVENT_NO_TID)
		return NULL;
	task = hashmap_get_within(&survey->tasks, MAX_SURVEYED, tid);
	survey->folded += !task;
	return task;
}

enum gap_cause survey_gap_after(const struct survey *survey, __u64 index)
{
	return index / 4 < survey->gaps_size ? survey->gaps[index / 4] >> index % 4 * 2 & 3 :
					       GAP_NONE;
}

/* The gap began after the CPU's latest event. */
static void add_gap(struct survey *survey, struct surveyed_cpu *cpu, enum gap_cause gap)
{
	__u64 index = cpu->last - 1;

	if (!cpu->last) {
		cpu->first_gap = max(cpu->first_gap, gap);
		return;
	}
	if (index / 4 >= survey->gaps_size) {
		__u8 *gaps = must_zalloc(index / 2 + 1, 1);

		if (survey->gaps)
			memcpy(gaps, survey->gaps, survey->gaps_size);
		free(survey->gaps);
		survey->gaps = gaps;
		survey->gaps_size = index / 2 + 1;
	}
	if (gap <= survey_gap_after(survey, index))
		return;
	survey->gaps[index / 4] &= ~(3 << index % 4 * 2);
	survey->gaps[index / 4] |= gap << index % 4 * 2;
}

/* Returns the task that had the CPU, or NULL. */
static struct surveyed_task *vacate(struct survey *survey, struct surveyed_cpu *cpu)
{
	struct surveyed_task *task = task_of(survey, cpu->tid);

	if (task)
		task->state = TASK_UNKNOWN;
	cpu->tid = EVENT_NO_TID;
	return task;
}

/* A tracer enables its events one by one, so nothing is missed before the first switch. */
static void break_task(struct survey *survey, struct surveyed_task *task)
{
	if (task && survey->switches)
		task->is_broken = true;
}

static void miss_switch(struct survey *survey, struct surveyed_cpu *cpu, struct surveyed_task *task)
{
	if (!survey->switches)
		return;
	break_task(survey, task);
	survey->missed_switches++;
	add_gap(survey, cpu, GAP_SWITCH);
}

static void miss_switch_out(struct survey *survey, struct surveyed_cpu *cpu)
{
	miss_switch(survey, cpu, vacate(survey, cpu));
}

void survey_lost_events(struct survey *survey, __u32 id)
{
	struct surveyed_cpu *cpu = cpu_of(survey, id);

	vacate(survey, cpu);
	add_gap(survey, cpu, GAP_LOST);
	survey->has_gaps = true;
}

/* A CPU with no events may be quiet, or not traced. A task that came and went suggests the last. */
static void leave_queue(struct survey *survey, const struct surveyed_task *task, bool has_moved)
{
	struct surveyed_cpu *cpu = task->has_cpu ? cpu_of(survey, task->cpu) : NULL;

	if (cpu && !cpu->last && (has_moved || survey->now_ns - task->placed_ns >= PASSING_NS))
		cpu->is_suspect = true;
}

static void place(struct survey *survey, struct surveyed_task *task, __u64 cpu)
{
	if (cpu >= TRACE_MAX_CPUS || (task->has_cpu && task->cpu == cpu))
		return;
	leave_queue(survey, task, task->has_moved);
	task->has_moved = task->has_cpu;
	task->has_cpu = true;
	task->cpu = cpu;
	task->placed_ns = survey->now_ns;
}

static void run(struct survey *survey, __u32 id, __u32 tid)
{
	struct surveyed_task *task = task_of(survey, tid);

	if (task) {
		if (task->state == TASK_RUNNING)
			miss_switch_out(survey, cpu_of(survey, task->cpu));
		place(survey, task, id);
		task->state = TASK_RUNNING;
		task->has_run = true;
		task->early_ns = 0;
	}
	cpu_of(survey, id)->tid = tid;
}

/* The event is of a task to which no switch was seen. */
static void find_running(struct survey *survey, __u32 id, __u32 tid)
{
	struct surveyed_task *task = task_of(survey, tid);
	struct surveyed_cpu *cpu = cpu_of(survey, id);
	/* One that has only been woken so far may have been running all along. */
	bool was_elsewhere = task && task->has_run && task->state != TASK_UNKNOWN;

	if (cpu->tid != EVENT_NO_TID || (!cpu->last && was_elsewhere)) {
		miss_switch(survey, cpu, task);
		break_task(survey, vacate(survey, cpu));
	}
	run(survey, id, tid);
}

static void take_switch(struct survey *survey, const struct raw_event *event)
{
	__u32 from = event->args[3], to = event->args[0];
	struct surveyed_task *task = task_of(survey, cpu_of(survey, event->cpu)->tid);

	hashmap_get_within(&survey->pairs, MAX_SURVEYED,
			   (struct switched_key){ { min(from, to), max(from, to) } });
	if (task) {
		task->state = event->args[1] == SKETCH_STATE_RUNNABLE ? TASK_PREEMPTED :
			      event->args[1] == SKETCH_STATE_DEAD     ? TASK_UNKNOWN : TASK_BLOCKED;
		if (survey->now_ns - task->early_ns > EARLY_WAKEUP_NS)
			task->early_ns = 0;
	}
	task = task_of(survey, to);
	survey->missed_wakeups += task && task->state == TASK_BLOCKED && !task->early_ns;
	run(survey, event->cpu, to);
}

static void take_wakeup(struct survey *survey, const struct raw_event *event)
{
	struct surveyed_task *task = task_of(survey, event->args[0]);
	bool is_first = event->type == SKETCH_EV_WAKING ||
			(event->type == RAW_WAKEUP && !survey->has_waking);

	survey->has_waking |= event->type == SKETCH_EV_WAKING;
	survey->wakeups += is_first;
	if (!task)
		return;
	if (task->state == TASK_RUNNING) {
		task->early_ns = is_first ? survey->now_ns : task->early_ns;
		return;
	}
	place(survey, task, event->args[1]);
	if (!is_first || task->state == TASK_PREEMPTED)
		return;
	/* It has run since the last one. */
	if (task->state == TASK_WOKEN && task->has_run)
		miss_switch(survey, cpu_of(survey, task->cpu), task);
	task->state = TASK_WOKEN;
}

static void take_migration(struct survey *survey, const struct raw_event *event)
{
	struct surveyed_task *task = task_of(survey, event->args[0]);

	if (!task || task->state == TASK_RUNNING)
		return;
	place(survey, task, event->args[1]);
	place(survey, task, event->args[2]);
}

static void take_fork(struct survey *survey, const struct raw_event *event)
{
	struct surveyed_task *task = task_of(survey, event->args[0]);

	if (!task || event->args[0] == cpu_of(survey, event->cpu)->tid)
		return;
	if (task->state == TASK_RUNNING)
		miss_switch_out(survey, cpu_of(survey, task->cpu));
	task->state = TASK_WOKEN;
	task->has_run = true;
	task->has_cpu = false;
	place(survey, task, event->cpu);
}

static __u64 hash_of(const struct raw_event *event)
{
	const __u64 head[] = { event->type, event->tid, event->cpu, event->number };
	__u64 hash = XXH3_64bits(head, sizeof(head));

	hash = XXH3_64bits_withSeed(event->args, sizeof(event->args), hash);
	hash = XXH3_64bits_withSeed(event->name, strlen(event->name), hash);
	return XXH3_64bits_withSeed(event->text, event->size, hash);
}

/* Each instance of ftrace that has an event enabled records it, one just after the other. */
static bool is_in_other_instance(struct survey *survey, const struct raw_event *event, __u64 hash,
				 __u64 now_ns)
{
	struct surveyed_cpu *cpu = cpu_of(survey, event->cpu);

	for (unsigned int i = 0; i < SURVEY_RECENT; i++) {
		struct recent_event *recent = &cpu->recent[(cpu->nr_recent + i) % SURVEY_RECENT];

		if (recent->hash == hash && recent->instance != event->instance &&
		    recent->repeated_by != event->instance &&
		    now_ns - recent->time_ns <= DUPLICATE_NS) {
			recent->repeated_by = event->instance;
			return true;
		}
	}
	cpu->recent[cpu->nr_recent++ % SURVEY_RECENT] =
		(struct recent_event){ hash, now_ns, event->instance, event->instance };
	return false;
}

/* With no name of an instance to go by, only what cannot happen twice in a row is a duplicate. */
static bool is_impossible_repeat(struct survey *survey, const struct raw_event *event, __u64 hash,
				 __u64 now_ns)
{
	struct surveyed_task *task = NULL, *other = NULL;
	bool is_repeat;

	switch (event->type) {
	case SKETCH_EV_SWITCH:
		other = task_of(survey, event->args[3]);
		task = task_of(survey, event->args[0]) ?: other;
		break;
	case SKETCH_EV_WAKING:
	case RAW_WAKEUP:
	case RAW_WAKEUP_NEW:
	case SKETCH_EV_MIGRATE:
	case SKETCH_EV_FORK:
		task = task_of(survey, event->args[0]);
		break;
	}
	if (!task)
		return false;
	is_repeat = task->hash == hash && now_ns - task->hash_ns <= DUPLICATE_NS &&
		    (event->type == SKETCH_EV_SWITCH || task->state == TASK_WOKEN ||
		     event->type == SKETCH_EV_MIGRATE);
	task->hash = hash;
	task->hash_ns = now_ns;
	if (other)
		other->hash = hash;
	return is_repeat;
}

static void note_ends(struct survey *survey, struct surveyed_cpu *cpu,
		      const struct raw_event *event)
{
	bool is_switch = event->type == SKETCH_EV_SWITCH;

	if (!cpu->last) {
		cpu->first_ns = survey->now_ns;
		cpu->begins_in_perf = !strcmp(is_switch ? event->comms[0] : event->comm, "perf");
	}
	cpu->last_ns = survey->now_ns;
	cpu->ends_in_perf = !strcmp(is_switch ? event->comms[1] : event->comm, "perf");
	survey->first_ns = survey->first_ns ?: survey->now_ns;
}

bool survey_event(struct survey *survey, const struct raw_event *event, __u64 now_ns)
{
	struct surveyed_cpu *cpu = cpu_of(survey, event->cpu);
	__u64 hash = hash_of(event);

	if (is_in_other_instance(survey, event, hash, now_ns) ||
	    is_impossible_repeat(survey, event, hash, now_ns))
		return false;
	survey->now_ns = now_ns;
	survey->switches += event->type == SKETCH_EV_SWITCH;
	if (event->tid != EVENT_NO_TID && event->tid != cpu->tid)
		find_running(survey, event->cpu, event->tid);
	if (event->type == SKETCH_EV_SWITCH)
		take_switch(survey, event);
	else if (event->type == SKETCH_EV_MIGRATE)
		take_migration(survey, event);
	else if (event->type == SKETCH_EV_FORK)
		take_fork(survey, event);
	else if (event->type == SKETCH_EV_WAKING || event->type == RAW_WAKEUP ||
		 event->type == RAW_WAKEUP_NEW)
		take_wakeup(survey, event);
	note_ends(survey, cpu, event);
	cpu->last = ++survey->events;
	return true;
}

/* The idle task is in no filter. A task that met only the chosen ones may be outside it too. */
static bool find_filter(struct survey *survey)
{
	const struct switched_pair *pair;

	if (survey->missed_switches * FILTER_RATIO < survey->switches || !survey->switches ||
	    survey->pairs.count == MAX_SURVEYED)
		return false;
	hashmap_for_each(pair, &survey->pairs) {
		struct surveyed_task *one = hashmap_find(&survey->tasks, pair->key.tids[0]);
		struct surveyed_task *other = hashmap_find(&survey->tasks, pair->key.tids[1]);

		one = one && !one->is_broken ? one : NULL;
		other = other && !other->is_broken ? other : NULL;
		if (!one && !other)
			return false;
		if (!one || !other)
			(one ?: other)->is_chosen = true;
	}
	return true;
}

static void finish_cpu(struct survey *survey, struct surveyed_cpu *cpu)
{
	bool seems_late = cpu->first_gap == GAP_SWITCH ||
			  (cpu->is_suspect && !(cpu->last && survey->has_no_overrun));

	if (cpu->first_gap == GAP_LOST)
		return;
	/* Under a filter, a CPU has no events until a chosen task comes to it. */
	seems_late &= survey->switches && !survey->is_filtered;
	survey->untraced_cpus += seems_late && !cpu->last;
	cpu->first_gap = cpu->last && (seems_late || survey->has_overrun) ? GAP_START : GAP_NONE;
	survey->has_gaps |= seems_late || cpu->first_gap;
}

void survey_finish(struct survey *survey)
{
	struct surveyed_task *task;

	hashmap_for_each(task, &survey->tasks)
		leave_queue(survey, task, false);
	survey->is_filtered = find_filter(survey);
	survey->has_gaps |= survey->missed_switches != 0;
	for (size_t id = 0; id < TRACE_MAX_CPUS; id++)
		if (survey->cpus[id])
			finish_cpu(survey, survey->cpus[id]);
}

/*
 * perf moves itself to each CPU in turn to start its events, and again to stop them. So it misses
 * its own switch to a CPU that it starts, and from one that it has stopped.
 */
bool survey_find_common(const struct survey *survey, __u64 *from_ns, __u64 *until_ns)
{
	__u64 length_ns = survey->now_ns - survey->first_ns;

	*from_ns = survey->first_ns;
	*until_ns = survey->now_ns;
	for (size_t id = 0; id < TRACE_MAX_CPUS && !survey->is_filtered; id++) {
		const struct surveyed_cpu *cpu = survey->cpus[id];

		if (!cpu || !cpu->last)
			continue;
		if (cpu->begins_in_perf && cpu->first_gap == GAP_START)
			*from_ns = max(*from_ns, cpu->first_ns);
		if (cpu->ends_in_perf && survey_gap_after(survey, cpu->last - 1) == GAP_SWITCH)
			*until_ns = min(*until_ns, cpu->last_ns);
	}
	/* Anything longer is no start or stop. It stays a gap, and is counted. */
	return span(*from_ns, *until_ns) < length_ns && span(*from_ns, *until_ns) >= length_ns / 2;
}

void survey_restart(struct survey *survey)
{
	bool has_overrun = survey->has_overrun, has_no_overrun = survey->has_no_overrun;

	survey_free(survey);
	memset(survey, 0, sizeof(*survey));
	survey->has_overrun = has_overrun;
	survey->has_no_overrun = has_no_overrun;
}

bool survey_sees_runs(const struct survey *survey, __u32 tid)
{
	const struct surveyed_task *task;

	if (!survey->is_filtered)
		return true;
	task = hashmap_find(&survey->tasks, tid);
	return task && task->is_chosen;
}

bool survey_sees_waits(const struct survey *survey, __u32 tid)
{
	const struct surveyed_task *task;

	if (!survey->untraced_cpus)
		return survey_sees_runs(survey, tid);
	task = hashmap_find(&survey->tasks, tid);
	return task && !task->is_broken && !task->has_moved && task->has_cpu &&
	       survey->cpus[task->cpu] && survey->cpus[task->cpu]->last;
}

void survey_free(struct survey *survey)
{
	for (size_t id = 0; id < TRACE_MAX_CPUS; id++)
		free(survey->cpus[id]);
	hashmap_free(&survey->tasks);
	hashmap_free(&survey->pairs);
	free(survey->gaps);
}
