// SPDX-License-Identifier: GPL-2.0
/* From the threads' ledger to processes, programs and the whole. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "capture/event.h"
#include "events/filter.h"
#include "stats/ledger.h"

#define FIRST_PERIOD_NS	(MSEC * 125 / 64)	/* doubles to a second */
#define CALL_CLASSES	(CLASS_BIT(SKETCH_CLASS_SYSCALL) | CLASS_BIT(SKETCH_CLASS_FS) | \
			 CLASS_BIT(SKETCH_CLASS_IPC) | CLASS_BIT(SKETCH_CLASS_SOCKET))

struct stats *stats_new(const struct capture *capture, struct focus focus)
{
	struct stats *stats = must_zalloc(1, sizeof(*stats));

	stats->visitor = (struct visitor){
		.sketch = ledger_take_sketch, .wait = ledger_take_wait, .event = ledger_take_event,
		.data = stats,
	};
	stats->capture = capture;
	stats->focus = focus;
	stats->period_ns = FIRST_PERIOD_NS;
	stats->ledger = must_zalloc(1, sizeof(*stats->ledger));
	return stats;
}

static bool has_class(const struct stats *stats, enum sketch_trace_class class)
{
	return stats->capture->trace.classes & CLASS_BIT(class);
}

static enum source source_of(const struct stats *stats, enum stats_sum sum)
{
	if (sum == STAT_CALLS || sum == STAT_ERRORS)
		return stats->knows_call_times ? FROM_EVENTS : FROM_SLICES;
	return has_class(stats, sum == STAT_FAULTS ? SKETCH_CLASS_FAULT : SKETCH_CLASS_SCHED) ?
	       FROM_EVENTS : FROM_SLICES;
}

static void find_what_is_known(struct stats *stats)
{
	const struct losses *losses = &stats->losses;
	bool traced = !losses->stopped && !lacks(losses, LACK_SWITCHES);
	bool whole = traced && !losses->lacks && !was_sched_only(stats->capture);
	bool switches = has_class(stats, SKETCH_CLASS_SCHED) && !lacks(losses, LACK_SWITCHES);
	bool *knows = stats->knows;

	stats->knows_waits = traced;
	stats->knows_call_times = stats->capture->trace.classes & CALL_CLASSES &&
				  !lacks(losses, LACK_SYSCALLS);
	knows[STAT_CPU_NS] = switches || traced;
	knows[STAT_SWITCHES] = switches || traced;
	knows[STAT_USER_NS] = switches && stats->knows_call_times && has_class(stats, SKETCH_CLASS_SYSCALL);
	knows[STAT_KERNEL_NS] = knows[STAT_USER_NS];
	knows[STAT_INTERRUPT_NS] = switches && has_class(stats, SKETCH_CLASS_IRQ) &&
				   has_class(stats, SKETCH_CLASS_SOFTIRQ);
	knows[STAT_CALLS] = stats->knows_call_times || whole;
	knows[STAT_ERRORS] = stats->knows_call_times;
	/* Only x86 tells of page faults. */
	knows[STAT_FAULTS] = stats->events[SKETCH_EV_FAULT] ||
			     ((whole || has_class(stats, SKETCH_CLASS_FAULT)) &&
			      !strcmp(stats->capture->hello.arch, "x86_64"));
}

static void durations_merge(struct durations *to, const struct durations *from)
{
	to->count += from->count;
	to->total_ns += from->total_ns;
	to->max_ns = max(to->max_ns, from->max_ns);
}

static void add_thread(const struct stats *stats, struct stats_row *row,
		       const struct ledger_thread *thread)
{
	row->threads++;
	for (enum stats_sum sum = 0; sum < STAT_SUMS; sum++)
		row->sums[sum] += thread->from[source_of(stats, sum)].sums[sum];
	for (unsigned int i = 0; i < SKETCH_REASONS; i++)
		durations_merge(&row->waits[i], &thread->waits[i]);
	for (unsigned int i = 0; i < STATS_PERIODS; i++)
		period_add(&row->periods[i], (struct stats_period){
			.cpu_ns = thread->from[source_of(stats, STAT_CPU_NS)].periods[i].cpu_ns,
			.queued_ns = thread->from[FROM_SLICES].periods[i].queued_ns,
			.calls = thread->from[source_of(stats, STAT_CALLS)].periods[i].calls,
			.switches = thread->from[source_of(stats, STAT_SWITCHES)].periods[i].switches,
		});
}

/* Single events know a thread as it was last; waits, and the recorder, know it otherwise. */
static struct trace_thread identify(struct stats *stats, const struct ledger_thread *thread)
{
	struct trace_thread who = *trace_thread(&stats->ledger->names, thread->key.a);

	if (!who.tid)
		return (struct trace_thread){ .tier = SKETCH_TIER_OTHER };
	who.tier = who.tier ?: thread->tier;
	if (who.tgid == who.tid && thread->tgid)
		who.tgid = thread->tgid;
	return who;
}

/* NULL if the thread is not in focus. */
static struct stats_row *process_of(struct stats *stats, const struct ledger_thread *thread)
{
	struct trace_thread who = identify(stats, thread);
	const struct sketch_tier *tier = &stats->capture->tiers[who.tier];
	const char *name = who.comm[0] ? who.comm : who.tier ? tier->name : "[unknown]";
	struct stats_row *process;

	if (!focus_matches_thread(&stats->focus, tier, who.comm, who.tid, who.tgid))
		return NULL;
	process = map_get(&stats->processes, (struct key){ .a = who.tgid }, sizeof(*process));
	process->pid = who.tgid;
	process->processes = 1;
	/* As in ps, it has its leader's name. */
	if (who.tid == who.tgid || !process->name[0])
		snprintf(process->name, sizeof(process->name), "%s",
			 who.tid != who.tgid && tier->program[0] ? tier->program : name);
	return process;
}

static struct stats_row *program_of(struct stats *stats, const struct stats_row *process)
{
	struct stats_row *program = map_get(&stats->programs, text_key(process->name), sizeof(*program));

	memcpy(program->name, process->name, sizeof(program->name));
	return program;
}

static void add_call(struct stats_row *row, const struct stats_call *from)
{
	struct stats_call *call = map_get(&row->calls, (struct key){ .a = from->key.b }, sizeof(*call));

	call->call = from->key.b;
	durations_merge(&call->durations, &from->durations);
	call->cpu_ns += from->cpu_ns;
	call->errors += from->errors;
	call->last_error = from->last_error ?: call->last_error;
}

static void add_up_calls(struct stats *stats)
{
	const struct stats_call *call;

	map_for_each(call, &stats->ledger->calls) {
		struct stats_row *process;

		if (call->key.c != source_of(stats, STAT_CALLS) || !stats->knows[STAT_CALLS])
			continue;
		process = process_of(stats, ledger_thread(stats, call->key.a));
		if (!process)
			continue;
		add_call(process, call);
		add_call(&stats->total, call);
	}
}

static void add_up_threads(struct stats *stats)
{
	const struct facts *facts = &stats->capture->facts;
	struct ledger_thread *thread;
	struct stats_row *process;

	/* One that never left its CPU has no wait to name its process. */
	for (size_t i = 0; i < facts->nr_threads; i++) {
		thread = map_find(&stats->ledger->threads, (struct key){ .a = facts->threads[i].tid });
		if (thread)
			thread->tgid = facts->threads[i].tgid;
	}
	map_for_each(thread, &stats->ledger->threads) {
		process = process_of(stats, thread);
		if (!process)
			continue;
		add_thread(stats, process, thread);
		add_thread(stats, &stats->total, thread);
	}
	/* Only now does every process have its name. */
	map_for_each(thread, &stats->ledger->threads) {
		process = process_of(stats, thread);
		if (process)
			add_thread(stats, program_of(stats, process), thread);
	}
	map_for_each(process, &stats->processes)
		program_of(stats, process)->processes++;
	stats->total.processes = stats->processes.count;
}

static void add_up_machine(struct stats *stats)
{
	const struct capture *capture = stats->capture;
	const struct stats_ledger *ledger = stats->ledger;
	__u64 traced_ns = traced_between(&capture->gaps, capture->first_ns, capture->last_ns);
	__u64 cpus = capture->hello.cpus, measured_ns = 0;
	const struct ledger_thread *thread;
	const struct cpu_facts *cpu;

	stats->capacity_ns = span(capture->first_ns, capture->last_ns) * cpus;
	if (!stats->knows[STAT_CPU_NS]) {
		stats->unknown_ns = stats->capacity_ns;
		return;
	}
	if (source_of(stats, STAT_CPU_NS) == FROM_EVENTS) {
		stats->busy_ns = ledger->busy_ns;
		stats->idle_ns = ledger->idle_ns;
		stats->capacity_ns = span(ledger->first_event_ns, ledger->last_event_ns) * cpus;
	} else {
		map_for_each(cpu, &capture->facts.cpus)
			measured_ns += growth_of(&cpu->busy_ns);
		map_for_each(thread, &ledger->threads)
			stats->busy_ns += thread->from[FROM_SLICES].sums[STAT_CPU_NS];
		/* Slices miss what was filtered out, lost or still open, and so prove no CPU idle. */
		stats->busy_ns = measured_ns ?: stats->busy_ns;
		stats->idle_ns = measured_ns ? span(measured_ns, traced_ns * cpus) : 0;
	}
	stats->capacity_ns = max(stats->capacity_ns, stats->busy_ns + stats->idle_ns);
	stats->unknown_ns = stats->capacity_ns - stats->busy_ns - stats->idle_ns;
}

static void find_busiest(struct stats *stats)
{
	const struct stats_row *program;

	for (unsigned int i = 0; i < stats->nr_periods; i++)
		map_for_each(program, &stats->programs)
			if (program->periods[i].cpu_ns >
			    (stats->busiest[i] ? stats->busiest[i]->periods[i].cpu_ns : 0))
				stats->busiest[i] = program;
}

static int by_cpu_time(const void *left, const void *right)
{
	const struct stats_row *a = left, *b = right;

	return compare(b->sums[STAT_CPU_NS], a->sums[STAT_CPU_NS]) ?:
	       compare(b->sums[STAT_CALLS], a->sums[STAT_CALLS]) ?: compare(a->key.a, b->key.a);
}

static int longer_first(const struct durations *a, const struct durations *b)
{
	return compare(b->total_ns, a->total_ns) ?: compare(b->count, a->count);
}

static int by_call_time(const void *left, const void *right)
{
	const struct stats_call *a = left, *b = right;

	return longer_first(&a->durations, &b->durations) ?: compare(a->call, b->call);
}

static int by_handler_time(const void *left, const void *right)
{
	const struct stats_interrupt *a = left, *b = right;

	return longer_first(&a->durations, &b->durations) ?: compare(a->number, b->number);
}

void stats_finish(struct stats *stats)
{
	struct stats_row *process;

	losses_of(stats->capture, &stats->losses);
	find_what_is_known(stats);
	ledger_end_events(stats);
	stats->nr_periods = ledger_period(stats, span(1, stats->capture->last_ns)) + 1;
	add_up_threads(stats);
	add_up_calls(stats);
	add_up_machine(stats);
	find_busiest(stats);

	map_sort(&stats->processes, by_cpu_time);
	map_sort(&stats->programs, by_cpu_time);
	map_sort(&stats->interrupts, by_handler_time);
	map_sort(&stats->total.calls, by_call_time);
	map_for_each(process, &stats->processes)
		map_sort(&process->calls, by_call_time);
}

void stats_free(struct stats *stats)
{
	struct stats_ledger *ledger = stats->ledger;
	struct stats_row *process;

	map_for_each(process, &stats->processes)
		map_free(&process->calls);
	map_free(&stats->total.calls);
	map_free(&stats->processes);
	map_free(&stats->programs);
	map_free(&stats->interrupts);
	for (unsigned int i = 0; i < TRACE_MAX_CPUS; i++)
		free(ledger->cpus[i]);
	map_free(&ledger->threads);
	map_free(&ledger->calls);
	trace_threads_free(&ledger->names);
	free(ledger);
	free(stats);
}
