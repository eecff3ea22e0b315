// SPDX-License-Identifier: GPL-2.0
/* Counting events by tier, kind and time, and the messages and wake-ups between tiers. */
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "capture/event.h"
#include "mine/counts.h"

#define MAX_SERIES	16384
#define PAGE_BINS	256
#define MAX_PAGES	(128 * 1024)
#define MAX_BINS	(4 * MINE_MAX_WINDOWS)
/* Bounds the work for one slice, however long it claims to be. */
#define MAX_PARTS	1024

#define MAX_EDGES	(1 << 17)

static __u64 common_divisor(__u64 a, __u64 b)
{
	return b ? common_divisor(b, a % b) : a;
}

bool overlap_fits(__u64 window_ns, __u64 overlap_ns)
{
	return overlap_ns < window_ns &&
	       window_ns / common_divisor(window_ns, overlap_ns) <= MINE_MAX_CUTS;
}

static struct binning binning_of(__u64 window_ns, __u64 overlap_ns)
{
	__u64 bin_ns = common_divisor(window_ns, overlap_ns);
	struct binning binning = { bin_ns, window_ns / bin_ns,
				   (window_ns - overlap_ns) / bin_ns, 0 };

	binning.nr_bins = min((MINE_MAX_WINDOWS - 1) * binning.step + binning.length, MAX_BINS);
	return binning;
}

static struct series *series_of(struct series_set *set, __u16 tier, __u16 kind)
{
	__u16 **index = &set->index[tier];

	if (*index && (*index)[kind])
		return &set->series[(*index)[kind] - 1];
	if (set->nr_series == MAX_SERIES)
		return NULL;
	*index = *index ?: must_zalloc(KINDS, sizeof(**index));
	*array_add(set->series, set->nr_series) = (struct series){ .tier = tier, .kind = kind };
	(*index)[kind] = set->nr_series;
	return &set->series[set->nr_series - 1];
}

static __u32 *bin_of(struct series_set *set, struct series *series, size_t bin)
{
	size_t page = bin / PAGE_BINS;

	while (series->nr_pages <= page)
		*array_add(series->pages, series->nr_pages) = NULL;
	if (!series->pages[page]) {
		if (set->nr_pages == MAX_PAGES)
			return NULL;
		set->nr_pages++;
		series->pages[page] = must_zalloc(PAGE_BINS, sizeof(__u32));
	}
	return &series->pages[page][bin % PAGE_BINS];
}

static void add_to_bin(struct series_set *set, __u16 tier, __u16 kind, __u64 count, __u64 bin)
{
	struct series *series;
	__u32 *sum;

	if (bin >= set->binning.nr_bins) {
		set->late += count;
		return;
	}
	series = series_of(set, tier, kind);
	sum = series ? bin_of(set, series, bin) : NULL;
	if (!sum) {
		set->dropped += count;
		return;
	}
	*sum = min(*sum + count, UINT32_MAX);
	series->count += count;
	set->count += count;
}

/* Times count from the start of the capture. The events are spread evenly between the two. */
static void series_set_add(struct series_set *set, __u16 tier, __u16 kind, __u64 count,
			   __u64 from_ns, __u64 until_ns)
{
	double bin_ns = set->binning.bin_ns, gap_ns;
	__u64 first = from_ns / set->binning.bin_ns, before = set->count;

	if (!count)
		return;
	if (until_ns <= from_ns || first == (until_ns - 1) / set->binning.bin_ns) {
		add_to_bin(set, tier, kind, count, first);
		return;
	}
	/* Each event goes in the middle of an equal part of the time, and so in one bin alone. */
	gap_ns = (double)(until_ns - from_ns) / count;
	for (__u64 done = 0, part; done < count; done += part) {
		double at_ns = from_ns + (done + 0.5) * gap_ns;
		__u64 bin = fmin(at_ns / bin_ns, MAX_BINS);

		part = fmin(fmax(ceil(((bin + 1) * bin_ns - at_ns) / gap_ns), 1), count);
		part = min(max(part, count / MAX_PARTS), count - done);
		add_to_bin(set, tier, kind, part, bin);
	}
	set->spread += set->count - before;
}

static void series_set_free(struct series_set *set)
{
	for (size_t i = 0; i < set->nr_series; i++) {
		struct series *series = &set->series[i];

		for (size_t page = 0; page < series->nr_pages; page++)
			free(series->pages[page]);
		free(series->pages);
		free(set->index[series->tier]);
		set->index[series->tier] = NULL;
	}
	free(set->series);
}

__u32 series_sum(const struct series *series, const struct binning *binning, size_t bin)
{
	size_t end = min(bin + binning->length, series->nr_pages * PAGE_BINS);
	__u64 sum = 0;

	for (; bin < end; bin++)
		if (series->pages[bin / PAGE_BINS])
			sum += series->pages[bin / PAGE_BINS][bin % PAGE_BINS];
	return min(sum, UINT32_MAX);
}

enum owner {
	UNCOUNTED,	/* the end of something counted, or no event at all */
	RUNNING,	/* whoever had the CPU */
	NAMED,		/* the thread in the first argument */
	SIGNALLED,	/* ... in the second */
	NO_TASK,	/* often in an interrupt, which the interrupted task did not cause */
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

struct str kind_str(const struct capture *capture, unsigned int kind)
{
	if (kind < CAPTURE_EVENTS)
		return event_str(capture, kind);
	if (kind == KIND_PREEMPT)
		return strf("preempt");
	kind -= CAPTURE_EVENTS;
	return strf("%s", types[kind].name ?: event_types[kind].name);
}

bool is_tracer(const struct counts *counts, __u16 tier)
{
	const struct sketch_tier *names = &counts->capture->tiers[tier];

	return (tier && tier == counts->recorder) ||
	       (!names->program[0] && !strcmp(names->name, "sketchd"));
}

static __u16 tier_by_name(struct counts *counts, __u16 tier)
{
	if (tier >= SKETCH_FIXED_TIERS && !counts->first_of_name[tier]) {
		struct str name = tier_where_str(counts->capture, tier);
		__u16 *first = &hashmap_get(&counts->names, name.text)->tier;

		name = tier_str(counts->capture, tier);
		hashmap_get(&counts->plain_names, name.text)->places += !*first;
		*first = *first ?: tier;
		counts->first_of_name[tier] = *first;
	}
	return counts->first_of_name[tier] ?: tier;
}

struct str counted_tier_str(const struct counts *counts, __u16 tier)
{
	struct str name = tier_str(counts->capture, tier);
	const struct plain_name *plain = hashmap_find(&counts->plain_names, name.text);

	return plain && plain->places > 1 ? tier_where_str(counts->capture, tier) : name;
}

static __u16 tier_of_thread(struct counts *counts, __u32 tid, __u16 tier)
{
	tier = tier_by_name(counts, tier);
	if (tid && tid == counts->capture->facts.recorder)
		counts->recorder = tier;
	return tier;
}

/* NULL unless they are two different tiers of real threads. */
static struct edge *edge_of(struct counts *counts, __u16 one, __u16 other)
{
	struct edge *edge;
	struct edge_key key;

	one = tier_by_name(counts, one);
	other = tier_by_name(counts, other);
	key = (struct edge_key){ min(one, other), max(one, other) };
	if (one == other || key.low < SKETCH_FIXED_TIERS)
		return NULL;
	edge = hashmap_get_within(&counts->edges, MAX_EDGES, key);
	counts->lost_edges += !edge;
	return edge;
}

static void take_slice(struct counts *counts, const struct sketch_slice *slice)
{
	__u64 first_ns = counts->capture->first_ns;
	__u64 from_ns = span(first_ns, slice->start_ns), until_ns = span(first_ns, slice->end_ns);
	__u16 tier = tier_of_thread(counts, slice->tid, slice->tier);
	struct edge *edge;

	if (slice->end_ns < first_ns)
		return;
	for (unsigned int i = 0; i < slice->nr_events; i++) {
		__u64 count = SKETCH_EVENT_COUNT(slice->events[i]);

		/* What it did before the recording began would look like a burst at the start. */
		if (slice->start_ns < first_ns)
			count = llround((double)count * until_ns /
					(slice->end_ns - slice->start_ns));
		series_set_add(&counts->slices, tier, SKETCH_EVENT_ID(slice->events[i]), count,
			       from_ns, until_ns);
	}
	edge = edge_of(counts, slice->from_tier, slice->tier);
	if (edge && !(slice->header.flags & SKETCH_SLICE_CONTINUED))
		edge->messages++;
}

static void take_sketch(void *data, const struct sketch *sketch, const struct sketch_slice *slices,
			const struct sketch_wait *copies)
{
	struct counts *counts = data;

	for (unsigned int i = 0; i < sketch->nr_slices; i++)
		take_slice(counts, &slices[i]);
}

static void take_wait(void *data, const struct sketch_wait *wait)
{
	struct edge *edge = edge_of(data, wait->waker_tier, wait->tier);

	if (edge)
		edge->wakeups++;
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

static void take_event(void *data, const struct event *event)
{
	struct counts *counts = data;
	__u64 first_ns = counts->capture->first_ns;
	__u16 tier = SKETCH_TIER_NONE;
	__u32 tid;

	trace_threads_see(&counts->threads, event);
	if (event->type >= SKETCH_EV_TYPES || !types[event->type].owner ||
	    event->time_ns < first_ns)
		return;
	tid = owner_of(event);
	if (tid)
		tier = tier_of_thread(counts, tid, trace_thread(&counts->threads, tid)->tier ?:
						   SKETCH_TIER_OTHER);
	else if (event->type == SKETCH_EV_SWITCH)
		return;
	counts->last_event_ns = event->time_ns - first_ns;
	if (!counts->events.count)
		counts->first_event_ns = counts->last_event_ns;
	series_set_add(&counts->events, tier, kind_of(event), 1, counts->last_event_ns, 0);
}

struct counts *counts_new(struct model *model, const struct mine_settings *settings)
{
	struct counts *counts = must_zalloc(1, sizeof(*counts));

	counts->capture = model->capture;
	counts->slices.binning = binning_of(settings->window_ns, settings->overlap_ns);
	counts->events.binning = counts->slices.binning;
	model_observe(model, (struct observer){
		.sketch = take_sketch,
		.raw_wait = take_wait,
		.event = settings->source == SOURCE_SLICES ? NULL : take_event,
		.data = counts,
	});
	return counts;
}

void counts_free(struct counts *counts)
{
	series_set_free(&counts->slices);
	series_set_free(&counts->events);
	hashmap_free(&counts->edges);
	hashmap_free(&counts->names);
	hashmap_free(&counts->plain_names);
	trace_threads_free(&counts->threads);
	free(counts);
}
