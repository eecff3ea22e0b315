/* SPDX-License-Identifier: GPL-2.0 */
/* Take the binary records of stream or exemplars. A malformed one is fatal. */
#ifndef STRESS_RECORDS_H
#define STRESS_RECORDS_H

#include <uapi/sketch.h>

#include "util.h"

struct records {
	int fd;
	char *bytes;
	size_t size;
};

/* @name is under /proc/sketch. */
struct records *records_open(const char *name);
/* Append whatever can be read without blocking. */
void records_drain(struct records *records);
void records_close(struct records *records);

/* The record at @at, or NULL at @end. */
const struct sketch_header *record_at(const void *at, const void *end);

#define for_each_between(each, from, end) \
	for (each = record_at(from, end); each; each = record_at((char *)each + each->size, end))

#define for_each_header(each, records) \
	for_each_between(each, (records)->bytes, (records)->bytes + (records)->size)

#define for_each_member(each, sketch) \
	for_each_between(each, (sketch) + 1, (char *)(sketch) + (sketch)->header.size)

/* Check that each sketch offered as a latency sample is one whole tree. Returns how many. */
int records_check_sketches(const struct records *records);
void records_check_exemplars(void);

#endif
