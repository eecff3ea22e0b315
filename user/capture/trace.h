/* SPDX-License-Identifier: GPL-2.0 */
/* The single events of a capture: what it holds, and their way to the visitor. */
#ifndef SKETCH_CAPTURE_TRACE_H
#define SKETCH_CAPTURE_TRACE_H

#include <stdbool.h>

#include "capture/event.h"
#include "capture/format.h"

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

/* Decodes the packets of uapi/trace.h, and trusts nothing in them. Set the first two members. */
struct cursor {
	const unsigned char *at, *end;
	__u64 time_ns;
	__u32 tid;
	__u16 cpu, call;
	bool bad;
};

/* Both return false at the end, and when they set @cursor->bad. */
bool next_packet(struct cursor *cursor, struct sketch_packet *packet, struct cursor *body);
bool next_event(struct cursor *cursor, struct event *event);

/* Is every index in it within bounds? */
bool event_is_sound(const struct event *event);

/* Turns events into CHUNK_TRACE chunks, each with the time of its last event. */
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
