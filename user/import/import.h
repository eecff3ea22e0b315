/* SPDX-License-Identifier: GPL-2.0 */
/* Making a capture of another tracer's recording, whose format is told by its contents. */
#ifndef SKETCH_IMPORT_IMPORT_H
#define SKETCH_IMPORT_IMPORT_H

#include <stdio.h>

#include "capture/format.h"
#include "import/summary.h"

/* @arch is NULL unless the user gave one. */
int import_path(const char *path, const char *arch, struct sink sink,
		struct import_summary *summary, struct error *error);

/* The same of a file that is open, and is text or else refused. @path is only for messages. */
int import_text(FILE *file, const char *path, const char *arch, struct sink sink,
		struct import_summary *summary, struct error *error);

#endif
