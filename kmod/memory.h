/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SK_MEMORY_H
#define SK_MEMORY_H

#include "engine/shim.h"

void sk_memory_add(size_t bytes);
size_t sk_memory_bytes(void);
void *sk_zalloc_node(size_t bytes, int node);
void sk_memory_exit(void);

#endif
