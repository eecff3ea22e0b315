// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "stats/tasks.h"

struct task_stats *stats_task(struct stats *stats, __u32 tid)
{
	struct task_stats *task = hashmap_get_within(&stats->tasks->threads, MAX_ENTRIES, tid);

	stats->folded += !task;
	return task ?: hashmap_get(&stats->tasks->threads, 0);
}

struct syscall_stats *stats_syscall(struct stats *stats, enum source source,
				    const struct task_stats *thread, unsigned int call)
{
	struct syscall_key key = { thread->key, call, source };
	struct syscall_stats *found = hashmap_get_within(&stats->tasks->calls, MAX_CALLS, key);

	if (found)
		return found;
	stats->folded++;
	key.tid = stats_task(stats, 0)->key;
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
	struct task_stats *thread = stats_task(stats, owner->key.tid);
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

void stats_take_wait(void *data, const struct wait *wait)
{
	stats_spread(data, stats_task(data, wait->thread->key.tid)->from[FROM_MODEL].periods,
		     offsetof(struct stats_period, queued_ns), wait_queued_ns(wait),
		     wait->record.woken_ns, wait->record.ran_ns);
}

void stats_take_run(void *data, const struct run *run)
{
	stats_spread(data, stats_task(data, run->thread->key.tid)->from[FROM_MODEL].periods,
		     offsetof(struct stats_period, cpu_ns), run->ns, run->from_ns, run->until_ns);
}
