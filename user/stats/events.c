// SPDX-License-Identifier: GPL-2.0
/*
 * What single events tell. The time between two events of a CPU belongs to whoever had it. Whether
 * that was in user space is only settled by the thread's next system call event, an entry proving
 * that it was and an exit that it was not. That holds at the start, and after a loss, too.
 */
#include <string.h>

#include "stats/tasks.h"

#define MAX_NESTING	2	/* a hard interrupt in a soft one */

struct cpu_stats {
	__u64 last_ns;
	__u32 tid;
	struct task_stats *thread;	/* NULL if it idles, or if nobody knows who has it */
	struct handler {
		struct stats_interrupt *interrupt;	/* NULL if their table is full */
		bool soft;
		__u64 own_ns;
	} handlers[MAX_NESTING];
	unsigned int depth;
};

static void give_cpu(struct stats *stats, struct cpu_stats *cpu, __u32 tid, __u64 ns)
{
	if (tid == cpu->tid)
		return;
	cpu->tid = tid;
	cpu->thread = tid && tid != EVENT_NO_TID ? stats_task(stats, tid, ns) : NULL;
}

static void pass_time(struct stats *stats, struct cpu_stats *cpu, __u64 now_ns)
{
	struct task_stats *thread = cpu->thread;
	__u64 ns = span(cpu->last_ns, now_ns);

	if (cpu->depth) {
		cpu->handlers[cpu->depth - 1].own_ns += ns;
		stats->interrupt_ns += ns;
	}
	if (cpu->depth || thread)
		stats->tasks->busy_ns += ns;
	else if (!cpu->tid)
		stats->tasks->idle_ns += ns;
	if (thread) {
		thread->from[FROM_EVENTS].sums[STAT_CPU_NS] += ns;
		thread->from[FROM_EVENTS].sums[STAT_INTERRUPT_NS] += cpu->depth ? ns : 0;
		thread->unsettled_ns += cpu->depth ? 0 : ns;
		stats_spread(stats, thread->from[FROM_EVENTS].periods,
			     offsetof(struct stats_period, cpu_ns), ns, cpu->last_ns, now_ns);
	}
	cpu->last_ns = now_ns;
}

/* Returns the time that was settled. */
static __u64 settle(struct task_stats *thread, enum mode was, enum mode now)
{
	__u64 ns = thread->unsettled_ns;

	thread->from[FROM_EVENTS].sums[was == MODE_KERNEL ? STAT_KERNEL_NS : STAT_USER_NS] += ns;
	thread->unsettled_ns = 0;
	thread->mode = now;
	return ns;
}

static void abandon_call(struct stats *stats, struct task_stats *thread)
{
	stats->calls_open += thread->call.is_open;
	thread->call.is_open = false;
}

static void enter_call(struct stats *stats, struct task_stats *thread, const struct event *event)
{
	settle(thread, MODE_USER, MODE_KERNEL);
	abandon_call(stats, thread);
	thread->call = (struct open_call){
		.is_open = true, .call = event->args[0], .since_ns = event->time_ns,
		.gaps = stats->tasks->gaps,
	};
}

static void exit_call(struct stats *stats, struct task_stats *thread, const struct event *event)
{
	__u64 cpu_ns = settle(thread, MODE_KERNEL, MODE_USER);
	struct open_call *open = &thread->call;
	struct syscall_stats *call;

	if (!open->is_open) {
		stats->calls_open++;
		return;
	}
	open->is_open = false;
	/* While out of sight it may have run where events were lost, and be in another call now. */
	if (open->slept && open->gaps != stats->tasks->gaps) {
		stats->calls_in_doubt++;
		return;
	}
	call = stats_syscall(stats, FROM_EVENTS, thread, open->call);
	durations_add(&call->durations, span(open->since_ns, event->time_ns));
	call->cpu_ns += cpu_ns;
	call->errors += call_errno(event) != 0;
	call->last_error = call_errno(event) ?: call->last_error;
	thread->from[FROM_EVENTS].sums[STAT_CALLS]++;
	thread->from[FROM_EVENTS].sums[STAT_ERRORS] += call_errno(event) != 0;
	thread->from[FROM_EVENTS].periods[stats_period_at(stats, event->time_ns)].calls++;
}

static void leave_cpu(struct stats *stats, struct task_stats *thread, const struct event *event)
{
	enum sketch_trace_state state = event->args[1];

	thread->from[FROM_EVENTS].sums[STAT_SWITCHES]++;
	thread->from[FROM_EVENTS].periods[stats_period_at(stats, event->time_ns)].switches++;
	thread->call.slept = true;
	thread->who = *trace_thread(&stats->tasks->names, thread->key.id);
	/* Only the kernel sleeps, so this is one of its threads or is inside a long call. */
	if (thread->mode == MODE_UNKNOWN &&
	    (state == SKETCH_STATE_SLEEPING || state == SKETCH_STATE_OTHER))
		thread->mode = MODE_KERNEL;
}

/* Whichever thread calls exec returns from it as the leader. */
static void follow_exec(struct stats *stats, struct task_stats *leader, const struct event *event)
{
	struct task_stats *caller = stats_find_task(stats, event->args[0], event->time_ns);

	if (!event->args[0] || !caller || caller == leader)
		return;
	abandon_call(stats, leader);
	leader->call = caller->call;
	caller->call.is_open = false;
}

static void begin_child(struct stats *stats, __u32 tid, __u64 ns)
{
	struct task_stats *child;

	stats_fork(stats, tid, ns);
	child = stats_task(stats, tid, ns);
	settle(child, child->mode, MODE_UNKNOWN);
	abandon_call(stats, child);
}

static void take_thread_event(struct stats *stats, struct task_stats *thread,
			      const struct event *event)
{
	switch (event->type) {
	case SKETCH_EV_ENTER:
		enter_call(stats, thread, event);
		break;
	case SKETCH_EV_EXIT:
		exit_call(stats, thread, event);
		break;
	case SKETCH_EV_FAULT:
		thread->from[FROM_EVENTS].sums[STAT_FAULTS]++;
		break;
	case SKETCH_EV_SWITCH:
		leave_cpu(stats, thread, event);
		break;
	case SKETCH_EV_EXEC:
		follow_exec(stats, thread, event);
		break;
	case SKETCH_EV_TASK_EXIT:
		settle(thread, thread->mode, MODE_KERNEL);
		thread->who = *trace_thread(&stats->tasks->names, thread->key.id);
		break;
	}
}

static void enter_handler(struct stats *stats, struct cpu_stats *cpu, const struct event *event)
{
	bool soft = event->type == SKETCH_EV_SOFTIRQ_ENTRY;
	struct interrupt_key key = { event->args[0], soft };
	struct stats_interrupt *interrupt =
		hashmap_get_within(&stats->interrupts, MAX_INTERRUPTS, key);

	/* Nothing but a hard interrupt nests, and not in another: any other exit was never seen. */
	cpu->depth = !soft && cpu->depth && cpu->handlers[0].soft;
	cpu->handlers[cpu->depth++] = (struct handler){ .interrupt = interrupt, .soft = soft };
	stats->folded += !interrupt;
	if (interrupt && event->size && !interrupt->name[0])
		memcpy(interrupt->name, event->data, min(event->size, sizeof(interrupt->name) - 1));
}

static void exit_handler(struct cpu_stats *cpu, bool soft)
{
	const struct handler *handler;

	if (!cpu->depth || cpu->handlers[soft ? 0 : cpu->depth - 1].soft != soft)
		return;
	cpu->depth = soft ? 0 : cpu->depth - 1;
	handler = &cpu->handlers[cpu->depth];
	if (handler->interrupt)
		durations_add(&handler->interrupt->durations, handler->own_ns);
}

/* The time since the CPU's last event is nobody's that is known. */
static void skip_gap(struct stats *stats, struct cpu_stats *cpu, const struct event *event)
{
	stats->tasks->gaps += !is_filter_gap(event);
	if (cpu->thread) {
		settle(cpu->thread, cpu->thread->mode, MODE_UNKNOWN);
		cpu->thread->call.slept = true;
	}
	cpu->last_ns = event->time_ns;
	cpu->depth = 0;
}

static struct cpu_stats *cpu_of(struct stats *stats, const struct event *event)
{
	struct stats_tasks *tasks = stats->tasks;
	struct cpu_stats **cpu = &tasks->cpus[event->cpu];

	if (*cpu)
		return *cpu;
	*cpu = must_zalloc(1, sizeof(**cpu));
	/* The module begins on every CPU at once. Other tracers' rings reach back unevenly. */
	(*cpu)->last_ns = stats->capture->facts.recorder ? tasks->first_event_ns : event->time_ns;
	return *cpu;
}

void stats_take_event(void *data, const struct event *event)
{
	struct stats *stats = data;
	struct stats_tasks *tasks = stats->tasks;
	struct cpu_stats *cpu;

	trace_threads_see(&tasks->names, event);
	if (event->type == SKETCH_EV_THREAD)
		return;
	stats->events[event->type]++;
	tasks->first_event_ns = tasks->first_event_ns ?: event->time_ns;
	tasks->last_event_ns = event->time_ns;
	cpu = cpu_of(stats, event);
	if (event->type == SKETCH_EV_LOST)
		skip_gap(stats, cpu, event);
	give_cpu(stats, cpu, event->tid, event->time_ns);
	pass_time(stats, cpu, event->time_ns);
	if (cpu->thread)
		take_thread_event(stats, cpu->thread, event);

	if (event->type == SKETCH_EV_IRQ_ENTRY || event->type == SKETCH_EV_SOFTIRQ_ENTRY) {
		enter_handler(stats, cpu, event);
	} else if (event->type == SKETCH_EV_IRQ_EXIT || event->type == SKETCH_EV_SOFTIRQ_EXIT) {
		exit_handler(cpu, event->type == SKETCH_EV_SOFTIRQ_EXIT);
	} else if (event->type == SKETCH_EV_FORK) {
		begin_child(stats, event->args[0], event->time_ns);
	} else if (event->type == SKETCH_EV_SWITCH) {
		cpu->depth = 0;
		give_cpu(stats, cpu, event->args[0], event->time_ns);
	}
}

void stats_end_events(struct stats *stats)
{
	struct stats_tasks *tasks = stats->tasks;
	struct task_stats *thread;

	for (unsigned int i = 0; i < TRACE_MAX_CPUS; i++) {
		if (!tasks->cpus[i])
			continue;
		/* A handler with no exit would seem to last for the rest of the capture. */
		if (!tasks->cpus[i]->depth)
			pass_time(stats, tasks->cpus[i], tasks->last_event_ns);
	}
	hashmap_for_each(thread, &tasks->threads) {
		settle(thread, thread->mode, thread->mode);
		abandon_call(stats, thread);
	}
}
