/* SPDX-License-Identifier: GPL-2.0 */
/* Writing a capture file, chunk by chunk and with no buffering. */
#ifndef SKETCH_CAPTURE_WRITER_H
#define SKETCH_CAPTURE_WRITER_H

#include <sys/uio.h>
#include <zstd.h>

#include "capture/format.h"

struct writer;

/* Writes the file's header. @fd and @name stay the caller's. */
struct writer *writer_new(int fd, const char *name, struct error *error);
void writer_free(struct writer *writer);

/*
 * Do not compress a flood of single events, or of records once they are delta encoded. They are
 * compact already, and compressing them would take more time than tracing them did, just when
 * there is least to spare.
 */
void writer_spare_floods(struct writer *writer);

/*
 * Compress faster and less well, for a recorder that would crowd its own profile. A flood of
 * records is not compressed.
 */
void writer_hurry(struct writer *writer);

/* A sink's put(). */
int writer_put(void *target, const struct chunk *chunk, struct error *error);

#define RAW_BLOCKS	(sizeof(struct chunk) / ZSTD_BLOCKSIZE_MAX + 1)

/*
 * A zstd frame that only stores its data, as in RFC 8878, section 3.1.1. libzstd makes none without
 * copying the data three times.
 */
struct raw_frame {
	struct iovec parts[2 * RAW_BLOCKS + 2];
	unsigned int count;
	unsigned char header[9], blocks[RAW_BLOCKS][3], checksum[4];
};

/* @data is at most a chunk, and the parts point into it. Returns their total size. */
size_t raw_frame_lay_out(struct raw_frame *frame, const void *data, size_t size);

#endif
