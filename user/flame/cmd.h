/* SPDX-License-Identifier: GPL-2.0 */
/* What "flame" shares with "export --format folded". */
#ifndef SKETCH_FLAME_CMD_H
#define SKETCH_FLAME_CMD_H

#include "flame/output.h"
#include "model/cmd.h"

/* Begins a list of own options. */
#define FLAME_OPTIONS									\
	[0] = { "--on-cpu", TAKES_NOTHING }, { "--off-cpu", TAKES_NOTHING },		\
	{ "--wakers", TAKES_NOTHING }, { "--wall", TAKES_NOTHING },			\
	{ "--no-idle", TAKES_NOTHING }, { "--cluster", TAKES_VALUE },			\
	{ "--slow-vs-fast", TAKES_NOTHING }

/* Was one of those given, or a condition or a focus? */
bool has_flame_option(const struct options *options);

/* Read the input, make the graph that the options ask for, and hand it to @show. */
int with_flame(const struct options *options,
	       int (*show)(const struct options *, const struct flame_view *, struct error *),
	       struct error *error);

#endif
