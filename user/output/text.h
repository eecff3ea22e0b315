/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of the text format. */
#ifndef SKETCH_OUTPUT_TEXT_H
#define SKETCH_OUTPUT_TEXT_H

#include "output/output.h"

void print_losses(FILE *out, const struct losses *losses);
void print_shapes(FILE *out, const struct report *report);
void print_sketches(FILE *out, const struct report *report);

/* One line of the first @limit events, with each count divided by @per. */
void print_vector(FILE *out, const struct capture *capture, const struct vector *vector,
		  __u64 per, size_t limit);

static inline double percent(double part, double whole)
{
	return whole > 0 ? 100 * part / whole : 0;
}

#endif
