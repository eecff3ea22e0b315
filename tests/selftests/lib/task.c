// SPDX-License-Identifier: GPL-2.0
#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "module.h"
#include "task.h"

#define POLL_NS (5 * MSEC)

void name_thread(const char *format, ...)
{
	char name[16];
	va_list args;

	va_start(args, format);
	vsnprintf(name, sizeof(name), format, args);
	va_end(args);
	MUST(prctl(PR_SET_NAME, name));
}

int cpu_count(void)
{
	return MUST(sysconf(_SC_NPROCESSORS_ONLN));
}

void pin_to_cpu(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu % cpu_count(), &set);
	MUST(sched_setaffinity(0, sizeof(set), &set));
}

void run_unpreempted(void)
{
	struct sched_param lowest = { .sched_priority = 1 };

	MUST(sched_setscheduler(0, SCHED_FIFO, &lowest));
}

void await_count(atomic_int *counter, int value)
{
	while (*counter < value)
		sleep_ns(POLL_NS);
}

void await_asleep(pid_t tid)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/task/%d/stat", tid, tid);
	for (;;) {
		char *stat = read_file(path, NULL);
		const char *state = strrchr(stat, ')');
		bool asleep = state && state[2] == 'S';

		free(stat);
		if (asleep)
			return;
		sleep_ns(200 * USEC);
	}
}

static void *task_main(void *arg)
{
	struct task *task = arg;

	name_thread("%s", task->name);
	task->tid = gettid();
	task->named = 1;
	await_count(&task->released, 1);
	task->work(task->arg);
	task->finished = 1;
	await_count(&task->dismissed, 1);
	return NULL;
}

static struct task *task_alloc(const char *name, void (*work)(void *arg), void *arg)
{
	struct task *task = shared_alloc(sizeof(*task));

	snprintf(task->name, sizeof(task->name), "%s", name);
	task->work = work;
	task->arg = arg;
	return task;
}

struct task *task_fork(const char *name, void (*work)(void *arg), void *arg)
{
	struct task *task = task_alloc(name, work, arg);
	pid_t pid = MUST(fork());

	if (!pid) {
		MUST(prctl(PR_SET_PDEATHSIG, SIGKILL));
		task_main(task);
		_exit(EXIT_SUCCESS);
	}
	await_count(&task->named, 1);
	/* In a new pid namespace the child knows itself by another number. */
	task->tid = pid;
	return task;
}

struct task *task_thread(const char *name, void (*work)(void *arg), void *arg)
{
	struct task *task = task_alloc(name, work, arg);

	task->is_thread = true;
	if (pthread_create(&task->thread, NULL, task_main, task))
		die("cannot create the thread %s", name);
	await_count(&task->named, 1);
	return task;
}

void task_release(struct task *task)
{
	task->released = 1;
}

void task_await(struct task *task)
{
	while (!task->finished) {
		sleep_ns(4 * POLL_NS);
		if (!task->is_thread && waitpid(task->tid, NULL, WNOHANG) > 0 && !task->finished)
			die("%s died at its work", task->name);
	}
}

void task_join(struct task *task)
{
	int status = 0;

	task->dismissed = 1;
	if (task->is_thread)
		status = pthread_join(task->thread, NULL);
	else
		MUST(waitpid(task->tid, &status, 0));
	if (status)
		die("%s ended with status %#x", task->name, status);
}

void task_kill(struct task *task)
{
	MUST(kill(task->tid, SIGKILL));
	MUST(waitpid(task->tid, NULL, 0));
}

void spin_forever(void *unused)
{
	for (;;)
		;
}

void tasks_run(struct task **tasks, int count)
{
	module_reset();
	for (int i = 0; i < count; i++)
		task_release(tasks[i]);
	for (int i = 0; i < count; i++)
		task_await(tasks[i]);
}

long voluntary_switches(void)
{
	struct rusage usage;

	MUST(getrusage(RUSAGE_THREAD, &usage));
	return usage.ru_nvcsw;
}
