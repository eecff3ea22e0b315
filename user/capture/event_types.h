/* SPDX-License-Identifier: GPL-2.0 */
/* The names of event types, of their arguments, and of the classes. */
#ifndef SKETCH_CAPTURE_TRACE_TYPES_H
#define SKETCH_CAPTURE_TRACE_TYPES_H

#include "lib/error.h"
#include "capture/event.h"

#define CLASS_BIT(class)	(1U << (class))
#define ALL_CLASSES		(CLASS_BIT(SKETCH_CLASSES) - 1)
#define DEFAULT_CLASSES		(ALL_CLASSES & ~CLASS_BIT(SKETCH_CLASS_STACK))

struct event_type {
	const char *name;
	unsigned int class;			/* SKETCH_CLASSES for LOST and THREAD */
	const char *args[SKETCH_TRACE_ARGS];	/* NULL past the last */
	const char *text;			/* what the data is; NULL unless it is text */
};

extern const struct event_type event_types[SKETCH_EV_TYPES];
extern const char *const class_names[SKETCH_CLASSES];

/* SKETCH_CLASS_FS, _IPC or _SOCKET; else _SYSCALL, to which those belong too. It is slow. */
enum sketch_trace_class call_class(const char *name);

/* Names with commas between; "all" is DEFAULT_CLASSES. Gives a CLASS_BIT() for each. */
int parse_classes(const char *list, __u32 *classes, struct error *error);

struct class_list {
	char text[128];
};

/* The reverse of that. */
struct class_list class_list(__u32 classes);

#endif
