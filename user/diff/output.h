/* SPDX-License-Identifier: GPL-2.0 */
/* The formats of "sketch diff". */
#ifndef SKETCH_DIFF_OUTPUT_H
#define SKETCH_DIFF_OUTPUT_H

#include <stdio.h>

#include "diff/diff.h"
#include "lib/json.h"

/* In 72 columns, for a commit message or a cover letter. */
void print_diff_text(FILE *out, const struct diff *diff);
json_t *diff_json(const struct diff *diff);

#endif
