/* SPDX-License-Identifier: GPL-2.0 */
/* One line of ftrace's or trace-cmd's text. */
#ifndef SKETCH_IMPORT_LINE_H
#define SKETCH_IMPORT_LINE_H

#include "import/foreign.h"

enum line_type {
	LINE_EVENT,	/* or anything else that is fed on, FOREIGN_UNREADABLE included */
	LINE_NOTHING,	/* a comment, a heading, or a further line of an event */
	LINE_TICKS,	/* an event of a clock that does not count time */
};

/* @line has no spaces at its end. @event is newly initialised. */
enum line_type line_parse(const char *line, struct foreign *event);

/* What follows the time: the event's name and arguments. Sets the type. */
void line_parse_body(const char *body, struct foreign *event);

#endif
