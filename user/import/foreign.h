/* SPDX-License-Identifier: GPL-2.0 */
/* One event of another tracer, in the form that every reader gives and the replay takes. */
#ifndef SKETCH_IMPORT_FOREIGN_H
#define SKETCH_IMPORT_FOREIGN_H

#include <stdbool.h>

#include "capture/event.h"
#include "lib/error.h"
#include "lib/text.h"
#include "uapi/sketch.h"

#define FOREIGN_ARGS		6
#define FOREIGN_NAME_LEN	48
#define UNKNOWN			(-1)	/* an argument that was not recorded */

/* These follow enum sketch_trace_type. kinds.c lists the arguments of both. */
enum foreign_type {
	FOREIGN_UNUSED = SKETCH_EV_TYPES,
	FOREIGN_WAKEUP,
	FOREIGN_WAKEUP_NEW,
	FOREIGN_NEW_TASK,
	FOREIGN_TASK,
	FOREIGN_DELIVERY,
	FOREIGN_TIMER_EXIT,
	/* From here on, and for SKETCH_EV_LOST, there is no time. */
	FOREIGN_UNREADABLE,
	FOREIGN_UNENDED,	/* the last line was read, but has no end */
	FOREIGN_MACHINE,	/* CPUs, events overwritten, buffers unread; architecture; release */
	FOREIGN_TYPES
};

enum context { CONTEXT_UNKNOWN, CONTEXT_TASK, CONTEXT_INTERRUPT };

/*
 * A system call has a @call, or else a @number. An entry's arguments are the call's own, and an
 * exit's first is the result.
 */
struct foreign {
	__u64 time_ns;
	__u64 position;		/* in the reader's unit */
	__s64 args[FOREIGN_ARGS];
	__s64 number;
	__u32 tid, tgid;	/* or EVENT_NO_TID */
	__u32 cpu;
	__u16 size;		/* of @text, which has no NUL */
	__u8 type, context;
	bool is_cut;		/* @text was longer */
	char name[FOREIGN_NAME_LEN], call[FOREIGN_NAME_LEN];
	char comm[SKETCH_NAME_LEN];	/* of @tid, though perhaps from a later time */
	char comms[2][SKETCH_NAME_LEN];
	char text[SKETCH_TRACE_MAX_DATA];
};

#define FOREIGN_HEAD_SIZE	offsetof(struct foreign, text)

/* Where a reader's events go. */
struct feed {
	int (*put)(void *target, const struct foreign *event, struct error *error);
	void *target;
};

void foreign_init(struct foreign *event, unsigned int type, __u64 position);
void foreign_set_text(struct foreign *event, const char *text, size_t size);

#endif
