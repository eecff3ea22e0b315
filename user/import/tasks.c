// SPDX-License-Identifier: GPL-2.0
/* The table of tasks, and the events that create and name them. */
#include <sched.h>
#include <stdlib.h>

#include "import/replay.h"
#include "kmod/export/text.h"

/* Few recordings say which threads are the kernel's. A star stands for any ending. */
static bool has_kernel_name(const char *comm)
{
	static const char *const names[] = {
		"kworker/*", "ksoftirqd/*", "migration/*", "watchdog/*", "cpuhp/*", "irq/*",
		"rcu_*", "rcuo*", "rcub/*", "rcuc/*", "ktimers/*", "idle_inject/*", "kswapd*",
		"kcompactd*", "jbd2/*", "xfsaild/*", "kjournald", "mmcqd/*", "sugov:*", "scsi_eh_*",
		"napi/*", "sketchd/*", "kthreadd", "khugepaged", "khungtaskd", "kauditd", "ksmd",
		"oom_reaper", "kdevtmpfs", "watchdogd",
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		size_t length = strcspn(names[i], "*");

		if (!strncmp(comm, names[i], length) && (names[i][length] || !comm[length]))
			return true;
	}
	return false;
}

static struct task **place_of(struct replay *replay, __u32 tid)
{
	struct task **place = &replay->tasks[(ske_hash64(tid) >> 32) % MAX_TASKS];

	while (*place && (*place)->thread.tid != tid)
		place = &(*place)->next;
	return place;
}

struct task *task_find(struct replay *replay, __u32 tid)
{
	return *place_of(replay, tid);
}

/* Replaces any task that had the id. It has no name yet. */
static struct task *task_create(struct replay *replay, __u32 tid)
{
	struct task *task = task_find(replay, tid);

	if (task)
		task_remove(replay, task);
	task = must_zalloc(1, sizeof(*task));
	ske_list_init(&task->busy);
	task->thread.tid = tid;
	task->thread.tgid = tid;
	task->clone_flags = UNKNOWN;
	task->exit_status = UNKNOWN;
	task->unknown_until = replay->first_ns;
	*place_of(replay, tid) = task;
	replay->nr_tasks++;
	return task;
}

static void task_name(struct task *task, const char *comm)
{
	copy_name(task->comm, sizeof(task->comm), comm, sizeof(task->comm));
	task->is_kernel |= has_kernel_name(comm);
	task->has_own_name = false;
}

/* Set its tier, and write its names and ids. Call it whenever they change. */
void task_publish(struct replay *replay, const struct cpu *cpu, struct task *task)
{
	struct ske_thread *thread = &task->thread;
	char name[SKETCH_NAME_LEN] = "[unknown]";

	if (task->comm[0])
		memcpy(name, task->comm, sizeof(name));
	if (!task->has_own_name)
		ske_strip_index(name, task->is_kernel);
	thread->ctx.tier = stream_tier(&replay->stream, name, task->is_kernel);
	replay->shared.counters[SKE_FOLDED_TIERS] += thread->ctx.tier == SKETCH_TIER_OTHER;
	write_event(replay, cpu, (struct event){
		.type = SKETCH_EV_THREAD, .args = { thread->tid, thread->tgid, thread->ctx.tier },
		.data = task->comm, .size = strlen(task->comm) });
}

/* @comm is its name at this moment, or empty. */
struct task *task_get(struct replay *replay, const struct cpu *cpu, __u32 tid, const char *comm)
{
	struct task *task = task_find(replay, tid);

	if (task && (!comm[0] || !strcmp(comm, task->comm)))
		return task;
	task = task ?: task_create(replay, tid);
	task_name(task, comm);
	task_publish(replay, cpu, task);
	return task;
}

void task_mark_busy(struct replay *replay, struct task *task)
{
	if (ske_list_empty(&task->busy))
		ske_list_append(&replay->busy, &task->busy);
}

/* Tell the reader of an end of a run that no wait record shows. */
void task_write_edge(struct replay *replay, const struct task *task, __u16 flags, __u16 behind,
		     __u64 ns)
{
	const struct ske_thread *thread = &task->thread;
	struct ske_ring *ring = replay->shared.default_ring;

	engine_stitch(replay, true);
	*(struct sketch_wait *)ske_ring_at(ring, ring->head) = (struct sketch_wait){
		.header = { SKETCH_REC_WAIT, SKETCH_WAIT_PARTIAL | flags,
			    sizeof(struct sketch_wait) },
		.tier = thread->ctx.tier, .behind_tier = behind,
		.tid = thread->tid, .tgid = thread->tgid, .prio = ske_prio_byte(thread->prio),
		.cpu = thread->cpu, .last_cpu = thread->cpu,
		.start_ns = ns, .woken_ns = ns, .ran_ns = ns,
	};
	ske_ring_commit(ring, sizeof(struct sketch_wait));
}

/* What it does from here on is not known, until task_begin(). */
void task_suspend(struct replay *replay, struct task *task)
{
	struct ske_thread *thread = &task->thread;
	struct cpu *cpu = replay->cpus[thread->cpu];

	if (!task->is_live)
		return;
	ske_thread_end(&cpu->engine, thread, task->is_exiting, cpu->last_ns);
	if (thread->state == SKE_RUNNING && saw(replay, SKETCH_EV_SWITCH))
		task_write_edge(replay, task, SKETCH_WAIT_LAST | SKETCH_WAIT_NO_SWITCH,
				SKETCH_TIER_NONE, cpu->last_ns);
	else if (thread->state != SKE_RUNNING && thread->state != SKE_NEW && !thread->partial)
		task_write_edge(replay, task, SKETCH_WAIT_LAST, SKETCH_TIER_NONE, thread->since);
	task->is_live = false;
	task->unknown_until = replay->now_ns;
	ske_list_remove(&task->busy);
	ske_list_init(&task->busy);
	if (cpu->running == task)
		cpu_forget_task(replay, cpu);
	engine_stitch(replay, true);
}

static void task_reset(struct replay *replay, struct task *task)
{
	struct ske_thread *thread = &task->thread;

	task_suspend(replay, task);
	*thread = (struct ske_thread){
		.tid = thread->tid, .tgid = thread->tgid, .ctx.tier = thread->ctx.tier,
		.prio = thread->prio ?: 120, .moves = thread->moves,
	};
	task->is_live = true;
	task->is_uninterruptible = false;
	task->is_woken = false;
	task->known_ns = replay->now_ns;
	task_mark_busy(replay, task);
}

/* Start its accounting afresh. Nothing is assumed about the time before. */
void task_begin(struct replay *replay, struct cpu *cpu, struct task *task, enum ske_run_state state,
		__u64 since)
{
	task_reset(replay, task);
	task->thread.partial = state == SKE_BLOCKED;
	ske_thread_init(&cpu->engine, &task->thread, state, since);
}

void task_remove(struct replay *replay, struct task *task)
{
	task_suspend(replay, task);
	*place_of(replay, task->thread.tid) = task->next;
	replay->nr_tasks--;
	free(task);
}

void tasks_visit(struct replay *replay, void (*visit)(struct replay *replay, struct task *task))
{
	for (size_t i = 0; i < MAX_TASKS; i++) {
		for (struct task *task = replay->tasks[i], *next; task; task = next) {
			next = task->next;
			visit(replay, task);
		}
	}
}

static void evict(struct replay *replay, struct task *task)
{
	if (task->is_live && task->thread.state == SKE_RUNNING)
		return;
	task_remove(replay, task);
	replay->shared.counters[SKE_FOLDED_THREADS]++;
}

/* Between events. A full table forgets every task that is on no CPU. */
void tasks_make_room(struct replay *replay)
{
	if (replay->nr_tasks < MAX_TASKS)
		return;
	tasks_visit(replay, evict);
	replay->gap_ns = replay->now_ns;
}

#define LTTNG_KERNEL_THREAD	1

static void find_process(struct task *child, const struct task *parent, __s64 tgid)
{
	if (tgid > 0) {
		child->thread.tgid = tgid;
		child->has_tgid = true;
	} else if (parent && parent->clone_flags != UNKNOWN) {
		bool is_thread = parent->clone_flags & CLONE_THREAD;

		child->thread.tgid = is_thread ? parent->thread.tgid : child->thread.tid;
		child->has_tgid = !is_thread || parent->has_tgid;
	}
}

void play_fork(struct replay *replay, struct cpu *cpu, const struct raw_event *event)
{
	struct task *parent = cpu->running, *child;
	__u32 tid = event->args[0];

	if (!tid || tid == tid_on(cpu))
		return;
	child = task_create(replay, tid);
	task_name(child, event->comms[0]);
	find_process(child, parent, event->args[1]);
	write_event(replay, cpu, (struct event){
		.type = SKETCH_EV_FORK, .args = { tid, child->thread.tgid } });
	if (parent) {
		child->is_kernel = parent->is_kernel;
		child->is_32_bit = parent->is_32_bit;
		child->has_own_name = parent->has_own_name;
		parent->clone_flags = UNKNOWN;
	}
	task_publish(replay, cpu, child);
	task_reset(replay, child);
	if (parent)
		ske_event_fork(&cpu->engine, &parent->thread, &child->thread, !child->is_kernel,
			       replay->now_ns);
	else
		ske_event_new_thread(&cpu->engine, &child->thread, replay->now_ns);
}

/* If its fork was not recorded, this tells when a new task began to queue. */
void play_first_wakeup(struct replay *replay, struct cpu *cpu, const struct raw_event *event)
{
	__u32 tid = event->args[0];
	struct task *task;

	if (!tid || task_find(replay, tid))
		return;
	task = task_get(replay, cpu, tid, event->comms[0]);
	task_reset(replay, task);
	ske_event_new_thread(&cpu->engine, &task->thread, replay->now_ns);
}

void play_exec(struct replay *replay, struct cpu *cpu, const struct raw_event *event)
{
	const char *slash = memrchr(event->text, '/', event->size);
	const char *name = slash ? slash + 1 : event->text;
	struct task *task = cpu->running;

	write_event(replay, cpu, (struct event){
		.type = SKETCH_EV_EXEC, .args = { event->args[0] },
		.data = event->text, .size = event->size });
	if (!task)
		return;
	copy_name(task->comm, sizeof(task->comm), name, event->text + event->size - name);
	task->is_kernel = false;
	task->has_own_name = true;
	task->has_tgid = true;
	task->thread.tgid = task->thread.tid;
	task_publish(replay, cpu, task);
}

void play_statedump(struct replay *replay, struct cpu *cpu, const struct raw_event *event)
{
	__u32 tid = event->args[0];
	struct task *task;

	if (!tid)
		return;
	task = task_find(replay, tid) ?: task_create(replay, tid);
	if (!task->comm[0])
		task_name(task, event->comms[0]);
	task->is_kernel |= event->args[2] == LTTNG_KERNEL_THREAD;
	find_process(task, NULL, event->args[1]);
	task_publish(replay, cpu, task);
	replay->saw_tgid = true;
}
