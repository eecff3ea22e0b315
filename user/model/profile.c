// SPDX-License-Identifier: GPL-2.0
/* The waits give the time and who ended it; the stack events, joined by thread and time, where. */
#include <stdlib.h>

#include "capture/records.h"
#include "lib/util.h"
#include "model/profile.h"

/* A stack is taken just after the moment that the wait records, but by another clock. */
#define CLOCK_SLACK_NS	2000

/* Arrays of these are ordered by all three. */
struct when {
	__u64 ns;
	__u32 tid, kind;
};

/* A stack event. A wake-up's is filed under the thread that it woke. */
struct mark {
	struct when when;
	__u32 stack, by_tid, tgid;
	__u16 tier_id;
	bool claimed;		/* by a wait */
	__u64 weight_ns;
};

/* A slice of a sketch that has a latency. */
struct stay {
	struct when when;
	__u64 end_ns;
	__u32 sketch;
};

struct held_up {
	struct key key;
	const struct thread_facts *thread;
};

struct profile *profile_new(const struct capture *capture)
{
	struct profile *profile = must_zalloc(1, sizeof(*profile));

	profile->capture = capture;
	return profile;
}

void profile_free(struct profile *profile)
{
	map_free(&profile->labels);
	free(profile->pieces);
	free(profile->sketches);
	free(profile->marks);
	free(profile->stays);
	free(profile);
}

static bool has_room(struct profile *profile, size_t count)
{
	if (!has_stacks(&profile->capture->symbols))
		return false;
	profile->dropped += count >= PROFILE_MAX_RECORDS;
	return count < PROFILE_MAX_RECORDS;
}

void profile_add_sketch(void *data, const struct sketch *sketch, const struct sketch_slice *slices,
			const struct sketch_wait *copies)
{
	const struct sketch_sketch *head = &sketch->head;
	struct profile *profile = data;

	if ((head->header.flags & SKETCH_NO_SAMPLE) ||
	    !has_room(profile, max(profile->nr_stays, profile->nr_sketches)))
		return;
	*array_add(profile->sketches, profile->nr_sketches) =
		sketch_key(head->shape, head->start_ns, head->latency_ns);
	for (const struct sketch_slice *slice = slices; slice < slices + sketch->nr_slices; slice++) {
		/* What a client does once it has its answer is no part of the request. */
		__u64 end_ns = slice->tier != head->stages[0].tier ? slice->end_ns :
			       min(head->start_ns + head->latency_ns, slice->end_ns);

		if (end_ns > slice->start_ns)
			*array_add(profile->stays, profile->nr_stays) = (struct stay){
				{ slice->start_ns, slice->tid, 0 }, end_ns, profile->nr_sketches,
			};
	}
}

void profile_add_wait(void *data, const struct sketch_wait *wait)
{
	struct profile *profile = data;

	if (wait->reason == SKETCH_WHY_CPU || wait->kind == SKETCH_KIND_FORK ||
	    !has_room(profile, profile->nr_pieces))
		return;
	*array_add(profile->pieces, profile->nr_pieces) = (struct piece){
		.start_ns = wait->start_ns,
		.ns = recorded_ns(profile->capture, wait->start_ns, wait->woken_ns),
		.ran_ns = wait->ran_ns,
		.futex = wait->kind == SKETCH_KIND_FUTEX ? wait->object : wait->futex,
		.tid = wait->tid,
		.tgid = wait->tgid,
		.waker_tid = wait->waker_tid,
		.tier = wait->tier,
		.waker_tier = wait->waker_tier,
		.type = PIECE_WAIT,
		.kind = wait->kind,
		.reason = wait->reason,
		.idle = wait->reason == SKETCH_WHY_EMPTY ||
			(wait->reason == SKETCH_WHY_SLEEP && wait->call != SKETCH_CALL_SLEEP),
	};
}

void profile_add_event(void *data, const struct event *event)
{
	__u64 kind = event->args[SKETCH_STACK_KIND], value = event->args[SKETCH_STACK_VALUE];
	struct profile *profile = data;

	if (event->type != SKETCH_EV_STACK || kind >= SKETCH_STACK_KINDS ||
	    !has_room(profile, profile->nr_marks))
		return;
	*array_add(profile->marks, profile->nr_marks) = (struct mark){
		.when = { event->time_ns, kind == SKETCH_STACK_WAKE ? value : event->tid, kind },
		.stack = stack_of_event(&profile->capture->symbols, event),
		.by_tid = event->tid,
		.tgid = event->args[SKETCH_STACK_TGID],
		.tier_id = event->args[SKETCH_STACK_TIER],
		.weight_ns = value,
	};
}

static int by_when(const void *left, const void *right)
{
	const struct when *a = left, *b = right;

	return compare(a->tid, b->tid) ?: compare(a->kind, b->kind) ?: compare(a->ns, b->ns);
}

/* The last item of that thread and kind up to that time, or NULL. */
static void *last_until(void *items, size_t count, size_t size, struct when when)
{
	size_t low = 0, high = count;
	struct when *found;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (by_when(items + middle * size, &when) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low)
		return NULL;
	found = items + (low - 1) * size;
	return found->tid == when.tid && found->kind == when.kind ? found : NULL;
}

static struct mark *mark_within(const struct profile *profile, __u32 tid, unsigned int kind,
				__u64 from_ns, __u64 until_ns)
{
	struct mark *mark = last_until(profile->marks, profile->nr_marks, sizeof(*mark),
				       (struct when){ until_ns, tid, kind });

	return mark && mark->when.ns >= span(CLOCK_SLACK_NS, from_ns) ? mark : NULL;
}

static void join_wait(struct profile *profile, struct piece *wait, __u64 first_ns, __u64 last_ns)
{
	struct mark *block = mark_within(profile, wait->tid, SKETCH_STACK_BLOCK, wait->start_ns,
					 wait->ran_ns);
	const struct mark *wake = mark_within(profile, wait->tid, SKETCH_STACK_WAKE,
					      wait->start_ns + wait->ns, wait->ran_ns);

	if (block) {
		block->claimed = true;
		wait->stack = block->stack;
	} else if (wait->start_ns < first_ns || wait->start_ns > last_ns) {
		wait->type = PIECE_OUTSIDE;
	}
	if (wake && wait->waker_tid && wake->by_tid == wait->waker_tid)
		wait->waker_stack = wake->stack;
}

static struct piece *add_piece(struct profile *profile, const struct mark *mark,
			       enum piece_type type, __u64 ns)
{
	struct piece *piece = array_add(profile->pieces, profile->nr_pieces);

	*piece = (struct piece){
		.start_ns = mark->when.ns,
		.ns = min(ns, span(profile->capture->first_ns, profile->capture->last_ns)),
		.tid = mark->when.tid,
		.tgid = mark->tgid,
		.stack = mark->stack,
		.tier = capture_tier(profile->capture, mark->tier_id),
		.type = type,
	};
	return piece;
}

/* A wait has no record until its thread runs again. The facts list those that are not for work. */
static void add_open(struct profile *profile, const struct mark *block, const struct map *held_up)
{
	const struct capture *capture = profile->capture;
	const struct mark *wake = mark_within(profile, block->when.tid, SKETCH_STACK_WAKE,
					      block->when.ns, ~0ULL);
	const struct held_up *held = map_find(held_up, (struct key){ .a = block->when.tid });
	struct piece *piece;

	if (wake || mark_within(profile, block->when.tid, SKETCH_STACK_SAMPLE, block->when.ns, ~0ULL))
		return;
	piece = add_piece(profile, block, PIECE_OPEN, span(block->when.ns, capture->last_ns));
	piece->idle = !held;
	if (!held)
		return;
	piece->kind = held->thread->kind;
	piece->reason = held->thread->reason;
	piece->futex = piece->kind == SKETCH_KIND_FUTEX ? held->thread->object : 0;
}

static void add_marks(struct profile *profile)
{
	const struct facts *facts = &profile->capture->facts;
	struct map held_up = {};

	for (size_t i = 0; i < facts->nr_threads; i++) {
		struct key key = { .a = facts->threads[i].tid };
		struct held_up *held;

		if (facts->threads[i].state != THREAD_BLOCKED)
			continue;
		held = map_get(&held_up, key, sizeof(*held));
		held->thread = &facts->threads[i];
	}
	for (size_t i = 0; i < profile->nr_marks; i++) {
		const struct mark *mark = &profile->marks[i];

		if (mark->when.kind == SKETCH_STACK_SAMPLE)
			add_piece(profile, mark, PIECE_SAMPLE, mark->weight_ns);
		else if (mark->when.kind == SKETCH_STACK_BLOCK && !mark->claimed && !profile->dropped &&
			 mark == mark_within(profile, mark->when.tid, SKETCH_STACK_BLOCK, 0, ~0ULL))
			add_open(profile, mark, &held_up);
	}
	map_free(&held_up);
}

static void join_slice(const struct profile *profile, struct piece *piece)
{
	const struct stay *stay = last_until(profile->stays, profile->nr_stays, sizeof(*stay),
					     (struct when){ piece->start_ns, piece->tid, 0 });

	if (stay && piece->start_ns < stay->end_ns) {
		piece->sketch = stay->sketch;
		piece->idle = false;
	}
}

bool profile_finish(struct profile *profile)
{
	__u64 first_ns = ~0ULL, last_ns = 0;

	if (!has_stacks(&profile->capture->symbols))
		return false;
	for (size_t i = 0; i < profile->nr_marks; i++) {
		first_ns = min(first_ns, profile->marks[i].when.ns);
		last_ns = max(last_ns, profile->marks[i].when.ns);
	}
	array_sort(profile->marks, profile->nr_marks, sizeof(*profile->marks), by_when);
	array_sort(profile->stays, profile->nr_stays, sizeof(*profile->stays), by_when);
	for (size_t i = 0; i < profile->nr_pieces; i++)
		join_wait(profile, &profile->pieces[i], first_ns, last_ns);
	add_marks(profile);
	for (size_t i = 0; i < profile->nr_pieces; i++)
		join_slice(profile, &profile->pieces[i]);
	return true;
}
