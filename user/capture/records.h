/* SPDX-License-Identifier: GPL-2.0 */
/* Parsing the module's binary records. */
#ifndef SKETCH_CAPTURE_RECORDS_H
#define SKETCH_CAPTURE_RECORDS_H

#include "capture/capture.h"

/* The size of the record at @data; 0 if it is not all there; -1 if it is no record. */
long record_size(const unsigned char *data, size_t size, struct sketch_header *header);

/* Fails only for records of another version. */
int records_add(struct capture *capture, const unsigned char *data, size_t size,
		struct error *error);

#endif
