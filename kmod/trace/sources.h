/* SPDX-License-Identifier: GPL-2.0 */
/* Where events come from. Like the ordinary probes, these never allocate, sleep, print or wake. */
#ifndef SK_TRACE_SOURCES_H
#define SK_TRACE_SOURCES_H

#include <linux/bits.h>

#include "trace.h"

struct pt_regs;

#define SK_CLASS(name)	BIT(SKETCH_CLASS_##name)
#define SK_CALL_CLASSES	(SK_CLASS(SYSCALL) | SK_CLASS(FS) | SK_CLASS(IPC) | SK_CLASS(SOCKET))

#define sk_emit(type, ...) \
	sk_trace_emit(SKETCH_EV_##type, (s64[SKETCH_TRACE_ARGS]) { __VA_ARGS__ }, NULL, 0)

struct sk_source {
	const char *name;	/* of a tracepoint */
	void *probe;		/* NULL if this kernel's arguments are not known */
	u32 classes;		/* any of which needs it */
	const char *data;
	struct tracepoint *tracepoint;
	bool attached;
};

/* probes.c; ended by one with no name */
extern struct sk_source sk_sources[];

/* sources.c; for the one reader. Takes away classes that this kernel cannot give. */
int sk_sources_attach(u32 *classes, char *absent, size_t size);
void sk_sources_detach(void);
void sk_sources_pause(void);
int sk_sources_resume(void);

/* syscalls.c */
void sk_trace_calls_choose(u32 classes);
void sk_trace_sys_enter(void *data, struct pt_regs *regs, long id);
void sk_trace_sys_exit(void *data, struct pt_regs *regs, long ret);

/* swap.c */
int sk_swap_start(void);
void sk_swap_stop(void);
void sk_swap_sample(void);

#endif
