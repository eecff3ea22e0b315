/* SPDX-License-Identifier: GPL-2.0 */
/* User-space stand-ins for the kernel types and helpers that the engine uses. */
#ifndef SKE_ENGINE_SHIM_USER_H
#define SKE_ENGINE_SHIM_USER_H

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <linux/types.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define u8			__u8
#define u16			__u16
#define u32			__u32
#define u64			__u64
#define s32			__s32
#define s16			__s16
#define s64			__s64

#define likely(x)		__builtin_expect(!!(x), 1)
#define unlikely(x)		__builtin_expect(!!(x), 0)
#ifndef ARRAY_SIZE
#define ARRAY_SIZE(a)		(sizeof(a) / sizeof(*(a)))
#endif
#ifndef container_of
#define container_of(p, type, member) ((type *)((char *)(p) - offsetof(type, member)))
#endif
#ifndef min
#define min(a, b)		((a) < (b) ? (a) : (b))
#define max(a, b)		((a) > (b) ? (a) : (b))
#endif
#define noinline		__attribute__((__noinline__))
#define __printf(a, b)		__attribute__((__format__(printf, a, b)))
#define ske_hot
#define fls64(x)		(64 - __builtin_clzll(x))
#define div64_u64(a, b)		((a) / (b))
#define mul_u64_u64_div_u64(a, b, c)	((u64)((__uint128_t)(a) * (b) / (c)))
#define ske_sort		qsort
#define swap(a, b)		({ __typeof__(a) was__ = (a); (a) = (b); (b) = was__; })
#define OPTIMIZER_HIDE_VAR(x)	__asm__("" : "+r" (x))
#define cond_resched()		((void)0)

#define READ_ONCE(x)		__atomic_load_n(&(x), __ATOMIC_RELAXED)
#define WRITE_ONCE(x, v)	__atomic_store_n(&(x), v, __ATOMIC_RELAXED)
#define ske_load_acquire(p)	__atomic_load_n(p, __ATOMIC_ACQUIRE)
#define ske_store_release(p, v)	__atomic_store_n(p, v, __ATOMIC_RELEASE)
#define cmpxchg(p, old, new)	__sync_val_compare_and_swap(p, old, new)

#define ske_spinlock		int
#define ske_spin_init(l)	(*(l) = 0)
#define ske_spin_trylock(l)	(!__atomic_exchange_n(l, 1, __ATOMIC_ACQUIRE))
#define ske_spin_unlock(l)	__atomic_store_n(l, 0, __ATOMIC_RELEASE)
#define ske_task_lock(l)	ske_spin_lock(l)
#define ske_task_unlock(l)	ske_spin_unlock(l)

static inline void ske_spin_lock(int *lock)
{
	while (!ske_spin_trylock(lock))
		;
}

#endif
