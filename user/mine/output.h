/* SPDX-License-Identifier: GPL-2.0 */
/* What "sketch mine" prints. Unless @all is set, each list is cut to its best. */
#ifndef SKETCH_MINE_OUTPUT_H
#define SKETCH_MINE_OUTPUT_H

#include <stdio.h>

#include "mine/baskets.h"
#include "mine/mine.h"

#define MINE_TEXT_ROWS	5
#define MINE_JSON_ROWS	20

void print_mining_text(FILE *out, const struct mining *mining, bool all);
void print_mining_json(FILE *out, const struct mining *mining, bool all);
void print_baskets_text(FILE *out, const struct baskets *baskets, bool all);
void print_baskets_json(FILE *out, const struct baskets *baskets, bool all);

#endif
