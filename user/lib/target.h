/* SPDX-License-Identifier: GPL-2.0 */
/* The file that a recording goes to, which replaces an older one only on success. */
#ifndef SKETCH_CAPTURE_TARGET_H
#define SKETCH_CAPTURE_TARGET_H

#include <limits.h>
#include <stdbool.h>

#include "lib/error.h"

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
