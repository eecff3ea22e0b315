// SPDX-License-Identifier: GPL-2.0
/* The recent waits of every thread, kept so that one can ask what it did at some moment. */
#include <stdlib.h>
#include <string.h>

#include "why/requests/internal.h"

/* A thread that is blocked for long has few waits, and they are those of the slow requests. */
#define KEPT_OLD	32
/* A record is put in order only among so many. */
#define MOST_LATE	1024

void workers_add_wait(struct services *services, const struct sketch_wait *wait)
{
	struct worker *worker = hashmap_get_within(&services->workers, MAX_ENTRIES, wait->tid);
	size_t at;

	if (!worker) {
		services->folded++;
		return;
	}
	worker->tgid = wait->tgid;
	if (worker->count == worker->room) {
		worker->room = max(worker->room * 2, 4);
		worker->absences = must_have(reallocarray(worker->absences, worker->room,
							  sizeof(*worker->absences)));
	}
	for (at = worker->count++; at && worker->count - at < MOST_LATE &&
	     worker->absences[at - 1].start_ns > wait->start_ns; at--)
		worker->absences[at] = worker->absences[at - 1];
	worker->absences[at] = (struct absence){
		wait->start_ns, wait->woken_ns, wait->ran_ns, wait->waker_tid, wait->transit_us,
		wait->waker_tier, wait->reason, wait->kind, wait->call,
	};
}

size_t absences_begun_by(const struct worker *worker, __u64 ns)
{
	size_t low = 0, high = worker->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (worker->absences[middle].start_ns <= ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct absence *absence_at(const struct worker *worker, __u64 ns, __u64 *until_ns)
{
	size_t next = absences_begun_by(worker, ns);
	const struct absence *last = next ? &worker->absences[next - 1] : NULL;

	if (last && ns < last->ran_ns) {
		*until_ns = min(*until_ns, ns < last->woken_ns ? last->woken_ns : last->ran_ns);
		return last;
	}
	if (next >= worker->count || !worker->absences)
		return NULL;
	*until_ns = min(*until_ns, worker->absences[next].start_ns);
	/* Before it began, a thread was waiting for its parent. */
	return worker->absences[next].kind == SKETCH_KIND_FORK ? &worker->absences[next] : NULL;
}

void workers_trim(struct services *services, __u64 ns)
{
	struct worker *worker;

	hashmap_for_each(worker, &services->workers) {
		size_t old = span(KEPT_OLD, absences_begun_by(worker, ns));

		if (!old)
			continue;
		worker->known_ns = worker->absences[old - 1].ran_ns;
		worker->count -= old;
		memmove(worker->absences, worker->absences + old,
			worker->count * sizeof(*worker->absences));
		if (worker->count >= worker->room / 4)
			continue;
		worker->room = 2 * worker->count;
		worker->absences = must_have(reallocarray(worker->absences, worker->room,
							  sizeof(*worker->absences)));
	}
}

void workers_free(struct services *services)
{
	struct worker *worker;

	hashmap_for_each(worker, &services->workers) {
		free(worker->absences);
		free(worker->releases);
	}
	hashmap_free(&services->workers);
}
