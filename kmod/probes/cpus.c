// SPDX-License-Identifier: GPL-2.0
/*
 * The probes' per-CPU state: setup, hotplug, and flushing running threads by IPI. Every
 * possible CPU has this state, but only a CPU that has been online has ring memory.
 */
#include <linux/cpu.h>
#include <linux/gfp.h>
#include <linux/smp.h>

#include "engine/objects.h"
#include "memory.h"
#include "params.h"
#include "remote.h"
#include "tasks.h"

#define MAX_INTERRUPTS	8

struct ske_probe_cpu __percpu *ske_cpus __read_mostly;

static struct ske_objects *objects;
static int cpus_hotplug_state;
static void (*kick_workers)(void) __read_mostly;
/* The CPUs that a view has yet to flush. Under the tracer's lock. */
static struct cpumask unflushed;

static void run_kick(struct irq_work *work)
{
	kick_workers();
}

/* A probe may hold the scheduler's locks, so an irq_work wakes the stitchers. */
static void queue_kick(struct ske_cpu *engine)
{
	irq_work_queue(&container_of(engine, struct ske_probe_cpu, engine)->kick);
}

static int prepare_cpu(unsigned int id)
{
	if (ske_rings_fill(id))
		pr_warn("no memory for the rings of CPU %u; its records count as lost\n", id);
	return 0;
}

/* The CPU runs nothing, and no probe is on it. */
static void end_busy_time(struct ske_probe_cpu *cpu, u64 now)
{
	if (cpu->running != &cpu->idle)
		cpu->busy_ns += ske_elapsed(cpu->busy_since, now);
	WRITE_ONCE(cpu->running, &cpu->idle);
}

/* Tracepoints do not fire on a CPU that is marked offline, so its last switch was not seen. */
static int dead_cpu(unsigned int id)
{
	struct ske_probe_cpu *cpu = per_cpu_ptr(ske_cpus, id);
	struct ske_slot *slot = cpu->running;
	u64 now = ktime_get_ns();

	end_busy_time(cpu, now);
	if (slot != &cpu->idle) {
		local_irq_disable();
		slot->state = TASK_PARKED;
		ske_switch_out(&this_cpu_ptr(ske_cpus)->engine, &slot->thread, true, now);
		ske_slot_release(slot);
		local_irq_enable();
	}
	ske_history_clear(&cpu->engine.history, now);
	return 0;
}

/* No probe may be running. */
int ske_cpus_grow_objects(u32 size)
{
	struct ske_objects *larger = ske_objects_create(size);
	unsigned int id;

	if (!larger)
		return -ENOMEM;
	larger->count_unread = ske_pipe_count_unread;
	larger->name_peer = ske_remote_name_peer;
	if (objects) {
		larger->futexes = objects->futexes;
		memcpy(larger->services, objects->services, sizeof(larger->services));
	}
	ske_objects_destroy(objects);
	objects = larger;
	ske_params.objects = size;
	for_each_possible_cpu(id)
		ske_probes_cpu(id)->objects = objects;
	return 0;
}

int ske_cpus_init(void (*kick)(void))
{
	unsigned int id;
	int result;

	kick_workers = kick;
	ske_cpus = alloc_percpu_gfp(struct ske_probe_cpu, GFP_KERNEL | __GFP_NOWARN);
	if (!ske_cpus)
		return -ENOMEM;
	for_each_possible_cpu(id) {
		struct ske_probe_cpu *cpu = per_cpu_ptr(ske_cpus, id);

		ske_memory_add(sizeof(*cpu));
		ske_init_hard_irq_work(&cpu->kick, run_kick);
		ske_cpu_begin(&cpu->engine, id);
		cpu->engine.kick = queue_kick;
		cpu->engine.max_age_ns = ske_params.max_age_ms * SKE_MS;
		cpu->running = &cpu->idle;
	}
	result = ske_cpus_grow_objects(ske_params.objects) ?: ske_rings_init() ?:
		 cpuhp_setup_state_nocalls(CPUHP_BP_PREPARE_DYN, "sketch:prepare", prepare_cpu,
					   dead_cpu);
	if (result < 0)
		return result;
	cpus_hotplug_state = result;
	return ske_rings_divide(ske_params.stitchers);
}

/* Also undoes a failed ske_cpus_init(). */
void ske_cpus_exit(void)
{
	if (cpus_hotplug_state)
		cpuhp_remove_state_nocalls(cpus_hotplug_state);
	ske_rings_exit();
	free_percpu(ske_cpus);
	ske_objects_destroy(objects);
}

struct ske_cpu *ske_probes_cpu(unsigned int cpu)
{
	return &per_cpu_ptr(ske_cpus, cpu)->engine;
}

static void prepare_anonymous(struct ske_probe_cpu *cpu, struct ske_slot *slot, u16 tier, u64 now)
{
	memset(slot, 0, sizeof(*slot));
	slot->anonymous = true;
	slot->thread.ctx.tier = tier;
	slot->thread.muted = tier == SKETCH_TIER_NONE || ske_scope_is_filtered();
	ske_thread_init(&cpu->engine, &slot->thread, SKE_QUEUED, now);
}

/* Call before attaching. Whatever happened since the probes last ran is unknown. */
void ske_cpus_prepare(void)
{
	u64 now = ktime_get_ns();
	unsigned int id;

	ske_objects_reset(objects);
	cpus_read_lock();
	for_each_possible_cpu(id) {
		struct ske_probe_cpu *cpu = per_cpu_ptr(ske_cpus, id);

		prepare_anonymous(cpu, &cpu->other, SKETCH_TIER_OTHER, now);
		prepare_anonymous(cpu, &cpu->idle, SKETCH_TIER_NONE, now);
		cpu->running = &cpu->idle;
		cpu->in_timer = false;
		cpu->is_filtered = ske_scope_is_filtered();
		cpu->engine.slicing = !ske_scope.sched_only;
		ske_history_clear(&cpu->engine.history, now);
	}
	cpus_read_unlock();
}

static void adopt_running(void *unused)
{
	struct ske_probe_cpu *cpu = this_cpu_ptr(ske_cpus);
	u64 now = ske_clock_read_nested();

	if (cpu->running != &cpu->idle || is_idle_task(current))
		return;
	cpu->running = ske_task_admit(cpu, current, SKE_EVICT_NOBODY, now);
	cpu->busy_since = now;
	WRITE_ONCE(cpu->engine.history.idle.since, 0);
}

/*
 * The switch probe is attached, but does not run on a CPU that keeps its task. Adopt
 * those tasks.
 */
void ske_cpus_adopt_running(void)
{
	on_each_cpu(adopt_running, NULL, true);
}

/* Call after detaching. */
void ske_cpus_quiesce(u64 now)
{
	unsigned int id;

	cpus_read_lock();
	for_each_possible_cpu(id) {
		struct ske_probe_cpu *cpu = per_cpu_ptr(ske_cpus, id);

		end_busy_time(cpu, now);
		local_irq_disable();
		ske_thread_end(&this_cpu_ptr(ske_cpus)->engine, &cpu->other.thread, true, now);
		local_irq_enable();
	}
	cpus_read_unlock();
}

/* Wait for pending kicks, which must not wake a worker that is about to exit. */
void ske_probes_sync_kicks(void)
{
	unsigned int id;

	for_each_possible_cpu(id)
		irq_work_sync(&per_cpu_ptr(ske_cpus, id)->kick);
}

void ske_cpus_reset(void)
{
	unsigned int id;

	for_each_possible_cpu(id) {
		struct ske_probe_cpu *cpu = per_cpu_ptr(ske_cpus, id);

		ske_cpu_reset(&cpu->engine);
		cpu->busy_ns = 0;
		cpu->busy = (struct ske_checkpoints){};
	}
}

void ske_probes_cpu_info(unsigned int id, u64 now, struct ske_cpu_info *info)
{
	struct ske_probe_cpu *cpu = per_cpu_ptr(ske_cpus, id);

	info->busy_ns = READ_ONCE(cpu->busy_ns);
	if (READ_ONCE(cpu->running) != &cpu->idle)
		info->busy_ns += ske_elapsed(READ_ONCE(cpu->busy_since), now);
	info->recent_busy_ns = ske_recent(info->busy_ns, &cpu->busy);
	info->queued_ns = READ_ONCE(cpu->engine.queued_ns);
	info->switches = READ_ONCE(cpu->engine.switches);
	info->migrations = READ_ONCE(cpu->engine.migrations);
	info->events = READ_ONCE(cpu->engine.counters[SKE_EVENTS]);
}

void ske_probes_cpu_checkpoint(unsigned int id, u64 now)
{
	struct ske_cpu_info info;

	ske_probes_cpu_info(id, now, &info);
	ske_checkpoints_take(&per_cpu_ptr(ske_cpus, id)->busy, info.busy_ns);
}

/* Interrupt context. The interrupt must not have interrupted a probe. */
void ske_cpu_flush(struct ske_probe_cpu *cpu, bool all)
{
	u64 now = ske_now(cpu);

	if (!cpu->running->anonymous) {
		ske_identity_check(&cpu->engine, cpu->running, current);
		ske_thread_flush(&cpu->engine, &cpu->running->thread, all, now);
	}
	ske_thread_flush(&cpu->engine, &cpu->other.thread, all, now);
}

/* Returns false if the IPI interrupted a probe. */
static bool flush_running(void)
{
	struct ske_probe_cpu *cpu = this_cpu_ptr(ske_cpus);

	if (READ_ONCE(cpu->in_probe))
		return false;
	ske_cpu_flush(cpu, true);
	return true;
}

struct remote_flush {
	const struct ske_slot *slot;
	bool missed;
};

static void flush_if_running(void *data)
{
	struct remote_flush *remote_flush = data;

	remote_flush->missed =
		this_cpu_ptr(ske_cpus)->running != remote_flush->slot || !flush_running();
}

/* Returns false if the thread had left its CPU, or was in a probe. */
bool ske_cpu_flush_slot(const struct ske_slot *slot)
{
	struct remote_flush remote_flush = { .slot = slot, .missed = true };

	smp_call_function_single(READ_ONCE(slot->thread.cpu), flush_if_running, &remote_flush,
				 true);
	return !remote_flush.missed;
}

static bool has_open_slice(unsigned int id)
{
	struct ske_probe_cpu *cpu = per_cpu_ptr(ske_cpus, id);

	return READ_ONCE(cpu->running) != &cpu->idle ||
	       READ_ONCE(cpu->other.thread.slice.nr_events);
}

static bool is_unflushed(int id, void *unused)
{
	return cpumask_test_cpu(id, &unflushed);
}

static void flush_and_ack(void *unused)
{
	if (flush_running())
		cpumask_clear_cpu(smp_processor_id(), &unflushed);
}

/* Idle CPUs get no IPI. A CPU gets another only if the first one interrupted a probe. */
void ske_probes_flush_running(void)
{
	unsigned int id, tries;

	cpumask_clear(&unflushed);
	for_each_online_cpu(id)
		if (has_open_slice(id))
			cpumask_set_cpu(id, &unflushed);
	for (tries = 0; tries < MAX_INTERRUPTS && !cpumask_empty(&unflushed); tries++)
		on_each_cpu_cond(is_unflushed, flush_and_ack, NULL, true);
}
