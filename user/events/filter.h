/* SPDX-License-Identifier: GPL-2.0 */
/* Choosing single events by time, thread, CPU and class. */
#ifndef SKETCH_EVENTS_FILTER_H
#define SKETCH_EVENTS_FILTER_H

#include "capture/event.h"
#include "model/focus.h"

#define ANY_CPU	(~0ULL)

struct event_filter {
	__u64 from_ns, until_ns;	/* since the capture began */
	struct focus focus;
	__u64 cpu;
	__u32 classes;

	__u8 call_classes[CAPTURE_EVENTS];	/* 1 + each call's own, once it is known */
};

/* A report of lost events passes whatever the thread and class, since it may stand for any. */
bool event_passes(struct event_filter *filter, const struct capture *capture,
		  struct trace_threads *threads, const struct event *event);

/* focus_matches(), for a thread whose own name is known too. */
bool focus_matches_thread(const struct focus *focus, const struct sketch_tier *tier,
			  const char *comm, __u32 tid, __u32 tgid);

/* The thread that the event is done to, such as the one woken; or 0. */
__u32 event_object(const struct event *event);

/* The error that a call ended with; 0 if none, and for any other event. */
static inline int call_errno(const struct event *event)
{
	__s64 result = event->type == SKETCH_EV_EXIT ? event->args[1] : 0;

	return result < 0 && result > -4096 ? -result : 0;
}

#endif
