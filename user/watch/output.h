/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of the text that goes beside a saved capture, in order. */
#ifndef SKETCH_WATCH_OUTPUT_H
#define SKETCH_WATCH_OUTPUT_H

#include <stdio.h>

#include "show/show.h"
#include "watch/triggers.h"
#include "why/why.h"

void print_saved_reasons(FILE *out, const struct triggers *triggers,
			 const struct diagnosis *diagnosis);
void print_saved_sketch(FILE *out, const struct show *show);
void print_saved_findings(FILE *out, const struct triggers *triggers,
			  const struct diagnosis *diagnosis, const char *path);

#endif
