/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where the time of requests went. Each request is split along its critical path into spans, and
 * the spans are added up twice:
 *
 *	parts		by where the request was, and what it waited for there. They are printed.
 *	charges		by what lay behind that. A wait for a lock whose holder waits for a disk is
 *			in the part "lock", and is charged to the disk. Findings explain charges.
 *
 * A service is all the requests that make calls to the same tiers.
 */
#ifndef SKETCH_WHY_REQUESTS_SERVICES_H
#define SKETCH_WHY_REQUESTS_SERVICES_H

#include "model/model.h"

/* What takes less of a request than this is never slow by its length alone. */
#define SLOW_NS		(15 * MSEC)
/* No finding rests on fewer requests, or on fewer waits. */
#define LEAST_CASES	3

#define LATENCY_BINS	128

enum doing {
	DOING_RUN,
	DOING_QUEUED,
	DOING_SLEEP,
	DOING_LOCK,
	DOING_IO,
	DOING_MEMORY,
	DOING_FULL,
	DOING_INPUT,	/* blocked until somebody else sent something */
	DOING_UNREAD,	/* the thread that took the request next was busy with others */
	DOING_PARKED,	/* put aside in a process whose threads idled */
	DOING_GC,
	DOING_TRANSIT,	/* sent, and not yet come */
	DOING_REMOTE,
	DOING_NETWORK,
	DOING_UNKNOWN,
	DOINGS
};

enum charge_kind {
	CHARGE_OWN,	/* the tier's own work and sleeps */
	CHARGE_CPU,
	CHARGE_LOCK,
	CHARGE_POOL,
	CHARGE_IO,
	CHARGE_FULL,
	CHARGE_GC,
	CHARGE_CALLS,
	CHARGE_TRANSIT,
	CHARGE_NETWORK,
	CHARGE_UNKNOWN,
	CHARGE_KINDS
};

/* Time that somebody lost, and when. */
struct loss {
	__u64 count, ns, first_ns, last_ns;
	bool is_lasting;	/* it rests on counters, or on a wait that never ended */
};

void loss_add(struct loss *loss, __u64 count, __u64 ns, __u64 from, __u64 until);

/* Finds the choice that has most of the weight, if one has. */
struct vote {
	__u64 lead;
	__u32 choice;
};

/* Some requests of a service. */
struct band {
	__u64 count;
	unsigned int first_bin, end_bin;
};

struct service {
	__u64 key;			/* a hash of its tiers, in any order */
	struct sketch_sketch example;	/* of its commonest shape */
	struct vote shape;
	bool has_client;		/* the first tier is traced, and only asks */
	__u64 count, uncertain, ns;
	__u64 charged_ns[CHARGE_KINDS];
	__u64 counts[LATENCY_BINS], bins_ns[LATENCY_BINS];

	/* Known once everything has been read. */
	__u64 median_ns;
	struct band typical, tail;
	struct part **parts;		/* the largest first */
	size_t nr_parts;
};

struct part {
	struct part_key {
		struct service *service;
		__u16 tier;
		__u8 doing;
	} __packed key;
	__u64 ns;
	__u64 bins_ns[LATENCY_BINS];	/* by the latency of the request */
};

struct charge {
	struct charge_key {
		struct service *service;
		__u16 tier;
		__u8 kind;
	} __packed key;
	__u64 ns;
	__u64 behind_ns[DOINGS];	/* what the tier, or the holder or worker, did meanwhile */
	struct vote peer;		/* whom it waited for, called, or was stopped by */
	__u64 unread_ns, calls;

	/* The requests that it held up: it took most of their time, and SLOW_NS or more. */
	struct loss held;
	__u64 held_latency_ns;
	__u64 signalled;	/* of those, for CHARGE_OWN: see signals_within() */

	bool is_explained;
};

/* What the requests show of a tier. */
struct role {
	__u16 program;		/* the first tier with its executable and cgroup; 0 until needed */
	unsigned int threads;	/* that worked on requests */
	__u64 requests;		/* that it read */
	__u64 resumed;		/* times that it took one up again with no message */
	__u64 moved;		/* answers by another thread than the one that read the request */
	__u64 releases, stops;	/* see collects() */

	/* Only in the role of a program's first tier. */
	__u64 serving_ns, run_ns;	/* CPU time for requests, and in all */
	__u64 path_run_ns;		/* ... and on their critical paths */
	__u64 known_ns, obscure_ns;	/* the latency of those requests; see services_add() */
	__u64 longest_ns;		/* of one of them */
	__u64 open_calls;		/* at the end, that no request has claimed */
	bool is_followed;		/* the victim that was named calls it */
	struct turns *turns;
};

/* A request that has had no answer for long. */
struct stuck {
	struct loss loss;
	__u32 tid;	/* the last that had it; 0 for an untraced server */
	__u16 tier, caller;
	bool has_timed_out;
};

struct services {
	struct model *model;
	DECLARE_HASHMAP(struct service) all;	/* once finished, the busiest first */
	DECLARE_HASHMAP(struct part) parts;
	DECLARE_HASHMAP(struct charge) charges;
	struct stuck *stuck;
	size_t nr_stuck, nr_turns;
	__u64 folded;

	struct role *roles;			/* as capture->tiers */
	DECLARE_HASHMAP(struct program) programs;
	DECLARE_HASHMAP(struct worker) workers;
	DECLARE_HASHMAP(struct signalling) signals;
	struct backlog *backlog;
};

/* Observes the model. Finish it after that. */
struct services *services_new(struct model *model);
void services_finish(struct services *services);
void services_free(struct services *services);

/* The role of the first tier with this one's executable and cgroup. */
struct role *program_of(struct services *services, __u16 tier);

/* Do its threads put requests aside, as an event loop or goroutines do? */
static inline bool multiplexes(const struct role *role)
{
	return role->resumed * 10 > role->requests;
}

/* Does a request stay with the thread that read it? */
static inline bool keeps_threads(const struct role *role)
{
	return role->moved * 20 < role->requests;
}

/* The mean over the requests of @band. */
__u64 part_ns(const struct part *part, const struct band *band);

/* How many requests a tier let go on at a time, while others waited and it idled. */
struct admission {
	unsigned int width;	/* 0 if there is no such limit */
	bool by_calls;		/* its calls show it; else the order of its answers does */
	double waiting;		/* requests, on average */
	__u64 turn_ns;		/* how long each took once it was let in */
};

struct admission admission_of(struct services *services, __u16 tier);

#endif
