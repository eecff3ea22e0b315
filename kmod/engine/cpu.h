/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The engine's state for one CPU. Every function that takes it must run on that
 * CPU, and must not be interrupted by another that does.
 */
#ifndef SK_ENGINE_CPU_H
#define SK_ENGINE_CPU_H

#include "counters.h"
#include "queueing.h"
#include "ring.h"

struct sk_objects;

struct sk_cpu {
	u64 counters[SK_COUNTERS];
	struct sk_ring *rings;		/* one for each stitcher */
	struct sk_ring *home;		/* for records of no sketch */
	struct sk_objects *objects;
	u64 shard_mask;
	u64 last_sketch;
	u64 max_age_ns;
	u32 last_slice;
	u32 id;
	bool each_wait;			/* is wanted as a record of its own */
	bool slicing;			/* system calls are seen */
	void (*kick)(struct sk_cpu *cpu);	/* a ring is filling up */

	u64 queued_ns, switches, migrations;
	struct sk_history history;
};

void sk_cpu_begin(struct sk_cpu *cpu, u32 id);
void sk_cpu_set_rings(struct sk_cpu *cpu, struct sk_ring *rings, u32 shards);
int sk_cpu_init(struct sk_cpu *cpu, u32 id, u32 shards, size_t ring_bytes);
void sk_cpu_destroy(struct sk_cpu *cpu);
void sk_cpu_reset(struct sk_cpu *cpu);
bool sk_cpu_make_room(struct sk_cpu *cpu, struct sk_ring *ring, u32 size);
void sk_cpu_release(struct sk_cpu *cpu, u64 sketch, u32 balance, s32 holds);
void sk_cpu_mark(struct sk_cpu *cpu, u64 sketch, u16 marks);

static inline struct sk_ring *sk_cpu_ring(struct sk_cpu *cpu, u64 sketch)
{
	return likely(sketch) ? &cpu->rings[sketch & cpu->shard_mask] : cpu->home;
}

static inline bool sk_cpu_has_room(struct sk_cpu *cpu, struct sk_ring *ring, u32 size)
{
	return likely(ring->head + size <= ring->limit) || sk_cpu_make_room(cpu, ring, size);
}

static inline u64 sk_cpu_new_sketch(struct sk_cpu *cpu)
{
	return ++cpu->last_sketch;
}

/*
 * Slice ids are summed to tell when a sketch is whole, so they must not cancel
 * by accident as consecutive numbers would. Powers of an odd number are never 0.
 */
static inline u32 sk_cpu_new_slice(struct sk_cpu *cpu)
{
	cpu->last_slice *= 0x2c9277b5U;
	return cpu->last_slice;
}

#endif
