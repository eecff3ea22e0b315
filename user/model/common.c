// SPDX-License-Identifier: GPL-2.0
#include <stdarg.h>
#include <stdio.h>

#include "model/cmd.h"
#include "model/names.h"
#include "record/advice.h"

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

int fail_no_thread(const struct options *options, struct error *error)
{
	const struct focus *focus = &options->focus;
	bool several = options->sides[0].count > 1 || options->has_vs;

	return fail(error, STATUS_INPUT,
		    "no thread that matches%s%s%s%s%s was active in %s; 'sketch stats' lists those that were",
		    focus->pid ? strf(" --pid %u", focus->pid).text : "",
		    focus->comm ? " --comm " : "", focus->comm ?: "",
		    focus->cgroup ? " --cgroup " : "", focus->cgroup ?: "",
		    several ? "these captures" : options->file ?: "the sample");
}

void advise(void)
{
	struct installation installation;

	installation_read(&installation);
	print_advice(stderr, &installation);
}
