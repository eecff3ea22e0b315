/* SPDX-License-Identifier: GPL-2.0 */
/* The formats of a report. */
#ifndef SKETCH_SHOW_OUTPUT_H
#define SKETCH_SHOW_OUTPUT_H

#include <stdio.h>

#include "show/report.h"

void print_text(FILE *out, const struct report *report);
void print_json(FILE *out, const struct report *report, bool one_line);

/* The tier graph, or the report's first sketch. */
void print_dot(FILE *out, const struct report *report);

#endif
