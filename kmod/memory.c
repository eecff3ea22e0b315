// SPDX-License-Identifier: GPL-2.0
/* Every table is allocated here, and counted. Never from a probe. */
#include <linux/mm.h>
#include <linux/vmalloc.h>
#include <linux/xarray.h>

#include "memory.h"

static atomic_long_t allocated;
/* The size of each table, by its first page. */
static DEFINE_XARRAY(sizes);

void ske_memory_add(size_t bytes)
{
	atomic_long_add(bytes, &allocated);
}

size_t ske_memory_bytes(void)
{
	return atomic_long_read(&allocated);
}

void *ske_zalloc_node(size_t bytes, int node)
{
	size_t limit = totalram_pages() / 4 * PAGE_SIZE;
	void *memory;

	bytes = PAGE_ALIGN(bytes);
	/* Larger tables would cause reclaim, or wake the OOM killer. */
	if (ske_memory_bytes() + bytes > limit ||
	    bytes / PAGE_SIZE > (size_t)si_mem_available() / 2) {
		pr_err_once(
			"the tables may take a quarter of the memory (%zu MiB) if that is free\n",
			limit >> 20);
		return NULL;
	}
	/* vzalloc_node() cannot take __GFP_NOWARN, so use it only when the node matters. */
	memory = node == NUMA_NO_NODE || num_online_nodes() == 1 ?
			 __vmalloc(bytes, GFP_KERNEL | __GFP_ZERO | __GFP_NOWARN) :
			 vzalloc_node(bytes, node);
	if (!memory || xa_err(xa_store(&sizes, (unsigned long)memory >> PAGE_SHIFT,
				       xa_mk_value(bytes), GFP_KERNEL | __GFP_NOWARN))) {
		vfree(memory);
		return NULL;
	}
	ske_memory_add(bytes);
	return memory;
}

void *ske_zalloc(size_t count, size_t size)
{
	return ske_zalloc_node(count * size, NUMA_NO_NODE);
}

void ske_zfree(void *memory)
{
	if (!memory)
		return;
	atomic_long_sub(xa_to_value(xa_erase(&sizes, (unsigned long)memory >> PAGE_SHIFT)),
			&allocated);
	vfree(memory);
}

/* A store that failed may have left nodes behind. */
void ske_memory_exit(void)
{
	xa_destroy(&sizes);
}
