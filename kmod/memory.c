// SPDX-License-Identifier: GPL-2.0
/* Every table is allocated here, at load, and counted. */
#include <linux/mm.h>
#include <linux/vmalloc.h>

#include "memory.h"

static size_t allocated;

void sk_memory_add(size_t bytes)
{
	allocated += bytes;
}

size_t sk_memory_bytes(void)
{
	return allocated;
}

void *sk_zalloc(size_t count, size_t size)
{
	size_t bytes = PAGE_ALIGN(count * size), limit = totalram_pages() / 4 * PAGE_SIZE;

	/* Tables that large would be had by reclaim, or from the OOM killer. */
	if (allocated + bytes > limit || bytes / PAGE_SIZE > (size_t)si_mem_available() / 2) {
		pr_err_once("the tables may take a quarter of the memory (%zu MiB) if that is free\n",
			    limit >> 20);
		return NULL;
	}
	allocated += bytes;
	return __vmalloc(bytes, GFP_KERNEL | __GFP_ZERO | __GFP_NOWARN);
}

void sk_zfree(void *memory)
{
	vfree(memory);
}
