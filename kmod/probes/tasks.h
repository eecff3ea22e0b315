/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The thread table. It is keyed by task pointer, since pids are swapped at exec
 * and soon reused. A slot is freed at its task's last switch, so a key is never
 * stale; nor is it ever dereferenced. Slots are claimed with interrupts off.
 */
#ifndef SKE_PROBES_TASKS_H
#define SKE_PROBES_TASKS_H

#include "internal.h"

struct ske_tasks {
	const struct task_struct **keys;
	struct ske_slot *slots;
	unsigned long mask;
};

/* Which threads may be evicted for a new one. An eviction writes to this CPU's ring. */
enum ske_eviction {
	SKE_EVICT_NOBODY,
	SKE_EVICT_IDLE,
	SKE_EVICT_ANY_SLEEPER,	/* but an idle one first */
};

extern struct ske_tasks ske_tasks;

int ske_tasks_init(void);
void ske_tasks_exit(void);
int ske_tasks_grow(u32 size);
void ske_tasks_clear(void);
void ske_tasks_stop_waiting(void);
void ske_tasks_adopt_all(void);
struct ske_slot *ske_task_search(const struct task_struct *task);
struct ske_slot *ske_task_admit(struct ske_probe_cpu *cpu, struct task_struct *task,
				enum ske_eviction evict, u64 now);
struct ske_slot *ske_task_insert(struct ske_probe_cpu *cpu, const struct task_struct *task,
				 enum ske_eviction evict, bool *found, u64 now);
void ske_slot_clear(struct ske_slot *slot);
bool ske_slot_is_idle(const struct ske_slot *slot);
void ske_task_remove(struct ske_slot *slot);
bool ske_slot_await(struct ske_slot *slot, const struct task_struct *task);

static __always_inline unsigned long ske_task_home(const struct task_struct *task)
{
	return (ske_hash64((unsigned long)task) >> 40) & ske_tasks.mask;
}

static __always_inline struct ske_slot *ske_task_find(const struct task_struct *task)
{
	unsigned long home = ske_task_home(task);

	if (likely(READ_ONCE(ske_tasks.keys[home]) == task))
		return &ske_tasks.slots[home];
	return ske_task_search(task);
}

static __always_inline bool ske_slot_try_claim(struct ske_slot *slot)
{
	return !xchg_acquire(&slot->claimed, 1);
}

static __always_inline void ske_slot_release(struct ske_slot *slot)
{
	ske_store_release(&slot->claimed, 0);
}

/* Claim the slot of a task that is on no CPU. */
static __always_inline struct ske_slot *ske_task_claim(const struct task_struct *task)
{
	struct ske_slot *slot = ske_task_find(task);

	if (unlikely(!slot))
		return NULL;
	if (unlikely(!ske_slot_try_claim(slot)) && !ske_slot_await(slot, task))
		return NULL;
	if (likely(slot->task == task))
		return slot;
	ske_slot_release(slot);
	return NULL;
}

#endif
