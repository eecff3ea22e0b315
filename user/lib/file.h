/* SPDX-License-Identifier: GPL-2.0 */
/* Reading the text files of /proc and /sys, and replacing a file safely. */
#ifndef SKETCH_LIB_FILE_H
#define SKETCH_LIB_FILE_H

#include <dirent.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>

#include "lib/error.h"

/* A file that cannot be read has no lines. */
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

/* A folder's entries, read like lines. One that cannot be read has none. */
struct folder {
	DIR *stream;
	const struct dirent *entry;
};

struct folder folder_open(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Skips "." and "..". Call it until it returns false, which is when it closes the folder. */
bool folder_next(struct folder *folder);

/* A file to write, which replaces an older one only on success. */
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

/* An older file is replaced only if @print and every write succeed. */
int write_output(const char *path, int (*print)(FILE *out, const void *data, struct error *error),
		 const void *data, struct error *error);

bool is_pipe(const char *path);
/* Fails for a pipe, which cannot be read twice. */
int check_plain_file(const char *path, struct error *error);

#endif
