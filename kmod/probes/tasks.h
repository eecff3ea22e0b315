/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The thread table. It is keyed by task pointer, since pids are swapped at exec
 * and soon reused. A slot is freed at its task's last switch, so a key is never
 * stale; nor is it ever dereferenced. Slots are claimed with interrupts off.
 */
#ifndef SK_PROBES_TASKS_H
#define SK_PROBES_TASKS_H

#include "internal.h"

struct sk_tasks {
	const struct task_struct **keys;
	struct sk_slot *slots;
	unsigned long mask;
};

/* Who may lose a slot to a newcomer. An eviction writes to this CPU's ring. */
enum sk_eviction {
	SK_EVICT_NOBODY,
	SK_EVICT_IDLE,
	SK_EVICT_ANY_SLEEPER,	/* but an idle one first */
};

extern struct sk_tasks sk_tasks;

int sk_tasks_init(void);
void sk_tasks_exit(void);
int sk_tasks_grow(u32 size);
void sk_tasks_clear(void);
void sk_tasks_stop_waiting(void);
void sk_tasks_adopt_all(void);
struct sk_slot *sk_task_search(const struct task_struct *task);
struct sk_slot *sk_task_admit(struct sk_probe_cpu *cpu, struct task_struct *task,
			      enum sk_eviction evict, u64 now);
struct sk_slot *sk_task_insert(struct sk_probe_cpu *cpu, const struct task_struct *task,
			       enum sk_eviction evict, bool *found, u64 now);
void sk_slot_clear(struct sk_slot *slot);
bool sk_slot_is_idle(const struct sk_slot *slot);
void sk_task_remove(struct sk_slot *slot);
bool sk_slot_await(struct sk_slot *slot, const struct task_struct *task);

static __always_inline unsigned long sk_task_home(const struct task_struct *task)
{
	return (sk_stir((unsigned long)task) >> 40) & sk_tasks.mask;
}

static __always_inline struct sk_slot *sk_task_find(const struct task_struct *task)
{
	unsigned long home = sk_task_home(task);

	if (likely(READ_ONCE(sk_tasks.keys[home]) == task))
		return &sk_tasks.slots[home];
	return sk_task_search(task);
}

static __always_inline bool sk_slot_try_claim(struct sk_slot *slot)
{
	return !xchg_acquire(&slot->claimed, 1);
}

static __always_inline void sk_slot_release(struct sk_slot *slot)
{
	sk_store_release(&slot->claimed, 0);
}

/* Claim the slot of a task that is on no CPU. */
static __always_inline struct sk_slot *sk_task_claim(const struct task_struct *task)
{
	struct sk_slot *slot = sk_task_find(task);

	if (unlikely(!slot))
		return NULL;
	if (unlikely(!sk_slot_try_claim(slot)) && !sk_slot_await(slot, task))
		return NULL;
	if (likely(slot->task == task))
		return slot;
	sk_slot_release(slot);
	return NULL;
}

#endif
