// SPDX-License-Identifier: GPL-2.0
/*
 * Splits one request into spans. Its critical path tells which thread had it at each moment, or
 * was to take it next, and moment.c tells what held that thread up.
 */
#include <stdlib.h>

#include "model/parts.h"
#include "why/requests/internal.h"

/* States shorter than this share of the latency are sampled. */
#define RESOLUTION	256
#define MOST_NESTED	4

static bool is_alike(const struct time_span *a, const struct time_span *b)
{
	return a->tier == b->tier && a->doing == b->doing && a->charged == b->charged &&
	       a->kind == b->kind && a->behind == b->behind && a->peer == b->peer;
}

/* The last place is kept for what does not fit. */
static void add_span(struct exchange *exchange, struct time_span span, __u64 ns)
{
	unsigned int i = 0;

	if (!ns)
		return;
	while (i < exchange->nr_spans && !is_alike(&exchange->spans[i], &span))
		i++;
	if (i >= MAX_SPANS - 1) {
		i = MAX_SPANS - 1;
		span = plain_span(SKETCH_TIER_NONE, DOING_UNKNOWN);
	}
	if (i == exchange->nr_spans)
		exchange->spans[exchange->nr_spans++] = span;
	exchange->spans[i].ns += ns;
}

static void split_path(struct services *services, struct exchange *exchange, __u64 from_ns,
		       __u64 until_ns, __u64 end_ns);

/*
 * A thread may hand its call to a pool, and wait for a future. The thread that wakes it was not
 * the cause of that wait. So while the request has a call open, the call is followed instead.
 * Returns how far that went: @ns, or else @least_ns or more.
 */
static __u64 split_open_call(struct services *services, struct exchange *exchange,
			     const struct step *step, __u64 ns, __u64 least_ns, __u64 *until_ns)
{
	const struct worker *worker = hashmap_find(&services->workers, step->tid);
	__u64 woken_ns = *until_ns;
	const struct absence *absence = worker ? absence_at(worker, ns, &woken_ns) : NULL;
	const struct call *last = NULL;

	if (!absence || least_ns > absence->woken_ns || absence->reason != SKETCH_WHY_EMPTY ||
	    absence->call != SKETCH_CALL_FUTEX || exchange->depth == MOST_NESTED)
		return ns;
	for (size_t i = 0; i < exchange->nr_calls; i++) {
		const struct call *call = &exchange->calls[i];

		if (call->until_ns < least_ns || !call->request->parent ||
		    program_of(services, call->request->from_tier) !=
			    program_of(services, step->tier) ||
		    call->request->tier == step->tier)
			continue;
		if (call->from_ns > ns)
			*until_ns = min(*until_ns, call->from_ns);
		else if (!last || call->until_ns > last->until_ns)
			last = call;
	}
	if (!last)
		return ns;
	woken_ns = min(woken_ns, last->until_ns);
	exchange->depth++;
	split_path(services, exchange, ns, woken_ns, last->until_ns);
	exchange->depth--;
	return woken_ns;
}

/*
 * A thread seems to run whenever no wait is on record. If that comes to more than its slice's
 * account has, records were lost. The account sets no bound on the threads that it waited for.
 */
static __u64 most_cpu_ns(const struct step *step, enum place place)
{
	const struct sketch_slice *slice = step->slice;

	if (place != IN_HAND)
		return step->ns;
	return slice_cpu_ns(slice) + slice->time_ns[SKETCH_TIME_PEER] + step->ns / 10;
}

static void split_step(struct services *services, struct exchange *exchange,
		       const struct step *step, enum place place, bool was_accepted)
{
	__u64 grain_ns = exchange->sketch.head.latency_ns / RESOLUTION + 1;
	__u64 end_ns = step->start_ns + step->ns;
	__u64 cpu_ns = most_cpu_ns(step, place) + grain_ns;

	for (__u64 ns = step->start_ns, until_ns; ns < end_ns; ns = until_ns) {
		__u64 least_ns = ns + min(grain_ns, end_ns - ns), called_ns = ns, known_ns;
		struct time_span at;

		until_ns = end_ns;
		if (place == IN_HAND && exchange->nr_calls)
			called_ns = split_open_call(services, exchange, step, ns, least_ns,
						    &until_ns);
		if (called_ns > ns) {
			until_ns = called_ns;
			continue;
		}
		at = span_at(services, step, place, was_accepted, ns + (least_ns - ns) / 2,
			     &until_ns);
		until_ns = max(until_ns, least_ns);
		known_ns = until_ns - ns;
		if (at.doing == DOING_RUN) {
			known_ns = min(known_ns, cpu_ns);
			cpu_ns -= known_ns;
		}
		add_span(exchange, at, known_ns);
		add_span(exchange, plain_span(at.tier, DOING_UNKNOWN), until_ns - ns - known_ns);
	}
}

static void split_wait(struct services *services, struct exchange *exchange, struct step step,
		       enum place place, bool was_accepted)
{
	__u64 idle_ns = place == ASIDE ? end_of_idling(services, &step) - step.start_ns : 0;

	add_span(exchange, plain_span(step.tier, DOING_PARKED), idle_ns);
	step.start_ns += idle_ns;
	step.ns -= idle_ns;
	split_step(services, exchange, &step, place, was_accepted);
}

static enum place place_of(const struct step *step)
{
	const struct sketch_slice *slice = step->slice;

	if (step->state == STEP_INBOX)
		return slice->sent_ns < slice->start_ns || step->start_ns >= slice->start_ns ?
			       IN_INBOX : ASIDE;
	return step->state == STEP_BUSY ? ASIDE : IN_HAND;
}

static bool was_accepted_by(const struct exchange *exchange, __u16 tier)
{
	for (unsigned int i = 0; i < exchange->sketch.nr_slices; i++)
		if (exchange->slices[i].tier == tier &&
		    exchange->slices[i].header.flags & SKETCH_SLICE_ACCEPT)
			return true;
	return false;
}

/* Split some of the time on the path that leads to what happened at @end_ns. */
static void split_path(struct services *services, struct exchange *exchange, __u64 from_ns,
		       __u64 until_ns, __u64 end_ns)
{
	struct detail detail = {
		.sketch = exchange->sketch, .slices = (struct sketch_slice *)exchange->slices
	};
	struct time_span pause = {};
	__u16 server = SKETCH_TIER_NONE;

	detail.sketch.head.start_ns = from_ns;
	detail.sketch.head.latency_ns = end_ns - from_ns;
	detail_trace(&detail, &(struct timeline){ .whole_threads = true });
	for (size_t i = 0; i < detail.path.count; i++) {
		struct step *s = &detail.path.steps[i];

		s->ns = min(s->ns, span(s->start_ns, until_ns));
		if (!s->ns)
			break;
		/* The path of the request that set a collection off leads through the collector. */
		if (services->roles[s->tier].requests || !s->tid) {
			server = s->tier;
			pause.peer = SKETCH_TIER_NONE;
		} else if (server && collects(services, s->tier)) {
			pause = pause_span(server, s->tier);
		}
		if (pause.peer)
			add_span(exchange, pause, s->ns);
		else if (s->state == STEP_REMOTE)
			add_span(exchange, plain_span(s->tier, DOING_REMOTE), s->ns);
		else if (s->state == STEP_NETWORK)
			add_span(exchange, plain_span(s->tier, DOING_NETWORK), s->ns);
		else if (!s->slice)
			add_span(exchange, plain_span(SKETCH_TIER_NONE, DOING_UNKNOWN), s->ns);
		else
			split_wait(services, exchange, *s, place_of(s),
				   s->state == STEP_INBOX && was_accepted_by(exchange, s->tier));
	}
	free(detail.tree.nodes);
	free(detail.path.steps);
}

/* For a request with no path: its slices were folded, or its waits came before the capture. */
static void split_accounts(struct services *services, struct exchange *exchange)
{
	static const enum doing doings[PARTS] = {
		[SKETCH_TIME_RUN] = DOING_RUN,	   [SKETCH_TIME_QUEUED] = DOING_QUEUED,
		[SKETCH_TIME_LOCK] = DOING_LOCK,   [SKETCH_TIME_IO] = DOING_IO,
		[SKETCH_TIME_SLEEP] = DOING_SLEEP, [SKETCH_TIME_FULL] = DOING_FULL,
		[PART_INBOX] = DOING_UNREAD,	   [PART_REST] = DOING_UNKNOWN,
	};
	const struct sketch_sketch *head = &exchange->sketch.head;
	const struct capture *capture = services->model->capture;
	struct parts parts[SKETCH_MAX_TIERS];
	__u64 left_ns = head->latency_ns;
	double total = 0;

	parts_of(parts, head, &exchange->sketch, exchange->slices, NULL);
	for (unsigned int i = 0; i < head->nr_stages; i++)
		total += min(head->stages[i].true_ns, head->latency_ns);
	for (unsigned int i = 0; i < head->nr_stages; i++) {
		__u16 tier = head->stages[i].tier;

		for (unsigned int part = 0; part < PARTS; part++) {
			/* Tiers that worked side by side have each counted the time. */
			double ns = parts[i].ns[part] * min(head->latency_ns / max(total, 1), 1);
			struct time_span span = plain_span(tier, is_remote_tier(capture, tier) ?
								 DOING_REMOTE : doings[part]);

			if (span.doing == DOING_UNREAD)
				span.kind = CHARGE_UNKNOWN;
			ns = min(ns, left_ns);
			add_span(exchange, span, ns);
			left_ns -= (__u64)ns;
		}
	}
	add_span(exchange, plain_span(SKETCH_TIER_NONE, DOING_UNKNOWN), left_ns);
}

void exchange_split(struct services *services, struct exchange *exchange)
{
	const struct sketch_sketch *head = &exchange->sketch.head;
	bool has_path = head->start_ns >= services->model->capture->first_ns &&
			services->workers.count;
	__u64 end_ns = head->start_ns + head->latency_ns;

	exchange->nr_spans = 0;
	exchange->repeats = 0;
	if (is_uncertain(head)) {
		add_span(exchange, plain_span(SKETCH_TIER_NONE, DOING_UNKNOWN), head->latency_ns);
		return;
	}
	for (unsigned int i = 0; i < exchange->sketch.nr_slices; i++)
		has_path &= !(exchange->slices[i].header.flags & SKETCH_SLICE_FOLDED);
	if (has_path)
		split_path(services, exchange, head->start_ns, end_ns, end_ns);
	else
		split_accounts(services, exchange);
	charge_repeated_calls(exchange);
}
