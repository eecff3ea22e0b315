// SPDX-License-Identifier: GPL-2.0
/* From the tasks to processes, programs and the whole. */
#include <stdlib.h>
#include <string.h>

#include "stats/tasks.h"

#define FIRST_PERIOD_NS	(MSEC * 125 / 64)	/* doubles to a second */
#define CALL_CLASSES	(CLASS_BIT(SKETCH_CLASS_SYSCALL) | CLASS_BIT(SKETCH_CLASS_FS) | \
			 CLASS_BIT(SKETCH_CLASS_IPC) | CLASS_BIT(SKETCH_CLASS_SOCKET))

struct stats *stats_new(struct model *model)
{
	struct stats *stats = must_zalloc(1, sizeof(*stats));

	model_observe(model, (struct observer){
		.slice = stats_take_slice, .wait = stats_take_wait, .run = stats_take_run,
		.raw_wait = stats_take_raw_wait, .event = stats_take_event, .data = stats,
	});
	stats->model = model;
	stats->capture = model->capture;
	stats->period_ns = FIRST_PERIOD_NS;
	stats->tasks = must_zalloc(1, sizeof(*stats->tasks));
	return stats;
}

static bool has_class(const struct stats *stats, enum sketch_trace_class class)
{
	return stats->capture->trace.classes & CLASS_BIT(class);
}

static enum source source_of(const struct stats *stats, enum stats_sum sum)
{
	if (sum == STAT_CALLS || sum == STAT_ERRORS)
		return stats->knows_call_times ? FROM_EVENTS : FROM_MODEL;
	return has_class(stats, sum == STAT_FAULTS ? SKETCH_CLASS_FAULT : SKETCH_CLASS_SCHED) ?
	       FROM_EVENTS : FROM_MODEL;
}

static void find_what_is_known(struct stats *stats)
{
	const struct losses *losses = &stats->model->losses;
	bool traced = !losses->stopped && !lacks(losses, LACK_SWITCHES);
	bool whole = traced && !losses->lacks && !was_sched_only(stats->capture);
	bool switches = has_class(stats, SKETCH_CLASS_SCHED) && !lacks(losses, LACK_SWITCHES);
	bool *knows = stats->knows;

	stats->knows_waits = traced && !lacks(losses, LACK_WAKEUPS);
	stats->knows_call_times = stats->capture->trace.classes & CALL_CLASSES &&
				  !lacks(losses, LACK_SYSCALLS);
	knows[STAT_CPU_NS] = switches || traced;
	knows[STAT_SWITCHES] = switches || traced;
	knows[STAT_USER_NS] =
		switches && stats->knows_call_times && has_class(stats, SKETCH_CLASS_SYSCALL);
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

static void add_thread(const struct stats *stats, struct stats_row *row,
		       const struct task_stats *thread)
{
	row->threads++;
	for (enum stats_sum sum = 0; sum < STAT_SUMS; sum++)
		row->sums[sum] += thread->from[source_of(stats, sum)].sums[sum];
	for (unsigned int i = 0; i < SKETCH_REASONS; i++)
		durations_merge(&row->waits[i], &thread->waits[i]);
	for (unsigned int i = 0; i < STATS_PERIODS; i++)
		period_add(&row->periods[i], (struct stats_period){
			.cpu_ns = thread->from[source_of(stats, STAT_CPU_NS)].periods[i].cpu_ns,
			.queued_ns = thread->from[FROM_MODEL].periods[i].queued_ns,
			.calls = thread->from[source_of(stats, STAT_CALLS)].periods[i].calls,
			.switches = thread->from[source_of(stats, STAT_SWITCHES)].periods[i].switches,
		});
}

/* Single events know a thread as it was last; otherwise the model does. */
static struct trace_thread identify(struct stats *stats, const struct task_stats *thread)
{
	struct trace_thread who = *trace_thread(&stats->tasks->names, thread->key.id);
	__u32 tgid;

	if (!who.tid)
		return (struct trace_thread){ .tier = SKETCH_TIER_OTHER };
	if (thread != stats_find_task(stats, who.tid, ~0ULL))
		who = thread->who.tid ? thread->who :
					(struct trace_thread){ .tid = who.tid, .tgid = who.tid };
	if (!thread->thread)
		return who;
	who.tier = who.tier ?: thread->thread->key.tier;
	tgid = thread->tgid ?: thread->thread->tgid;
	if (who.tgid == who.tid && tgid)
		who.tgid = tgid;
	return who;
}

/* NULL if the thread is not in focus. */
static struct stats_row *process_of(struct stats *stats, const struct task_stats *thread)
{
	struct trace_thread who = identify(stats, thread);
	const struct sketch_tier *tier = &stats->capture->tiers[who.tier];
	const char *name = who.comm[0] ? who.comm : who.tier ? tier->name : "[unknown]";
	const struct task_stats *leader = stats_find_task(stats, who.tgid, thread->first_ns);
	struct row_key key = { .pid = who.tgid, .life = leader ? leader->key.number : 0 };
	struct stats_row *process;

	if (!focus_matches_thread(&stats->model->focus, tier, who.comm, who.tid, who.tgid))
		return NULL;
	process = hashmap_get(&stats->processes, key);
	process->processes = 1;
	/* As in ps, it has its leader's name. */
	if (who.tid == who.tgid || !process->name[0]) {
		process->tier = who.tier;
		snprintf(process->name, sizeof(process->name), "%s",
			 who.tid != who.tgid && tier->program[0] ? tier->program : name);
	}
	return process;
}

static struct stats_row *program_of(struct stats *stats, const struct stats_row *process)
{
	struct str where = row_where(stats, process);
	struct row_key key = { .where_hash = XXH3_64bits(where.text, strlen(where.text)) };
	struct stats_row *program;

	copy_name(key.program, sizeof(key.program), process->name, sizeof(key.program));
	program = hashmap_get(&stats->programs, key);
	memcpy(program->name, process->name, sizeof(program->name));
	program->tier = process->tier;
	return program;
}

static void add_call(struct stats_row *row, const struct syscall_stats *from)
{
	struct syscall_stats *call =
		hashmap_get(&row->calls, (struct syscall_key){ .call = from->key.call });

	durations_merge(&call->durations, &from->durations);
	call->cpu_ns += from->cpu_ns;
	call->errors += from->errors;
	call->last_error = from->last_error ?: call->last_error;
}

static void add_up_calls(struct stats *stats)
{
	const struct syscall_stats *call;

	hashmap_for_each(call, &stats->tasks->calls) {
		struct stats_row *process;

		if (call->key.source != source_of(stats, STAT_CALLS) || !stats->knows[STAT_CALLS])
			continue;
		process = process_of(stats, hashmap_get(&stats->tasks->threads, call->key.thread));
		if (!process)
			continue;
		add_call(process, call);
		add_call(&stats->total, call);
	}
}

/* A thread may have left only records that count for nothing, such as a wait before the capture. */
static void take_unseen_threads(struct stats *stats)
{
	const struct thread *thread;

	hashmap_for_each(thread, &stats->model->threads.all) {
		struct task_stats *task = stats_task(stats, thread->key.tid, ~0ULL);

		task->thread = task->thread ?: thread;
	}
	stats->folded += stats->model->folded;
}

static void add_up_threads(struct stats *stats)
{
	struct task_stats *thread;
	struct stats_row *process;

	hashmap_for_each(thread, &stats->tasks->threads) {
		process = process_of(stats, thread);
		if (!process)
			continue;
		add_thread(stats, process, thread);
		add_thread(stats, &stats->total, thread);
	}
	/* Only now does every process have its name. */
	hashmap_for_each(thread, &stats->tasks->threads) {
		process = process_of(stats, thread);
		if (process)
			add_thread(stats, program_of(stats, process), thread);
	}
	hashmap_for_each(process, &stats->processes)
		program_of(stats, process)->processes++;
	stats->total.processes = stats->processes.count;
}

static void add_up_machine(struct stats *stats)
{
	const struct capture *capture = stats->capture;
	const struct stats_tasks *tasks = stats->tasks;
	__u64 cpus = capture->hello.cpus, measured_ns = 0;
	const struct task_stats *thread;
	const struct cpu_facts *cpu;

	stats->capacity_ns = span(capture->first_ns, capture->last_ns) * cpus;
	if (!stats->knows[STAT_CPU_NS]) {
		stats->unknown_ns = stats->capacity_ns;
		return;
	}
	if (source_of(stats, STAT_CPU_NS) == FROM_EVENTS) {
		stats->busy_ns = tasks->busy_ns;
		stats->idle_ns = tasks->idle_ns;
		stats->capacity_ns = span(tasks->first_event_ns, tasks->last_event_ns) * cpus;
	} else {
		hashmap_for_each(cpu, &capture->facts.cpus)
			measured_ns += growth_of(&cpu->busy_ns);
		hashmap_for_each(thread, &tasks->threads)
			stats->busy_ns += thread->from[FROM_MODEL].sums[STAT_CPU_NS];
		/* The model misses what was filtered out or lost, and so proves no CPU idle. */
		stats->busy_ns = measured_ns ?: stats->busy_ns;
		stats->idle_ns =
			measured_ns ? span(measured_ns, stats->model->traced_ns * cpus) : 0;
	}
	stats->capacity_ns = max(stats->capacity_ns, stats->busy_ns + stats->idle_ns);
	stats->unknown_ns = stats->capacity_ns - stats->busy_ns - stats->idle_ns;
}

static void find_busiest(struct stats *stats)
{
	const struct stats_row *program;

	for (unsigned int i = 0; i < stats->nr_periods; i++)
		hashmap_for_each(program, &stats->programs)
			if (program->periods[i].cpu_ns >
			    (stats->busiest[i] ? stats->busiest[i]->periods[i].cpu_ns : 0))
				stats->busiest[i] = program;
}

static int by_cpu_time(const void *left, const void *right)
{
	const struct stats_row *a = left, *b = right;

	return compare(b->sums[STAT_CPU_NS], a->sums[STAT_CPU_NS]) ?:
	       compare(b->sums[STAT_CALLS], a->sums[STAT_CALLS]) ?:
	       compare(a->key.pid, b->key.pid) ?: compare(a->key.life, b->key.life) ?:
	       strcmp(a->name, b->name) ?: compare(a->tier, b->tier);
}

static int longer_first(const struct durations *a, const struct durations *b)
{
	return compare(b->total_ns, a->total_ns) ?: compare(b->count, a->count);
}

static int by_call_time(const void *left, const void *right)
{
	const struct syscall_stats *a = left, *b = right;

	return longer_first(&a->durations, &b->durations) ?: compare(a->key.call, b->key.call);
}

static int by_handler_time(const void *left, const void *right)
{
	const struct stats_interrupt *a = left, *b = right;

	return longer_first(&a->durations, &b->durations) ?: compare(a->key.number, b->key.number);
}

void stats_finish(struct stats *stats)
{
	struct stats_row *process;

	take_unseen_threads(stats);
	find_what_is_known(stats);
	stats_end_events(stats);
	stats->nr_periods = stats_period_at(stats, span(1, stats->capture->last_ns)) + 1;
	add_up_threads(stats);
	add_up_calls(stats);
	add_up_machine(stats);
	find_busiest(stats);

	hashmap_sort(&stats->processes, by_cpu_time);
	hashmap_sort(&stats->programs, by_cpu_time);
	hashmap_sort(&stats->interrupts, by_handler_time);
	hashmap_sort(&stats->total.calls, by_call_time);
	hashmap_for_each(process, &stats->processes)
		hashmap_sort(&process->calls, by_call_time);
}

void stats_free(struct stats *stats)
{
	struct stats_tasks *tasks = stats->tasks;
	struct stats_row *process;

	hashmap_for_each(process, &stats->processes)
		hashmap_free(&process->calls);
	hashmap_free(&stats->total.calls);
	hashmap_free(&stats->processes);
	hashmap_free(&stats->programs);
	hashmap_free(&stats->interrupts);
	for (unsigned int i = 0; i < TRACE_MAX_CPUS; i++)
		free(tasks->cpus[i]);
	hashmap_free(&tasks->threads);
	hashmap_free(&tasks->ids);
	hashmap_free(&tasks->calls);
	trace_threads_free(&tasks->names);
	free(tasks);
	free(stats);
}
