// SPDX-License-Identifier: GPL-2.0
/* Gathers the timeline, with a lane for each CPU and thread. */
#include <stdlib.h>
#include <string.h>

#include "report/page.h"

/* The longest stretch of @length_ns around @ns with at most @most records, but one bin at least. */
static struct window density_window(const struct density *density, __u64 length_ns, __u64 ns,
				    __u64 most)
{
	size_t end = density_bin(density, length_ns);
	size_t first = min(density_bin(density, ns), end), last = first;
	__u64 count = density->bins[first];

	if (density->total <= most)
		return (struct window){ 0, length_ns };
	for (bool grew = true; grew;) {
		grew = false;
		if (first && count + density->bins[first - 1] <= most) {
			count += density->bins[--first];
			grew = true;
		}
		if (last < end && count + density->bins[last + 1] <= most) {
			count += density->bins[++last];
			grew = true;
		}
	}
	return (struct window){
		(__u64)first << density->shift,
		last == end ? length_ns : ((__u64)(last + 1) << density->shift) - 1,
	};
}

struct candidate {
	const struct thread *thread;
	bool in_focus;
	__u64 busy_ns;
};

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
	return until_ns >= lanes->first_ns + window->from_ns &&
	       span(lanes->first_ns, from_ns) <= window->until_ns;
}

static bool has_room(struct lanes *lanes, size_t count, size_t planned)
{
	lanes->dropped += count >= 2 * planned;
	return count < 2 * planned;
}

static void take_wait(void *data, const struct wait *taken)
{
	const struct sketch_wait *wait = &taken->record;
	struct lanes *lanes = data;
	struct lane *lane = hashmap_find(&lanes->threads, wait->tid);

	if (!lane)
		return;
	if (is_stall(wait_activity(wait)))
		summarise(lanes, lane, LANE_HELD_UP, wait->start_ns, wait->woken_ns);
	summarise(lanes, lane, LANE_QUEUED, wait->ran_ns - wait_queued_ns(taken), wait->ran_ns);
	if (is_inside(lanes, &lanes->window, wait->start_ns, wait->ran_ns) &&
	    has_room(lanes, lanes->nr_waits, LANES_WAITS))
		*array_add(lanes->waits, lanes->nr_waits) = *wait;
}

static void take_run(void *data, const struct run *run)
{
	struct thread_key who = run->thread->key;
	struct lanes *lanes = data;

	if (run->cpu == NO_CPU)
		return;
	summarise(lanes, hashmap_find(&lanes->cpus, run->cpu), LANE_RUN, run->from_ns,
		  run->until_ns);
	summarise(lanes, hashmap_find(&lanes->threads, who.tid), LANE_RUN, run->from_ns,
		  run->until_ns);
	if (is_inside(lanes, &lanes->window, run->from_ns, run->until_ns) &&
	    has_room(lanes, lanes->nr_runs, LANES_WAITS))
		*array_add(lanes->runs, lanes->nr_runs) = (struct lane_run){
			run->from_ns, run->until_ns, who.tid, run->cpu, who.tier,
		};
}

static void take_event(void *data, const struct event *event)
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
	       compare(a->thread->key.tid, b->thread->key.tid);
}

static bool is_delayed(const struct worst *worst, __u32 tid)
{
	for (unsigned int i = 0; i < worst->count; i++)
		if (worst->delays[i].tid == tid)
			return true;
	return false;
}

static void list_threads(struct lanes *lanes, const struct model *model, const struct worst *worst)
{
	struct candidate *all = NULL;
	const struct thread *thread;
	size_t count = 0;

	hashmap_for_each(thread, &model->threads.all)
		if (thread->key.tid)
			*array_add(all, count) = (struct candidate){
				thread, thread_is_watched(model, thread),
				active_ns(thread->time_ns) - thread->time_ns[TIME_SLEEP],
			};
	array_sort(all, count, sizeof(*all), busiest_first);
	for (size_t i = 0; i < count; i++) {
		thread = all[i].thread;
		if (hashmap_find(&lanes->threads, thread->key.tid))
			continue;
		if (lanes->threads.count >= LANES_THREADS && !is_delayed(worst, thread->key.tid)) {
			lanes->unlisted_threads++;
			continue;
		}
		hashmap_get(&lanes->threads, thread->key.tid)->tier = thread->key.tier;
	}
	free(all);
}

void lanes_open(struct lanes *lanes, const struct model *first, struct model *second,
		const struct density *events, const struct worst *worst, __u64 at_ns)
{
	const struct capture *capture = first->capture;

	lanes->first_ns = capture->first_ns;
	lanes->length_ns = span(capture->first_ns, capture->last_ns);
	lanes->window =
		density_window(&first->requests.waits, lanes->length_ns, at_ns, LANES_WAITS);
	lanes->event_window = density_window(events, lanes->length_ns, at_ns, LANES_EVENTS);
	for (__u32 cpu = 0; cpu < min(capture->hello.cpus, LANES_CPUS); cpu++)
		hashmap_get(&lanes->cpus, cpu);
	list_threads(lanes, first, worst);
	model_observe(second, (struct observer){
		.wait = take_wait, .run = take_run, .event = take_event, .data = lanes,
	});
}

void lanes_free(struct lanes *lanes)
{
	hashmap_free(&lanes->cpus);
	hashmap_free(&lanes->threads);
	free(lanes->runs);
	free(lanes->waits);
	free(lanes->events);
}
