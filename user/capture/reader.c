// SPDX-License-Identifier: GPL-2.0
/* Reading a capture file, frame by frame. */
#include <byteswap.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

#include "capture/capture.h"
#include "capture/delta.h"
#include "capture/records.h"
#include "lib/file.h"
#include "lib/util.h"

#define FRAME_MAX_STORED	ZSTD_COMPRESSBOUND(sizeof(struct chunk))

/* RFC 8878, 3.1.1.1.1: the frame descriptor and its Content_Checksum_flag. */
#define FRAME_DESCRIPTOR	4
#define FRAME_HAS_CHECKSUM	0x04

struct reader {
	FILE *file;
	__u64 expected;		/* bytes, decompressed; 0 for a pipe */
	ZSTD_DCtx *zstd;
	struct frame_header frame;
	unsigned char stored[FRAME_MAX_STORED];
	struct chunk chunk, decoded;
};

static int read_header(FILE *file, const char *name, struct error *error)
{
	struct file_header header;
	size_t got = fread(&header, 1, sizeof(header), file);

	if (ferror(file))
		return fail_errno(error, "read", name);
	if (!got)
		return fail(error, STATUS_INPUT, "%s is empty, not a sketch capture", name);
	if (memcmp(header.magic, CAPTURE_MAGIC, min(got, sizeof(header.magic))))
		return fail(error, STATUS_INPUT,
			    "%s is not a sketch capture; 'sketch record' makes one", name);
	if (got < sizeof(header))
		return fail(error, STATUS_INPUT, "%s is cut short inside its header", name);
	if (header.version && bswap_32(header.version) <= CAPTURE_VERSION)
		return fail(error, STATUS_INPUT, "%s comes from a machine of the other byte order",
			    name);
	if (header.version > CAPTURE_VERSION)
		return fail(error, STATUS_INPUT,
			    "%s is of a newer format version (%u) than this sketch reads (%u)",
			    name, header.version, CAPTURE_VERSION);
	if (!header.version || header.reserved)
		return fail(error, STATUS_INPUT, "%s has a damaged header", name);
	return 0;
}

static bool plausible(const struct frame_header *frame)
{
	return frame->stored_size > FRAME_DESCRIPTOR && frame->stored_size <= FRAME_MAX_STORED &&
	       frame->plain_size >= CHUNK_HEADER_SIZE && frame->plain_size <= sizeof(struct chunk);
}

static int too_large(const struct capture *capture, const char *name, struct error *error)
{
	return fail(error, STATUS_INPUT, "%s holds more than the limit of %llu GiB decompressed%s",
		    name, capture_limit(capture->visitor) >> 30,
		    capture->visitor ? "" :
		    "; a plain file of one host may hold more");
}

/* Refuse an oversized file before spending time or memory on it. A pipe is checked as it goes. */
static int check_size(const struct capture *capture, FILE *file, const char *name, __u64 *total,
		      struct error *error)
{
	off_t start = ftello(file);
	struct frame_header frame;

	if (start < 0)
		return 0;
	while (fread(&frame, sizeof(frame), 1, file) && plausible(&frame) &&
	       !fseeko(file, frame.stored_size, SEEK_CUR)) {
		*total += frame.plain_size;
		if (*total > capture_limit(capture->visitor))
			return too_large(capture, name, error);
	}
	return fseeko(file, start, SEEK_SET) ? fail_errno(error, "read", name) : 0;
}

static enum capture_state read_chunk(struct reader *reader, const struct chunk **chunk)
{
	struct frame_header *frame = &reader->frame;
	size_t size;

	if (!fread(frame, sizeof(*frame), 1, reader->file))
		return CAPTURE_CUT;
	if (!plausible(frame))
		return CAPTURE_DAMAGED;
	if (!fread(reader->stored, frame->stored_size, 1, reader->file))
		return CAPTURE_CUT;
	if (!(reader->stored[FRAME_DESCRIPTOR] & FRAME_HAS_CHECKSUM))
		return CAPTURE_DAMAGED;
	size = ZSTD_decompressDCtx(reader->zstd, &reader->chunk, frame->plain_size, reader->stored,
				   frame->stored_size);
	if (ZSTD_isError(size) || size != CHUNK_HEADER_SIZE + reader->chunk.size)
		return CAPTURE_DAMAGED;
	*chunk = &reader->chunk;
	if (reader->chunk.type == CHUNK_DELTAS) {
		if (!delta_decode(&reader->decoded, &reader->chunk))
			return CAPTURE_DAMAGED;
		*chunk = &reader->decoded;
	}
	return frame->plain_size == CHUNK_HEADER_SIZE + (*chunk)->size ? CAPTURE_WHOLE :
									 CAPTURE_DAMAGED;
}

static int read_chunks(struct capture *capture, struct reader *reader, const char *name,
		       struct error *error)
{
	__u64 total = 0;

	capture->good_bytes = sizeof(struct file_header);
	while (capture->state == CAPTURE_CUT && capture->nr_chunks < capture->max_chunks) {
		const struct chunk *chunk;
		enum capture_state state = read_chunk(reader, &chunk);

		if (state != CAPTURE_WHOLE) {
			capture->state = state;
			break;
		}
		total += reader->frame.plain_size;
		if (total > capture_limit(capture->visitor))
			return too_large(capture, name, error);
		if (total <= reader->expected)
			show_progress("reading", 100 * total / reader->expected);
		capture->nr_chunks++;
		if (capture_put(capture, chunk, error))
			return -1;
		if (capture->state != CAPTURE_DAMAGED)
			capture->good_bytes += sizeof(reader->frame) + reader->frame.stored_size;
	}
	records_end(capture);
	trace_end(capture);
	/* Two captures joined end to end must not pass for one. */
	if (capture->state == CAPTURE_WHOLE && fgetc(reader->file) != EOF)
		capture->state = CAPTURE_DAMAGED;
	return ferror(reader->file) ? fail_errno(error, "read", name) : 0;
}

int capture_read(struct capture *capture, FILE *file, const char *name, struct error *error)
{
	struct reader *reader;
	__u64 expected = 0;
	int result;

	if (read_header(file, name, error) || check_size(capture, file, name, &expected, error))
		return -1;
	reader = must_alloc(sizeof(*reader));
	reader->file = file;
	reader->expected = expected;
	reader->zstd = ZSTD_createDCtx();
	result = reader->zstd ? read_chunks(capture, reader, name, error) :
				fail(error, STATUS_INPUT, "out of memory");
	end_progress();
	ZSTD_freeDCtx(reader->zstd);
	free(reader);
	return result;
}

int capture_load(struct capture *capture, const char *path, struct error *error)
{
	FILE *file = fopen(path, "re");
	int result;

	if (!file)
		return fail_errno(error, "open", path);
	capture->path = capture->visitor ? path : NULL;
	result = capture_read(capture, file, path, error);
	fclose(file);
	return result;
}

static int read_again(const struct capture *first, const struct visitor *visitor,
		      struct error *error)
{
	struct capture *again;
	int result;

	if (check_plain_file(first->path, error))
		return -1;
	again = capture_new();
	again->visitor = visitor;
	/* The file may still be growing. Whatever it holds now, indexes must fit the first. */
	again->max_chunks = first->nr_chunks;
	again->max_tiers = first->nr_tiers;
	result = capture_load(again, first->path, error);
	if (!result && (again->nr_chunks != first->nr_chunks || again->first_ns != first->first_ns ||
			again->last_ns != first->last_ns))
		result = fail(error, STATUS_INPUT, "%s changed while it was read", first->path);
	capture_free(again);
	return result;
}

int capture_replay(const struct capture *capture, const struct visitor *visitor,
		   struct error *error)
{
	if (capture->path)
		return read_again(capture, visitor, error);
	for (size_t i = 0; visitor->sketch && i < capture->nr_sketches; i++)
		visit_sketch(capture, visitor, &capture->sketches[i]);
	for (size_t i = 0; visitor->wait && i < capture->nr_waits; i++)
		visitor->wait(visitor->data, &capture->waits[i]);
	return 0;
}
