// SPDX-License-Identifier: GPL-2.0
/* Replays context switches and wake-ups. */
#include "import/replay.h"

#define SCANNED_CPUS	64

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
void cpu_forget_task(struct replay *replay, struct cpu *cpu)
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
void cpu_sync_task(struct replay *replay, struct cpu *cpu, const struct raw_event *event)
{
	const char *comm = event->type == SKETCH_EV_SWITCH ? event->comms[0] : event->comm;
	struct task *task = NULL;

	if (event->tid == EVENT_NO_TID || event->tid == tid_on(cpu))
		return;
	replay->counters[LOST_SWITCHES] += cpu->is_known && saw(replay, SKETCH_EV_SWITCH);
	cpu_forget_task(replay, cpu);
	if (event->tid) {
		task = task_find(replay, event->tid);
		task = task_get(replay, cpu, event->tid, task && task->comm[0] ? "" : comm);
		begin_running(replay, cpu, task, SKETCH_TIER_NONE);
	}
	occupy(replay, cpu, task);
}

/* Affinity masks are not recorded, so the task is taken to be allowed on every CPU. */
static void explain_queueing(struct replay *replay, struct cpu *cpu, const struct task *task,
			     struct ske_queue_evidence evidence)
{
	__u32 cpus = replay->hello.cpus;
	struct sketch_queue queue = {
		.header.flags = task->is_kernel ? SKETCH_QUEUE_KERNEL : 0,
		.prio = ske_prio_byte(task->thread.prio),
		.nr_allowed = cpus,
		.mask = cpus < 64 ? (1ULL << cpus) - 1 : ~0ULL,
		.idle_cpu = cpu->engine.id,
	};

	for (__u32 i = 0; i < min(cpus, SCANNED_CPUS); i++) {
		const struct cpu *other = replay->cpus[replay->scan_start++ % cpus];
		__u64 idled;

		if (!other || other == cpu)
			continue;
		idled = ske_history_idled(&other->engine.history, evidence.from, evidence.until);
		if (idled > evidence.inside_ns) {
			evidence.inside_ns = idled;
			queue.idle_cpu = other->engine.id;
		}
	}
	ske_queue_explain(&cpu->engine, &task->thread, &evidence, &queue);
}

static struct ske_runner switch_out(struct replay *replay, struct cpu *cpu,
				    const struct raw_event *event)
{
	enum sketch_trace_state state = event->args[1];
	struct task *task = cpu->running;
	struct ske_runner runner = {};
	struct ske_thread *thread;

	release(cpu, replay->now_ns);
	if (!task)
		return runner;
	thread = &task->thread;
	ske_event_switch_out(&cpu->engine, thread, event->args[4], state != SKETCH_STATE_RUNNABLE,
			     replay->now_ns);
	runner = (struct ske_runner){ thread->tid, thread->tgid, thread->ctx.tier,
				      ske_prio_byte(thread->prio) };
	task->is_uninterruptible = state == SKETCH_STATE_DISK;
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
	struct ske_switch_info info;

	if (!task_is_known(replay, task) || thread->state == SKE_RUNNING) {
		replay->shared.counters[SKE_LOST_WAITS] += task->is_live;
		begin_running(replay, cpu, task, last.tier);
		return;
	}
	/* Where it ran before the recording is unknown. */
	if (thread->partial)
		thread->cpu = cpu->engine.id;
	task_mark_busy(replay, task);
	info = ske_switch_in(&cpu->engine, thread, last.tier, replay->now_ns);
	if (info.queued_ns >= SKETCH_QUEUE_MIN_NS)
		explain_queueing(replay, cpu, task, (struct ske_queue_evidence){
			.from = replay->now_ns - info.queued_ns, .until = replay->now_ns,
			.last = last, .moved = was_preempted && info.last_cpu != thread->cpu });
}

void play_switch(struct replay *replay, struct cpu *cpu, const struct raw_event *event)
{
	__u32 tid = event->args[0];
	struct ske_runner last;
	struct task *next;

	if (cpu->running)
		task_get(replay, cpu, tid_on(cpu), event->comms[0]);
	if (tid)
		task_get(replay, cpu, tid, event->comms[1]);
	write_event(replay, cpu, (struct event){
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

/* A completion wakes its waiter at once. An older one was for another task. */
#define COMPLETION_NS	(2 * MSEC)

static bool syscalls_match(const struct task *waker, const struct task *wakee)
{
	const struct ske_op *from = &waker->thread.op, *to = &wakee->thread.op;

	if (from->type == SKE_OP_FUTEX_WAKE && to->type == SKE_OP_FUTEX_WAIT)
		return to->in.label == from->out.label || to->in.label == from->in.label;
	return waker->is_exiting && to->type == SKE_OP_CHILD;
}

/* The task on the CPU is the waker only if it is known not to have been interrupted. */
static enum ske_wake_source source_of(const struct replay *replay, const struct cpu *cpu,
				      const struct task *wakee, const struct raw_event *event)
{
	bool is_waking = event->type == SKETCH_EV_WAKING;
	enum context context = event->context;

	if (cpu->in_timer)
		return SKE_FROM_TIMER;
	if ((cpu->is_known && !cpu->running) ||
	    (context == CONTEXT_UNKNOWN && (cpu->in_irq || cpu->in_softirq)))
		context = CONTEXT_INTERRUPT;
	/* sched_wakeup may come from the interrupt by which another CPU passed it on. */
	if (context == CONTEXT_INTERRUPT)
		return is_waking ? SKE_FROM_INTERRUPT : SKE_FROM_UNKNOWN;
	if (cpu->running && (context == CONTEXT_TASK || (is_waking && sees_interrupts(replay)) ||
			     syscalls_match(cpu->running, wakee)))
		return SKE_FROM_TASK;
	return SKE_FROM_UNKNOWN;
}

static void wake(struct replay *replay, struct cpu *cpu, struct task *wakee,
		 const struct raw_event *event)
{
	struct ske_wake_facts facts = {
		.source = source_of(replay, cpu, wakee, event),
		.wakee_serves_interrupts =
			wakee->is_kernel && !after_prefix(wakee->comm, "kworker"),
	};
	struct task *waker = cpu->running;
	__u8 op;

	if (wakee->is_uninterruptible) {
		facts.how =
			SKE_WAKE_UNINTERRUPTIBLE | (wakee->is_reclaiming ? SKE_WAKE_MEMSTALL : 0);
		if (cpu->device_ns && replay->now_ns - cpu->device_ns < COMPLETION_NS &&
		    !cpu->in_timer) {
			facts.how |= SKE_WAKE_IOWAIT;
			facts.device = cpu->device;
		}
	}
	if (facts.source != SKE_FROM_TASK) {
		ske_event_wakeup(NULL, NULL, &wakee->thread, facts, replay->now_ns);
		return;
	}
	facts.waker_is_exiting = waker->is_exiting;
	op = waker->thread.op.type;
	/* All descriptors look alike, so a read must not seem to have made room for a poller. */
	if (op == SKE_OP_RECEIVE)
		waker->thread.op.type = SKE_OP_NONE;
	/* Else each waker would seem to have a futex of its own. */
	if (!waker->has_tgid)
		waker->thread.op.flags |= SKE_OPF_SHARED;
	ske_event_wakeup(&cpu->engine, &waker->thread, &wakee->thread, facts, replay->now_ns);
	waker->thread.op.type = op;
}

void play_wakeup(struct replay *replay, struct cpu *cpu, const struct raw_event *event)
{
	__u32 tid = event->args[0];
	struct task *wakee;

	if (!tid || (event->type == RAW_WAKEUP && saw(replay, SKETCH_EV_WAKING)))
		return;
	wakee = task_get(replay, cpu, tid, event->comms[0]);
	write_event(replay, cpu, (struct event){ .type = SKETCH_EV_WAKING, .args = { tid } });
	if (wakee == cpu->running)
		return;
	if (!task_is_known(replay, wakee))
		task_begin(replay, cpu, wakee, SKE_BLOCKED,
			   max(wakee->unknown_until, replay->gap_ns));
	wake(replay, cpu, wakee, event);
}
