/* SPDX-License-Identifier: GPL-2.0 */
/* What an import read, and what it lacks. @capture need only have the counters and the hello. */
#ifndef SKETCH_IMPORT_OUTPUT_H
#define SKETCH_IMPORT_OUTPUT_H

#include <stdio.h>

#include "capture/capture.h"
#include "import/summary.h"

void print_import_text(FILE *out, const struct import_summary *summary,
		       const struct capture *capture);
void print_import_json(FILE *out, const struct import_summary *summary,
		       const struct capture *capture);

#endif
