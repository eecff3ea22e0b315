/* SPDX-License-Identifier: GPL-2.0 */
/* The formats of the USE checklist. */
#ifndef SKETCH_USE_OUTPUT_H
#define SKETCH_USE_OUTPUT_H

#include <jansson.h>
#include <stdio.h>

#include "model/names.h"
#include "use/use.h"

/* "97% busy", "unknown" or "-". */
struct str use_measure_str(const struct use_measure *measure);

/* Unless @all is set, only the first few cool rows of each resource are shown. */
void print_use_text(FILE *out, const struct use *use, bool all);

/*
 * The top level, with notes[] and resources[]: resource, name, hot, next, figures, and for each
 * of utilisation, saturation and errors: value (null unless known), unit, text and hot.
 */
json_t *use_json(const struct use *use);

#endif
