/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The processes and threads of a workload. Like the rest of this folder, these
 * functions end the calling process if the system refuses them.
 */
#ifndef SCENARIOS_CREW_H
#define SCENARIOS_CREW_H

#include <stdatomic.h>
#include <stddef.h>
#include <sys/types.h>

/* Zeroed memory that stays shared across fork. */
void *crew_share(size_t size);

/* Run @body in a new process, whose tier is @name. */
pid_t crew_process(const char *name, void (*body)(void *), void *arg);

/* Run @body in a detached thread, which starts with its creator's name. */
void crew_thread(void *(*body)(void *), void *arg);

/* Wait for a process, which must succeed. */
void crew_join(pid_t pid);

/* Kill and reap the processes not yet joined, and all their children. */
void crew_dismiss(void);

/*
 * Return once @parties callers have arrived at this gate, a zeroed shared word.
 * It polls, because a wake-up would be a job for the module to follow.
 */
void crew_meet(atomic_uint *gate, unsigned int parties);

#endif
