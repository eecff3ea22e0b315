/* SPDX-License-Identifier: GPL-2.0 */
/* A failure, described where it happens and printed by the command. */
#ifndef SKETCH_BASE_ERROR_H
#define SKETCH_BASE_ERROR_H

enum status {
	STATUS_DONE = 0,
	STATUS_INPUT = 2,	/* bad usage or input */
	STATUS_ACCESS = 3,	/* the module is missing, or access is denied */
};

struct error {
	enum status status;
	char text[1024];
};

/* Both return -1, for the caller to pass on. */
int fail(struct error *error, enum status status, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
int fail_errno(struct error *error, const char *action, const char *path);

#endif
