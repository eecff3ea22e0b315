/* SPDX-License-Identifier: GPL-2.0 */
/* A failure, described where it happens and printed by main(); and other messages. */
#ifndef SKETCH_LIB_ERROR_H
#define SKETCH_LIB_ERROR_H

#include <stdbool.h>

enum status {
	STATUS_DONE = 0,
	STATUS_VERDICT = 1,	/* a regression or a broken limit */
	STATUS_INPUT = 2,	/* bad usage or input */
	STATUS_ACCESS = 3,	/* the module is missing or stopped, or access is denied */
};

struct error {
	enum status status;
	bool module_missing;
	char text[1024];
};

/* Both return -1, for the caller to pass on. */
int fail(struct error *error, enum status status, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
int fail_errno(struct error *error, const char *action, const char *path);

/* The output has said what is wrong, so there is no text. Returns 0: the command did its job. */
static inline int bad_verdict(struct error *error)
{
	error->status = STATUS_VERDICT;
	return 0;
}

/* A line on standard error. */
void say(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* On a terminal, and only once the work has proved slow. */
void show_progress(const char *what, unsigned int percent);
void end_progress(void);

#endif
