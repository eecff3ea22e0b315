/* SPDX-License-Identifier: GPL-2.0 */
/* The file that -o names. */
#ifndef SKETCH_LIB_OUTPUT_FILE_H
#define SKETCH_LIB_OUTPUT_FILE_H

#include <stdio.h>

#include "model/cmd.h"

/* Fails if it is one of the files to be read, which the message calls @what. */
int spare_inputs(const struct options *options, const char *what, struct error *error);

/* An older file is replaced only if @print and every write succeed. */
int write_output(const char *path, int (*print)(FILE *out, const void *data, struct error *error),
		 const void *data, struct error *error);

#endif
