/* SPDX-License-Identifier: GPL-2.0 */
/* A flame graph, in each format. */
#ifndef SKETCH_FLAME_OUTPUT_H
#define SKETCH_FLAME_OUTPUT_H

#include <stdio.h>

#include "flame/choice.h"
#include "lib/json.h"

struct flame_view {
	const struct capture *capture;
	const struct flame *flame;
	const struct choice *choice;	/* NULL unless it is of some sketches only */
};

void print_flame_text(FILE *out, const struct flame_view *view);
json_t *flame_json(const struct flame_view *view);
void print_flame_svg(FILE *out, const struct flame_view *view);
void print_flame_folded(FILE *out, const struct flame_view *view);

/* words_flame.c: what it shows and how much; which sketches, if any; a difference, with its sign. */
struct str flame_title(const struct flame_view *view);
struct str flame_subject(const struct flame_view *view);
struct str excess_str(const struct flame *flame, __u64 ns, __u64 base_ns);

#endif
