// SPDX-License-Identifier: GPL-2.0
/* The waits give the time and who ended it; the stack events, joined by thread and time, where. */
#include <stdlib.h>

#include "model/profile.h"

/* A stack is taken just after the moment that the wait records, but by another clock. */
#define CLOCK_SLACK_NS	2000

/* Arrays of these are ordered by all three. */
struct when {
	__u64 ns;
	__u32 tid, kind;
};

/* A stack event. A wake-up's is filed under the thread that it woke. */
struct stack_event {
	struct when when;
	__u32 stack, by_tid, tgid;
	__u16 tier_id;
	bool claimed;		/* by a wait */
	__u64 weight_ns;
};

/* A slice of a sketch that has a latency. */
struct request_slice {
	struct when when;
	__u64 end_ns;
	__u32 sketch;
};

void profile_free(struct profile *profile)
{
	free(profile->samples);
	free(profile->sketches);
	free(profile->events);
	free(profile->slices);
	free(profile);
}

static bool has_room(struct profile *profile, size_t count)
{
	if (!has_stacks(&profile->capture->symbols))
		return false;
	profile->dropped += count >= PROFILE_MAX_RECORDS;
	return count < PROFILE_MAX_RECORDS;
}

static void take_sketch(void *data, const struct sketch *sketch, const struct sketch_slice *slices,
			const struct sketch_wait *copies)
{
	const struct sketch_sketch *head = &sketch->head;
	struct profile *profile = data;

	if (!is_sample(head) || !has_room(profile, max(profile->nr_slices, profile->nr_sketches)))
		return;
	*array_add(profile->sketches, profile->nr_sketches) =
		(struct sketch_key){ head->start_ns, head->latency_ns, head->shape };
	for (const struct sketch_slice *slice = slices; slice < slices + sketch->nr_slices;
	     slice++) {
		/* What a client does once it has its answer is no part of the request. */
		__u64 end_ns = slice->tier != head->stages[0].tier ? slice->end_ns :
			       min(head->start_ns + head->latency_ns, slice->end_ns);

		if (end_ns > slice->start_ns)
			*array_add(profile->slices, profile->nr_slices) = (struct request_slice){
				{ slice->start_ns, slice->tid, 0 }, end_ns, profile->nr_sketches,
			};
	}
}

static void take_wait(void *data, const struct wait *taken)
{
	const struct sketch_wait *wait = &taken->record;
	struct profile *profile = data;

	if (!was_blocked(wait) || !has_room(profile, profile->nr_samples))
		return;
	*array_add(profile->samples, profile->nr_samples) = (struct stack_sample){
		.start_ns = wait->start_ns,
		.ns = blocked_ns(wait),
		.ran_ns = wait->ran_ns,
		.futex = wait->kind == SKETCH_KIND_FUTEX ? wait->object : wait->futex,
		.tid = wait->tid,
		.tgid = wait->tgid,
		.waker_tid = wait->waker_tid,
		.tier = wait->tier,
		.waker_tier = wait->waker_tier,
		.type = taken->is_open ? SAMPLE_OPEN : SAMPLE_WAIT,
		.kind = wait->kind,
		.reason = wait->reason,
		.idle = wait_activity(wait) == TIME_IDLE,
	};
}

static void take_event(void *data, const struct event *event)
{
	__u64 kind = event->args[SKETCH_STACK_KIND], value = event->args[SKETCH_STACK_VALUE];
	struct profile *profile = data;

	if (event->type != SKETCH_EV_STACK || kind >= SKETCH_STACK_KINDS ||
	    !has_room(profile, profile->nr_events))
		return;
	*array_add(profile->events, profile->nr_events) = (struct stack_event){
		.when = { event->time_ns, kind == SKETCH_STACK_WAKE ? value : event->tid, kind },
		.stack = stack_of_event(&profile->capture->symbols, event),
		.by_tid = event->tid,
		.tgid = event->args[SKETCH_STACK_TGID],
		.tier_id = event->args[SKETCH_STACK_TIER],
		.weight_ns = value,
	};
}

struct profile *profile_new(struct model *model)
{
	struct profile *profile = must_zalloc(1, sizeof(*profile));

	profile->model = model;
	profile->capture = model->capture;
	model_observe(model, (struct observer){
		.sketch = take_sketch, .wait = take_wait, .event = take_event, .data = profile,
	});
	return profile;
}

static int by_when(const void *left, const void *right)
{
	const struct when *a = left, *b = right;

	return compare(a->tid, b->tid) ?: compare(a->kind, b->kind) ?: compare(a->ns, b->ns);
}

/* The last item of that thread and kind up to that time, or NULL. */
static void *last_until(void *items, size_t count, size_t size, struct when when)
{
	size_t until = array_upper_bound(items, count, size, &when, by_when);
	struct when *found;

	if (!until)
		return NULL;
	found = items + (until - 1) * size;
	return found->tid == when.tid && found->kind == when.kind ? found : NULL;
}

static struct stack_event *event_within(const struct profile *profile, __u32 tid, unsigned int kind,
					__u64 from_ns, __u64 until_ns)
{
	struct stack_event *taken = last_until(profile->events, profile->nr_events, sizeof(*taken),
					       (struct when){ until_ns, tid, kind });

	return taken && taken->when.ns >= span(CLOCK_SLACK_NS, from_ns) ? taken : NULL;
}

static void join_wait(struct profile *profile, struct stack_sample *wait, __u64 first_ns,
		      __u64 last_ns)
{
	/* The start of an open wait is only known to within the time that the listing took. */
	struct stack_event *block = event_within(profile, wait->tid, SKETCH_STACK_BLOCK,
						 wait->type == SAMPLE_OPEN ? 0 : wait->start_ns,
						 wait->ran_ns);
	const struct stack_event *wake = event_within(profile, wait->tid, SKETCH_STACK_WAKE,
						      wait->start_ns + wait->ns, wait->ran_ns);

	if (block && !(block->claimed && wait->type == SAMPLE_OPEN)) {
		block->claimed = true;
		wait->stack = block->stack;
	} else if (wait->start_ns < first_ns || wait->start_ns > last_ns) {
		wait->type = SAMPLE_OUTSIDE;
	}
	if (wake && wait->waker_tid && wake->by_tid == wait->waker_tid)
		wait->waker_stack = wake->stack;
}

static struct stack_sample *add_sample(struct profile *profile, const struct stack_event *taken,
				       enum sample_type type, __u64 ns)
{
	struct stack_sample *sample = array_add(profile->samples, profile->nr_samples);

	*sample = (struct stack_sample){
		.start_ns = taken->when.ns,
		.ns = min(ns, span(profile->capture->first_ns, profile->capture->last_ns)),
		.tid = taken->when.tid,
		.tgid = taken->tgid,
		.stack = taken->stack,
		.tier = capture_tier(profile->capture, taken->tier_id),
		.type = type,
	};
	return sample;
}

/* The recorder does not list the threads that were idle at the end, so only a stack shows those. */
static void add_idle(struct profile *profile, const struct stack_event *block)
{
	__u32 tid = block->when.tid;

	if (block == event_within(profile, tid, SKETCH_STACK_BLOCK, 0, ~0ULL) &&
	    !event_within(profile, tid, SKETCH_STACK_WAKE, block->when.ns, ~0ULL) &&
	    !event_within(profile, tid, SKETCH_STACK_SAMPLE, block->when.ns, ~0ULL))
		add_sample(profile, block, SAMPLE_OPEN,
			   span(block->when.ns, profile->model->until_ns))->idle = true;
}

static void add_events(struct profile *profile)
{
	for (size_t i = 0; i < profile->nr_events; i++) {
		const struct stack_event *taken = &profile->events[i];

		if (taken->when.kind == SKETCH_STACK_SAMPLE)
			add_sample(profile, taken, SAMPLE_ON_CPU, taken->weight_ns);
		else if (taken->when.kind == SKETCH_STACK_BLOCK && !taken->claimed &&
			 !profile->dropped)
			add_idle(profile, taken);
	}
}

/* A wait inside a request is for a reply, and not for new work. */
static void join_slice(const struct profile *profile, struct stack_sample *sample)
{
	const struct request_slice *slice =
		last_until(profile->slices, profile->nr_slices, sizeof(*slice),
			   (struct when){ sample->start_ns, sample->tid, 0 });

	if (slice && sample->start_ns < slice->end_ns) {
		sample->sketch = slice->sketch;
		sample->idle = false;
	}
}

bool profile_finish(struct profile *profile)
{
	__u64 first_ns = ~0ULL, last_ns = 0;

	if (!has_stacks(&profile->capture->symbols))
		return false;
	for (size_t i = 0; i < profile->nr_events; i++) {
		first_ns = min(first_ns, profile->events[i].when.ns);
		last_ns = max(last_ns, profile->events[i].when.ns);
	}
	array_sort(profile->events, profile->nr_events, sizeof(*profile->events), by_when);
	array_sort(profile->slices, profile->nr_slices, sizeof(*profile->slices), by_when);
	for (size_t i = 0; i < profile->nr_samples; i++)
		join_wait(profile, &profile->samples[i], first_ns, last_ns);
	add_events(profile);
	for (size_t i = 0; i < profile->nr_samples; i++)
		join_slice(profile, &profile->samples[i]);
	return true;
}
