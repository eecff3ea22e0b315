/* SPDX-License-Identifier: GPL-2.0 */
/* The formats of a diagnosis. */
#ifndef SKETCH_WHY_OUTPUT_H
#define SKETCH_WHY_OUTPUT_H

#include <stdio.h>

#include "why/why.h"

void print_why_text(FILE *out, const struct diagnosis *diagnosis);
void print_why_json(FILE *out, const struct diagnosis *diagnosis);

/* @text wrapped at 100 columns, beside @label. */
void print_paragraph(FILE *out, const char *label, const char *text);

#endif
