// SPDX-License-Identifier: GPL-2.0
/*
 * Per-CPU state and the writer's side of the rings. Each CPU has one ring per stitcher,
 * and a sketch's id selects the ring, so all records of a sketch reach the same
 * stitcher. A writer never waits: it kicks the stitchers as a ring fills, and drops
 * records when it is full.
 */
#include "cpu.h"

/* Leaves 2^44 sketch ids to each CPU. */
#define CPU_SHIFT	44

/* The digit sum spreads CPUs evenly, even if only every second or fourth one is busy. */
static u32 home_shard(u32 id, u32 shards)
{
	u32 sum = 0;

	for (; id && shards > 1; id /= shards)
		sum += id % shards;
	return sum % shards;
}

/* @cpu must be zeroed. ske_cpu_set_rings() must follow. */
void ske_cpu_begin(struct ske_cpu *cpu, u32 id)
{
	cpu->id = id;
	cpu->slicing = true;
	cpu->last_sketch = (u64)id << CPU_SHIFT;
	cpu->last_slice = (u32)(ske_hash64(id + 1) >> 32) | 1;
}

void ske_cpu_set_rings(struct ske_cpu *cpu, struct ske_ring *rings, u32 shards)
{
	cpu->rings = rings;
	cpu->shard_mask = shards - 1;
	cpu->default_ring = &rings[home_shard(cpu->id, shards)];
}

/* Set up a CPU and allocate its rings, for user space, which has no NUMA nodes or hotplug. */
int ske_cpu_init(struct ske_cpu *cpu, u32 id, u32 shards, size_t ring_bytes)
{
	struct ske_ring *rings = ske_zalloc(shards, sizeof(*rings));
	u32 i;

	if (!rings)
		return -ENOMEM;
	ske_cpu_begin(cpu, id);
	ske_cpu_set_rings(cpu, rings, shards);
	cpu->has_sink = true;
	for (i = 0; i < shards; i++) {
		ske_ring_set_memory(&rings[i], ske_zalloc(1, ring_bytes + SKE_RING_SPARE),
				    ring_bytes);
		if (!rings[i].data)
			return -ENOMEM;
	}
	return 0;
}

/* Also undoes a failed ske_cpu_init(). */
void ske_cpu_destroy(struct ske_cpu *cpu)
{
	u32 i;

	for (i = 0; cpu->rings && i <= cpu->shard_mask; i++)
		ske_zfree(cpu->rings[i].data);
	ske_zfree(cpu->rings);
}

/* No probe may be running. */
void ske_cpu_reset(struct ske_cpu *cpu)
{
	memset(cpu->counters, 0, sizeof(cpu->counters));
	cpu->queued_ns = 0;
	cpu->switches = 0;
	cpu->migrations = 0;
}

/* Called once per quarter of a ring, so that the writer seldom reads the reader's cache line. */
bool ske_cpu_make_room(struct ske_cpu *cpu, struct ske_ring *ring, u32 size)
{
	unsigned long tail = ske_load_acquire(&ring->tail), capacity = ring->mask + 1;

	if (ring->head + size > tail + capacity) {
		WRITE_ONCE(ring->drops, ring->drops + 1);
		return false;
	}
	if (ring->head - tail >= capacity / 8)
		cpu->kick(cpu);
	ring->limit = min(ring->head + size + capacity / 4, tail + capacity);
	/* Ids go round the shards. Skip a few, or a periodic load could favour one shard. */
	cpu->last_sketch += (cpu->last_slice >> 26) & cpu->shard_mask;
	return true;
}

static void write_release(struct ske_cpu *cpu, u64 sketch, u32 balance, s32 open_replies, u16 marks)
{
	struct ske_ring *ring = ske_cpu_ring(cpu, sketch);

	if (!sketch)
		return;
	if (!ske_cpu_has_room(cpu, ring, sizeof(struct ske_release))) {
		cpu->counters[SKE_LOST_WAITS]++;
		return;
	}
	*(struct ske_release *)ske_ring_at(ring, ring->head) = (struct ske_release) {
		.header = { .type = SKE_REC_RELEASE, .size = sizeof(struct ske_release) },
		.sketch = sketch,
		.balance = balance,
		.open_replies = open_replies,
		.marks = marks,
	};
	ske_ring_commit(ring, sizeof(struct ske_release));
}

void ske_cpu_release(struct ske_cpu *cpu, u64 sketch, u32 balance, s32 open_replies)
{
	write_release(cpu, sketch, balance, open_replies, 0);
}

/* The sketch must not be able to finish yet: the caller has an open slice or reply in it. */
void ske_cpu_mark(struct ske_cpu *cpu, u64 sketch, u16 marks)
{
	write_release(cpu, sketch, 0, 0, marks);
}
