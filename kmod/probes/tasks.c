// SPDX-License-Identifier: GPL-2.0
/* The thread table: allocating and evicting slots, adopting existing tasks, and flushing slices. */
#include <linux/pid_namespace.h>
#include <linux/sched/signal.h>

#include "engine/wakeup.h"
#include "params.h"
#include "syscalls.h"
#include "tasks.h"

/* A task's slot is one of this many. All are taken only when the table is nearly full. */
#define CHOICES		24
#define LOCKS		64
/* A flush takes a few hundred instructions, unless the hypervisor has taken its CPU. */
#define MAX_SPIN_NS	(25 * NSEC_PER_USEC)
#define FLUSH_TRIES	16
/* In a full table, a thread that has slept this long can be evicted. */
#define EVICT_AFTER_NS	(50 * SKE_MS)

struct ske_tasks ske_tasks __read_mostly;

/*
 * Only ske_tasks_adopt_all() can race with a probe to insert the same task. These locks
 * prevent that until its walk is over. They are taken with interrupts off.
 */
static bool walk_is_over __read_mostly;
static struct {
	arch_spinlock_t lock;
} ____cacheline_aligned insertion[LOCKS];

/* The switch probe is being detached, so a claimed slot may never be released. */
static bool is_ending __read_mostly;

int ske_tasks_init(void)
{
	unsigned int i;

	for (i = 0; i < LOCKS; i++)
		ske_spin_init(&insertion[i].lock);
	ske_tasks.mask = ske_params.threads - 1;
	ske_tasks.keys = ske_zalloc(ske_params.threads, sizeof(*ske_tasks.keys));
	ske_tasks.slots = ske_zalloc(ske_params.threads, sizeof(*ske_tasks.slots));
	return ske_tasks.keys && ske_tasks.slots ? 0 : -ENOMEM;
}

void ske_tasks_exit(void)
{
	ske_zfree(ske_tasks.keys);
	ske_zfree(ske_tasks.slots);
}

/* The first used slot from @i on, or @end. Sweeps are frequent, and most of the table is empty. */
static __always_inline u32 next_used(u32 i, u32 end)
{
	const unsigned long *keys = (const unsigned long *)ske_tasks.keys;

	/* A key that comes or goes meanwhile is left to the next sweep. */
	while (i + 4 <= end && !data_race(keys[i] | keys[i + 1] | keys[i + 2] | keys[i + 3]))
		i += 4;
	while (i < end && !READ_ONCE(keys[i]))
		i++;
	return i;
}

/* No probe may be running. */
void ske_tasks_clear(void)
{
	u32 size = ske_params.threads, step = 0, i;

	for (i = next_used(0, size); i < size; i = next_used(i + 1, size)) {
		ske_task_remove(&ske_tasks.slots[i]);
		ske_cond_resched(step++);
	}
	walk_is_over = false;
	is_ending = false;
}

void ske_tasks_stop_waiting(void)
{
	WRITE_ONCE(is_ending, true);
}

/* The engine's probes are detached, but those of kmod/trace may still look tasks up. */
int ske_tasks_grow(u32 size)
{
	struct ske_tasks table = {
		.keys = ske_zalloc(size, sizeof(*table.keys)),
		.slots = ske_zalloc(size, sizeof(*table.slots)),
	};
	int error = table.keys && table.slots ? 0 : -ENOMEM;

	if (!error) {
		ske_tasks_clear();
		table.keys = xchg(&ske_tasks.keys, table.keys);
		table.slots = xchg(&ske_tasks.slots, table.slots);
		/* The old mask fits both tables, and the new one only the new. */
		tracepoint_synchronize_unregister();
		WRITE_ONCE(ske_tasks.mask, size - 1);
		ske_params.threads = size;
	}
	ske_zfree(table.keys);
	ske_zfree(table.slots);
	return error;
}

static void set_key(struct ske_slot *slot, const struct task_struct *task)
{
	WRITE_ONCE(slot->task, task);
	WRITE_ONCE(ske_tasks.keys[slot - ske_tasks.slots], task);
}

/* Free a slot that the caller has claimed. */
void ske_task_remove(struct ske_slot *slot)
{
	set_key(slot, NULL);
	ske_slot_release(slot);
}

/*
 * Spin for a slot that a flush has claimed, unless an eviction reassigns it. The run
 * queue is locked, so the spin is bounded. On failure the task runs as "[other]" until
 * its next switch.
 */
bool ske_slot_await(struct ske_slot *slot, const struct task_struct *task)
{
	u64 began = ske_clock_read_nested();

	while (READ_ONCE(slot->task) == task) {
		bool is_late =
			READ_ONCE(is_ending) || ske_clock_read_nested() - began > MAX_SPIN_NS;

		if (!READ_ONCE(slot->claimed) && ske_slot_try_claim(slot))
			return true;
		if (is_late)
			break;
		cpu_relax();
	}
	return false;
}

/* For a new thread. */
void ske_slot_clear(struct ske_slot *slot)
{
	memset(&slot->thread, 0, sizeof(slot->thread));
	slot->syscall.event = 0;
	slot->in_timer = false;
	slot->submits_io = false;
	slot->goroutine_tries = SKE_GOROUTINE_TRIES;
	slot->completion.device = 0;
	slot->pinned_by = SKETCH_TIER_NONE;
}

/* Is the thread waiting for work, or sleeping? Lockless. */
bool ske_slot_is_idle(const struct ske_slot *slot)
{
	u8 kind, reason;
	u64 object;

	if (READ_ONCE(slot->thread.state) != SKE_BLOCKED)
		return false;
	ske_wait_describe(&slot->thread, ske_is_uninterruptible(READ_ONCE(slot->state)), &kind,
			  &reason, &object);
	return reason == SKETCH_WHY_EMPTY || reason == SKETCH_WHY_SLEEP;
}

/* Quadratic probing, so that tasks with nearby hashes do not cluster. */
#define for_each_choice(i, step, home)						\
	for (i = (home), step = 1; step <= CHOICES; i = (i + step++) & ske_tasks.mask)

struct ske_slot *ske_task_search(const struct task_struct *task)
{
	unsigned long i, step;

	for_each_choice(i, step, ske_task_home(task))
		if (READ_ONCE(ske_tasks.keys[i]) == task)
			return &ske_tasks.slots[i];
	return NULL;
}

static struct ske_slot *claim_free(unsigned long home)
{
	unsigned long i, step;

	for_each_choice(i, step, home) {
		struct ske_slot *slot = &ske_tasks.slots[i];

		if (READ_ONCE(ske_tasks.keys[i]) || !ske_slot_try_claim(slot))
			continue;
		if (!slot->task)
			return slot;
		ske_slot_release(slot);
	}
	return NULL;
}

/*
 * A higher rank is evicted first, and 0 never. A send in flight prevents eviction, as
 * ending it needs the object's lock. A thread that was asleep when tracing began counts
 * as old enough.
 */
static u64 eviction_rank(const struct ske_slot *slot, enum ske_eviction evict, u64 now)
{
	const struct ske_thread *t = &slot->thread;
	u64 age = ske_elapsed(READ_ONCE(t->since), now);

	if (!READ_ONCE(slot->task) || READ_ONCE(t->state) != SKE_BLOCKED || READ_ONCE(t->op.object))
		return 0;
	if (ske_slot_is_idle(slot))
		return age >= EVICT_AFTER_NS || READ_ONCE(t->partial) ? BIT_ULL(63) + age : 0;
	/* Among stuck threads, keep those that have hung longest: they matter most. */
	return evict == SKE_EVICT_ANY_SLEEPER && age >= EVICT_AFTER_NS ? S64_MAX - age : 0;
}

static struct ske_slot *claim_sleeper(struct ske_cpu *cpu, unsigned long home,
				      enum ske_eviction evict, u64 now)
{
	struct ske_slot *best = NULL;
	unsigned long i, step;
	u64 most = 0, rank;

	for_each_choice(i, step, home) {
		rank = eviction_rank(&ske_tasks.slots[i], evict, now);
		if (rank > most) {
			most = rank;
			best = &ske_tasks.slots[i];
		}
	}
	if (!best || !ske_slot_try_claim(best))
		return NULL;
	if (!eviction_rank(best, evict, now)) {
		ske_slot_release(best);
		return NULL;
	}
	ske_thread_end(cpu, &best->thread, false, now);
	return best;
}

/**
 * ske_task_insert - give a task a slot
 * @cpu: this CPU; interrupts are off
 * @task: the task
 * @evict: who may lose a slot to it
 * @found: set if the task had a slot already; NULL is returned then
 * @now: the time
 *
 * Return: a claimed slot with a zeroed thread, or NULL.
 */
struct ske_slot *ske_task_insert(struct ske_probe_cpu *cpu, const struct task_struct *task,
				 enum ske_eviction evict, bool *found, u64 now)
{
	unsigned long home = ske_task_home(task);
	arch_spinlock_t *lock = &insertion[home % LOCKS].lock;
	bool contested = !ske_load_acquire(&walk_is_over);
	struct ske_slot *slot = NULL;

	if (contested)
		arch_spin_lock(lock);
	*found = ske_task_search(task);
	if (!*found)
		slot = claim_free(home);
	if (!*found && !slot) {
		cpu->engine.counters[SKE_FOLDED_THREADS]++;
		if (evict)
			slot = claim_sleeper(&cpu->engine, home, evict, now);
	}
	if (slot) {
		ske_slot_clear(slot);
		set_key(slot, task);
	}
	if (contested)
		arch_spin_unlock(lock);
	return slot;
}

static void adopt(struct ske_probe_cpu *cpu, struct ske_slot *slot, struct task_struct *task,
		  enum ske_run_state state, u64 now)
{
	ske_identity_adopt(&cpu->engine, slot, task);
	ske_thread_init(&cpu->engine, &slot->thread, state, now);
	slot->thread.cpu = task_cpu(task);
	slot->thread.partial = true;
	slot->state = ske_task_state(task);
	if (!slot->kernel && cpu->engine.slicing)
		ske_syscall_adopt(cpu, slot, task);
}

/*
 * @task is running on this CPU and has no slot. Returns a claimed slot, which may be
 * the shared one.
 */
struct ske_slot *ske_task_admit(struct ske_probe_cpu *cpu, struct task_struct *task,
				enum ske_eviction evict, u64 now)
{
	bool found;
	struct ske_slot *slot = ske_task_insert(cpu, task, evict, &found, now);

	if (slot) {
		adopt(cpu, slot, task, SKE_RUNNING, now);
		return slot;
	}
	/* ske_tasks_adopt_all() inserted the task first, or a flush still has its slot. */
	slot = found ? ske_task_claim(task) : NULL;
	if (!slot) {
		cpu->engine.counters[SKE_FOLDED_RUNS] += found;
		slot = &cpu->other;
	}
	slot->thread.state = SKE_RUNNING;
	slot->thread.since = now;
	slot->thread.charged_ns = now;
	return slot;
}

/*
 * The task got its slot at a switch, and may have entered a syscall before sys_enter
 * was attached.
 */
static void adopt_syscall(struct ske_probe_cpu *cpu, struct task_struct *task)
{
	struct ske_slot *slot = ske_task_find(task);

	if (!slot || !ske_slot_try_claim(slot))
		return;
	if (slot->task == task && !slot->kernel && !ske_syscall_is_followed(&slot->syscall) &&
	    slot->thread.op.type == SKE_OP_NONE && slot->thread.state == SKE_BLOCKED)
		ske_syscall_adopt(cpu, slot, task);
	ske_slot_release(slot);
}

static void adopt_waiting(struct task_struct *task)
{
	struct ske_probe_cpu *cpu = this_cpu_ptr(ske_cpus);
	u64 now = ske_now(cpu);
	bool found;
	struct ske_slot *slot = ske_task_insert(cpu, task, SKE_EVICT_IDLE, &found, now);

	if (found && cpu->engine.slicing)
		adopt_syscall(cpu, task);
	if (!slot)
		return;
	/* Either the task's last switch finds the key, or PF_EXITING is seen here. */
	smp_mb();
	if (READ_ONCE(task->flags) & PF_EXITING) {
		ske_task_remove(slot);
		return;
	}
	adopt(cpu, slot, task, ske_task_state(task) == TASK_RUNNING ? SKE_QUEUED : SKE_BLOCKED,
	      now);
	ske_slot_release(slot);
}

/*
 * Give slots to existing tasks, which may never run while traced. Iterating by pid
 * allows sleeping.
 */
void ske_tasks_adopt_all(void)
{
	struct task_struct *task;
	struct pid *pid;
	int nr = 0;

	do {
		nr++;
		rcu_read_lock();
		pid = idr_get_next(&init_pid_ns.idr, &nr);
		task = pid_task(pid, PIDTYPE_PID);
		if (task) {
			local_irq_disable();
			adopt_waiting(task);
			local_irq_enable();
		}
		rcu_read_unlock();
		cond_resched();
	} while (pid);
	ske_store_release(&walk_is_over, true);
}

static bool flush_waiting(struct ske_slot *slot, enum ske_flush how, u64 now)
{
	struct ske_cpu *cpu;
	bool done = true;

	local_irq_disable();
	cpu = &this_cpu_ptr(ske_cpus)->engine;
	if (how == SKE_FLUSH_END) {
		ske_thread_end(cpu, &slot->thread, false, now);
	} else if (!READ_ONCE(slot->claimed) && ske_slot_try_claim(slot)) {
		if (slot->task)
			ske_thread_flush(cpu, &slot->thread, how == SKE_FLUSH_ALL, now);
		ske_slot_release(slot);
	} else {
		done = false;
	}
	local_irq_enable();
	return done;
}

/*
 * Flush the threads of @count slots. For a view, retry on and off the CPU until each is
 * flushed; otherwise the tick flushes running threads. Returns whether the rings should
 * be drained.
 */
bool ske_probes_flush_threads(u32 first, u32 count, enum ske_flush how)
{
	u64 now = how == SKE_FLUSH_END ? ske_probes_ended_ns() : ktime_get_ns();
	u32 end = first + count, i, tries, flushed = 0;

	for (i = next_used(first, end); i < end; i = next_used(i + 1, end)) {
		struct ske_slot *slot = &ske_tasks.slots[i];

		/* Do not claim a young slice's slot, which would steal its cache lines. */
		if (how == SKE_FLUSH_OLD &&
		    READ_ONCE(slot->thread.slice.start_ns) + SKE_FLUSH_NS > now)
			continue;
		if (how != SKE_FLUSH_END && ske_thread_is_flushed(&slot->thread))
			continue;
		for (tries = 0; tries < FLUSH_TRIES; tries++)
			if (flush_waiting(slot, how, now) || how != SKE_FLUSH_ALL ||
			    ske_cpu_flush_slot(slot))
				break;
		flushed++;
	}
	cond_resched();
	return flushed > count / 16;
}

/* Returns false if the slot holds no thread to show. Takes no lock. */
bool ske_probes_thread_info(u32 index, u64 now, struct ske_thread_info *info)
{
	const struct ske_slot *slot = &ske_tasks.slots[index];
	const struct task_struct *task = READ_ONCE(ske_tasks.keys[index]);
	const struct ske_thread *t = &slot->thread;

	if (!task || READ_ONCE(t->muted) || !READ_ONCE(t->born_ns))
		return false;
	ske_thread_snapshot(t, now, &info->account);
	ske_wait_describe(t, ske_is_uninterruptible(READ_ONCE(slot->state)), &info->kind,
			  &info->reason, &info->object);
	info->tid = READ_ONCE(t->tid);
	info->tgid = READ_ONCE(t->tgid);
	info->cpu = READ_ONCE(t->cpu);
	info->tier = READ_ONCE(t->ctx.tier);
	info->partial = READ_ONCE(t->partial);
	info->prio = ske_prio_byte(READ_ONCE(t->prio));
	info->kernel = READ_ONCE(slot->kernel);
	memcpy(info->comm, slot->comm, sizeof(info->comm));
	info->comm[sizeof(info->comm) - 1] = '\0';
	return READ_ONCE(ske_tasks.keys[index]) == task && info->tid;
}
