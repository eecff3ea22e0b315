// SPDX-License-Identifier: GPL-2.0
/*
 * Collects the evidence on a long run queue wait, for engine/queueing.c: the task's
 * affinity, its group's throttling, and idle CPUs.
 */
#include <linux/cpumask.h>
#include <linux/pid.h>

#include "tasks.h"

/* The run queue is locked, so a large machine is only sampled. */
#define SAMPLED_CPUS	8

static const struct ske_history *history_of(unsigned int cpu)
{
	return &per_cpu_ptr(ske_cpus, cpu)->engine.history;
}

/* The first online CPU from @from on that is @inside the mask, or outside it. */
static unsigned int next_cpu(const struct cpumask *mask, bool inside, unsigned int from)
{
	for (; from < nr_cpu_ids; from = round_up(from + 1, BITS_PER_LONG)) {
		unsigned long bits = cpumask_bits(mask)[BIT_WORD(from)];

		bits = (inside ? bits : ~bits) & cpumask_bits(cpu_online_mask)[BIT_WORD(from)];
		bits >>= from % BITS_PER_LONG;
		if (bits)
			return from + __ffs(bits);
	}
	return nr_cpu_ids;
}

/* The longest idle time of any other sampled CPU that is @inside the mask, or outside it. */
static u64 most_idle(const struct ske_probe_cpu *cpu, const struct cpumask *mask, bool inside,
		     const struct ske_queue_evidence *evidence, u16 *which)
{
	unsigned int id = cpu->sample_start, first = nr_cpu_ids, i;
	u64 most = 0, idled;

	for (i = 0; i < SAMPLED_CPUS; i++, id++) {
		id = next_cpu(mask, inside, id);
		if (id >= nr_cpu_ids)
			id = next_cpu(mask, inside, 0);
		if (id >= nr_cpu_ids || id == first)
			break;
		if (!i)
			first = id;
		if (id == cpu->engine.id)
			continue;
		idled = ske_history_idled(history_of(id), evidence->from, evidence->until);
		if (idled > most) {
			most = idled;
			*which = id;
		}
	}
	return most;
}

static void describe_mask(const struct task_struct *task, struct sketch_queue *queue)
{
	unsigned int word;

	for (word = 0; word < BITS_TO_LONGS(nr_cpu_ids); word++) {
		unsigned long bits = cpumask_bits(&task->cpus_mask)[word] &
				     cpumask_bits(cpu_online_mask)[word];

		if (!bits)
			continue;
		if (!queue->nr_allowed) {
			queue->mask_base = word * BITS_PER_LONG;
			queue->mask = bits;
		}
		queue->nr_allowed += hweight_long(bits);
	}
}

static u8 priority_of(const struct task_struct *task)
{
	return task->policy == SCHED_IDLE && task->prio >= SKETCH_PRIO_REALTIME ?
	       SKETCH_PRIO_IDLE : ske_prio_byte(task->prio);
}

/**
 * ske_queue_collect_evidence - explain the time that a task has just spent queued
 * @cpu: this CPU, in the middle of a switch
 * @slot: the task's slot, already switched in
 * @task: the task
 * @prev: the task that had the CPU before
 * @info: the result of ske_switch_in()
 */
void ske_queue_collect_evidence(struct ske_probe_cpu *cpu, struct ske_slot *slot,
				struct task_struct *task, struct task_struct *prev,
				struct ske_switch_info info)
{
	const void *group = ske_task_group(task);
	const struct ske_thread *t = &slot->thread;
	struct ske_queue_evidence evidence = {
		.from = t->since - info.queued_ns,
		.until = t->since,
		.last = { prev->pid, prev->tgid, t->behind_tier, priority_of(prev) },
		.moved = slot->state == TASK_RUNNING && info.last_cpu != t->cpu,
	};
	struct sketch_queue queue = {
		.header.flags = slot->kernel ? SKETCH_QUEUE_KERNEL : 0,
		.pinned_by = READ_ONCE(slot->pinned_by),
		.prio = priority_of(task),
	};
	u16 outside_cpu = 0;

	if (t->muted)
		return;
	describe_mask(task, &queue);
	if (group)
		evidence.throttled_ns =
			max(ske_history_throttled(history_of(t->cpu), group),
			    ske_history_throttled(history_of(info.last_cpu), group));
	cpu->sample_start = next_cpu(cpu_online_mask, true, cpu->sample_start + SAMPLED_CPUS - 1) %
			    nr_cpu_ids;
	if (queue.nr_allowed > 1)
		evidence.inside_ns =
			most_idle(cpu, &task->cpus_mask, true, &evidence, &queue.idle_cpu);
	if (queue.nr_allowed < num_online_cpus())
		evidence.outside_ns =
			most_idle(cpu, &task->cpus_mask, false, &evidence, &outside_cpu);
	if (!evidence.inside_ns)
		queue.idle_cpu = evidence.moved && !evidence.outside_ns ? t->cpu : outside_cpu;
	ske_queue_explain(&cpu->engine, t, &evidence, &queue);
}

/* The thread's sched_setaffinity() has succeeded. */
void ske_affinity_set(struct ske_slot *slot, pid_t pid)
{
	struct ske_slot *target = slot;
	struct task_struct *task;

	if (pid) {
		rcu_read_lock();
		task = pid_task(find_vpid(pid), PIDTYPE_PID);
		target = task ? ske_task_find(task) : NULL;
		rcu_read_unlock();
	}
	if (target)
		WRITE_ONCE(target->pinned_by, slot->thread.ctx.tier);
}
