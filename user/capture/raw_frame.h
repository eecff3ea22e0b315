/* SPDX-License-Identifier: GPL-2.0 */
/* A zstd frame that only stores its data. libzstd makes none without copying that three times. */
#ifndef SKETCH_CAPTURE_RAW_FRAME_H
#define SKETCH_CAPTURE_RAW_FRAME_H

#include <sys/uio.h>
#include <zstd.h>

#include "capture/format.h"

#define RAW_BLOCKS	(sizeof(struct chunk) / ZSTD_BLOCKSIZE_MAX + 1)

struct raw_frame {
	struct iovec parts[2 * RAW_BLOCKS + 2];
	unsigned int count;
	unsigned char header[9], blocks[RAW_BLOCKS][3], checksum[4];
};

/* @data is at most a chunk, and the parts point into it. Returns their total size. */
size_t raw_frame_lay_out(struct raw_frame *frame, const void *data, size_t size);

#endif
