/* SPDX-License-Identifier: GPL-2.0 */
/* Puts waits and times queued, which each CPU sends in batches, back into the order of time. */
#ifndef SKETCH_MODEL_ORDER_H
#define SKETCH_MODEL_ORDER_H

#include "capture/capture.h"

union off_cpu {
	struct sketch_header header;
	struct sketch_wait wait;
	struct sketch_queue queue;
};

struct order;

/* A record that comes over 32,768 others too late is passed on out of order. */
struct order *order_new(void (*pass)(void *data, const union off_cpu *record), void *data);

/* Where to put a record that takes effect at @ns. */
union off_cpu *order_add(struct order *order, __u64 ns);
void order_flush(struct order *order);

#endif
