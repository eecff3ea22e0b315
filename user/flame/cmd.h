/* SPDX-License-Identifier: GPL-2.0 */
/* What "flame" shares with "export --format folded". */
#ifndef SKETCH_FLAME_CMD_H
#define SKETCH_FLAME_CMD_H

#include "flame/output.h"
#include "model/input.h"

/* The options that choose a graph, but for --shape and the focus. */
extern struct option flame_options[];

/* Read the input, make the graph that flame_options ask for, and hand it to @show. */
int with_flame(const struct input *input, __u64 shape,
	       int (*show)(const struct flame_view *view, struct error *error), struct error *error);

#endif
