/* SPDX-License-Identifier: GPL-2.0 */
/* The facts on block devices: their names, and which lies on which. */
#ifndef SKETCH_RECORD_DEVICES_H
#define SKETCH_RECORD_DEVICES_H

#include <stdio.h>

void devices_write(FILE *out);

#endif
