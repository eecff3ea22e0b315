/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Libraries that only an import needs. They are loaded when it does, so that no other command
 * pays for them or fails without them.
 */
#ifndef SKETCH_IMPORT_LIBRARY_H
#define SKETCH_IMPORT_LIBRARY_H

#include <dlfcn.h>

#include "base/error.h"

/*
 * A file lists the functions that it needs as FUNCTIONS(each), declares a struct of them with
 * FUNCTIONS(LIBRARY_MEMBER), and fills that in with FUNCTIONS(LIBRARY_FIND) beside @library.
 */
#define LIBRARY_MEMBER(name)	typeof(name) *(name);
#define LIBRARY_FIND(name)	.name = library_find(&library, #name),

struct library {
	const char *file, *purpose;
	void *handle;
	const char *missing;	/* a function that was not found */
};

struct library library_open(const char *file, const char *purpose);
void *library_find(struct library *library, const char *name);

/* Fails if the library, or any function that was looked for, is absent. */
int library_check(const struct library *library, struct error *error);

/* For a build that had no headers. */
int library_left_out(const char *name, const char *purpose, struct error *error);

#endif
