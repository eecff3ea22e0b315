/* SPDX-License-Identifier: GPL-2.0 */
/* Reading the text files of /proc and /sys. One that cannot be read has no lines. */
#ifndef SKETCH_BASE_LINES_H
#define SKETCH_BASE_LINES_H

#include <stdbool.h>
#include <stdio.h>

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

#endif
