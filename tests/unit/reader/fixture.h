/* SPDX-License-Identifier: GPL-2.0 */
/* Records as the module would write them. */
#ifndef SKETCH_FIXTURE_H
#define SKETCH_FIXTURE_H

#include "lib/util.h"
#include "capture/capture.h"

#define USEC	1000ULL
#define T0	(100 * SEC)

/* Tier ids. Each tier has one thread, whose id is TID() of it. */
enum { CLIENT = 10, APP, DB, HOLDER, SPINNER };
enum { READ = 1, WRITE };

#define TID(tier)	((tier) * 100)
#define REQUEST_SHAPE	7

/* The latency of add_request() is this plus the delay. */
#define REQUEST_NS	(900 * USEC)

/* These fill in the header, apart from its flags, and return the copy in the chunk. */
void *add_record(struct chunk *chunk, enum sketch_record_type type, const void *record,
		 size_t size);
struct sketch_sketch *add_sketch(struct chunk *chunk, struct sketch_sketch sketch);

/* @sketch is the chunk's last sketch, or NULL for a wait at top level. */
struct sketch_wait *add_wait(struct chunk *chunk, struct sketch_sketch *sketch,
			     struct sketch_wait wait);
struct sketch_slice *add_slice(struct chunk *chunk, struct sketch_sketch *sketch,
			       struct sketch_slice slice);

void add_tier(struct chunk *chunk, unsigned int id, const char *name);
void add_tier_in(struct chunk *chunk, unsigned int id, const char *name, const char *cgroup);

/* A hello, and the names of the tiers and events above. */
void add_names(struct chunk *chunk);

/* client>app>db over TCP, starting @offset after T0. The db sleeps for @delay. */
struct sketch_sketch *add_request(struct chunk *chunk, __u64 id, __u64 offset, __u64 delay);

/* Sketch 2, at T0 + 1 s: app waits 10 ms for a lock whose holder reads a disk, then queues. */
void add_lock_holder(struct chunk *chunk);

#endif
