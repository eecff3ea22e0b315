/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SKETCH_DIFF_CMD_H
#define SKETCH_DIFF_CMD_H

#include "diff/runs.h"
#include "model/input.h"

/* Measure every file on either side of --vs. */
int read_runs(struct runs *runs, const struct input *input, struct error *error);

#endif
