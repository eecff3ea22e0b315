/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Libraries that only an import needs. They are loaded when it does, so that no other command
 * pays for them or fails without them.
 */
#ifndef SKETCH_IMPORT_LIBRARY_H
#define SKETCH_IMPORT_LIBRARY_H

#include <dlfcn.h>

#include "lib/error.h"

/* A function of a loaded library, with the type that its header gives. */
#define LIB(name) ({ static typeof(name) *found; found ?: (found = dlsym(RTLD_DEFAULT, #name)); })

/* @newest is the youngest of the functions that will be called. */
int library_load(const char *file, const char *newest, const char *purpose, struct error *error);

/* For a build that had no headers. */
int library_left_out(const char *name, const char *purpose, struct error *error);

#endif
