// SPDX-License-Identifier: GPL-2.0
/*
 * The memory of the CPUs' rings. A CPU gets it, on its own node, before it first comes online.
 * A ring with none drops and counts, so a shortage never keeps a CPU from coming.
 */
#include <linux/cpu.h>

#include "internal.h"
#include "memory.h"
#include "params.h"

#define MIN_RING_BYTES	(16 * 1024UL)

/* For each CPU, as many as there can be stitchers. */
static struct sk_ring __percpu *rings;
/* How many are in use. Under the hotplug lock. */
static unsigned int shards;

static void empty_ring(struct sk_ring *ring)
{
	sk_zfree(ring->data);
	sk_ring_set_memory(ring, NULL, 0);
}

/* The CPU runs no probe. */
int sk_rings_fill(unsigned int cpu)
{
	size_t bytes = max(sk_params.ring_kb * 1024UL / shards, MIN_RING_BYTES);
	struct sk_ring *ring = per_cpu_ptr(rings, cpu);
	unsigned int i;
	char *data;

	for (i = 0; i < shards; i++, ring++) {
		if (ring->data)
			continue;
		data = sk_zalloc_node(bytes + SK_RING_SPARE, cpu_to_node(cpu));
		if (!data)
			return -ENOMEM;
		sk_ring_set_memory(ring, data, bytes);
	}
	return 0;
}

/* Share each CPU's memory out among @count stitchers. The rings are drained, and no probe runs. */
int sk_rings_divide(unsigned int count)
{
	unsigned int cpu, i;
	int error = 0;

	cpus_read_lock();
	for_each_possible_cpu(cpu) {
		for (i = 0; i < shards; i++)
			empty_ring(per_cpu_ptr(rings, cpu) + i);
		sk_cpu_set_rings(sk_probes_cpu(cpu), per_cpu_ptr(rings, cpu), count);
	}
	shards = count;
	for_each_online_cpu(cpu)
		error = sk_rings_fill(cpu) ?: error;
	cpus_read_unlock();
	return error;
}

int sk_rings_init(void)
{
	size_t bytes = sk_params.most_stitchers * sizeof(struct sk_ring);

	rings = __alloc_percpu_gfp(bytes, SMP_CACHE_BYTES, GFP_KERNEL | __GFP_NOWARN);
	if (!rings)
		return -ENOMEM;
	sk_memory_add(bytes * num_possible_cpus());
	shards = sk_params.stitchers;
	return 0;
}

void sk_rings_exit(void)
{
	unsigned int cpu, i;

	for_each_possible_cpu(cpu)
		for (i = 0; i < shards; i++)
			sk_zfree(per_cpu_ptr(rings, cpu)[i].data);
	free_percpu(rings);
}
