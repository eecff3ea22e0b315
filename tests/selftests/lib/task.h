/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Threads and processes for workloads. They are synchronised by polling shared
 * memory, because the module would take a pipe or a futex for part of the work.
 */
#ifndef SELFTEST_TASK_H
#define SELFTEST_TASK_H

#include <pthread.h>
#include <stdatomic.h>
#include <sys/types.h>

#include "util.h"

__printf(1, 2) void name_thread(const char *format, ...);
int cpu_count(void);
/* Wraps round, so that any number suits any guest. */
void pin_to_cpu(int cpu);
/* Take a real-time priority, so that a peer which does likewise runs only when we sleep. */
void run_unpreempted(void);

/* Sleep in short steps until @counter, in shared memory if need be, reaches @value. */
void await_count(atomic_int *counter, int value);
/* Poll /proc until the thread is in an interruptible sleep. */
void await_asleep(pid_t tid);

struct task {
	pid_t tid;
	bool is_thread;
	pthread_t thread;
	char name[16];
	void (*work)(void *arg);
	void *arg;
	atomic_int named, released, finished, dismissed;
};

/*
 * A new task takes its name and then stands by until task_release(), so that the
 * caller can reset the module first. After @work it stands by again, still in the
 * threads view, until task_join(). A process dies with the thread that made it.
 */
struct task *task_fork(const char *name, void (*work)(void *arg), void *arg);
struct task *task_thread(const char *name, void (*work)(void *arg), void *arg);
void task_release(struct task *task);
/* Wait until @work has returned. */
void task_await(struct task *task);
/* Let the task end, and fail unless it ended well. */
void task_join(struct task *task);
/* End a process whose @work never returns. */
void task_kill(struct task *task);

/* Work that never returns. */
void spin_forever(void *unused);

/* Reset the module, then release the tasks and await them all. */
void tasks_run(struct task **tasks, int count);

/* How often the calling thread has left the CPU to sleep, by the kernel's count. */
long voluntary_switches(void);

#endif
