/* SPDX-License-Identifier: GPL-2.0 */
/* The formats of "sketch sched". */
#ifndef SKETCH_OUTPUT_SCHED_H
#define SKETCH_OUTPUT_SCHED_H

#include <stdio.h>

#include "sched/limit.h"
#include "model/words.h"

/* Two fewer than a line has, as KTAP puts "# " before each. */
#define SCHED_COLUMNS	98

void print_sched_text(FILE *out, const struct sched *sched);
void print_sched_tables(FILE *out, const struct sched *sched);

/* The limits have been judged. */
void print_sched_json(FILE *out, const struct sched *sched, const struct limit *limits, size_t count);
void print_sched_ktap(FILE *out, const struct sched *sched, const struct limit *limits, size_t count);

/* Escaped text, cut to @width bytes with a '+' at the end if it is longer. */
struct words fit_words(struct words words, size_t width);
struct words quantile_words(const struct spread *spread, unsigned int permille);
struct words limit_words(const struct limit *limit);
struct words policy_words(const struct sched_row *thread);

#endif
