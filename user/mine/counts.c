// SPDX-License-Identifier: GPL-2.0
/* Counting events by tier, kind and time, and the messages and wake-ups between tiers. */
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "capture/event.h"
#include "lib/map.h"
#include "mine/counts.h"

#define PAGE_CELLS	256
#define MAX_PAGES	(128 * 1024)
#define MAX_CELLS	(4 * MINE_MAX_WINDOWS)
/* Bounds the work for one slice, however long it claims to be. */
#define MAX_PARTS	1024

static __u64 common_divisor(__u64 a, __u64 b)
{
	return b ? common_divisor(b, a % b) : a;
}

bool overlap_fits(__u64 window_ns, __u64 overlap_ns)
{
	return overlap_ns < window_ns &&
	       window_ns / common_divisor(window_ns, overlap_ns) <= MINE_MAX_CUTS;
}

struct ruler ruler_of(__u64 window_ns, __u64 overlap_ns)
{
	__u64 cell_ns = common_divisor(window_ns, overlap_ns);
	struct ruler ruler = { cell_ns, window_ns / cell_ns,
			       (window_ns - overlap_ns) / cell_ns, 0 };

	ruler.nr_cells = min((MINE_MAX_WINDOWS - 1) * ruler.step + ruler.length, MAX_CELLS);
	return ruler;
}

static struct series *series_of(struct grid *grid, __u16 tier, __u16 kind)
{
	__u16 **places = &grid->places[tier];

	if (*places && (*places)[kind])
		return &grid->series[(*places)[kind] - 1];
	if (grid->nr_series == GRID_MAX_SERIES)
		return NULL;
	*places = *places ?: must_zalloc(KINDS, sizeof(**places));
	*array_add(grid->series, grid->nr_series) = (struct series){ .tier = tier, .kind = kind };
	(*places)[kind] = grid->nr_series;
	return &grid->series[grid->nr_series - 1];
}

static __u32 *cell_of(struct grid *grid, struct series *series, size_t cell)
{
	size_t page = cell / PAGE_CELLS;

	while (series->nr_pages <= page)
		*array_add(series->pages, series->nr_pages) = NULL;
	if (!series->pages[page]) {
		if (grid->nr_pages == MAX_PAGES)
			return NULL;
		grid->nr_pages++;
		series->pages[page] = must_zalloc(PAGE_CELLS, sizeof(__u32));
	}
	return &series->pages[page][cell % PAGE_CELLS];
}

static void add_to_cell(struct grid *grid, __u16 tier, __u16 kind, __u64 count, __u64 cell)
{
	struct series *series;
	__u32 *sum;

	if (cell >= grid->ruler.nr_cells) {
		grid->late += count;
		return;
	}
	series = series_of(grid, tier, kind);
	sum = series ? cell_of(grid, series, cell) : NULL;
	if (!sum) {
		grid->crowded += count;
		return;
	}
	*sum = min(*sum + count, UINT32_MAX);
	series->count += count;
	grid->count += count;
}

/* Times count from the start of the capture. The events are spread evenly between the two. */
static void grid_add(struct grid *grid, __u16 tier, __u16 kind, __u64 count, __u64 from_ns,
		     __u64 until_ns)
{
	double cell_ns = grid->ruler.cell_ns, gap_ns;
	__u64 first = from_ns / grid->ruler.cell_ns, before = grid->count;

	if (!count)
		return;
	if (until_ns <= from_ns || first == (until_ns - 1) / grid->ruler.cell_ns) {
		add_to_cell(grid, tier, kind, count, first);
		return;
	}
	/* Each event goes in the middle of an equal part of the time, and so in one cell alone. */
	gap_ns = (double)(until_ns - from_ns) / count;
	for (__u64 done = 0, part; done < count; done += part) {
		double at_ns = from_ns + (done + 0.5) * gap_ns;
		__u64 cell = fmin(at_ns / cell_ns, MAX_CELLS);

		part = fmin(fmax(ceil(((cell + 1) * cell_ns - at_ns) / gap_ns), 1), count);
		part = min(max(part, count / MAX_PARTS), count - done);
		add_to_cell(grid, tier, kind, part, cell);
	}
	grid->spread += grid->count - before;
}

static void grid_free(struct grid *grid)
{
	for (size_t i = 0; i < grid->nr_series; i++) {
		struct series *series = &grid->series[i];

		for (size_t page = 0; page < series->nr_pages; page++)
			free(series->pages[page]);
		free(series->pages);
		free(grid->places[series->tier]);
		grid->places[series->tier] = NULL;
	}
	free(grid->series);
}

__u32 series_sum(const struct series *series, const struct ruler *ruler, size_t cell)
{
	size_t end = min(cell + ruler->length, series->nr_pages * PAGE_CELLS);
	__u64 sum = 0;

	for (; cell < end; cell++)
		if (series->pages[cell / PAGE_CELLS])
			sum += series->pages[cell / PAGE_CELLS][cell % PAGE_CELLS];
	return min(sum, UINT32_MAX);
}

#define MAX_CONTACTS	(1 << 17)

enum owner {
	UNCOUNTED,	/* the end of something counted, or no event at all */
	RUNNING,	/* whoever had the CPU */
	NAMED,		/* the thread in the first argument */
	SIGNALLED,	/* ... in the second */
	NO_TASK,	/* often in an interrupt, which is no doing of the task that it stops */
};

/* Where slices count the same thing, this is their name for it; else it is the type's. */
static const struct {
	enum owner owner;
	const char *name;
} types[SKETCH_EV_TYPES] = {
	[SKETCH_EV_ENTER] = { RUNNING, NULL },
	[SKETCH_EV_FAULT] = { RUNNING, NULL },
	[SKETCH_EV_IRQ_ENTRY] = { NO_TASK, NULL },
	[SKETCH_EV_SOFTIRQ_ENTRY] = { NO_TASK, NULL },
	[SKETCH_EV_TIMER] = { NO_TASK, NULL },
	[SKETCH_EV_SWITCH] = { RUNNING, NULL },
	[SKETCH_EV_MIGRATE] = { NAMED, "migration" },
	[SKETCH_EV_FORK] = { RUNNING, "task_fork" },	/* "fork" is a system call */
	[SKETCH_EV_EXEC] = { RUNNING, NULL },
	[SKETCH_EV_TASK_EXIT] = { RUNNING, NULL },
	[SKETCH_EV_SIGNAL] = { SIGNALLED, NULL },
	[SKETCH_EV_BLOCK_ISSUE] = { RUNNING, NULL },
	[SKETCH_EV_RECLAIM_BEGIN] = { RUNNING, NULL },
	[SKETCH_EV_KSWAPD_WAKE] = { NO_TASK, NULL },
	[SKETCH_EV_SWAP] = { RUNNING, NULL },
	[SKETCH_EV_SOCKET_STATE] = { NO_TASK, NULL },
	[SKETCH_EV_DROP] = { NO_TASK, NULL },
	[SKETCH_EV_RETRANSMIT] = { NO_TASK, NULL },
	[SKETCH_EV_MARK] = { RUNNING, NULL },
};

struct name {
	struct key key;		/* its bytes */
	__u16 tier;
};

struct str kind_str(const struct capture *capture, unsigned int kind)
{
	if (kind < CAPTURE_EVENTS)
		return event_str(capture, kind);
	if (kind == KIND_PREEMPT)
		return strf("preempt");
	kind -= CAPTURE_EVENTS;
	return strf("%s", types[kind].name ?: event_types[kind].name);
}

bool is_observer(const struct fold *fold, __u16 tier)
{
	const struct sketch_tier *names = &fold->capture->tiers[tier];

	return (tier && tier == fold->recorder) ||
	       (!names->program[0] && !strcmp(names->name, "sketchd"));
}

static __u16 tier_by_name(struct fold *fold, __u16 tier)
{
	struct name *name;

	if (tier < SKETCH_FIXED_TIERS || fold->stands_for[tier])
		return fold->stands_for[tier] ?: tier;
	name = map_get(&fold->names, text_key(tier_name(&fold->capture->tiers[tier]).text),
		       sizeof(*name));
	name->tier = name->tier ?: tier;
	fold->stands_for[tier] = name->tier;
	return name->tier;
}

static __u16 tier_of_thread(struct fold *fold, __u32 tid, __u16 tier)
{
	tier = tier_by_name(fold, tier);
	if (tid && tid == fold->capture->facts.recorder)
		fold->recorder = tier;
	return tier;
}

/* NULL unless they are two different tiers of real threads. */
static struct contact *contact_of(struct fold *fold, __u16 one, __u16 other)
{
	struct contact *contact;
	struct key key;

	one = tier_by_name(fold, one);
	other = tier_by_name(fold, other);
	key = (struct key){ min(one, other), max(one, other), 0 };
	if (one == other || key.a < SKETCH_FIXED_TIERS)
		return NULL;
	contact = map_get_within(&fold->contacts, key, sizeof(*contact), MAX_CONTACTS);
	fold->lost_contacts += !contact;
	return contact;
}

static void fold_slice(struct fold *fold, const struct sketch_slice *slice)
{
	__u64 first_ns = fold->capture->first_ns;
	__u64 from_ns = span(first_ns, slice->start_ns), until_ns = span(first_ns, slice->end_ns);
	__u16 tier = tier_of_thread(fold, slice->tid, slice->tier);
	struct contact *contact;

	if (slice->end_ns < first_ns)
		return;
	for (unsigned int i = 0; i < slice->nr_events; i++) {
		__u64 count = SKETCH_EVENT_COUNT(slice->events[i]);

		/* What it did before the recording began would look like a burst at the start. */
		if (slice->start_ns < first_ns)
			count = llround((double)count * until_ns /
					(slice->end_ns - slice->start_ns));
		grid_add(&fold->slices, tier, SKETCH_EVENT_ID(slice->events[i]), count, from_ns,
			 until_ns);
	}
	contact = contact_of(fold, slice->from_tier, slice->tier);
	if (contact && !(slice->header.flags & SKETCH_SLICE_CONTINUED))
		contact->messages++;
}

void fold_sketch(void *data, const struct sketch *sketch, const struct sketch_slice *slices,
		 const struct sketch_wait *copies)
{
	struct fold *fold = data;

	for (unsigned int i = 0; i < sketch->nr_slices; i++)
		fold_slice(fold, &slices[i]);
}

void fold_wait(void *data, const struct sketch_wait *wait)
{
	struct contact *contact = contact_of(data, wait->waker_tier, wait->tier);

	if (contact)
		contact->wakeups++;
}

static __u32 owner_of(const struct event *event)
{
	switch (types[event->type].owner) {
	case RUNNING:
		return event->tid;
	case NAMED:
		return event->args[0];
	case SIGNALLED:
		return event->args[1];
	default:
		return 0;
	}
}

static unsigned int kind_of(const struct event *event)
{
	if (event->type == SKETCH_EV_ENTER)
		return (__u64)event->args[0] < CAPTURE_EVENTS ? event->args[0] : 0;
	if (event->type == SKETCH_EV_SWITCH && event->args[1] == SKETCH_STATE_RUNNABLE)
		return KIND_PREEMPT;
	return KIND_OF_TYPE(event->type);
}

void fold_event(void *data, const struct event *event)
{
	struct fold *fold = data;
	__u64 first_ns = fold->capture->first_ns;
	__u16 tier = SKETCH_TIER_NONE;
	__u32 tid;

	trace_threads_see(&fold->threads, event);
	if (event->type >= SKETCH_EV_TYPES || !types[event->type].owner ||
	    event->time_ns < first_ns)
		return;
	tid = owner_of(event);
	if (tid)
		tier = tier_of_thread(fold, tid,
				      trace_thread(&fold->threads, tid)->tier ?: SKETCH_TIER_OTHER);
	else if (event->type == SKETCH_EV_SWITCH)
		return;
	fold->last_event_ns = event->time_ns - first_ns;
	if (!fold->events.count)
		fold->first_event_ns = fold->last_event_ns;
	grid_add(&fold->events, tier, kind_of(event), 1, fold->last_event_ns, 0);
}

struct fold *fold_new(const struct capture *capture, struct ruler ruler)
{
	struct fold *fold = must_zalloc(1, sizeof(*fold));

	fold->capture = capture;
	fold->slices.ruler = ruler;
	fold->events.ruler = ruler;
	return fold;
}

void fold_free(struct fold *fold)
{
	grid_free(&fold->slices);
	grid_free(&fold->events);
	map_free(&fold->contacts);
	map_free(&fold->names);
	trace_threads_free(&fold->threads);
	free(fold);
}
