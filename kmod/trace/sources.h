/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The sources of trace events. Like the engine's probes, they never allocate, sleep,
 * print or wake.
 */
#ifndef SKE_TRACE_SOURCES_H
#define SKE_TRACE_SOURCES_H

#include <linux/bits.h>

#include "trace.h"

struct pt_regs;

#define SKE_CLASS(name)	BIT(SKETCH_CLASS_##name)
#define SKE_SYSCALL_CLASSES \
	(SKE_CLASS(SYSCALL) | SKE_CLASS(FS) | SKE_CLASS(IPC) | SKE_CLASS(SOCKET))

#define ske_emit(type, ...) \
	ske_trace_emit(SKETCH_EV_##type, (s64[SKETCH_TRACE_ARGS]) { __VA_ARGS__ }, NULL, 0)

struct ske_source {
	const char *name;	/* of a tracepoint */
	void *probe;		/* NULL if this kernel's arguments are not known */
	u32 classes;		/* attached if any of these is wanted */
	const char *data;
	struct tracepoint *tracepoint;
	bool attached;
};

/* probes.c. Ends with an entry that has no name. */
extern struct ske_source ske_sources[];

/* sources.c, for the reader only. Attaching clears the classes that this kernel lacks. */
int ske_sources_attach(u32 *classes, char *absent, size_t size);
void ske_sources_detach(void);
void ske_sources_pause(void);
int ske_sources_resume(void);

/* syscalls.c */
void ske_trace_syscalls_choose(u32 classes);
void ske_trace_sys_enter(void *data, struct pt_regs *regs, long id);
void ske_trace_sys_exit(void *data, struct pt_regs *regs, long ret);

/* swap.c */
int ske_swap_start(void);
void ske_swap_stop(void);
void ske_swap_sample(void);

#endif
