// SPDX-License-Identifier: GPL-2.0
/* The probes' state on each CPU. Every possible CPU has it, but for the rings' memory. */
#include <linux/cpu.h>
#include <linux/gfp.h>
#include <linux/smp.h>

#include "engine/objects.h"
#include "memory.h"
#include "params.h"
#include "remote.h"
#include "tasks.h"

#define MAX_INTERRUPTS	8

struct sk_probe_cpu __percpu *sk_cpus __read_mostly;

static struct sk_objects *objects;
static int cpus_hotplug_state;
static void (*kick_workers)(void) __read_mostly;
/* The CPUs that a view has yet to flush. Under the tracer's lock. */
static struct cpumask unflushed;

static void run_kick(struct irq_work *work)
{
	kick_workers();
}

/* A probe may hold the scheduler's locks, so an interrupt does the waking. */
static void queue_kick(struct sk_cpu *engine)
{
	irq_work_queue(&container_of(engine, struct sk_probe_cpu, engine)->kick);
}

static int prepare_cpu(unsigned int id)
{
	if (sk_rings_fill(id))
		pr_warn("no memory for the rings of CPU %u; its records count as lost\n", id);
	return 0;
}

/* The CPU runs nothing, and no probe is on it. */
static void end_busy_time(struct sk_probe_cpu *cpu, u64 now)
{
	if (cpu->running != &cpu->idle)
		cpu->busy_ns += sk_elapsed(cpu->busy_since, now);
	WRITE_ONCE(cpu->running, &cpu->idle);
}

/* Tracepoints do not fire on a CPU that is marked offline, so its last switch was not seen. */
static int bury_cpu(unsigned int id)
{
	struct sk_probe_cpu *cpu = per_cpu_ptr(sk_cpus, id);
	struct sk_slot *slot = cpu->running;
	u64 now = ktime_get_ns();

	end_busy_time(cpu, now);
	if (slot != &cpu->idle) {
		local_irq_disable();
		slot->state = TASK_PARKED;
		sk_switch_out(&this_cpu_ptr(sk_cpus)->engine, &slot->thread, true, now);
		sk_slot_release(slot);
		local_irq_enable();
	}
	sk_history_clear(&cpu->engine.history, now);
	return 0;
}

/* No probe may be running. */
int sk_cpus_grow_objects(u32 size)
{
	struct sk_objects *larger = sk_objects_create(size);
	unsigned int id;

	if (!larger)
		return -ENOMEM;
	larger->count_unread = sk_pipe_count_unread;
	larger->name_peer = sk_remote_name_peer;
	if (objects) {
		larger->futexes = objects->futexes;
		memcpy(larger->services, objects->services, sizeof(larger->services));
	}
	sk_objects_destroy(objects);
	objects = larger;
	sk_params.objects = size;
	for_each_possible_cpu(id)
		sk_probes_cpu(id)->objects = objects;
	return 0;
}

int sk_cpus_init(void (*kick)(void))
{
	unsigned int id;
	int result;

	kick_workers = kick;
	sk_cpus = alloc_percpu_gfp(struct sk_probe_cpu, GFP_KERNEL | __GFP_NOWARN);
	if (!sk_cpus)
		return -ENOMEM;
	for_each_possible_cpu(id) {
		struct sk_probe_cpu *cpu = per_cpu_ptr(sk_cpus, id);

		sk_memory_add(sizeof(*cpu));
		sk_init_hard_irq_work(&cpu->kick, run_kick);
		sk_cpu_begin(&cpu->engine, id);
		cpu->engine.kick = queue_kick;
		cpu->engine.max_age_ns = sk_params.max_age_ms * SK_MS;
		cpu->running = &cpu->idle;
	}
	result = sk_cpus_grow_objects(sk_params.objects) ?: sk_rings_init() ?:
		 cpuhp_setup_state_nocalls(CPUHP_BP_PREPARE_DYN, "sketch:prepare", prepare_cpu,
					   bury_cpu);
	if (result < 0)
		return result;
	cpus_hotplug_state = result;
	return sk_rings_divide(sk_params.stitchers);
}

/* Also undoes a failed sk_cpus_init(). */
void sk_cpus_exit(void)
{
	if (cpus_hotplug_state)
		cpuhp_remove_state_nocalls(cpus_hotplug_state);
	sk_rings_exit();
	free_percpu(sk_cpus);
	sk_objects_destroy(objects);
}

struct sk_cpu *sk_probes_cpu(unsigned int cpu)
{
	return &per_cpu_ptr(sk_cpus, cpu)->engine;
}

static void prepare_stand_in(struct sk_probe_cpu *cpu, struct sk_slot *slot, u16 tier, u64 now)
{
	memset(slot, 0, sizeof(*slot));
	slot->anonymous = true;
	slot->thread.ctx.tier = tier;
	slot->thread.muted = tier == SKETCH_TIER_NONE || sk_scope_is_filtered();
	sk_thread_init(&cpu->engine, &slot->thread, SK_QUEUED, now);
}

/* Before attaching. What happened since the probes last ran is unknown. */
void sk_cpus_prepare(void)
{
	u64 now = ktime_get_ns();
	unsigned int id;

	sk_objects_reset(objects);
	cpus_read_lock();
	for_each_possible_cpu(id) {
		struct sk_probe_cpu *cpu = per_cpu_ptr(sk_cpus, id);

		prepare_stand_in(cpu, &cpu->other, SKETCH_TIER_OTHER, now);
		prepare_stand_in(cpu, &cpu->idle, SKETCH_TIER_NONE, now);
		cpu->running = &cpu->idle;
		cpu->in_timer = false;
		cpu->is_filtered = sk_scope_is_filtered();
		cpu->engine.slicing = !sk_scope.sched_only;
		sk_history_clear(&cpu->engine.history, now);
	}
	cpus_read_unlock();
}

static void adopt_running(void *unused)
{
	struct sk_probe_cpu *cpu = this_cpu_ptr(sk_cpus);
	u64 now = sk_clock_read_nested();

	if (cpu->running != &cpu->idle || is_idle_task(current))
		return;
	cpu->running = sk_task_admit(cpu, current, SK_EVICT_NOBODY, now);
	cpu->busy_since = now;
	WRITE_ONCE(cpu->engine.history.idle.since, 0);
}

/* The switch probe is attached, but has not run on a CPU that keeps its task. */
void sk_cpus_adopt_running(void)
{
	on_each_cpu(adopt_running, NULL, true);
}

/* After detaching. */
void sk_cpus_quiesce(u64 now)
{
	unsigned int id;

	cpus_read_lock();
	for_each_possible_cpu(id) {
		struct sk_probe_cpu *cpu = per_cpu_ptr(sk_cpus, id);

		end_busy_time(cpu, now);
		local_irq_disable();
		sk_thread_end(&this_cpu_ptr(sk_cpus)->engine, &cpu->other.thread, true, now);
		local_irq_enable();
	}
	cpus_read_unlock();
}

/* No kick may be left to wake a worker that is about to go. */
void sk_probes_sync_kicks(void)
{
	unsigned int id;

	for_each_possible_cpu(id)
		irq_work_sync(&per_cpu_ptr(sk_cpus, id)->kick);
}

void sk_cpus_reset(void)
{
	unsigned int id;

	for_each_possible_cpu(id) {
		struct sk_probe_cpu *cpu = per_cpu_ptr(sk_cpus, id);

		sk_cpu_reset(&cpu->engine);
		cpu->busy_ns = 0;
		cpu->busy = (struct sk_marks){};
	}
}

void sk_probes_cpu_info(unsigned int id, u64 now, struct sk_cpu_info *info)
{
	struct sk_probe_cpu *cpu = per_cpu_ptr(sk_cpus, id);

	info->busy_ns = READ_ONCE(cpu->busy_ns);
	if (READ_ONCE(cpu->running) != &cpu->idle)
		info->busy_ns += sk_elapsed(READ_ONCE(cpu->busy_since), now);
	info->recent_busy_ns = sk_recent(info->busy_ns, &cpu->busy);
	info->queued_ns = READ_ONCE(cpu->engine.queued_ns);
	info->switches = READ_ONCE(cpu->engine.switches);
	info->migrations = READ_ONCE(cpu->engine.migrations);
	info->events = READ_ONCE(cpu->engine.counters[SK_EVENTS]);
}

void sk_probes_cpu_mark(unsigned int id, u64 now)
{
	struct sk_cpu_info info;

	sk_probes_cpu_info(id, now, &info);
	sk_marks_take(&per_cpu_ptr(sk_cpus, id)->busy, info.busy_ns);
}

/* From an interrupt, which has not broken into a probe. */
void sk_cpu_flush(struct sk_probe_cpu *cpu, bool all)
{
	u64 now = sk_now(cpu);

	if (!cpu->running->anonymous) {
		sk_identity_check(&cpu->engine, cpu->running, current);
		sk_thread_flush(&cpu->engine, &cpu->running->thread, all, now);
	}
	sk_thread_flush(&cpu->engine, &cpu->other.thread, all, now);
}

/* Returns false if the interrupt has broken into a probe. */
static bool flush_running(void)
{
	struct sk_probe_cpu *cpu = this_cpu_ptr(sk_cpus);

	if (READ_ONCE(cpu->in_probe))
		return false;
	sk_cpu_flush(cpu, true);
	return true;
}

struct pursuit {
	const struct sk_slot *slot;
	bool missed;
};

static void flush_if_running(void *data)
{
	struct pursuit *pursuit = data;

	pursuit->missed = this_cpu_ptr(sk_cpus)->running != pursuit->slot || !flush_running();
}

/* Returns false if the thread had left its CPU, or was in a probe. */
bool sk_cpu_flush_slot(const struct sk_slot *slot)
{
	struct pursuit pursuit = { .slot = slot, .missed = true };

	smp_call_function_single(READ_ONCE(slot->thread.cpu), flush_if_running, &pursuit, true);
	return !pursuit.missed;
}

static bool has_open_slice(unsigned int id)
{
	struct sk_probe_cpu *cpu = per_cpu_ptr(sk_cpus, id);

	return READ_ONCE(cpu->running) != &cpu->idle || READ_ONCE(cpu->other.thread.slice.nr_events);
}

static bool is_unflushed(int id, void *unused)
{
	return cpumask_test_cpu(id, &unflushed);
}

static void flush_and_tell(void *unused)
{
	if (flush_running())
		cpumask_clear_cpu(smp_processor_id(), &unflushed);
}

/* Idle CPUs are left in peace, and only one that was in a probe is interrupted again. */
void sk_probes_flush_running(void)
{
	unsigned int id, tries;

	cpumask_clear(&unflushed);
	for_each_online_cpu(id)
		if (has_open_slice(id))
			cpumask_set_cpu(id, &unflushed);
	for (tries = 0; tries < MAX_INTERRUPTS && !cpumask_empty(&unflushed); tries++)
		on_each_cpu_cond(is_unflushed, flush_and_tell, NULL, true);
}
