// SPDX-License-Identifier: GPL-2.0
/*
 * The libraries were not written for damaged files. The child sends its events through a pipe, and
 * leaves what else it has to say in shared memory.
 */
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "import/readers.h"
#include "lib/text.h"
#include "lib/util.h"

#define STALL_SECONDS	20	/* of CPU time, with no event */
#define REARM_EVENTS	4096
#define MAX_DATA_BYTES	(4ULL << 30)

struct outcome {
	__u64 events, position;
	bool is_done;
	struct error error;
};

struct child {
	FILE *pipe;
	struct outcome *outcome;
};

static void arm_watchdog(void)
{
	setitimer(ITIMER_PROF, &(struct itimerval){ .it_value.tv_sec = STALL_SECONDS }, NULL);
}

static int send_event(void *target, const struct foreign *event, struct error *error)
{
	struct child *child = target;

	if (!(++child->outcome->events % REARM_EVENTS))
		arm_watchdog();
	child->outcome->position = event->position ?: child->outcome->position;
	if (!fwrite(event, FOREIGN_HEAD_SIZE + event->size, 1, child->pipe))
		return fail_errno(error, "write", "a pipe");
	return 0;
}

static void confine(void)
{
	int null = open("/dev/null", O_WRONLY);

	dup2(null, STDOUT_FILENO);
	dup2(null, STDERR_FILENO);
	setrlimit(RLIMIT_CORE, &(struct rlimit){});
	setrlimit(RLIMIT_DATA, &(struct rlimit){ MAX_DATA_BYTES, MAX_DATA_BYTES });
	signal(SIGPROF, SIG_DFL);
	arm_watchdog();
}

/* A child that has gone astray may send anything. Returns 1 for an event, 0 at the end. */
static int receive_event(FILE *pipe, struct foreign *event)
{
	if (!fread(event, FOREIGN_HEAD_SIZE, 1, pipe) || event->type >= FOREIGN_TYPES ||
	    event->size > sizeof(event->text) ||
	    fread(event->text, 1, event->size, pipe) != event->size)
		return 0;
	end_name(event->name);
	end_name(event->call);
	end_name(event->comm);
	end_name(event->comms[0]);
	end_name(event->comms[1]);
	return 1;
}

/* Closes @fd, which ends a child that still writes. */
static int relay(int fd, struct feed feed, __u64 *events, struct error *error)
{
	FILE *pipe = must_have(fdopen(fd, "r"));
	struct foreign event;
	int result = 0;

	for (; !result && receive_event(pipe, &event); ++*events)
		result = feed.put(feed.target, &event, error);
	fclose(pipe);
	return result;
}

static int judge(struct outcome *outcome, int status, __u64 events, const char *path,
		 const char *unit, struct error *error)
{
	char place[64] = "before the first event";

	end_name(outcome->error.text);
	if (outcome->error.text[0])
		return fail(error, outcome->error.status, "%s", outcome->error.text);
	if (outcome->is_done && outcome->events == events)
		return 0;
	if (outcome->position)
		snprintf(place, sizeof(place), "after %s %llu", unit, outcome->position);
	return fail(error, STATUS_INPUT, "%s is cut short or damaged %s: its library %s", path,
		    place, !WIFSIGNALED(status) ? "gave up" :
			   WTERMSIG(status) == SIGPROF ? "made no more progress" : "crashed");
}

int read_isolated(int (*read)(const char *path, struct feed feed, struct error *error),
		  const char *path, const char *unit, struct feed feed, struct error *error)
{
	struct outcome *outcome;
	int fds[2], result, status = 0;
	__u64 events = 0;
	pid_t pid;

	if (pipe2(fds, O_CLOEXEC))
		return fail_errno(error, "make", "a pipe");
	outcome = mmap(NULL, sizeof(*outcome), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
		       -1, 0);
	must_have(outcome == MAP_FAILED ? NULL : outcome);
	pid = fork();
	if (!pid) {
		struct child child = { must_have(fdopen(fds[1], "w")), outcome };

		close(fds[0]);
		confine();
		outcome->is_done = !read(path, (struct feed){ send_event, &child }, &outcome->error);
		_exit(fflush(child.pipe));
	}
	result = pid < 0 ? fail_errno(error, "start", "a process") : 0;
	close(fds[1]);
	result = relay(fds[0], feed, &events, error) ?: result;
	if (pid > 0)
		waitpid(pid, &status, 0);
	result = result ?: judge(outcome, status, events, path, unit, error);
	munmap(outcome, sizeof(*outcome));
	return result;
}
