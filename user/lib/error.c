// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "lib/error.h"
#include "lib/util.h"

#define PATIENCE_NS	(500 * MSEC)

static __u64 progress_due_ns;
static bool progress_shown;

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

void say(const char *format, ...)
{
	char text[2048];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	/* File names may hold anything. */
	for (char *c = text; *c; c++)
		if ((unsigned char)*c < ' ' || *c == 0x7f)
			*c = '?';
	fprintf(stderr, "sketch: %s\n", text);
}

void show_progress(const char *what, unsigned int percent)
{
	__u64 now = monotonic_ns();

	if (!progress_due_ns)
		progress_due_ns = isatty(STDERR_FILENO) ? now + PATIENCE_NS : ~0ULL;
	if (now < progress_due_ns)
		return;
	progress_due_ns = now + PATIENCE_NS / 2;
	progress_shown = true;
	fprintf(stderr, "\rsketch: %s %u%%\033[K", what, percent);
}

void end_progress(void)
{
	if (progress_shown)
		fputs("\r\033[K", stderr);
	progress_shown = false;
}
