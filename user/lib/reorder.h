/* SPDX-License-Identifier: GPL-2.0 */
/* Puts records that come nearly in order, such as in batches from each CPU, into order of time. */
#ifndef SKETCH_LIB_REORDER_H
#define SKETCH_LIB_REORDER_H

#include <linux/types.h>
#include <stddef.h>

struct reorder;

/*
 * Records are of @size bytes. Those with equal times keep their order. One that comes over 32,768
 * others too late is passed on out of order. Free the result with free().
 */
struct reorder *reorder_new(size_t size, void (*pass)(void *data, void *record), void *data);
/* Where to put a record that takes effect at @time. */
void *reorder_add(struct reorder *reorder, __u64 time);
void reorder_flush(struct reorder *reorder);

#endif
