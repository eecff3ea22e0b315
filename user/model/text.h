/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of the text format. */
#ifndef SKETCH_MODEL_TEXT_H
#define SKETCH_MODEL_TEXT_H

#include "show/output.h"

/* "2 CPUs" */
struct str cpus_str(const struct capture *capture);

/* "3.0 s on 2 CPUs, Linux 6.12.1 x86_64" */
struct str capture_str(const struct capture *capture);

/* If a table was cut, say where the rest is: "with --all". */
void print_more(FILE *out, size_t shown, size_t count, const char *where);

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
