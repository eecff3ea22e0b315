/* SPDX-License-Identifier: GPL-2.0 */
/* The interface of single-event tracing, for its sources and the rest of the module. */
#ifndef SKE_TRACE_H
#define SKE_TRACE_H

#include <linux/proc_fs.h>

#include "uapi/trace.h"

struct task_struct;

extern const struct proc_ops ske_trace_ops, ske_mark_ops;

/*
 * Add an event for the current task, at the present time. A source may call this from its start
 * until its stop returns, in any context and under any lock; in an NMI the event is counted as
 * lost. @size is at most SKETCH_TRACE_MAX_DATA. Returns false if the event was lost.
 */
bool ske_trace_emit(enum sketch_trace_type type, const s64 args[SKETCH_TRACE_ARGS],
		    const void *data, size_t size);

/*
 * Add data for the event that comes next, with interrupts off. It takes no time, and counts neither
 * as kept nor as lost.
 */
void ske_trace_emit_preface(enum sketch_trace_type type, const s64 args[SKETCH_TRACE_ARGS],
			    const void *data, size_t size);

/* How full this CPU's buffer is, in percent. Interrupts must be off. */
unsigned int ske_trace_backlog(void);

/*
 * Make sure that a THREAD event has announced @task. The current task is announced
 * automatically.
 */
void ske_trace_name(struct task_struct *task);

#endif
