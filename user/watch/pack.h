/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Packs the stream's records for the past, where nearly all of them die unread. It knows that a
 * record is much like the last one with the same header, so it need not search as zstd and LZ4
 * must. It takes a sixth of the time of the first and a third of that of the second, for up to
 * 1.6 times the room of the first. The form never leaves the process.
 */
#ifndef SKETCH_WATCH_PACK_H
#define SKETCH_WATCH_PACK_H

#include <stddef.h>

/* The room that pack() needs for @size bytes. */
#define PACK_BOUND(size)	((size) / 8 * 10 + 8)

/* @records is aligned to 8 bytes, and @size is a multiple of that. Returns the packed size. */
size_t pack(unsigned char *packed, const void *records, size_t size);

/* @size is that given to pack(). PACK_SLACK bytes after the end of @packed must be readable. */
void unpack(void *records, size_t size, const unsigned char *packed);

#define PACK_SLACK	8

#endif
