/* SPDX-License-Identifier: GPL-2.0 */
/* All that the engine needs from its surroundings, in the kernel and out of it. */
#ifndef SK_ENGINE_SHIM_H
#define SK_ENGINE_SHIM_H

#ifdef __KERNEL__

#include <linux/atomic.h>
#include <linux/bitops.h>
#include <linux/kernel.h>
#include <linux/math64.h>
#include <linux/sched.h>
#include <linux/sort.h>
#include <linux/spinlock.h>
#include <linux/string.h>
#include <linux/types.h>
#include <uapi/linux/futex.h>

#define sk_load_acquire(p)	smp_load_acquire(p)	/* pairs with sk_store_release() */
#define sk_store_release(p, v)	smp_store_release(p, v)	/* pairs with sk_load_acquire() */

/* Probes run inside the scheduler's locks and the lock tracer, so: the bare lock. */
#define sk_spinlock		arch_spinlock_t
#define sk_spin_init(l)		(*(l) = (arch_spinlock_t)__ARCH_SPIN_LOCK_UNLOCKED)
#define sk_spin_lock(l)		arch_spin_lock(l)
#define sk_spin_trylock(l)	arch_spin_trylock(l)
#define sk_spin_unlock(l)	arch_spin_unlock(l)

#define sk_sort(base, count, size, order)	sort(base, count, size, order, NULL)

/* Where it is taken by a thread. */
#define sk_task_lock(l)		({ preempt_disable(); sk_spin_lock(l); })
#define sk_task_unlock(l)	({ sk_spin_unlock(l); preempt_enable(); })

/* Inlined into its callers, which a file of units/ compiles together with it. */
#define sk_hot			__always_inline

#else

#include "shim_user.h"

#endif

#include "uapi/sketch.h"

/* For a large local that is filled in as far as it is used. */
#if defined(__KERNEL__) && defined(CONFIG_INIT_STACK_ALL_ZERO) && !defined(__CHECKER__)
#define sk_unzeroed		__attribute__((__uninitialized__))
#else
#define sk_unzeroed
#endif

#define SK_MS			1000000ULL
#define SK_SECOND		(1000 * SK_MS)

/* Zeroed memory, or NULL. May sleep. */
void *sk_zalloc(size_t count, size_t size);
void sk_zfree(void *memory);

/* In each step of a walk over a whole table, whose size the user sets. May sleep. */
static inline void sk_give_way(u32 step)
{
	if (unlikely(step % 128 == 127))
		cond_resched();
}

/* Clocks can step back a little between CPUs. */
static inline u64 sk_elapsed(u64 from, u64 to)
{
	return (s64)(to - from) > 0 ? to - from : 0;
}

/* A bijection whose high bits depend on every input bit. */
static inline u64 sk_stir(u64 value)
{
	return value * 0x9e3779b97f4a7c15ULL;
}

/* Fold one more value into a key. */
static inline u64 sk_mix(u64 key, u64 value)
{
	return sk_stir((key << 32 | key >> 32) ^ value);
}

#endif
