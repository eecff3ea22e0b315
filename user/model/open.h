/* SPDX-License-Identifier: GPL-2.0 */
/* The threads that were still waiting when the recording ended. They have left no record. */
#ifndef SKETCH_MODEL_OPEN_H
#define SKETCH_MODEL_OPEN_H

#include "capture/capture.h"
#include "lib/util.h"

/* A shorter wait was merely caught in passing. */
#define OPEN_NS		(200 * MSEC)

__u16 open_tier(const struct capture *capture, const struct thread_facts *thread);

/* Who had the CPU that @thread was queued for, or NULL. */
const struct thread_facts *open_runner(const struct capture *capture,
				       const struct thread_facts *thread);

/* Make up the record of its wait. False if the wait may be older than the tracing. */
bool open_wait(const struct capture *capture, const struct thread_facts *thread,
	       struct sketch_wait *wait);

#endif
