/* SPDX-License-Identifier: GPL-2.0 */
/* What the files of this folder share. */
#ifndef SKETCH_WHY_REQUESTS_INTERNAL_H
#define SKETCH_WHY_REQUESTS_INTERNAL_H

#include "model/path.h"
#include "why/requests/services.h"

/* A wait record, cut down. */
struct absence {
	__u64 start_ns, woken_ns, ran_ns;
	__u32 waker_tid, transit_us;
	__u16 waker_tier;
	__u8 reason : 4, kind : 4;
	__u8 call;
};

#define RECENT_RELEASES	8

/* A thread, and its latest times off the CPU. */
struct worker {
	__u32 key;		/* its id */
	__u32 tgid;
	__u16 served_tier;
	bool reads_requests;
	__u64 known_ns;		/* no absence since then is missing */
	struct absence *absences;	/* in order */
	size_t count, room;

	/* The latest long futex waits that it ended, in a ring. */
	struct release {
		__u64 start_ns, woken_ns;
		__u16 tier;
		bool is_counted;
	} *releases;
	unsigned int nr_releases;
};

void workers_add_wait(struct services *services, const struct sketch_wait *wait);
/* Forget most of what ended before @ns. */
void workers_trim(struct services *services, __u64 ns);
void workers_free(struct services *services);

size_t absences_begun_by(const struct worker *worker, __u64 ns);
/* Its absence at @ns, or NULL if it ran. Lowers *@until_ns to when that changes. */
const struct absence *absence_at(const struct worker *worker, __u64 ns, __u64 *until_ns);

/* Learn what the tiers of a sketch are, some time before it is split. */
void roles_add_sketch(struct services *services, const struct sketch *sketch,
		      const struct sketch_slice *slices);
void roles_add_wait(struct services *services, const struct sketch_wait *wait);
/* Note when the threads of a server signal each other. This takes any sketch. */
void roles_add_signals(struct services *services, const struct sketch *sketch,
		       const struct sketch_slice *slices);
/* Did the tier's threads signal each other in that time? */
bool signals_within(struct services *services, __u16 tier, __u64 from_ns, __u64 until_ns);
/* Does the tier stop the other threads of its process, as a garbage collector does? */
bool collects(const struct services *services, __u16 tier);
bool slice_is_in_focus(const struct services *services, const struct sketch_slice *slice);

/* One request on a connection, and its reply. */
struct call {
	const struct sketch_slice *request, *response;
	__u64 from_ns, until_ns;
};

/* Fills in at most SKETCH_MAX_MEMBERS, by time, and returns how many. */
size_t list_calls(struct call *calls, const struct sketch_slice *slices,
		  const struct sketch_slice *end);

/* Some of one request's time. */
struct time_span {
	__u64 ns;
	__u16 tier, charged, peer;
	__u8 doing, behind, kind;
};

/* Where a request is, beside the thread of its step. */
enum place {
	IN_HAND,
	ASIDE,		/* in the program's own queue */
	IN_INBOX,	/* in the kernel's */
};

/* The tier did that, and is charged for it. */
struct time_span plain_span(__u16 tier, enum doing doing);
struct time_span pause_span(__u16 tier, __u16 collector);
/* At @ns within the step. Lowers *@until_ns to when that changes. */
struct time_span span_at(struct services *services, const struct step *step, enum place place,
			 bool was_accepted, __u64 ns, __u64 *until_ns);
__u64 end_of_idling(const struct services *services, const struct step *step);

#define MAX_SPANS	64

/* A request, or one call within it, while it is split. */
struct exchange {
	struct sketch sketch;	/* its head has the exchange's times and tiers */
	const struct sketch_slice *slices;
	const struct call *calls;	/* of the whole sketch, by time, if they are needed */
	size_t nr_calls;
	bool has_client;

	struct time_span spans[MAX_SPANS];	/* they add up to the latency */
	unsigned int nr_spans, depth;
	__u64 repeats;		/* the calls that CHARGE_CALLS stands for */
};

void exchange_split(struct services *services, struct exchange *exchange);
void charge_repeated_calls(struct exchange *exchange);
void services_add(struct services *services, const struct exchange *exchange);
void services_sum_up(struct services *services);

void turns_add(struct services *services, const struct call *call);
void turns_finish(struct turns *turns);

#endif
