/* SPDX-License-Identifier: GPL-2.0 */
/* The bare system call, which returns a negative errno on failure. */
#ifndef STRESS_FUTEX_OPS_H
#define STRESS_FUTEX_OPS_H

#include <errno.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static inline long futex(void *word, int op, int value, const void *timeout, void *word2,
			 int value3)
{
	long result = syscall(SYS_futex, word, op, value, timeout, word2, value3);

	return result < 0 ? -errno : result;
}

/* @ns is under a second; 0 means for ever. */
static inline long futex_wait(void *word, int value, long ns)
{
	struct timespec timeout = { .tv_nsec = ns };

	return futex(word, FUTEX_WAIT, value, ns ? &timeout : NULL, NULL, 0);
}

static inline long futex_wake(void *word, int count)
{
	return futex(word, FUTEX_WAKE, count, NULL, NULL, 0);
}

#endif
