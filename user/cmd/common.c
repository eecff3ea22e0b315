// SPDX-License-Identifier: GPL-2.0
#include <stdarg.h>
#include <stdio.h>

#include "cmd/cmd.h"
#include "output/advice.h"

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

int make_report(struct report *report, const struct capture *capture, struct query query,
		const char *name, struct error *error)
{
	if (capture->hosts)
		name = "these captures";
	else
		warn_if_incomplete(capture, name);
	report_make(report, capture, query);
	if (report->shapes.count || report->sketches.count || report->unfinished.count)
		return 0;
	if (query.subject != SUBJECT_SKETCH && query.shape == ANY_SHAPE)
		return 0;
	report_free(report);
	if (query.subject == SUBJECT_SKETCH)
		return fail(error, STATUS_INPUT, "there is no sketch %llu in %s", query.sketch,
			    name ?: "the module's exemplars");
	return fail(error, STATUS_INPUT, "there is no sketch of shape %llu in %s", query.shape,
		    name ?: "what the module gave");
}

void advise(void)
{
	struct installation installation;

	installation_read(&installation);
	print_advice(stderr, &installation);
}
