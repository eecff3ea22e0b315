/* SPDX-License-Identifier: GPL-2.0 */
/* Taking the packets of uapi/trace.h apart. Nothing in them is trusted. */
#ifndef SKETCH_CAPTURE_TRACE_DECODE_H
#define SKETCH_CAPTURE_TRACE_DECODE_H

#include <stdbool.h>

#include "capture/event.h"

/* Set the first two, and zero the rest. */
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

#endif
