// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "capture/event.h"
#include "events/filter.h"
#include "lib/util.h"

__u32 event_object(const struct event *event)
{
	switch (event->type) {
	case SKETCH_EV_SWITCH:
	case SKETCH_EV_WAKING:
	case SKETCH_EV_MIGRATE:
	case SKETCH_EV_FORK:
		return event->args[0];
	case SKETCH_EV_SIGNAL:
		return event->args[1];
	default:
		return 0;
	}
}

static __u32 classes_of(struct event_filter *filter, const struct capture *capture,
			const struct event *event)
{
	__u8 *class;

	if (event->type != SKETCH_EV_ENTER && event->type != SKETCH_EV_EXIT)
		return CLASS_BIT(event_types[event->type].class);
	class = &filter->call_classes[event->args[0]];
	*class = *class ?: 1 + call_class(capture->events[event->args[0]].name);
	return CLASS_BIT(SKETCH_CLASS_SYSCALL) | CLASS_BIT(*class - 1);
}

static bool is_wanted(const struct event_filter *filter, const struct capture *capture,
		      struct trace_threads *threads, __u32 tid)
{
	const struct trace_thread *thread;

	if (!tid || tid == EVENT_NO_TID)
		return false;
	thread = trace_thread(threads, tid);
	return focus_matches_thread(&filter->focus, &capture->tiers[thread->tier], thread->comm, tid,
				    thread->tgid);
}

bool event_passes(struct event_filter *filter, const struct capture *capture,
		  struct trace_threads *threads, const struct event *event)
{
	__u64 since_ns = span(capture->first_ns, event->time_ns);

	if (event->type == SKETCH_EV_THREAD || since_ns < filter->from_ns ||
	    since_ns > filter->until_ns || (filter->cpu != ANY_CPU && event->cpu != filter->cpu))
		return false;
	if (event->type == SKETCH_EV_LOST)
		return true;
	return classes_of(filter, capture, event) & filter->classes &&
	       (!focus_is_set(&filter->focus) || is_wanted(filter, capture, threads, event->tid) ||
		is_wanted(filter, capture, threads, event_object(event)));
}
