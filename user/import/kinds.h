/* SPDX-License-Identifier: GPL-2.0 */
/* The events that are understood, and where each tracer keeps their arguments. */
#ifndef SKETCH_IMPORT_KINDS_H
#define SKETCH_IMPORT_KINDS_H

#include "import/foreign.h"

#define KIND_FORMATS	4

struct kind {
	const char *name;
	unsigned int type;
	/* Field names, with '|' between ftrace's and LTTng's. One after '?' may be missing. */
	const char *args[FOREIGN_ARGS], *comms[2], *text;
	const char *formats[KIND_FORMATS];	/* as text; see pattern.h */
	void (*adjust)(struct foreign *event);	/* to the units of uapi/trace.h; may be NULL */
};

/* By ftrace's name, or NULL. */
const struct kind *kind_find(const char *name);

#endif
