/* SPDX-License-Identifier: GPL-2.0 */
/* Reading a capture file. A cut or damage is no failure: see capture->state. */
#ifndef SKETCH_CAPTURE_READER_H
#define SKETCH_CAPTURE_READER_H

#include <stdio.h>

#include "capture/capture.h"

int capture_read(struct capture *capture, FILE *file, const char *name, struct error *error);
int capture_load(struct capture *capture, const char *path, struct error *error);

#endif
