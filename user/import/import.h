/* SPDX-License-Identifier: GPL-2.0 */
/* Making a capture of another tracer's recording, whose format is told by its contents. */
#ifndef SKETCH_IMPORT_IMPORT_H
#define SKETCH_IMPORT_IMPORT_H

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

#include "capture/capture.h"
#include "capture/event.h"
#include "capture/format.h"
#include "lib/error.h"
#include "lib/hashmap.h"
#include "lib/text.h"
#include "uapi/sketch.h"

#define RAW_ARGS		6
#define RAW_NAME_LEN		48
#define UNKNOWN			(-1)	/* an argument that was not recorded */

/* These follow enum sketch_trace_type. formats.c lists the arguments of both. */
enum raw_event_type {
	RAW_UNUSED = SKETCH_EV_TYPES,
	RAW_WAKEUP,
	RAW_WAKEUP_NEW,
	RAW_NEW_TASK,
	RAW_STATEDUMP,
	RAW_SIGNAL_DELIVER,
	RAW_TIMER_EXIT,
	/* From here on, and for SKETCH_EV_LOST, there is no time. */
	RAW_UNREADABLE,
	RAW_NO_NEWLINE,		/* the last line was read, but has no end */
	RAW_SYSTEM_INFO,	/* CPUs, events lost, buffers unread; architecture; release */
	RAW_TYPES
};

enum context { CONTEXT_UNKNOWN, CONTEXT_TASK, CONTEXT_INTERRUPT };

/*
 * One event of another tracer, in the form that every reader gives and the replay takes.
 * A syscall has a name in @syscall, or else a @number. An entry's arguments are the syscall's own,
 * and an exit's first is the result.
 */
struct raw_event {
	__u64 time_ns;
	__u64 position;		/* in the reader's unit */
	__s64 args[RAW_ARGS];
	__s64 number;
	__u32 tid, tgid;	/* or EVENT_NO_TID */
	__u32 cpu;
	__u32 instance;		/* tells apart ftrace's instances, which may repeat events */
	__u16 size;		/* of @text, which has no NUL */
	__u8 type, context;
	bool is_cut;		/* @text was longer */
	char name[RAW_NAME_LEN], syscall[RAW_NAME_LEN];
	char comm[SKETCH_NAME_LEN];	/* of @tid, though perhaps from a later time */
	char comms[2][SKETCH_NAME_LEN];
	char text[SKETCH_TRACE_MAX_DATA];
};

#define RAW_HEAD_SIZE		offsetof(struct raw_event, text)

/* Where a reader's events go. */
struct event_sink {
	int (*put)(void *target, const struct raw_event *event, struct error *error);
	void *target;
};

void raw_event_init(struct raw_event *event, unsigned int type, __u64 position);
void raw_event_set_text(struct raw_event *event, const char *text, size_t size);

#define SUMMARY_KINDS	4096	/* further ones count as "[other]" */
#define SUMMARY_PLACES	5

/* The events of one name. All entries to named system calls are "sys_enter_*". */
struct kind_count {
	const char *key;
	__u64 count;
	bool is_used;
};

#define SUMMARY_BUFFERS	64

/* A buffer of a trace.dat. Its RAW_SYSTEM_INFO has the name, and the counts from args[3] on. */
struct buffer_count {
	char name[RAW_NAME_LEN];
	__u64 read, repeated, other_clock;
};

/* What an import made of its input. Starts zeroed. */
struct import_summary {
	const char *format, *unit;
	__u64 events, unused;
	__u64 duplicates;		/* further copies, which are not among @events */
	__u64 trimmed;			/* of @events: while perf started or stopped its CPUs */
	DECLARE_HASHMAP(struct kind_count) kinds;	/* once finished, the commonest first */
	__u64 unreadable, places[SUMMARY_PLACES];	/* the first of them, in @unit */
	__u64 unended;			/* the number of a last line with no end, or 0 */
	struct buffer_count buffers[SUMMARY_BUFFERS];
	size_t nr_buffers;
};

/* @arch is NULL unless the user gave one. */
int import_path(const char *path, const char *arch, struct sink sink,
		struct import_summary *summary, struct error *error);

/* The same for an open file, which must be text. @path is only for messages. */
int import_text(FILE *file, const char *path, const char *arch, struct sink sink,
		struct import_summary *summary, struct error *error);

/* Surveys events, then plays them to the module's engine as the probes would, into a capture. */
struct replay;

/* @summary has its unit set. @arch, as uname gives it, may be NULL. @path is for messages. */
struct replay *replay_new(struct sink sink, struct import_summary *summary, const char *arch,
			  const char *path);
void replay_free(struct replay *replay);

/* An event_sink's put(). It trusts only @event's type, its size, and that its names end. */
int replay_put(void *target, const struct raw_event *event, struct error *error);
int replay_finish(struct replay *replay, struct error *error);

/* What an import read, and what it lacks. @capture need only have the counters and the hello. */
void print_import_text(FILE *out, const struct import_summary *summary,
		       const struct capture *capture);
json_t *import_json(const struct import_summary *summary, const struct capture *capture);

#endif
