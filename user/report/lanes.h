/* SPDX-License-Identifier: GPL-2.0 */
/* A timeline of CPUs and threads: every run and wait inside one window, and a summary of all. */
#ifndef SKETCH_REPORT_LANES_H
#define SKETCH_REPORT_LANES_H

#include "capture/event.h"
#include "report/density.h"
#include "sched/worst.h"
#include "why/evidence.h"

#define LANES_THREADS	200
#define LANES_CPUS	256
#define LANES_BINS	240
#define LANES_WAITS	30000	/* a window is chosen to hold so many; twice as many are kept */
#define LANES_EVENTS	15000	/* likewise */
#define LANES_EVENT_DATA 48

enum lane_state { LANE_RUN, LANE_QUEUED, LANE_HELD_UP, LANE_STATES };

struct lane {
	struct key key;		/* a CPU's number, or a tid */
	__u16 tier;
	double ns[LANE_STATES][LANES_BINS];
};

struct lane_run {
	struct cpu_run run;
	__u32 cpu;
};

/* Its data is cut short, and found here rather than through event.data. */
struct lane_event {
	struct event event;
	char data[LANES_EVENT_DATA];
};

/* Starts zeroed, but for the first four. Windows count from @first_ns; records keep their times. */
struct lanes {
	__u64 first_ns, length_ns;
	struct window window, event_window;

	struct map cpus, threads;
	size_t unlisted_threads;
	struct lane_run *runs;
	struct sketch_wait *waits;
	struct lane_event *events;
	size_t nr_runs, nr_waits, nr_events;
	__u64 dropped;		/* records inside the windows that did not fit */
};

/* Give lanes to the CPUs and the busiest threads. */
void lanes_open(struct lanes *lanes, const struct evidence *evidence);

/* For a visitor and for struct sched, with a struct lanes as their data. */
void lanes_add_wait(void *data, const struct sketch_wait *wait);
void lanes_add_event(void *data, const struct event *event);
void lanes_add_run(void *data, __u32 cpu, const struct cpu_run *run);

void lanes_free(struct lanes *lanes);

/* The others are drawn as runs and arrows already, or are only there for a reader's sake. */
static inline bool lanes_show_event(const struct event *event)
{
	return event->type != SKETCH_EV_SWITCH && event->type != SKETCH_EV_WAKING &&
	       event->type != SKETCH_EV_THREAD && event->type != SKETCH_EV_STACK;
}

static inline __u64 lanes_bin_ns(const struct lanes *lanes)
{
	return lanes->length_ns / LANES_BINS + 1;
}

#endif
