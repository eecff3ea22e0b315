// SPDX-License-Identifier: GPL-2.0
/* Who has each CPU. */
#include "import/machine.h"

#define SURVEYED_CPUS	64

static void occupy(struct replay *replay, struct cpu *cpu, struct task *task)
{
	cpu->is_known = true;
	cpu->running = task;
	cpu->busy_since = replay->now_ns;
	if (!task)
		cpu->engine.history.idle.since = replay->now_ns;
}

static void release(struct cpu *cpu, __u64 until)
{
	if (cpu->running)
		cpu->busy_ns += span(cpu->busy_since, until);
	else
		ske_history_wake(&cpu->engine.history, until);
	cpu->running = NULL;
	cpu->is_known = false;
	cpu->in_irq = false;
	cpu->in_softirq = false;
	cpu->in_timer = false;
	cpu->device_ns = 0;
}

/* What the CPU did after its last event is not known. */
void cpu_vacate(struct replay *replay, struct cpu *cpu)
{
	struct task *task = cpu->running;

	release(cpu, cpu->last_ns);
	if (task)
		task_suspend(replay, task);
}

/* A wait of no length, whose start was not seen, tells the reader that a run begins here. */
static void begin_running(struct replay *replay, struct cpu *cpu, struct task *task, __u16 behind)
{
	if (!saw(replay, SKETCH_EV_SWITCH)) {
		task_begin(replay, cpu, task, SKE_RUNNING, replay->now_ns);
		return;
	}
	task_begin(replay, cpu, task, SKE_BLOCKED, replay->now_ns);
	ske_switch_in(&cpu->engine, &task->thread, behind, replay->now_ns);
}

/* Believe an event that says whose it is, even if no switch to that task was seen. */
void cpu_adopt(struct replay *replay, struct cpu *cpu, const struct foreign *event)
{
	const char *comm = event->type == SKETCH_EV_SWITCH ? event->comms[0] : event->comm;
	struct task *task = NULL;

	if (event->tid == EVENT_NO_TID || event->tid == tid_on(cpu))
		return;
	replay->counters[LOST_SWITCHES] += cpu->is_known && saw(replay, SKETCH_EV_SWITCH);
	cpu_vacate(replay, cpu);
	if (event->tid) {
		task = task_find(replay, event->tid);
		task = task_get(replay, cpu, event->tid, task && task->comm[0] ? "" : comm);
		begin_running(replay, cpu, task, SKETCH_TIER_NONE);
	}
	occupy(replay, cpu, task);
}

/* With no masks, every CPU that is known to have idled is taken as one that was allowed. */
static void survey_queue(struct replay *replay, struct cpu *cpu, const struct task *task,
			 struct ske_queue_evidence survey)
{
	__u32 cpus = replay->hello.cpus;
	struct sketch_queue queue = {
		.header.flags = task->is_kernel ? SKETCH_QUEUE_KERNEL : 0,
		.prio = ske_prio_byte(task->thread.prio),
		.nr_allowed = cpus,
		.mask = cpus < 64 ? (1ULL << cpus) - 1 : ~0ULL,
		.idle_cpu = cpu->engine.id,
	};

	for (__u32 i = 0; i < min(cpus, SURVEYED_CPUS); i++) {
		const struct cpu *other = replay->cpus[replay->survey_start++ % cpus];
		__u64 idled;

		if (!other || other == cpu)
			continue;
		idled = ske_history_idled(&other->engine.history, survey.from, survey.until);
		if (idled > survey.inside_ns) {
			survey.inside_ns = idled;
			queue.idle_cpu = other->engine.id;
		}
	}
	ske_queue_explain(&cpu->engine, &task->thread, &survey, &queue);
}

static struct ske_runner switch_out(struct replay *replay, struct cpu *cpu,
				    const struct foreign *event)
{
	enum sketch_trace_state state = event->args[1];
	struct task *task = cpu->running;
	struct ske_runner runner = {};
	struct ske_thread *thread;

	release(cpu, replay->now_ns);
	if (!task)
		return runner;
	thread = &task->thread;
	thread->prio = event->args[4];
	runner = (struct ske_runner){ thread->tid, thread->tgid, thread->ctx.tier,
				      ske_prio_byte(thread->prio) };
	task->is_uninterruptible = state == SKETCH_STATE_DISK;
	ske_switch_out(&cpu->engine, thread, state != SKETCH_STATE_RUNNABLE, replay->now_ns);
	if (state == SKETCH_STATE_DEAD) {
		task->is_exiting = true;
		task_remove(replay, task);
	}
	return runner;
}

static void switch_in(struct replay *replay, struct cpu *cpu, struct task *task,
		      struct ske_runner last)
{
	struct ske_thread *thread = &task->thread;
	bool was_preempted = thread->state == SKE_QUEUED;
	struct ske_switch_info turn;

	if (!task_is_known(replay, task) || thread->state == SKE_RUNNING) {
		replay->lender.counters[SKE_LOST_WAITS] += task->is_live;
		begin_running(replay, cpu, task, last.tier);
		return;
	}
	/* Where it ran before the recording is unknown. */
	if (thread->partial)
		thread->cpu = cpu->engine.id;
	task_mark_busy(replay, task);
	turn = ske_switch_in(&cpu->engine, thread, last.tier, replay->now_ns);
	if (turn.queued_ns >= SKETCH_QUEUE_MIN_NS)
		survey_queue(replay, cpu, task, (struct ske_queue_evidence){
			.from = replay->now_ns - turn.queued_ns, .until = replay->now_ns,
			.last = last, .moved = was_preempted && turn.last_cpu != thread->cpu });
}

void play_switch(struct replay *replay, struct cpu *cpu, const struct foreign *event)
{
	__u32 tid = event->args[0];
	struct ske_runner last;
	struct task *next;

	if (cpu->running)
		task_get(replay, cpu, tid_on(cpu), event->comms[0]);
	if (tid)
		task_get(replay, cpu, tid, event->comms[1]);
	keep_event(replay, cpu, (struct event){
		.type = SKETCH_EV_SWITCH, .args = { tid, event->args[1], event->args[2] } });
	last = switch_out(replay, cpu, event);
	/* Looked up again: in a damaged recording, the one that has just died may come next. */
	next = tid ? task_get(replay, cpu, tid, event->comms[1]) : NULL;
	if (next) {
		next->thread.prio = event->args[2];
		switch_in(replay, cpu, next, last);
	}
	occupy(replay, cpu, next);
}
