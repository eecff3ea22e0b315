// SPDX-License-Identifier: GPL-2.0
/* Forks, execs, and the tasks that LTTng lists as it starts. */
#include <sched.h>

#include "import/machine.h"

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

void play_fork(struct replay *replay, struct cpu *cpu, const struct foreign *event)
{
	struct task *parent = cpu->running, *child;
	__u32 tid = event->args[0];

	if (!tid || tid == tid_on(cpu))
		return;
	child = task_create(replay, tid);
	task_name(child, event->comms[0]);
	find_process(child, parent, event->args[1]);
	keep_event(replay, cpu, (struct event){
		.type = SKETCH_EV_FORK, .args = { tid, child->thread.tgid } });
	if (parent) {
		child->is_kernel = parent->is_kernel;
		child->has_own_name = parent->has_own_name;
		parent->clone_flags = UNKNOWN;
	}
	task_announce(replay, cpu, child);
	task_begin(replay, cpu, child, SKE_NEW, replay->now_ns);
	child->thread.wakeup.kind = SKETCH_KIND_FORK;
	if (parent)
		ske_fork(&cpu->engine, &parent->thread, &child->thread,
			 cpu->engine.slicing && !child->is_kernel, replay->now_ns);
}

/* If its fork was not recorded, this tells when a new task began to queue. */
void play_first_wakeup(struct replay *replay, struct cpu *cpu, const struct foreign *event)
{
	__u32 tid = event->args[0];
	struct task *task;

	if (!tid || task_find(replay, tid))
		return;
	task = task_get(replay, cpu, tid, event->comms[0]);
	task_begin(replay, cpu, task, SKE_NEW, replay->now_ns);
	task->thread.wakeup.kind = SKETCH_KIND_FORK;
}

void play_exec(struct replay *replay, struct cpu *cpu, const struct foreign *event)
{
	const char *slash = memrchr(event->text, '/', event->size);
	const char *name = slash ? slash + 1 : event->text;
	struct task *task = cpu->running;

	keep_event(replay, cpu, (struct event){
		.type = SKETCH_EV_EXEC, .args = { event->args[0] },
		.data = event->text, .size = event->size });
	if (!task)
		return;
	copy_name(task->comm, sizeof(task->comm), name, event->text + event->size - name);
	task->is_kernel = false;
	task->has_own_name = true;
	task->has_tgid = true;
	task->thread.tgid = task->thread.tid;
	task_announce(replay, cpu, task);
}

void play_listed_task(struct replay *replay, struct cpu *cpu, const struct foreign *event)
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
	task_announce(replay, cpu, task);
	replay->saw_tgid = true;
}
