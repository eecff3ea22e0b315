// SPDX-License-Identifier: GPL-2.0
#include <stdarg.h>
#include <stdio.h>

#include "duet.h"
#include "task.h"

#define HOLD_NS (3 * MSEC)

int duet_waiter;

struct play {
	const struct duet *duet;
	atomic_int prepared, entered, left;
	uint64_t waited_ns;
};

static void play_waiter(void *arg)
{
	struct play *play = arg;

	pin_to_cpu(0);
	for (int round = 1; round <= DUET_ROUNDS; round++) {
		uint64_t start;

		await_count(&play->prepared, round);
		start = now_ns();
		play->entered = round;
		play->duet->wait(play->duet->arg);
		play->waited_ns += now_ns() - start;
		play->left = round;
	}
}

static void play_waker(void *arg)
{
	struct play *play = arg;
	const struct duet *duet = play->duet;

	pin_to_cpu(0);
	for (int round = 1; round <= DUET_ROUNDS; round++) {
		if (duet->prepare)
			duet->prepare(duet->arg);
		play->prepared = round;
		await_count(&play->entered, round);
		await_asleep(duet_waiter);
		sleep_ns(HOLD_NS);
		duet->wake(duet->arg);
		await_count(&play->left, round);
	}
}

void duet_run(struct duet *duet)
{
	typeof(task_fork) *start = duet->processes ? task_fork : task_thread;
	struct play *play = shared_alloc(sizeof(*play));
	struct task *tasks[2];

	play->duet = duet;
	tasks[0] = start("waiter", play_waiter, play);
	duet_waiter = tasks[0]->tid;
	tasks[1] = start("waker", play_waker, play);
	tasks_run(tasks, 2);
	task_join(tasks[0]);
	task_join(tasks[1]);
	duet->least_ns = DUET_ROUNDS * HOLD_NS;
	duet->most_ns = play->waited_ns;
}

bool duet_has_edges(const struct duet *duet, const char *match, ...)
{
	struct view *edges = view_read("edges");
	uint64_t count, wait_ns;
	char words[256];
	va_list args;
	bool right;

	va_start(args, match);
	vsnprintf(words, sizeof(words), match, args);
	va_end(args);
	count = view_sum(edges, "count", DUET_PAIR " %s", words);
	wait_ns = view_sum(edges, "wait_ns", DUET_PAIR " %s", words);
	right = count == DUET_ROUNDS && wait_ns >= duet->least_ns && wait_ns <= duet->most_ns;
	if (!right) {
		note("wanted %d edges with '%s' and %ju to %ju ns; the waiter has:", DUET_ROUNDS,
		     words, (uintmax_t)duet->least_ns, (uintmax_t)duet->most_ns);
		view_print(edges, "wakee=waiter");
	}
	view_free(edges);
	return right;
}

uint64_t duet_sketches(void)
{
	return sketch_count("waker>waiter");
}
