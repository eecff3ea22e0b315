/* SPDX-License-Identifier: GPL-2.0 */
/* Choosing single events by time, thread, CPU and class. */
#ifndef SKETCH_EVENTS_FILTER_H
#define SKETCH_EVENTS_FILTER_H

#include "capture/event.h"
#include "model/model.h"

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

/* The thread that the event is done to, such as the one woken; or 0. */
__u32 event_object(const struct event *event);

#endif
