/* SPDX-License-Identifier: GPL-2.0 */
/* Who each tid is, as of the last event seen. */
#ifndef SKETCH_CAPTURE_TRACE_THREADS_H
#define SKETCH_CAPTURE_TRACE_THREADS_H

#include "lib/map.h"
#include "capture/event.h"
#include "uapi/sketch.h"

struct trace_thread {
	struct key key;
	__u32 tid;
	__u32 tgid;	/* the tid, until it is known */
	__u32 life;	/* how many forks gave out this tid: tells a reused one from the old */
	__u16 tier;
	char comm[SKETCH_NAME_LEN];	/* raw bytes and a NUL; empty until it is known */
};

/* Starts zeroed. */
struct trace_threads {
	struct map map;
	struct trace_thread *recent[256];
};

/* Give it every event, before asking about that event's threads. */
void trace_threads_see(struct trace_threads *threads, const struct event *event);

/* Never NULL. The entry stays in its place, and changes as events are seen. */
const struct trace_thread *trace_thread(struct trace_threads *threads, __u32 tid);
void trace_threads_free(struct trace_threads *threads);

#endif
