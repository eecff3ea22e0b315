/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Time, files and shared memory. Throughout lib/, a helper that cannot do its
 * job says why and ends the process as a failure, so callers check nothing.
 */
#ifndef SELFTEST_UTIL_H
#define SELFTEST_UTIL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define USEC	1000ULL
#define MSEC	(1000 * USEC)
#define SEC	(1000 * MSEC)

/* Spelt as in kselftest.h, which may come before or after. */
#define __printf(a, b) __attribute__((format(printf, a, b)))

/* Both print a TAP comment. */
__printf(1, 2) void note(const char *format, ...);
__printf(1, 2) _Noreturn void die(const char *format, ...);

/* The result of a call that reports failure by a negative value and errno. */
#define MUST(call) must(call, #call, __FILE__, __LINE__)

static inline long must(long result, const char *call, const char *file, int line)
{
	if (result < 0)
		die("%s:%d: %s: %m", file, line, call);
	return result;
}

/* CLOCK_MONOTONIC, which is the module's clock too. */
uint64_t now_ns(void);
void sleep_ns(uint64_t ns);
void sleep_until(uint64_t ns);
void spin_ns(uint64_t ns);

/* Whether @seen differs from @truth by at most @percent of it. Says so if not. */
bool within(uint64_t seen, uint64_t truth, double percent);

/* Zeroed memory that children share. */
void *shared_alloc(size_t size);

/* The whole file with a NUL after it, to be freed. @size may be NULL. */
char *read_file(const char *path, size_t *size);

/* Run a command, which must succeed. */
__printf(1, 2) void shell(const char *format, ...);

/* A new network namespace. Returns a descriptor for it. */
int enter_new_namespace(void);

/* What names a pipe or a socket in the views. */
unsigned long inode_of(int fd);

/* One write to an existing file. Returns 0 or a negative errno. */
int try_write_file(const char *path, const char *text);
__printf(2, 3) void write_file(const char *path, const char *format, ...);

#endif
