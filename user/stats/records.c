// SPDX-License-Identifier: GPL-2.0
/* What slices and waits tell, which every capture has. */
#include <string.h>

#include "capture/records.h"
#include "model/shapes.h"
#include "stats/ledger.h"

enum vector_kind { VECTOR_UNSEEN, VECTOR_CALL, VECTOR_FAULT, VECTOR_SWITCH, VECTOR_OTHER };

static enum vector_kind kind_of(struct stats *stats, unsigned int event)
{
	const char *name = stats->capture->events[event].name;
	__u8 *kind = &stats->ledger->vector_kinds[event];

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

static struct ledger_thread *thread_at(struct stats *stats, __u32 tid, __u16 tier, __u64 ns)
{
	struct ledger_thread *thread = ledger_thread(stats, tid);

	if (ns >= thread->tier_ns) {
		thread->tier = tier;
		thread->tier_ns = ns;
	}
	return thread;
}

static void add_slice(struct stats *stats, const struct sketch_slice *slice)
{
	struct ledger_thread *thread = thread_at(stats, slice->tid, slice->tier, slice->end_ns);
	struct stats_period *periods = thread->from[FROM_SLICES].periods, own = {};
	__u64 *sums = thread->from[FROM_SLICES].sums;

	for (unsigned int i = 0; i < slice->nr_events; i++) {
		unsigned int event = SKETCH_EVENT_ID(slice->events[i]);
		__u64 count = SKETCH_EVENT_COUNT(slice->events[i]);
		enum vector_kind kind = kind_of(stats, event);

		sums[STAT_FAULTS] += kind == VECTOR_FAULT ? count : 0;
		own.switches += kind == VECTOR_SWITCH ? count : 0;
		if (kind != VECTOR_CALL)
			continue;
		own.calls += count;
		ledger_call(stats, FROM_SLICES, thread, event)->durations.count += count;
	}
	/* Time before the recording began is not counted. */
	own.cpu_ns = min(slice_cpu_ns(slice), span(stats->capture->first_ns, slice->end_ns));
	sums[STAT_CPU_NS] += own.cpu_ns;
	sums[STAT_CALLS] += own.calls;
	sums[STAT_SWITCHES] += own.switches;
	ledger_spread(stats, periods, offsetof(struct stats_period, cpu_ns), own.cpu_ns,
		      slice->start_ns, slice->end_ns);
	ledger_spread(stats, periods, offsetof(struct stats_period, calls), own.calls,
		      slice->start_ns, slice->end_ns);
	ledger_spread(stats, periods, offsetof(struct stats_period, switches), own.switches,
		      slice->start_ns, slice->end_ns);
}

void ledger_take_sketch(void *data, const struct sketch *sketch, const struct sketch_slice *slices,
			const struct sketch_wait *copies)
{
	struct stats *stats = data;

	/* Its slices may have been streamed already. */
	if (sketch->head.header.flags & SKETCH_EXEMPLAR)
		return;
	for (const struct sketch_slice *slice = slices; slice < slices + sketch->nr_slices; slice++)
		if (slice->tid && slice->end_ns >= stats->capture->first_ns)
			add_slice(stats, slice);
}

void ledger_take_wait(void *data, const struct sketch_wait *wait)
{
	struct stats *stats = data;
	struct ledger_thread *thread;
	__u64 queued_ns;

	if (!wait->tid || wait->ran_ns < stats->capture->first_ns)
		return;
	thread = thread_at(stats, wait->tid, wait->tier, wait->ran_ns);
	thread->tgid = wait->tgid ?: thread->tgid;
	/* A new task's first record has no time blocked. */
	if (wait->reason != SKETCH_WHY_CPU && wait->kind != SKETCH_KIND_FORK)
		durations_add(&thread->waits[wait->reason],
			      recorded_ns(stats->capture, wait->start_ns, wait->woken_ns));
	queued_ns = recorded_ns(stats->capture, wait->woken_ns, wait->ran_ns);
	durations_add(&thread->waits[SKETCH_WHY_CPU], queued_ns);
	ledger_spread(stats, thread->from[FROM_SLICES].periods,
		      offsetof(struct stats_period, queued_ns), queued_ns, wait->woken_ns, wait->ran_ns);
}
