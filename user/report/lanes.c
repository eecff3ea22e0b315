// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "report/lanes.h"

struct candidate {
	const struct thread *thread;
	bool in_focus;
	__u64 busy_ns;
};

static struct lane *find_lane(const struct map *map, __u32 id)
{
	return map_find(map, (struct key){ .a = id });
}

static struct window clipped(const struct lanes *lanes, __u64 from_ns, __u64 until_ns)
{
	return (struct window){
		span(lanes->first_ns, from_ns),
		min(span(lanes->first_ns, until_ns), lanes->length_ns),
	};
}

static void summarise(const struct lanes *lanes, struct lane *lane, enum lane_state state,
		      __u64 from_ns, __u64 until_ns)
{
	struct window rest = clipped(lanes, from_ns, until_ns);
	__u64 bin_ns = lanes_bin_ns(lanes);

	while (lane && rest.from_ns < rest.until_ns) {
		__u64 ns = min(bin_ns - rest.from_ns % bin_ns, rest.until_ns - rest.from_ns);

		lane->ns[state][rest.from_ns / bin_ns] += ns;
		rest.from_ns += ns;
	}
}

static bool is_inside(const struct lanes *lanes, const struct window *window, __u64 from_ns,
		      __u64 until_ns)
{
	return until_ns >= lanes->first_ns &&
	       window_overlaps(window, span(lanes->first_ns, from_ns), until_ns - lanes->first_ns);
}

static bool has_room(struct lanes *lanes, size_t count, size_t planned)
{
	lanes->dropped += count >= 2 * planned;
	return count < 2 * planned;
}

void lanes_add_wait(void *data, const struct sketch_wait *wait)
{
	struct lanes *lanes = data;
	struct lane *lane = find_lane(&lanes->threads, wait->tid);

	if (!lane)
		return;
	if (wait->reason != SKETCH_WHY_EMPTY && wait->reason != SKETCH_WHY_SLEEP)
		summarise(lanes, lane, LANE_HELD_UP, wait->start_ns, wait->woken_ns);
	summarise(lanes, lane, LANE_QUEUED, wait->woken_ns, wait->ran_ns);
	if (is_inside(lanes, &lanes->window, wait->start_ns, wait->ran_ns) &&
	    has_room(lanes, lanes->nr_waits, LANES_WAITS))
		*array_add(lanes->waits, lanes->nr_waits) = *wait;
}

void lanes_add_run(void *data, __u32 cpu, const struct cpu_run *run)
{
	struct lanes *lanes = data;

	summarise(lanes, find_lane(&lanes->cpus, cpu), LANE_RUN, run->from_ns, run->until_ns);
	summarise(lanes, find_lane(&lanes->threads, run->tid), LANE_RUN, run->from_ns,
		  run->until_ns);
	if (is_inside(lanes, &lanes->window, run->from_ns, run->until_ns) &&
	    has_room(lanes, lanes->nr_runs, LANES_WAITS))
		*array_add(lanes->runs, lanes->nr_runs) = (struct lane_run){ *run, cpu };
}

void lanes_add_event(void *data, const struct event *event)
{
	struct lanes *lanes = data;
	struct lane_event *kept;

	if (!lanes_show_event(event) ||
	    !is_inside(lanes, &lanes->event_window, event->time_ns, event->time_ns) ||
	    !has_room(lanes, lanes->nr_events, LANES_EVENTS))
		return;
	kept = array_add(lanes->events, lanes->nr_events);
	kept->event = *event;
	kept->event.data = NULL;
	kept->event.size = min(event->size, sizeof(kept->data));
	if (event->size)
		memcpy(kept->data, event->data, kept->event.size);
}

static int busiest_first(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	return compare(b->in_focus, a->in_focus) ?: compare(b->busy_ns, a->busy_ns) ?:
	       compare(a->thread->tid, b->thread->tid);
}

static void list_threads(struct lanes *lanes, const struct evidence *evidence)
{
	struct candidate *all = NULL;
	const struct thread *thread;
	size_t count = 0;

	map_for_each(thread, &evidence->threads)
		if (thread->tid)
			*array_add(all, count) = (struct candidate){
				thread, in_focus(evidence, thread),
				active_ns(thread->time_ns) - thread->time_ns[TIME_SLEEP],
			};
	array_sort(all, count, sizeof(*all), busiest_first);
	for (size_t i = 0; i < count; i++) {
		struct lane *lane;

		thread = all[i].thread;
		if (find_lane(&lanes->threads, thread->tid))
			continue;
		if (lanes->threads.count == LANES_THREADS) {
			lanes->unlisted_threads++;
			continue;
		}
		lane = map_get(&lanes->threads, (struct key){ .a = thread->tid }, sizeof(*lane));
		lane->tier = thread->tier;
	}
	free(all);
}

void lanes_open(struct lanes *lanes, const struct evidence *evidence)
{
	for (__u32 cpu = 0; cpu < min(evidence->capture->hello.cpus, LANES_CPUS); cpu++)
		map_get(&lanes->cpus, (struct key){ .a = cpu }, sizeof(struct lane));
	list_threads(lanes, evidence);
}

void lanes_free(struct lanes *lanes)
{
	map_free(&lanes->cpus);
	map_free(&lanes->threads);
	free(lanes->runs);
	free(lanes->waits);
	free(lanes->events);
}
