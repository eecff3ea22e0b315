/* SPDX-License-Identifier: GPL-2.0 */
/* Reading the text files of /proc and /sys. One that cannot be read has no lines. */
#ifndef SKETCH_LIB_FILE_H
#define SKETCH_LIB_FILE_H

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>

#include "lib/error.h"

struct lines {
	FILE *file;
	char *text;	/* with its newline */
	size_t size;
};

/* The arguments make up the path. */
struct lines lines_open(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Call it until it returns false, which is when it closes the file. */
bool lines_next(struct lines *lines);

/* Close the file, and give its first line with no newline. False if that is empty. */
bool first_line(struct lines lines, char *line, size_t size);

/* The file that a recording goes to, which replaces an older one only on success. */

struct target {
	int fd;
	int lock;		/* on the file that it replaces, or -1 */
	bool created;
	char path[PATH_MAX + 32];	/* where the data is */
	char replaces[PATH_MAX];	/* the older file, or "" */
};

int target_open(struct target *target, const char *path, struct error *error);

/* Each of these closes the target. */
int target_commit(struct target *target, struct error *error);
void target_abandon(struct target *target, bool keep_data);

#endif
