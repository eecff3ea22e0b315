// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zstd.h>

#include "base/util.h"
#include "capture/writer.h"

/* The recorder shares the machine with the workload, so speed comes first. */
#define LEVEL	1

struct writer {
	int fd;
	const char *name;
	ZSTD_CCtx *zstd;
	struct {
		struct frame_header header;
		unsigned char stored[ZSTD_COMPRESSBOUND(sizeof(struct chunk))];
	} frame;
};

static int write_all(struct writer *writer, const void *data, size_t size, struct error *error)
{
	for (size_t done = 0; done < size;) {
		ssize_t wrote = write(writer->fd, (const char *)data + done, size - done);

		if (wrote < 0 && errno != EINTR)
			return fail_errno(error, "write", writer->name);
		if (wrote > 0)
			done += wrote;
	}
	return 0;
}

static int start(struct writer *writer, struct error *error)
{
	struct file_header header = { .version = CAPTURE_VERSION };

	writer->zstd = ZSTD_createCCtx();
	if (!writer->zstd)
		return fail(error, STATUS_INPUT, "out of memory");
	ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_compressionLevel, LEVEL);
	ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_checksumFlag, 1);
	memcpy(header.magic, CAPTURE_MAGIC, sizeof(header.magic));
	return write_all(writer, &header, sizeof(header), error);
}

struct writer *writer_new(int fd, const char *name, struct error *error)
{
	struct writer *writer = must_alloc(sizeof(*writer));

	writer->fd = fd;
	writer->name = name;
	if (start(writer, error)) {
		writer_free(writer);
		return NULL;
	}
	return writer;
}

void writer_free(struct writer *writer)
{
	ZSTD_freeCCtx(writer->zstd);
	free(writer);
}

int writer_put(void *target, const struct chunk *chunk, struct error *error)
{
	struct writer *writer = target;
	size_t plain = CHUNK_HEADER_SIZE + chunk->size;
	size_t stored = ZSTD_compress2(writer->zstd, writer->frame.stored,
				       sizeof(writer->frame.stored), chunk, plain);

	if (ZSTD_isError(stored))
		return fail(error, STATUS_INPUT, "cannot compress: %s", ZSTD_getErrorName(stored));
	writer->frame.header = (struct frame_header){ stored, plain };
	return write_all(writer, &writer->frame, sizeof(writer->frame.header) + stored, error);
}
