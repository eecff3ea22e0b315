/* SPDX-License-Identifier: GPL-2.0 */
/* The live view's screen. */
#ifndef SKETCH_SHOW_TEXT_GLANCE_H
#define SKETCH_SHOW_TEXT_GLANCE_H

#include <stdio.h>

#include "show/glance.h"

/* Plain lines: at most @rows, none wider than @columns. @glance is NULL before the first. */
void print_glance(FILE *out, const struct glance *glance, unsigned int columns, unsigned int rows);

#endif
