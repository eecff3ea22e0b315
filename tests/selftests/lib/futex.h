/* SPDX-License-Identifier: GPL-2.0 */
/* The futex call, and a flag that one thread raises for another. */
#ifndef SELFTEST_FUTEX_H
#define SELFTEST_FUTEX_H

#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

static inline long futex(atomic_int *word, int op, int value)
{
	return syscall(SYS_futex, word, op, value, NULL, NULL, 0);
}

static inline void flag_raise(atomic_int *flag)
{
	*flag = 1;
	futex(flag, FUTEX_WAKE_PRIVATE, 1);
}

/* Sleep until the flag is raised, and lower it. */
static inline void flag_take(atomic_int *flag)
{
	while (!atomic_exchange(flag, 0))
		futex(flag, FUTEX_WAIT_PRIVATE, 0);
}

#endif
