// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "stats/tasks.h"

/* Two records of one fork are this far apart at most, even if a virtual CPU is held up. */
#define SAME_FORK_NS	(50 * MSEC)

struct task_stats *stats_find_task(const struct stats *stats, __u32 tid, __u64 ns)
{
	const struct task_id *id = hashmap_find(&stats->tasks->ids, tid);
	struct task_stats *task = id ? id->latest : NULL;

	while (task && task->earlier && ns < task->first_ns)
		task = task->earlier;
	return task;
}

/* NULL if the table is full. */
static struct task_stats *add_task(struct stats *stats, __u32 tid, struct task_stats *earlier,
				   __u64 ns)
{
	struct life key = { tid, earlier ? earlier->key.number + 1 : 0 };
	struct task_stats *task =
		hashmap_get_within(&stats->tasks->threads, tid ? MAX_ENTRIES : SIZE_MAX, key);

	stats->folded += !task;
	if (!task)
		return NULL;
	task->earlier = earlier;
	task->first_ns = ns;
	hashmap_get(&stats->tasks->ids, tid)->latest = task;
	return task;
}

struct task_stats *stats_task(struct stats *stats, __u32 tid, __u64 ns)
{
	struct task_stats *task = stats_find_task(stats, tid, ns) ?: add_task(stats, tid, NULL, ns);

	task = task ?: stats_find_task(stats, 0, ns) ?: must_have(add_task(stats, 0, NULL, ns));
	task->first_ns = min(task->first_ns, ns);
	return task;
}

void stats_fork(struct stats *stats, __u32 tid, __u64 ns)
{
	struct task_stats *latest = stats_find_task(stats, tid, ~0ULL);

	if (!tid || (latest && span(latest->first_ns, ns) <= SAME_FORK_NS))
		return;
	if (add_task(stats, tid, latest, ns) && latest)
		stats->reused_ids++;
}

/* The model's thread may stand for several that had its tid and tier in turn. */
static struct task_stats *task_of(struct stats *stats, const struct thread *thread, __u64 ns)
{
	struct task_stats *task = stats_task(stats, thread->key.tid, ns);

	if (!task->thread || ns >= task->thread_ns) {
		task->thread = thread;
		task->thread_ns = ns;
	}
	return task;
}

struct syscall_stats *stats_syscall(struct stats *stats, enum source source,
				    const struct task_stats *thread, unsigned int call)
{
	struct syscall_key key = { thread->key, call, source };
	struct syscall_stats *found = hashmap_get_within(&stats->tasks->calls, MAX_CALLS, key);

	if (found)
		return found;
	stats->folded++;
	key.thread = stats_task(stats, 0, 0)->key;
	return hashmap_get(&stats->tasks->calls, key);
}

static void join_pairs(struct stats_period *periods)
{
	for (unsigned int i = 1; i < STATS_PERIODS; i++) {
		period_add(&periods[i / 2], periods[i]);
		periods[i] = (struct stats_period){};
	}
}

unsigned int stats_period_at(struct stats *stats, __u64 ns)
{
	__u64 since_ns = span(stats->capture->first_ns, ns);
	struct task_stats *thread;

	while (since_ns / stats->period_ns >= STATS_PERIODS) {
		stats->period_ns *= 2;
		hashmap_for_each(thread, &stats->tasks->threads)
			for (unsigned int source = 0; source < SOURCES; source++)
				join_pairs(thread->from[source].periods);
	}
	return since_ns / stats->period_ns;
}

void stats_spread(struct stats *stats, struct stats_period *periods, size_t offset, __u64 amount,
		  __u64 from_ns, __u64 until_ns)
{
	unsigned int last = stats_period_at(stats, until_ns);
	__u64 from = span(stats->capture->first_ns, min(from_ns, until_ns));
	__u64 until = span(stats->capture->first_ns, until_ns);

	for (unsigned int i = from / stats->period_ns; i <= last; i++) {
		__u64 end = i < last ? (i + 1) * stats->period_ns : until;
		__u64 part = end < until ?
				     (__uint128_t)amount * (end - from) / max(until - from, 1) :
				     amount;

		*(__u64 *)((char *)&periods[i] + offset) += part;
		amount -= part;
		from = end;
	}
}

enum vector_kind { VECTOR_UNSEEN, VECTOR_CALL, VECTOR_FAULT, VECTOR_SWITCH, VECTOR_OTHER };

static enum vector_kind kind_of(struct stats *stats, unsigned int event)
{
	const char *name = stats->capture->events[event].name;
	__u8 *kind = &stats->tasks->vector_kinds[event];

	if (*kind)
		return *kind;
	if (!strcmp(name, "fault"))
		*kind = VECTOR_FAULT;
	else if (!strcmp(name, "switch"))
		*kind = VECTOR_SWITCH;
	else if (is_scheduler_event(name) || !strcmp(name, "signal"))
		*kind = VECTOR_OTHER;
	else
		*kind = VECTOR_CALL;
	return *kind;
}

void stats_take_slice(void *data, struct thread *owner, const struct sketch_slice *slice)
{
	struct stats *stats = data;
	struct task_stats *thread = task_of(stats, owner, slice->end_ns);
	struct stats_period *periods = thread->from[FROM_MODEL].periods, own = {};
	__u64 *sums = thread->from[FROM_MODEL].sums;

	for (unsigned int i = 0; i < slice->nr_events; i++) {
		unsigned int event = SKETCH_EVENT_ID(slice->events[i]);
		__u64 count = SKETCH_EVENT_COUNT(slice->events[i]);
		enum vector_kind kind = kind_of(stats, event);

		sums[STAT_FAULTS] += kind == VECTOR_FAULT ? count : 0;
		own.switches += kind == VECTOR_SWITCH ? count : 0;
		if (kind != VECTOR_CALL)
			continue;
		own.calls += count;
		stats_syscall(stats, FROM_MODEL, thread, event)->durations.count += count;
	}
	sums[STAT_CALLS] += own.calls;
	sums[STAT_SWITCHES] += own.switches;
	stats_spread(stats, periods, offsetof(struct stats_period, calls), own.calls,
		     slice->start_ns, slice->end_ns);
	stats_spread(stats, periods, offsetof(struct stats_period, switches), own.switches,
		     slice->start_ns, slice->end_ns);
}

/* Waits in order come later than the slices of their time, so a fork is taken from here. */
void stats_take_raw_wait(void *data, const struct sketch_wait *wait)
{
	if (wait->kind == SKETCH_KIND_FORK)
		stats_fork(data, wait->tid, wait->start_ns);
	else
		stats_task(data, wait->tid, wait->ran_ns);
}

void stats_take_wait(void *data, const struct wait *wait)
{
	struct task_stats *task = task_of(data, wait->thread, wait->record.ran_ns);

	task->tgid = wait->record.tgid ?: task->tgid;
	wait_add_to(task->waits, wait);
	stats_spread(data, task->from[FROM_MODEL].periods,
		     offsetof(struct stats_period, queued_ns), wait_queued_ns(wait),
		     wait->record.woken_ns, wait->record.ran_ns);
}

void stats_take_run(void *data, const struct run *run)
{
	struct task_stats *task = task_of(data, run->thread, run->until_ns);

	task->from[FROM_MODEL].sums[STAT_CPU_NS] += run->ns;
	stats_spread(data, task->from[FROM_MODEL].periods,
		     offsetof(struct stats_period, cpu_ns), run->ns, run->from_ns, run->until_ns);
}
