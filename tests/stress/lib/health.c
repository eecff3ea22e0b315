// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <grp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "health.h"
#include "module.h"
#include "rally.h"
#include "records.h"
#include "view.h"

#define NOBODY 65534

#define VIEWS(dir) \
	dir "/summary", dir "/sketches", dir "/tiers", dir "/vectors", dir "/edges", \
	dir "/queues", dir "/threads", dir "/cpus", dir "/stats"

const char *const module_files[] = {
	VIEWS(PROC_DIR), VIEWS(DEBUG_DIR), CONTROL, PROC_DIR "/stream", PROC_DIR "/exemplars", NULL
};

static void check_threads(void)
{
	struct view *threads = view_read("threads");
	const struct record *thread;

	for_each_record(thread, threads) {
		int tid = record_number(thread, "tid");
		uint64_t spent = record_number(thread, "run_ns") +
				 record_number(thread, "queued_ns") +
				 record_number(thread, "blocked_ns");

		if (view_count(threads, "tid=%d", tid) != 1)
			die("thread %d is listed twice", tid);
		if (!within(spent, record_number(thread, "age_ns"), 1))
			die("the times of thread %d do not add up to its age", tid);
		if (!kill(tid, 0))
			continue;
		/* It may have died just now. */
		sleep_ns(200 * MSEC);
		if (view_find(view_read("threads"), "tid=%d", tid))
			die("dead thread %d (%s) is listed", tid, record_text(thread, "comm"));
	}
	view_free(threads);
}

/* A difference that went negative shows as a time longer than the machine has been up. */
static void check_maxima(const char *name)
{
	struct view *view = view_read(name);
	const struct record *record;

	for_each_record(record, view)
		if (record_number(record, "max_ns") > now_ns())
			die("%s has max_ns=%s", name, record_text(record, "max_ns"));
	view_free(view);
}

void check_books(void)
{
	uint64_t closed, kept, lost;

	check_threads();
	control("stop");
	check_maxima("sketches");
	check_maxima("edges");
	view_free(view_read("tiers"));
	view_free(view_read("vectors"));
	view_free(view_read("cpus"));
	free(read_file(PROC_DIR "/summary", NULL));
	records_check_exemplars();
	closed = stats_number("slices");
	kept = stats_number("slices_kept");
	lost = stats_number("lost_ring");
	if (closed != kept + lost)
		die("slices=%ju, but slices_kept=%ju and lost_ring=%ju", (uintmax_t)closed,
		    (uintmax_t)kept, (uintmax_t)lost);
}

void check_health_and_unload(void)
{
	check_books();
	module_reset();
	if (!rally_adds_up(rally_finish(rally_start(CHANNEL_PIPE, 200, ANY_CPU, ANY_CPU))))
		die("the module no longer counts rightly");
	module_unload();
}

void check_gone(void)
{
	if (!access(PROC_DIR, F_OK) || !access(DEBUG_DIR, F_OK))
		die("the module left files behind");
	/* A thread that was stopped takes a moment to vanish. */
	for (int tries = 0; find_stitcher(0); tries++) {
		if (tries == 100)
			die("the module left a thread behind");
		sleep_ns(20 * MSEC);
	}
}

uint64_t event_total(const char *event)
{
	struct view *vectors = view_read("vectors");
	uint64_t count = view_sum(vectors, "count", "event=%s", event);

	view_free(vectors);
	return count;
}

uint64_t edge_total(const char *match)
{
	struct view *edges = view_read("edges");
	uint64_t count = view_sum(edges, "count", "%s", match);

	view_free(edges);
	return count;
}

bool no_edge(const char *match)
{
	struct view *edges = view_read("edges");
	bool none = !view_find(edges, "%s", match);

	view_print(edges, "%s", match);
	view_free(edges);
	return none;
}

void become_nobody(void)
{
	MUST(setgroups(0, NULL));
	MUST(setgid(NOBODY));
	MUST(setuid(NOBODY));
}
