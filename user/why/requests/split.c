// SPDX-License-Identifier: GPL-2.0
/*
 * Splits one request into spans. Its critical path tells which thread had it at each moment, or
 * was to take it next. That thread's waits, and those of their wakers, tell what held it up.
 */
#include <stdlib.h>

#include "model/parts.h"
#include "model/path.h"
#include "why/requests/internal.h"

/* Of wakers' wakers. Each thread that waits for a lock ahead of this one adds a step. */
#define MAX_DEPTH	64
/* States shorter than this share of the latency are sampled. */
#define RESOLUTION	256
#define MOST_CALLS	10
#define MOST_NESTED	4

/* Where a request is, beside the thread of its step. */
enum place {
	IN_HAND,
	ASIDE,		/* in the program's own queue */
	IN_INBOX,	/* in the kernel's */
};

/* A chain of waits, and its end. */
struct trail {
	enum doing first, doing;
	__u16 tier;
	__u16 lock;	/* the first tier in the chain that waited for a lock */
	__u16 peer;	/* the first in another program */
	const struct absence *absence;	/* the first */
};

static enum doing doing_of(const struct absence *absence, bool is_loop)
{
	switch (absence->reason) {
	case SKETCH_WHY_LOCK:
		return DOING_LOCK;
	case SKETCH_WHY_IO:
		return DOING_IO;
	case SKETCH_WHY_MEMORY:
		return DOING_MEMORY;
	case SKETCH_WHY_FULL:
		return DOING_FULL;
	case SKETCH_WHY_SLEEP:
		return is_loop && absence->call != SKETCH_CALL_SLEEP ? DOING_PARKED : DOING_SLEEP;
	default:
		return is_loop && absence->call == SKETCH_CALL_POLL ? DOING_PARKED : DOING_INPUT;
	}
}

/* Extend the trail by what its last thread did at @ns. Returns the thread to go on with, or 0. */
static __u32 extend(struct services *services, struct trail *trail, __u32 tid, __u16 tier, __u64 ns,
		    __u64 *until_ns)
{
	const struct worker *worker = hashmap_find(&services->workers, tid);
	const struct absence *absence;

	if (!worker || ns < worker->known_ns) {
		*until_ns = worker ? min(*until_ns, worker->known_ns) : *until_ns;
		return 0;
	}
	absence = absence_at(worker, ns, until_ns);
	trail->tier = tier;
	trail->absence = absence;
	if (!absence || ns >= absence->woken_ns) {
		trail->doing = absence ? DOING_QUEUED : DOING_RUN;
		return 0;
	}
	trail->doing = doing_of(absence, multiplexes(&services->roles[tier]));
	if (trail->doing == DOING_INPUT && absence->transit_us) {
		__u64 sent_ns = span(absence->transit_us * 1000ULL, absence->woken_ns);

		trail->doing = ns < sent_ns ? DOING_INPUT : DOING_TRANSIT;
		*until_ns = ns < sent_ns ? min(*until_ns, sent_ns) : *until_ns;
	}
	if (trail->doing == DOING_LOCK)
		trail->lock = trail->lock ?: tier;
	else if (trail->doing != DOING_INPUT)
		return 0;
	if (!absence->waker_tid || is_kernel_tier(services->model->capture, absence->waker_tier))
		return 0;
	if (absence->kind == SKETCH_KIND_FUTEX && collects(services, absence->waker_tier)) {
		trail->doing = DOING_GC;
		trail->peer = absence->waker_tier;
		return 0;
	}
	if (!trail->peer && program_of(services, tier) != program_of(services, absence->waker_tier))
		trail->peer = absence->waker_tier;
	return absence->waker_tid;
}

static struct trail follow(struct services *services, const struct step *step, __u64 ns,
			   __u64 *until_ns)
{
	struct trail trail = { .doing = DOING_UNKNOWN, .tier = step->tier };
	__u32 tid = extend(services, &trail, step->tid, step->tier, ns, until_ns);
	const struct absence *absence = trail.absence;

	/* No wait is on record, but the slice's own account may say that it ran throughout. */
	if (trail.doing == DOING_UNKNOWN && step->state == STEP_RUN)
		trail.doing = DOING_RUN;
	trail.first = trail.doing;
	for (unsigned int depth = 0; tid && depth < MAX_DEPTH; depth++)
		tid = extend(services, &trail, tid, trail.absence->waker_tier, ns, until_ns);
	trail.absence = absence;
	return trail;
}

static struct time_span plain_span(__u16 tier, enum doing doing)
{
	static const __u8 kinds[DOINGS] = {
		[DOING_QUEUED] = CHARGE_CPU,	   [DOING_LOCK] = CHARGE_LOCK,
		[DOING_IO] = CHARGE_IO,		   [DOING_MEMORY] = CHARGE_IO,
		[DOING_FULL] = CHARGE_FULL,	   [DOING_GC] = CHARGE_GC,
		[DOING_TRANSIT] = CHARGE_TRANSIT,  [DOING_NETWORK] = CHARGE_NETWORK,
		[DOING_UNKNOWN] = CHARGE_UNKNOWN,
	};

	return (struct time_span){
		.tier = tier, .charged = tier, .doing = doing, .behind = doing, .kind = kinds[doing]
	};
}

/* The request waits for a holder or a worker. It is their fault, unless a resource holds them. */
static struct time_span span_behind(const struct trail *trail, __u16 tier, enum doing doing,
				    enum charge_kind kind)
{
	struct time_span span = plain_span(trail->tier, trail->doing);

	if (span.kind != CHARGE_CPU && span.kind != CHARGE_IO) {
		span.kind = trail->lock ? CHARGE_LOCK : kind;
		span.charged = trail->lock ?: tier;
		span.peer = trail->peer;
		span.behind = trail->peer ? DOING_INPUT : trail->doing;
	}
	span.tier = tier;
	span.doing = doing;
	return span;
}

/* Would more workers have helped? Not if one loop is busy, or computes for its own connections. */
static bool waits_for_worker(const struct services *services, const struct step *step,
			     const struct trail *trail, bool was_accepted)
{
	const struct role *role = &services->roles[step->tier];

	if (step->slice->header.flags & SKETCH_SLICE_REPLY)
		return false;
	if (trail->peer || trail->doing == DOING_INPUT)
		return true;
	return role->threads > 1 && (trail->doing != DOING_RUN || !role->requests ||
				     (was_accepted && !multiplexes(role)));
}

/* Did the thread wait for the very message that opened the slice? */
static bool awaits_message(const struct step *step, const struct trail *trail)
{
	const struct absence *absence = trail->absence;

	return absence && trail->first != DOING_QUEUED &&
	       absence->reason == SKETCH_WHY_EMPTY && absence->call != SKETCH_CALL_FUTEX &&
	       absence->ran_ns >= step->slice->start_ns;
}

/*
 * The request's own thread is blocked, and another server of its tier will let it go on. The module
 * calls that a lock only once the thread has the request in hand. But an interpreter's lock is
 * needed to read a request too, and between the pieces of its reply.
 */
static bool awaits_its_turn(const struct services *services, const struct step *step,
			    const struct absence *absence)
{
	const struct worker *waker;

	if (absence->kind != SKETCH_KIND_FUTEX || absence->waker_tier != step->tier ||
	    !keeps_threads(&services->roles[step->tier]))
		return false;
	waker = hashmap_find(&services->workers, absence->waker_tid);
	return waker && waker->reads_requests;
}

static struct time_span span_at(struct services *services, const struct step *step,
				enum place place, bool was_accepted, __u64 ns, __u64 *until_ns)
{
	struct trail trail = follow(services, step, ns, until_ns);
	struct time_span span;

	if (trail.doing == DOING_GC) {
		span = plain_span(step->tier, DOING_GC);
		span.peer = trail.peer;
		return span;
	}
	if (place == IN_HAND)
		return trail.lock ? span_behind(&trail, trail.lock, DOING_LOCK, CHARGE_LOCK) :
				    plain_span(trail.tier, trail.doing);
	if (place == IN_INBOX && awaits_message(step, &trail))
		return plain_span(step->tier, DOING_TRANSIT);
	if (trail.first == DOING_QUEUED || trail.first == DOING_UNKNOWN)
		return plain_span(step->tier, trail.first);
	if ((trail.first == DOING_LOCK || trail.first == DOING_INPUT) &&
	    awaits_its_turn(services, step, trail.absence)) {
		trail.lock = step->tier;
		return span_behind(&trail, step->tier, DOING_LOCK, CHARGE_LOCK);
	}
	if (trail.doing == DOING_PARKED && !trail.peer)
		return plain_span(step->tier, DOING_PARKED);
	return span_behind(&trail, step->tier, DOING_UNREAD,
			   waits_for_worker(services, step, &trail, was_accepted) ? CHARGE_POOL :
										    CHARGE_OWN);
}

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
 * Returns how far that went.
 */
static __u64 split_open_call(struct services *services, struct exchange *exchange,
			     const struct step *step, __u64 ns, __u64 *until_ns)
{
	const struct worker *worker = hashmap_find(&services->workers, step->tid);
	__u64 woken_ns = *until_ns;
	const struct absence *absence = worker ? absence_at(worker, ns, &woken_ns) : NULL;
	const struct call *last = NULL;

	if (!absence || ns >= absence->woken_ns || absence->reason != SKETCH_WHY_EMPTY ||
	    absence->call != SKETCH_CALL_FUTEX || exchange->depth == MOST_NESTED)
		return ns;
	for (size_t i = 0; i < exchange->nr_calls; i++) {
		const struct call *call = &exchange->calls[i];

		if (call->until_ns <= ns || !call->request->parent ||
		    program_of(services, call->request->from_tier) != program_of(services, step->tier) ||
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

static void split_step(struct services *services, struct exchange *exchange,
		       const struct step *step, enum place place, bool was_accepted)
{
	__u64 grain_ns = exchange->sketch.head.latency_ns / RESOLUTION + 1;
	__u64 end_ns = step->start_ns + step->ns;
	/* Between waits a thread ran, unless that is more than its account has: records were lost. */
	__u64 cpu_ns = slice_cpu_ns(step->slice) + step->ns / 10 + grain_ns;

	for (__u64 ns = step->start_ns, until_ns; ns < end_ns; ns = until_ns) {
		__u64 least_ns = ns + min(grain_ns, end_ns - ns), called_ns = ns;
		struct time_span at;

		until_ns = end_ns;
		if (place == IN_HAND && exchange->nr_calls)
			called_ns = split_open_call(services, exchange, step, ns, &until_ns);
		if (called_ns > ns) {
			until_ns = called_ns;
			continue;
		}
		at = span_at(services, step, place, was_accepted, ns + (least_ns - ns) / 2, &until_ns);
		until_ns = max(until_ns, least_ns);
		if (place == IN_HAND && at.doing == DOING_RUN && at.tier == step->tier &&
		    !multiplexes(&services->roles[at.tier]) && !step->slice->time_ns[SKETCH_TIME_PEER]) {
			__u64 run_ns = min(until_ns - ns, cpu_ns);

			cpu_ns -= run_ns;
			add_span(exchange, at, run_ns);
			add_span(exchange, plain_span(at.tier, DOING_UNKNOWN), until_ns - ns - run_ns);
		} else {
			add_span(exchange, at, until_ns - ns);
		}
	}
}

/*
 * A loop that idled after it had put a request aside was not in its way until then. Returns when
 * the thread last woke from idling, or else the start of the step.
 */
static __u64 end_of_idling(const struct services *services, const struct step *step)
{
	const struct worker *worker = hashmap_find(&services->workers, step->tid);
	__u64 end_ns = step->start_ns + step->ns;
	size_t at;

	if (!worker || !multiplexes(&services->roles[step->tier]))
		return step->start_ns;
	at = absences_begun_by(worker, end_ns - 1);
	for (size_t first = span(RESOLUTION, at); at > first;) {
		const struct absence *absence = &worker->absences[--at];
		enum doing doing = doing_of(absence, true);

		if (absence->woken_ns <= step->start_ns)
			break;
		if (doing == DOING_PARKED ||
		    (absence->reason == SKETCH_WHY_EMPTY && absence->waker_tier == step->tier &&
		     !awaits_its_turn(services, step, absence)))
			return min(absence->woken_ns, end_ns);
	}
	return step->start_ns;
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
			pause = plain_span(server, DOING_GC);
			pause.peer = s->tier;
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

/* Are the calls to @stage many, made one after another, and most of the exchange? */
static bool is_called_repeatedly(const struct exchange *exchange, const struct sketch_stage *stage)
{
	const struct sketch_sketch *head = &exchange->sketch.head;
	__u64 first_ns = 0, last_ns = 0, total_ns = 0, longest_ns = 0, count = 0, overlaps = 0;

	for (const struct call *c = exchange->calls; c < exchange->calls + exchange->nr_calls; c++) {
		if (c->request->tier != stage->tier || c->from_ns < head->start_ns ||
		    c->from_ns > head->start_ns + head->latency_ns)
			continue;
		overlaps += c->from_ns < last_ns;
		first_ns = first_ns ?: c->from_ns;
		last_ns = max(last_ns, c->until_ns);
		total_ns += c->until_ns - c->from_ns;
		longest_ns = max(longest_ns, c->until_ns - c->from_ns);
		count++;
	}
	/* The calls that were folded are taken to be like the rest. */
	return count > MOST_CALLS && overlaps <= count / 4 && longest_ns < total_ns / 2 &&
	       last_ns - first_ns > head->latency_ns / 2 &&
	       total_ns / count * max(stage->calls, count) >= (last_ns - first_ns) / 10;
}

/* Neither the caller nor the tier that it calls is slow, so their time is charged to the calls. */
static void charge_repeated_calls(struct exchange *exchange)
{
	const struct sketch_sketch *head = &exchange->sketch.head;
	const struct sketch_stage *most = head->stages;
	__u16 caller;

	for (unsigned int i = 1; i < head->nr_stages; i++)
		if (head->stages[i].calls > most->calls)
			most = &head->stages[i];
	if (most->calls <= MOST_CALLS || !is_called_repeatedly(exchange, most))
		return;
	caller = head->stages[most->caller].tier;
	exchange->repeats = most->calls;
	for (struct time_span *s = exchange->spans; s < exchange->spans + exchange->nr_spans; s++) {
		if ((s->charged != caller && s->charged != most->tier) ||
		    (s->kind != CHARGE_OWN && s->kind != CHARGE_TRANSIT))
			continue;
		s->kind = CHARGE_CALLS;
		s->charged = caller;
		s->peer = most->tier;
	}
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
