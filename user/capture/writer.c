// SPDX-License-Identifier: GPL-2.0
#include <endian.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>
#include <xxhash.h>
#include <zstd.h>

#include "capture/delta.h"
#include "capture/writer.h"
#include "lib/util.h"
#include "uapi/trace.h"

/* A size of four bytes, a single segment, and a checksum. */
#define DESCRIPTOR	0xa4

static void store(unsigned char *at, __u64 number, size_t size)
{
	number = htole64(number);
	memcpy(at, &number, size);
}

static size_t add_part(struct raw_frame *frame, const void *data, size_t size)
{
	frame->parts[frame->count++] = (struct iovec){ (void *)data, size };
	return size;
}

size_t raw_frame_lay_out(struct raw_frame *frame, const void *data, size_t size)
{
	size_t total, done = 0;

	frame->count = 0;
	store(frame->header, ZSTD_MAGICNUMBER, 4);
	store(frame->header + 4, DESCRIPTOR | size << 8, 5);
	total = add_part(frame, frame->header, sizeof(frame->header));
	for (unsigned int i = 0; !i || done < size; i++) {
		size_t block = min(size - done, ZSTD_BLOCKSIZE_MAX);

		store(frame->blocks[i], block << 3 | (done + block == size), 3);
		total += add_part(frame, frame->blocks[i], 3);
		done += add_part(frame, (const char *)data + done, block);
	}
	store(frame->checksum, XXH64(data, size, 0), sizeof(frame->checksum));
	return total + size + add_part(frame, frame->checksum, sizeof(frame->checksum));
}

/* The recorder shares the machine with the workload, so speed comes first. */
#define LEVEL		1
#define HURRIED_LEVEL	(-3)

struct writer {
	int fd;
	const char *name;
	ZSTD_CCtx *zstd;
	bool spares_floods, hurries, was_full;
	size_t others;		/* bytes that were not single events, of late */
	struct {
		struct frame_header header;
		unsigned char stored[ZSTD_COMPRESSBOUND(sizeof(struct chunk))];
	} frame;
	struct chunk deltas;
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
	struct writer *writer = must_zalloc(1, sizeof(*writer));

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

void writer_spare_floods(struct writer *writer)
{
	writer->spares_floods = true;
}

void writer_hurry(struct writer *writer)
{
	writer->hurries = true;
	ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_compressionLevel, HURRIED_LEVEL);
}

/* Events that fill whole chunks, with next to nothing else between them. */
static bool is_flood(struct writer *writer, const struct chunk *chunk)
{
	bool was_full = writer->was_full;

	if (chunk->type != CHUNK_TRACE) {
		writer->others += chunk->size;
		return false;
	}
	writer->others -= writer->others / 4;
	writer->was_full = chunk->size > CHUNK_MAX_DATA - SKETCH_PACKET_MAX;
	return (writer->was_full || was_full) && writer->others < CHUNK_MAX_DATA / 2;
}

/* Write @chunk from where it lies, with no copy. @size is that of its data once decoded. */
static int put_raw(struct writer *writer, const struct chunk *chunk, size_t size,
		   struct error *error)
{
	struct raw_frame frame;
	struct frame_header header = {
		raw_frame_lay_out(&frame, chunk, CHUNK_HEADER_SIZE + chunk->size),
		CHUNK_HEADER_SIZE + size,
	};

	if (write_all(writer, &header, sizeof(header), error))
		return -1;
	for (unsigned int i = 0; i < frame.count; i++)
		if (write_all(writer, frame.parts[i].iov_base, frame.parts[i].iov_len, error))
			return -1;
	return 0;
}

static int put_compressed(struct writer *writer, const struct chunk *chunk, size_t size,
			  struct error *error)
{
	size_t stored = ZSTD_compress2(writer->zstd, writer->frame.stored,
				       sizeof(writer->frame.stored), chunk,
				       CHUNK_HEADER_SIZE + chunk->size);

	if (ZSTD_isError(stored))
		return fail(error, STATUS_INPUT, "cannot compress: %s", ZSTD_getErrorName(stored));
	writer->frame.header = (struct frame_header){ stored, CHUNK_HEADER_SIZE + size };
	return write_all(writer, &writer->frame, sizeof(writer->frame.header) + stored, error);
}

int writer_put(void *target, const struct chunk *chunk, struct error *error)
{
	struct writer *writer = target;
	bool is_spared = writer->spares_floods && is_flood(writer, chunk);
	size_t size = chunk->size;

	if (delta_encode(&writer->deltas, chunk)) {
		chunk = &writer->deltas;
		/* Only a busy stream fills half a chunk before it is due to be written. */
		is_spared = (writer->spares_floods || writer->hurries) && size > CHUNK_MAX_DATA / 2;
	}
	return is_spared ? put_raw(writer, chunk, size, error) :
			   put_compressed(writer, chunk, size, error);
}
