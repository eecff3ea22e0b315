/* SPDX-License-Identifier: GPL-2.0 */
/* What to do about a module that is missing, refused or of another version. */
#ifndef SKETCH_RECORD_ADVICE_H
#define SKETCH_RECORD_ADVICE_H

#include <stdio.h>

#include "record/installation.h"

/* The obstacles, and the commands that remove them. Nothing if the right module is loaded. */
void print_advice(FILE *out, const struct installation *installation);

#endif
