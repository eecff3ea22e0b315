/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The engine's only dependency on its environment. The engine is plain C that builds
 * into the module, and also into the reader and the unit tests, where shim_user.h
 * stands in for the kernel.
 */
#ifndef SKE_ENGINE_SHIM_H
#define SKE_ENGINE_SHIM_H

#ifdef __KERNEL__

#include <linux/atomic.h>
#include <linux/bitops.h>
#include <linux/fcntl.h>
#include <linux/kernel.h>
#include <linux/math64.h>
#include <linux/sched.h>
#include <linux/sort.h>
#include <linux/spinlock.h>
#include <linux/string.h>
#include <linux/types.h>
#include <uapi/linux/futex.h>

#define ske_load_acquire(p)	smp_load_acquire(p)	/* pairs with ske_store_release() */
#define ske_store_release(p, v)	smp_store_release(p, v)	/* pairs with ske_load_acquire() */

/* Probes run under the scheduler's locks and inside lock tracing, so use the bare arch lock. */
#define ske_spinlock		arch_spinlock_t
#define ske_spin_init(l)	(*(l) = (arch_spinlock_t)__ARCH_SPIN_LOCK_UNLOCKED)
#define ske_spin_lock(l)	arch_spin_lock(l)
#define ske_spin_trylock(l)	arch_spin_trylock(l)
#define ske_spin_unlock(l)	arch_spin_unlock(l)

#define ske_sort(base, count, size, order)	sort(base, count, size, order, NULL)

/* For process context, where preemption is on. */
#define ske_task_lock(l)	({ preempt_disable(); ske_spin_lock(l); })
#define ske_task_unlock(l)	({ ske_spin_unlock(l); preempt_enable(); })

/* Inlined into callers in the same compilation; see hot.c. Other callers use the external copy. */
#define ske_hot			__always_inline

#else

#include "shim_user.h"

#endif

#include "uapi/sketch.h"

/* Skips automatic zeroing of a large local whose used parts are always written. */
#if defined(__KERNEL__) && defined(CONFIG_INIT_STACK_ALL_ZERO) && !defined(__CHECKER__)
#define ske_unzeroed		__attribute__((__uninitialized__))
#else
#define ske_unzeroed
#endif

#define SKE_MS			1000000ULL
#define SKE_SECOND		(1000 * SKE_MS)

/* Zeroed memory, or NULL. May sleep. */
void *ske_zalloc(size_t count, size_t size);
void ske_zfree(void *memory);

/* Call at each step of a walk over a table whose size the user can set. May sleep. */
static inline void ske_cond_resched(u32 step)
{
	if (unlikely(step % 128 == 127))
		cond_resched();
}

/* Clocks can step back a little between CPUs. */
static inline u64 ske_elapsed(u64 from, u64 to)
{
	return (s64)(to - from) > 0 ? to - from : 0;
}

/* A bijection whose high bits depend on every input bit. */
static inline u64 ske_hash64(u64 value)
{
	return value * 0x9e3779b97f4a7c15ULL;
}

/* Fold one more value into a key. */
static inline u64 ske_mix(u64 key, u64 value)
{
	return ske_hash64((key << 32 | key >> 32) ^ value);
}

#endif
