/* SPDX-License-Identifier: GPL-2.0 */
/* A capture as JSON Lines, written as it is read: see Documentation/man/sketch-export.rst. */
#ifndef SKETCH_EXPORT_JSONL_H
#define SKETCH_EXPORT_JSONL_H

#include <stdio.h>

#include "capture/capture.h"

struct jsonl {
	FILE *out;
	const struct capture *capture;
	const char *host;	/* or NULL, for the name in the capture */
	__u64 sketches;
	struct visitor visitor;
};

/* Becomes the capture's visitor. Nothing is written while the host has no name. */
void jsonl_begin(struct jsonl *jsonl, struct capture *capture, const char *host, FILE *out);

/* Writes the closing row. False if the host has no name. */
bool jsonl_end(struct jsonl *jsonl);

#endif
