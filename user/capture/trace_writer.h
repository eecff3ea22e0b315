/* SPDX-License-Identifier: GPL-2.0 */
/* Turns events into CHUNK_TRACE chunks, each with the time of its last event. */
#ifndef SKETCH_CAPTURE_TRACE_WRITER_H
#define SKETCH_CAPTURE_TRACE_WRITER_H

#include "capture/format.h"
#include "capture/event.h"

struct trace_writer;

/* The hello, the names of calls and tiers, and CHUNK_END are the caller's to put. */
struct trace_writer *trace_writer_new(struct sink sink);
void trace_writer_free(struct trace_writer *writer);

/*
 * Events are read back in the order given, so one that is earlier than the one before takes that
 * one's time. A THREAD's tier is an id, which a record must name before the next chunk is put.
 * Fails if the sink does, or if an index is out of the bounds that event.h gives.
 */
int trace_writer_put(struct trace_writer *writer, const struct event *event, struct error *error);

/* Put what is held. More events may follow. */
int trace_writer_finish(struct trace_writer *writer, struct error *error);

#endif
