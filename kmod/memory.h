/* SPDX-License-Identifier: GPL-2.0 */
/* Counted allocation; engine/shim.h declares ske_zalloc() and ske_zfree(). */
#ifndef SKE_MEMORY_H
#define SKE_MEMORY_H

#include "engine/shim.h"

void ske_memory_add(size_t bytes);
size_t ske_memory_bytes(void);
void *ske_zalloc_node(size_t bytes, int node);
void ske_memory_exit(void);

#endif
