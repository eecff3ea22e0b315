/* SPDX-License-Identifier: GPL-2.0 */
/* What "show" shares with "export --format dot". */
#ifndef SKETCH_SHOW_CMD_H
#define SKETCH_SHOW_CMD_H

#include "model/cmd.h"

/*
 * Read the files, or else the module's exemplars, into a new @capture, and answer the query with
 * at most @limit sketches. Fails if an id is not there, and leaves no report to free.
 */
int read_report(struct report *report, struct capture *capture, const struct options *options,
		size_t limit, struct error *error);

#endif
