/* SPDX-License-Identifier: GPL-2.0 */
/* A reader for each format. All feed their events on in the recording's order. */
#ifndef SKETCH_IMPORT_READERS_H
#define SKETCH_IMPORT_READERS_H

#include <stdio.h>

#include "import/foreign.h"

#define TEXT_MAX_LINE	8192
#define DAT_MAGIC	"\x17\x08\x44tracing"

int read_text(FILE *file, const char *path, struct feed feed, struct error *error);

/* These trust a library with the file, and free little: run them through read_isolated(). */
int read_dat(const char *path, struct feed feed, struct error *error);
int read_ctf(const char *folder, struct feed feed, struct error *error);

/* Run @read in a child process, so that a crash or an endless loop is only an error. */
int read_isolated(int (*read)(const char *path, struct feed feed, struct error *error),
		  const char *path, const char *unit, struct feed feed, struct error *error);

#endif
