/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Everything on the page of 'sketch report'. The first reading of the capture runs the analyses.
 * A second fills the heat map and the timeline, whose scales are then known, and picks sketches. A
 * third keeps those with the waits around them. So memory hardly grows with the capture.
 */
#ifndef SKETCH_REPORT_PAGE_H
#define SKETCH_REPORT_PAGE_H

#include "clusters/clusters.h"
#include "flame/flame.h"
#include "sched/sched.h"
#include "show/show.h"
#include "use/use.h"
#include "why/why.h"

#define HEAT_COLUMNS	36
#define HEAT_ROWS	16
#define HEAT_LAYERS	9	/* the heaviest shapes have one each, and the rest share the last */
#define HEAT_LISTED	3

struct heat_cell {
	__u64 count;
	struct request slowest[HEAT_LISTED];	/* each has its shape's rank in place of the id */
};

/* Sketches counted by when they ended and how long they took. */
struct heat {
	unsigned int columns, rows;
	__u64 column_ns;
	__u64 edges_ns[HEAT_ROWS + 1];	/* a row has its lower one; the first may have less */
	bool has_less;
	struct heat_cell cells[HEAT_LAYERS][HEAT_ROWS][HEAT_COLUMNS];
};

void heat_open(struct heat *heat, const struct model *model);
void heat_add(struct heat *heat, const struct capture *capture, struct request request,
	      size_t rank);

#define LANES_THREADS	200
#define LANES_CPUS	256
#define LANES_BINS	240
#define LANES_WAITS	30000	/* a window is chosen to hold so many; twice as many are kept */
#define LANES_EVENTS	15000	/* likewise */
#define LANES_EVENT_DATA 48

enum lane_state { LANE_RUN, LANE_QUEUED, LANE_HELD_UP, LANE_STATES };

struct lane {
	__u32 key;		/* a CPU's number, or a tid */
	__u16 tier;
	double ns[LANE_STATES][LANES_BINS];
};

struct lane_run {
	__u64 from_ns, until_ns;
	__u32 tid, cpu;
	__u16 tier;
};

/* Its data is cut short, and found here rather than through event.data. */
struct lane_event {
	struct event event;
	char data[LANES_EVENT_DATA];
};

/*
 * A timeline of CPUs and threads: every run and wait inside one window, and a summary of all.
 * Windows count from @first_ns; records keep their times.
 */
struct lanes {
	__u64 first_ns, length_ns;
	struct window window, event_window;

	DECLARE_HASHMAP(struct lane) cpus, threads;
	size_t unlisted_threads;
	struct lane_run *runs;
	struct sketch_wait *waits;
	struct lane_event *events;
	size_t nr_runs, nr_waits, nr_events;
	__u64 dropped;		/* records inside the windows that did not fit */
};

/*
 * Give lanes to the CPUs and the busiest threads of @first, and to the threads with the @worst
 * delays. Observe @second for them.
 */
void lanes_open(struct lanes *lanes, const struct model *first, struct model *second,
		const struct density *events, const struct worst *worst, __u64 at_ns);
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

#define PAGE_SHAPES	50
#define PAGE_CLUSTERS	64
#define PAGE_SKETCHES	2000
#define PAGE_ANY_TIME	(~0ULL)

/* A request of median latency. */
struct typical {
	struct request request;
	bool found;
};

struct page_cluster {
	const struct cluster *cluster;
	__u64 typical_start_ns;
	struct typical typical;
	double mean_ns[SKETCH_MAX_TIERS][PARTS];
};

struct page {
	struct model *model;
	struct diagnosis *diagnosis;
	struct use *use;
	struct sched *sched;
	struct show *show;
	struct typical typical[PAGE_SHAPES];
	struct rows rows;
	struct clustering clustering;
	struct page_cluster clusters[PAGE_CLUSTERS];	/* the first, in the order of their ids */
	size_t nr_clusters;
	struct flame flames[FLAME_KINDS];
	size_t nr_flames;	/* 0 if there are no stacks */
	struct density events;
	struct heat heat;
	struct lanes lanes;
	struct excerpt excerpt;
};

/* Observes the model. Finish that and page->diagnosis before the page. */
struct page *page_new(struct model *model);
/* The timeline keeps its detail around @at_ns after the start, or else around a slow sketch. */
int page_finish(struct page *page, __u64 at_ns, struct error *error);
void page_free(struct page *page);

#endif
