// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "lib/error.h"

int fail(struct error *error, enum status status, const char *format, ...)
{
	va_list args;

	error->status = status;
	error->module_missing = false;
	va_start(args, format);
	vsnprintf(error->text, sizeof(error->text), format, args);
	va_end(args);
	return -1;
}

int fail_errno(struct error *error, const char *action, const char *path)
{
	return fail(error, errno == EACCES || errno == EPERM ? STATUS_ACCESS : STATUS_INPUT,
		    "cannot %s %s: %s", action, path, strerror(errno));
}
