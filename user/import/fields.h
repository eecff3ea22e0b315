/* SPDX-License-Identifier: GPL-2.0 */
/* Filling in an event from a binary recording, whose fields have names. */
#ifndef SKETCH_IMPORT_FIELDS_H
#define SKETCH_IMPORT_FIELDS_H

#include "import/kinds.h"

struct fields {
	/* Both fail if the field is missing, or of another type. */
	bool (*number)(const void *source, const char *name, __s64 *value);
	const char *(*text)(const void *source, const char *name, size_t *size);
	const void *source;
};

/* The type becomes FOREIGN_UNREADABLE if a field is missing. @kind may be NULL. */
void fields_take(const struct fields *fields, const struct kind *kind, struct foreign *event);

/* The entry to a named system call, or the exit from it. */
void fields_take_call(const struct fields *fields, unsigned int type, const char *call,
		      struct foreign *event);

#endif
