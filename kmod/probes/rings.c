// SPDX-License-Identifier: GPL-2.0
/*
 * Allocates the per-CPU rings. A CPU gets its memory, on its own node, before it first
 * comes online. A ring without memory drops and counts records, so a failed allocation
 * never blocks hotplug.
 */
#include <linux/cpu.h>

#include "internal.h"
#include "memory.h"
#include "params.h"

#define MIN_RING_BYTES	(16 * 1024UL)

/* Each CPU has one for every possible stitcher. */
static struct ske_ring __percpu *rings;
/* The number of rings in use on each CPU. Protected by the hotplug lock. */
static unsigned int shards;

static void empty_ring(struct ske_ring *ring)
{
	ske_zfree(ring->data);
	ske_ring_set_memory(ring, NULL, 0);
}

/* No probe may be running on @cpu. */
int ske_rings_fill(unsigned int cpu)
{
	size_t bytes = max(ske_params.ring_kb * 1024UL / shards, MIN_RING_BYTES);
	struct ske_ring *ring = per_cpu_ptr(rings, cpu);
	unsigned int i;
	char *data;

	for (i = 0; i < shards; i++, ring++) {
		if (ring->data)
			continue;
		data = ske_zalloc_node(bytes + SKE_RING_SPARE, cpu_to_node(cpu));
		if (!data)
			return -ENOMEM;
		ske_ring_set_memory(ring, data, bytes);
	}
	return 0;
}

/*
 * Divide each CPU's memory among @count stitchers. The rings must be drained, and no
 * probe running.
 */
int ske_rings_divide(unsigned int count)
{
	unsigned int cpu, i;
	int error = 0;

	cpus_read_lock();
	for_each_possible_cpu(cpu) {
		for (i = 0; i < shards; i++)
			empty_ring(per_cpu_ptr(rings, cpu) + i);
		ske_cpu_set_rings(ske_probes_cpu(cpu), per_cpu_ptr(rings, cpu), count);
	}
	shards = count;
	for_each_online_cpu(cpu)
		error = ske_rings_fill(cpu) ?: error;
	cpus_read_unlock();
	return error;
}

int ske_rings_init(void)
{
	size_t bytes = ske_params.most_stitchers * sizeof(struct ske_ring);

	rings = __alloc_percpu_gfp(bytes, SMP_CACHE_BYTES, GFP_KERNEL | __GFP_NOWARN);
	if (!rings)
		return -ENOMEM;
	ske_memory_add(bytes * num_possible_cpus());
	shards = ske_params.stitchers;
	return 0;
}

void ske_rings_exit(void)
{
	unsigned int cpu, i;

	for_each_possible_cpu(cpu)
		for (i = 0; i < shards; i++)
			ske_zfree(per_cpu_ptr(rings, cpu)[i].data);
	free_percpu(rings);
}
