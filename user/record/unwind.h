/* SPDX-License-Identifier: GPL-2.0 */
/* From what the module took of a user stack to its frames. */
#ifndef SKETCH_RECORD_UNWIND_H
#define SKETCH_RECORD_UNWIND_H

#include "record/spaces.h"

#define MAX_USER_DEPTH	(STACK_MAX_DEPTH - SKETCH_STACK_MAX_KERNEL)

/* The data of an event, taken apart. */
struct raw_stack {
	struct sketch_stack head;
	struct sketch_frame frames[SKETCH_STACK_MAX_FRAMES];
	__u64 words[SKETCH_STACK_MAX_WORDS];
	__u16 kernel[SKETCH_STACK_MAX_KERNEL];
};

/* False if it is malformed. */
bool raw_stack_parse(struct raw_stack *raw, const void *data, size_t size);

/* Lists the names of the user frames, the innermost first, and returns how many. */
unsigned int unwind(struct spaces *spaces, struct interner *interner, const struct event *event,
		    const struct raw_stack *raw, __u32 names[MAX_USER_DEPTH]);

#endif
