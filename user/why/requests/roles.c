// SPDX-License-Identifier: GPL-2.0
/* What each tier is to the requests: a server, an event loop, a garbage collector. */
#include <string.h>

#include "capture/hosts.h"
#include "lib/text.h"
#include "why/requests/internal.h"

#define LEAST_PAUSE_NS	MSEC
/* A collector ends a pause for all threads within this time. */
#define RELEASE_NS	(2 * MSEC)

#define SIGNAL_TICK_NS	(16 * MSEC)
#define MOST_TICKS	64	/* of one slice or request */

struct signalling {
	struct signalling_key {
		__u64 tick;
		__u16 tier;
	} __packed key;
};

struct program {
	const char *key;	/* its host, cgroup and executable */
	__u16 tier;
};

struct role *program_of(struct services *services, __u16 tier)
{
	const struct sketch_tier *named = &services->model->capture->tiers[tier];
	struct role *role = &services->roles[tier];

	if (!role->program && named->program[0]) {
		const struct host *host = host_of_tier(services->model->capture, tier);
		struct str key =
			strf("%s:%s/%s", host ? host->label : "", named->cgroup, named->program);
		struct program *program = hashmap_get(&services->programs, key.text);

		program->tier = program->tier ?: tier;
		role->program = program->tier;
	}
	return role->program ? &services->roles[role->program] : role;
}

bool slice_is_in_focus(const struct services *services, const struct sketch_slice *slice)
{
	const struct worker *worker = hashmap_find(&services->workers, slice->tid);

	return slice->tid && is_watched(services->model, slice->tier, slice->tid,
					worker ? worker->tgid : 0);
}

static bool answers_for_another(const struct sketch_slice *answer,
				const struct sketch_slice *slices, const struct sketch_slice *end)
{
	if ((answer->header.flags & (SKETCH_SLICE_RESPONSE | SKETCH_SLICE_REQUEST)) !=
	    SKETCH_SLICE_RESPONSE)
		return false;
	for (const struct sketch_slice *s = slices; s < end; s++)
		if (s->header.flags & SKETCH_SLICE_REQUEST && s->tid == answer->tid)
			return false;
	return true;
}

static void follow_victim(struct services *services, const struct sketch_slice *slices,
			  const struct sketch_slice *end)
{
	const struct sketch_slice *first = NULL;

	for (const struct sketch_slice *s = slices; s < end; s++)
		if ((!first || s->start_ns < first->start_ns) && slice_is_in_focus(services, s))
			first = s;
	for (const struct sketch_slice *s = slices; first && s < end; s++)
		if (s->header.flags & SKETCH_SLICE_REQUEST && s->sent_ns >= first->start_ns &&
		    program_of(services, s->tier) != program_of(services, first->tier))
			program_of(services, s->tier)->is_followed = true;
}

void roles_add_sketch(struct services *services, const struct sketch *sketch,
		      const struct sketch_slice *slices)
{
	const struct sketch_slice *end = slices + sketch->nr_slices;
	__u16 root = sketch->head.stages[0].tier;

	for (const struct sketch_slice *s = slices; s < end; s++) {
		struct worker *worker = hashmap_find(&services->workers, s->tid);
		struct role *role = &services->roles[s->tier];

		if (!s->tid)
			continue;
		role->requests += !!(s->header.flags & SKETCH_SLICE_REQUEST);
		role->resumed += slice_resumes(s);
		role->moved += answers_for_another(s, slices, end);
		/* A client's own work is no part of any request. */
		if (s->tier != root || role->requests)
			program_of(services, s->tier)->serving_ns += slice_cpu_ns(s);
		if (!worker)
			continue;
		role->threads += worker->served_tier != s->tier;
		worker->served_tier = s->tier;
		worker->reads_requests |= !!(s->header.flags & SKETCH_SLICE_REQUEST);
	}
	if (focus_is_set(&services->model->focus))
		follow_victim(services, slices, end);
}

/* Go's monitor signals any thread that has run for long, and itself does little but sleep. */
static bool signals_siblings(const struct capture *capture, const struct sketch_slice *slice)
{
	if (slice->time_ns[SKETCH_TIME_SLEEP] > slice_cpu_ns(slice))
		return false;
	for (unsigned int i = 0; i < slice->nr_events; i++)
		if (!memcmp(capture->events[SKETCH_EVENT_ID(slice->events[i])].name, "tgkill",
			    sizeof("tgkill")))
			return true;
	return false;
}

void roles_add_signals(struct services *services, const struct sketch *sketch,
		       const struct sketch_slice *slices)
{
	for (const struct sketch_slice *s = slices; s < slices + sketch->nr_slices; s++) {
		struct signalling_key key = { s->start_ns / SIGNAL_TICK_NS, s->tier };
		__u64 last = min(s->end_ns / SIGNAL_TICK_NS, key.tick + MOST_TICKS);

		if (!signals_siblings(services->model->capture, s))
			continue;
		for (; key.tick <= last; key.tick++)
			services->folded += !hashmap_get_within(&services->signals, MAX_ENTRIES,
								key);
	}
}

bool signals_within(struct services *services, __u16 tier, __u64 from_ns, __u64 until_ns)
{
	struct signalling_key key = { from_ns / SIGNAL_TICK_NS, tier };

	for (__u64 last = min(until_ns / SIGNAL_TICK_NS, key.tick + MOST_TICKS); key.tick <= last;
	     key.tick++)
		if (hashmap_find(&services->signals, key))
			return true;
	return false;
}

/* Was @other stopped during the pause of @paused, and let go with it? */
static bool was_stopped_too(const struct services *services, const struct release *paused,
			    const struct release *other)
{
	__u64 pause_ns = paused->woken_ns - paused->start_ns;

	return !paused->is_counted && services->roles[paused->tier].requests &&
	       other->tier != paused->tier && other->start_ns > paused->start_ns &&
	       other->woken_ns - other->start_ns >= pause_ns / 4 &&
	       other->woken_ns + RELEASE_NS >= paused->woken_ns &&
	       other->woken_ns <= paused->woken_ns + RELEASE_NS;
}

void roles_add_wait(struct services *services, const struct sketch_wait *wait)
{
	struct release new = { wait->start_ns, wait->woken_ns, wait->tier, false };
	struct role *role = &services->roles[wait->waker_tier];
	struct worker *waker;

	/* Only a private futex has a space, and so a waker in the same process. */
	if (wait->kind != SKETCH_KIND_FUTEX || !wait->space || wait->reason != SKETCH_WHY_EMPTY ||
	    wait->waker_tier == wait->tier || role->requests || blocked_ns(wait) < LEAST_PAUSE_NS)
		return;
	waker = hashmap_find(&services->workers, wait->waker_tid);
	if (!waker)
		return;
	waker->releases = waker->releases ?: must_zalloc(RECENT_RELEASES, sizeof(new));
	role->releases += services->roles[wait->tier].requests != 0;
	for (struct release *old = waker->releases;
	     old < waker->releases + min(waker->nr_releases, RECENT_RELEASES); old++) {
		struct release *paused = old->start_ns < new.start_ns ? old : &new;

		if (was_stopped_too(services, paused, paused == old ? &new : old)) {
			paused->is_counted = true;
			role->stops++;
		}
	}
	waker->releases[waker->nr_releases++ % RECENT_RELEASES] = new;
}

/*
 * A helper that does a job wakes the thread that asked for it. A collector also wakes threads of
 * other tiers, which asked for nothing and have been stopped meanwhile. In a quiet process few
 * pauses catch such a thread. Then a few are enough, if the name agrees.
 */
bool collects(const struct services *services, __u16 tier)
{
	const char *name = services->model->capture->tiers[tier].name;
	const struct role *role = &services->roles[tier];

	if (!role->stops || role->requests)
		return false;
	return (role->stops >= LEAST_CASES && role->stops >= role->releases / 2) ||
	       strstr(name, "GC") || !strcmp(name, "VM Thread");
}
