// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "channel.h"
#include "health.h"
#include "storm.h"

typedef struct task *(*task_maker)(const char *name, void (*work)(void *arg), void *arg);

#define BACKGROUND_STORMS 3

static struct storm *background[BACKGROUND_STORMS];

static void on_interrupt(int signal)
{
}

static void repeat(void *arg)
{
	struct storm *storm = arg;
	int index = storm->started++;

	if (storm->nr_workers > 1)
		pin_to_cpu(index);
	do {
		storm->round();
		storm->rounds++;
	} while (!storm->stopping);
}

static struct storm *start(task_maker make, const char *name, int workers, void (*round)(void))
{
	struct sigaction action = { .sa_handler = on_interrupt };
	struct storm *storm = shared_alloc(sizeof(*storm));

	MUST(sigaction(SIGUSR1, &action, NULL));
	storm->round = round;
	storm->nr_workers = workers;
	for (int i = 0; i < workers; i++)
		storm->workers[i] = make(name, repeat, storm);
	for (int i = 0; i < workers; i++)
		task_release(storm->workers[i]);
	await_count(&storm->started, workers);
	return storm;
}

struct storm *storm_of_processes(const char *name, int workers, void (*round)(void))
{
	return start(task_fork, name, workers, round);
}

struct storm *storm_of_threads(const char *name, int workers, void (*round)(void))
{
	return start(task_thread, name, workers, round);
}

void storm_interrupt(struct storm *storm)
{
	for (int i = 0; i < storm->nr_workers; i++)
		MUST(syscall(SYS_tkill, storm->workers[i]->tid, SIGUSR1));
}

int storm_stop(struct storm *storm)
{
	storm->stopping = 1;
	for (int i = 0; i < storm->nr_workers; i++)
		task_join(storm->workers[i]);
	return storm->rounds;
}

/* Returns whether any worker was still at work. */
static bool urge_to_stop(struct storm *storm)
{
	storm->stopping = 1;
	for (int i = 0; i < storm->nr_workers; i++) {
		if (!storm->workers[i]->finished) {
			storm_interrupt(storm);
			sleep_ns(10 * MSEC);
			return true;
		}
	}
	return false;
}

int storm_break(struct storm *storm)
{
	while (urge_to_stop(storm))
		;
	return storm_stop(storm);
}

void storm_break_both(struct storm *one, struct storm *other)
{
	while (urge_to_stop(one))
		urge_to_stop(other);
	storm_stop(one);
	storm_break(other);
}

void round_of_calls(void)
{
	for (int i = 0; i < 100; i++)
		syscall(SYS_getuid);
}

void round_of_forks(void)
{
	pid_t child = MUST(fork());

	if (!child)
		_exit(0);
	MUST(waitpid(child, NULL, 0));
}

static void *take_message(void *arg)
{
	struct channel *channel = arg;
	uint64_t word;

	MUST(read(channel->in, &word, sizeof(word)));
	return NULL;
}

/* A new thread takes one message from a new channel, of each kind in turn. */
void round_of_messages(void)
{
	for (int kind = 0; kind < CHANNEL_KINDS; kind++) {
		struct channel channel = channel_open(kind);
		uint64_t word = 1;
		pthread_t thread;

		if (pthread_create(&thread, NULL, take_message, &channel))
			die("cannot create a thread");
		MUST(write(channel.out, &word, sizeof(word)));
		pthread_join(thread, NULL);
		channel_close(channel);
	}
}

void background_start(void)
{
	background[0] = storm_of_processes("calls", 1, round_of_calls);
	background[1] = storm_of_processes("forks", 1, round_of_forks);
	background[2] = storm_of_processes("messages", 1, round_of_messages);
}

void background_stop(void)
{
	for (int i = 0; i < BACKGROUND_STORMS; i++)
		storm_stop(background[i]);
}

void run_program(const char *const argv[])
{
	const char *log = "/tmp/program.log";
	int fd = MUST(open(log, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
	pid_t child = MUST(fork());
	char *output, *rest;
	int status;

	if (!child) {
		MUST(dup2(fd, STDOUT_FILENO));
		MUST(dup2(fd, STDERR_FILENO));
		MUST(chdir("/tmp"));
		become_nobody();
		MUST(execvp(argv[0], (char *const *)argv));
	}
	close(fd);
	MUST(waitpid(child, &status, 0));
	if (!status)
		return;
	output = read_file(log, NULL);
	for (rest = output; rest;)
		note("%s", strsep(&rest, "\n"));
	die("%s ended with status %#x", argv[0], status);
}
