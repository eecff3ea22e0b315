// SPDX-License-Identifier: GPL-2.0
/* What held a request up at one moment, by the waits of its thread and of their wakers. */
#include "why/requests/internal.h"

/* Of wakers' wakers. Each thread that waits for a lock ahead of this one adds a step. */
#define MAX_DEPTH		64
#define MOST_LOOKED_BACK	256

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

struct time_span plain_span(__u16 tier, enum doing doing)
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

struct time_span pause_span(__u16 tier, __u16 collector)
{
	struct time_span span = plain_span(tier, DOING_GC);

	span.peer = collector;
	return span;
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

struct time_span span_at(struct services *services, const struct step *step, enum place place,
			 bool was_accepted, __u64 ns, __u64 *until_ns)
{
	struct trail trail = follow(services, step, ns, until_ns);

	if (trail.doing == DOING_GC)
		return pause_span(step->tier, trail.peer);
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

/*
 * A loop that idled after it had put a request aside was not in its way until then. Returns when
 * the thread last woke from idling, or else the start of the step.
 */
__u64 end_of_idling(const struct services *services, const struct step *step)
{
	const struct worker *worker = hashmap_find(&services->workers, step->tid);
	__u64 end_ns = step->start_ns + step->ns;
	size_t at;

	if (!worker || !multiplexes(&services->roles[step->tier]))
		return step->start_ns;
	at = absences_begun_by(worker, end_ns - 1);
	for (size_t first = span(MOST_LOOKED_BACK, at); at > first;) {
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
