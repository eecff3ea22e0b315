// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>

#include "rally.h"
#include "view.h"

static void ping(void *arg)
{
	struct rally *rally = arg;
	uint64_t word = 1;
	long before;

	if (rally->ping_cpu != ANY_CPU)
		pin_to_cpu(rally->ping_cpu);
	/* A child works for its parent's sketch at first. */
	sleep_ns(150 * MSEC);
	before = voluntary_switches();
	while (rally->done < rally->wanted) {
		MUST(write(rally->there.out, &word, sizeof(word)));
		MUST(read(rally->back.in, &word, sizeof(word)));
		rally->done++;
	}
	rally->sleeps = voluntary_switches() - before;
}

static void pong(void *arg)
{
	struct rally *rally = arg;
	uint64_t word;

	if (rally->pong_cpu != ANY_CPU)
		pin_to_cpu(rally->pong_cpu);
	while (MUST(read(rally->there.in, &word, sizeof(word))))
		MUST(write(rally->back.out, &word, sizeof(word)));
}

struct rally *rally_start(enum channel_kind kind, int count, int ping_cpu, int pong_cpu)
{
	struct rally *rally = shared_alloc(sizeof(*rally));

	rally->there = channel_open(kind);
	if (kind < CHANNEL_UNIX)
		rally->back = channel_open(kind);
	else
		rally->back = (struct channel){ dup(rally->there.out), dup(rally->there.in) };
	rally->wanted = count;
	rally->ping_cpu = ping_cpu;
	rally->pong_cpu = pong_cpu;
	rally->ping = task_fork("ping", ping, rally);
	rally->pong = task_fork("pong", pong, rally);
	task_release(rally->pong);
	task_release(rally->ping);
	return rally;
}

int rally_finish(struct rally *rally)
{
	task_join(rally->ping);
	task_kill(rally->pong);
	channel_close(rally->there);
	channel_close(rally->back);
	return rally->done;
}

uint64_t rally_counted(void)
{
	struct view *sketches = view_read("sketches");
	uint64_t count = view_sum(sketches, "count", "path=ping>pong");

	view_free(sketches);
	return count;
}

bool rally_adds_up(int truth)
{
	if (within(rally_counted(), truth, 1))
		return true;
	view_print(view_read("sketches"), "background!=1");
	note("lost_ring=%ju unlinked=%ju folded_runs=%ju capped_depth=%ju",
	     (uintmax_t)stats_number("lost_ring"), (uintmax_t)stats_number("unlinked"),
	     (uintmax_t)stats_number("folded_runs"), (uintmax_t)stats_number("capped_depth"));
	return false;
}
