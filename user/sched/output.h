/* SPDX-License-Identifier: GPL-2.0 */
/* The formats of "sketch sched". */
#ifndef SKETCH_SCHED_OUTPUT_H
#define SKETCH_SCHED_OUTPUT_H

#include <stdio.h>

#include "model/names.h"
#include "sched/limit.h"

/* Two fewer than a line has, as KTAP puts "# " before each. */
#define SCHED_COLUMNS	98

void print_sched_text(FILE *out, const struct sched *sched);
void print_sched_tables(FILE *out, const struct sched *sched);

/* The limits have been judged. */
void print_sched_json(FILE *out, const struct sched *sched, const struct limit *limits, size_t count);
void print_sched_ktap(FILE *out, const struct sched *sched, const struct limit *limits, size_t count);

/* Escaped text, cut to @width bytes with a '+' at the end if it is longer. */
struct str str_fit(struct str str, size_t width);
struct str quantile_str(const struct histogram *spread, unsigned int permille);
struct str limit_str(const struct limit *limit);
struct str policy_str(const struct sched_row *thread);

#endif
