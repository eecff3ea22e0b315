/* SPDX-License-Identifier: GPL-2.0 */
/* The single events of a capture: what it holds, and their way to the visitor. */
#ifndef SKETCH_CAPTURE_TRACE_TRACE_H
#define SKETCH_CAPTURE_TRACE_TRACE_H

#include "capture/format.h"
#include "capture/event.h"

struct capture;
struct merge;

/* Filled in whether or not the events are decoded, and final once the capture is read. */
struct trace {
	__u32 classes;		/* a CLASS_BIT() for each one recorded; 0 without --events */
	__u64 kept, lost;	/* THREAD and LOST events are in neither */
	char absent[512];	/* tracepoints that the kernel lacked, with spaces between */
	struct merge *merge;
};

/* Malformed data sets CAPTURE_DAMAGED. */
void trace_add(struct capture *capture, const struct chunk *chunk);

/* Hand over the events that were waiting for other CPUs' earlier ones. */
void trace_end(struct capture *capture);
void trace_free(struct trace *trace);

/* Add to @trace what a chunk's packets say of themselves. False if they are malformed. */
bool trace_count(struct trace *trace, const struct chunk *chunk);

#endif
