/* SPDX-License-Identifier: GPL-2.0 */
/* From the module's raw stacks to lists of names. */
#ifndef SKETCH_RECORD_UNWIND_H
#define SKETCH_RECORD_UNWIND_H

#include "record/stacks.h"

#define MAX_USER_DEPTH	(STACK_MAX_DEPTH - SKETCH_STACK_MAX_KERNEL)

/* The memory that came ahead of one stack event. */
struct stack_copy {
	__u32 tid;
	size_t count;
	struct stack_piece {
		__u64 address;
		size_t size;
		__u8 bytes[SKETCH_STACK_PIECE];
	} pieces[SKETCH_STACK_MAX_COPY / SKETCH_STACK_PIECE + 1];
};

/* Takes an event of SKETCH_STACK_MEMORY. */
void stack_copy_add(struct stack_copy *copy, const struct event *event);

/* The data of a stack event, taken apart. */
struct raw_stack {
	struct sketch_stack head;
	struct sketch_frame frames[SKETCH_STACK_MAX_FRAMES];
	__u64 words[SKETCH_STACK_MAX_WORDS];
	__u16 kernel[SKETCH_STACK_MAX_KERNEL];
	const struct stack_copy *copy;	/* the caller sets it; may be NULL */
};

/* False if it is malformed. */
bool raw_stack_parse(struct raw_stack *raw, const void *data, size_t size);

struct unwinder {
	struct maps *maps;
	struct interner *interner;
	/* A copy of the module's table. */
	struct hints {
		int fd;
		unsigned int evictions;
		struct sketch_hint table[SKETCH_HINTS];
	} hints;
};

/* Lists the names of the user frames, the innermost first, and returns how many. */
unsigned int unwind(struct unwinder *unwinder, struct address_space *space,
		    const struct raw_stack *raw, __u64 ns, __u32 names[MAX_USER_DEPTH]);

#endif
