// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "watch/watch.h"

#define NICENESS	10

static int work(struct watch *watch, const char *name,
		int (*job)(const struct watch *watch, struct error *error))
{
	struct error error = {};

	/* It must pin neither the module nor the folder. */
	if (watch->tape.live)
		live_close(watch->tape.live);
	budget_restore(watch);
	archive_close(&watch->archive);
	prctl(PR_SET_NAME, name);
	setpriority(PRIO_PROCESS, 0, NICENESS);
	if (!job(watch, &error))
		return 0;
	say("%s", error.text);
	return 1;
}

void worker_start(struct watch *watch, struct worker *worker, const char *name,
		  int (*job)(const struct watch *watch, struct error *error))
{
	pid_t parent = getpid(), child = fork();

	if (!child) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		_exit(getppid() == parent ? work(watch, name, job) : 1);
	}
	if (child > 0) {
		worker->pid = child;
		return;
	}
	say("cannot start %s: %s", name, strerror(errno));
	worker->failed++;
}

static __u64 used_ns(const struct rusage *usage)
{
	return (usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) * SEC +
	       (usage->ru_utime.tv_usec + usage->ru_stime.tv_usec) * 1000ULL;
}

__u64 cpu_time_ns(int who)
{
	struct rusage usage;

	getrusage(who, &usage);
	return used_ns(&usage);
}

enum worker_state worker_reap(struct worker *worker, int options, __u64 *cpu_ns)
{
	struct rusage usage;
	int status;

	if (!worker->pid || wait4(worker->pid, &status, options, &usage) != worker->pid)
		return WORKER_UNCHANGED;
	if (WIFSIGNALED(status))
		say("worker %d was ended by signal %d", worker->pid, WTERMSIG(status));
	worker->pid = 0;
	*cpu_ns = used_ns(&usage);
	worker->done += !status;
	worker->failed += !!status;
	return status ? WORKER_FAILED : WORKER_DONE;
}
