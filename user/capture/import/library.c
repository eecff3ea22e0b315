// SPDX-License-Identifier: GPL-2.0
#include <stddef.h>

#include "capture/import/library.h"

struct library library_open(const char *file, const char *purpose)
{
	return (struct library){ file, purpose, dlopen(file, RTLD_LAZY), NULL };
}

void *library_find(struct library *library, const char *name)
{
	void *function = library->handle ? dlsym(library->handle, name) : NULL;

	if (!function)
		library->missing = name;
	return function;
}

int library_check(const struct library *library, struct error *error)
{
	if (!library->handle)
		return fail(error, STATUS_INPUT, "%s is needed to %s, and is not installed",
			    library->file, library->purpose);
	if (library->missing)
		return fail(error, STATUS_INPUT, "%s is too old to %s: it lacks %s", library->file,
			    library->purpose, library->missing);
	return 0;
}

int library_left_out(const char *name, const char *purpose, struct error *error)
{
	return fail(error, STATUS_INPUT,
		    "this sketch was built without %s, so it cannot %s; install %s-dev and build again",
		    name, purpose, name);
}
