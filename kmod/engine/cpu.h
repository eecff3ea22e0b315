/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The engine's per-CPU state. A function that takes it must run on that CPU, and must
 * not be interrupted by another such function.
 */
#ifndef SKE_ENGINE_CPU_H
#define SKE_ENGINE_CPU_H

#include "counters.h"
#include "queueing.h"
#include "ring.h"

struct ske_objects;

/* The first cache line has all that a slice or a switch needs, but for the counters. */
struct ske_cpu {
	struct ske_ring *rings;		/* one for each stitcher */
	struct ske_objects *objects;
	u64 shard_mask;
	u64 last_sketch;
	u32 last_slice;
	u32 id;
	bool has_sink;			/* the stream has a reader, so write every wait */
	bool slicing;			/* the syscall probes are attached */
	u64 queued_ns, switches;

	u64 counters[SKE_COUNTERS];
	struct ske_ring *default_ring;	/* for records that belong to no sketch */
	u64 max_age_ns;
	void (*kick)(struct ske_cpu *cpu);	/* called when a ring is filling up */
	u64 migrations;
	struct ske_history history;
};

void ske_cpu_begin(struct ske_cpu *cpu, u32 id);
void ske_cpu_set_rings(struct ske_cpu *cpu, struct ske_ring *rings, u32 shards);
int ske_cpu_init(struct ske_cpu *cpu, u32 id, u32 shards, size_t ring_bytes);
void ske_cpu_destroy(struct ske_cpu *cpu);
void ske_cpu_reset(struct ske_cpu *cpu);
bool ske_cpu_make_room(struct ske_cpu *cpu, struct ske_ring *ring, u32 size);
void ske_cpu_release(struct ske_cpu *cpu, u64 sketch, u32 balance, s32 open_replies);
void ske_cpu_mark(struct ske_cpu *cpu, u64 sketch, u16 marks);

static inline struct ske_ring *ske_cpu_ring(struct ske_cpu *cpu, u64 sketch)
{
	return likely(sketch) ? &cpu->rings[sketch & cpu->shard_mask] : cpu->default_ring;
}

static inline bool ske_cpu_has_room(struct ske_cpu *cpu, struct ske_ring *ring, u32 size)
{
	return likely(ring->head + size <= ring->limit) || ske_cpu_make_room(cpu, ring, size);
}

static inline u64 ske_cpu_new_sketch(struct ske_cpu *cpu)
{
	return ++cpu->last_sketch;
}

/*
 * Slice ids are summed to tell when a sketch is complete, so they must not cancel by
 * accident, as consecutive numbers would. Powers of an odd number are never 0.
 */
static inline u32 ske_cpu_new_slice(struct ske_cpu *cpu)
{
	cpu->last_slice *= 0x2c9277b5U;
	return cpu->last_slice;
}

#endif
