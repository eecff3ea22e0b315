/* SPDX-License-Identifier: GPL-2.0 */
/* The threads that were still waiting when the recording ended. They have left no record. */
#ifndef SKETCH_WHY_OPEN_H
#define SKETCH_WHY_OPEN_H

#include "analysis/why/evidence.h"
#include "analysis/order.h"

/* A shorter wait was merely caught in passing. */
#define OPEN_NS		(200 * MSEC)

/* Add a record for each. */
void open_waits_add(const struct evidence *evidence, struct order *order);

__u16 open_tier(const struct capture *capture, const struct thread_facts *thread);

/* Who had the CPU that @thread was queued for, or NULL. */
const struct thread_facts *open_runner(const struct capture *capture,
				       const struct thread_facts *thread);

#endif
