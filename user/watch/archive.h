/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The folder of saved captures. Each entry is NAME.sketch and NAME.txt, and is noted by an empty
 * file NAME in the folder's ledger before either is made. Only what is noted is ever deleted.
 */
#ifndef SKETCH_WATCH_ARCHIVE_H
#define SKETCH_WATCH_ARCHIVE_H

#include <limits.h>
#include <linux/types.h>
#include <time.h>

#include "lib/error.h"

#define ARCHIVE_LEDGER	".written"

enum archive_file {
	ARCHIVE_CAPTURE,
	ARCHIVE_DIAGNOSIS,
	ARCHIVE_PARTIAL,	/* either, until it is whole */
	ARCHIVE_FILES
};

struct archive {
	const char *folder;
	__u64 most_bytes;
	int lock;
};

struct archive_name {
	char text[64];	/* number, time and reason */
};

struct archive_path {
	char text[PATH_MAX];
};

/* Makes the folder if need be, and locks it. */
int archive_open(struct archive *archive, const char *folder, __u64 most_bytes,
		 struct error *error);
void archive_close(struct archive *archive);

/* Note a new entry, and make room for @bytes. @reason is one word in lower case. */
int archive_add(const struct archive *archive, const char *reason, __u64 bytes,
		struct archive_name *name, struct error *error);

/* Drop what was left unfinished, and the oldest entries past the cap. Returns the bytes kept. */
__u64 archive_tidy(const struct archive *archive);

struct archive_path archive_path(const struct archive *archive, const struct archive_name *name,
				 enum archive_file file);

/* When the latest entry for @reason was made, or 0. */
time_t archive_latest(const struct archive *archive, const char *reason);

#endif
