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

/* Neither work outside any sketch, nor a copy from the module's exemplars. */
static inline bool is_streamed(const struct sketch *sketch)
{
	return !(sketch->head.header.flags & (SKETCH_BACKGROUND | SKETCH_EXEMPLAR));
}

/* Tiers past the last stage count as the last, as in the module. */
static inline unsigned int stage_of(const struct sketch_sketch *head, __u16 tier)
{
	unsigned int i = 0;

	while (i + 1 < head->nr_stages && head->stages[i].tier != tier)
		i++;
	return i;
}

#endif
