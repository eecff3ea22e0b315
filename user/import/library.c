// SPDX-License-Identifier: GPL-2.0
#include "import/library.h"

int library_load(const char *file, const char *newest, const char *purpose, struct error *error)
{
	if (!dlopen(file, RTLD_LAZY | RTLD_GLOBAL))
		return fail(error, STATUS_INPUT, "%s is needed to %s: %s", file, purpose, dlerror());
	if (!dlsym(RTLD_DEFAULT, newest))
		return fail(error, STATUS_INPUT, "%s is too old to %s: it lacks %s", file, purpose,
			    newest);
	return 0;
}

int library_left_out(const char *name, const char *purpose, struct error *error)
{
	return fail(error, STATUS_INPUT,
		    "this sketch was built without %s, so it cannot %s; install %s-dev and build again",
		    name, purpose, name);
}
