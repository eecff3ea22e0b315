/* SPDX-License-Identifier: GPL-2.0 */
/* One event of a full trace, decoded. */
#ifndef SKETCH_CAPTURE_TRACE_EVENT_H
#define SKETCH_CAPTURE_TRACE_EVENT_H

#include <stddef.h>

#include "uapi/trace.h"

#define TRACE_MAX_CPUS	8192
#define TRACE_SOFTIRQS	16
#define EVENT_NO_TID	(~0U)	/* an imported CPU's task, until its first switch */

/*
 * A call is an index of the capture's events[], which names it, and a tier one of its tiers[].
 * These are checked, as are the type, a switch's state, every CPU (below TRACE_MAX_CPUS, but
 * perhaps not below the hello's count) and a softirq's vector (below TRACE_SOFTIRQS).
 */
struct event {
	__u64 time_ns;
	__u32 tid;		/* who had the CPU; 0 if it idled */
	__u16 cpu;
	__u16 type;		/* enum sketch_trace_type, which explains the rest */
	__s64 args[SKETCH_TRACE_ARGS];
	const void *data;	/* raw bytes, with no NUL at the end */
	size_t size;
};

#endif
