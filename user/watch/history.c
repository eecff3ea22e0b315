// SPDX-License-Identifier: GPL-2.0
/* The latest segments of a recording, compressed in memory. Any run of them is a whole capture. */
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

#include "capture/records.h"
#include "lib/util.h"
#include "record/live.h"
#include "watch/history.h"

/* Of zstd, for the chunks that are text. Nearly none is ever saved, so speed is all. */
#define LEVEL		-3
#define LEAST_PIECES	8
/* With a full table of the module's at its opening, a capture can still tell these apart. */
#define MOST_NEW_TIERS	(CAPTURE_TIERS / 4)

struct frame {
	struct frame *next;
	enum piece_part part;
	unsigned char header[CHUNK_HEADER_SIZE];
	size_t size;
	unsigned char stored[];
};

struct usage {
	__u64 stored, plain, tiers;
};

struct piece {
	struct piece *next;
	struct frame *frames, **end;
	struct sketch_loss loss;
	struct usage usage;
	__u64 body_bytes, first_ns, last_ns;
};

struct past {
	__u64 most_bytes, keep_ns;
	struct piece *oldest, *newest;	/* of the closed ones */
	struct piece *open;
	struct usage usage;
	ZSTD_CCtx *zstd;
	unsigned char stored[PACK_BOUND(CHUNK_MAX_DATA)];
};

_Static_assert(PACK_BOUND(CHUNK_MAX_DATA) >= ZSTD_COMPRESSBOUND(CHUNK_MAX_DATA), "room for both");

struct past *past_new(__u64 most_bytes, __u64 keep_ns)
{
	struct past *past = must_zalloc(1, sizeof(*past));

	past->most_bytes = most_bytes;
	past->keep_ns = keep_ns;
	past->zstd = must_have(ZSTD_createCCtx());
	return past;
}

static void free_piece(struct past *past, struct piece *piece)
{
	for (struct frame *frame = piece->frames, *next; frame; frame = next) {
		next = frame->next;
		free(frame);
	}
	past->usage.stored -= piece->usage.stored;
	past->usage.plain -= piece->usage.plain;
	past->usage.tiers -= piece->usage.tiers;
	free(piece);
}

static void drop_oldest(struct past *past)
{
	struct piece *piece = past->oldest;

	past->oldest = piece->next;
	free_piece(past, piece);
}

void past_forget(struct past *past)
{
	while (past->oldest)
		drop_oldest(past);
	if (past->open)
		free_piece(past, past->open);
	past->newest = NULL;
	past->open = NULL;
}

void past_free(struct past *past)
{
	past_forget(past);
	ZSTD_freeCCtx(past->zstd);
	free(past);
}

static bool holds_too_much(const struct past *past)
{
	return past->usage.stored > past->most_bytes || past->usage.plain > CAPTURE_MAX_HELD / 2 ||
	       past->usage.tiers > MOST_NEW_TIERS ||
	       span(past->oldest->next->first_ns, past->newest->last_ns) >= past->keep_ns;
}

static void trim(struct past *past)
{
	while (past->oldest != past->newest && holds_too_much(past))
		drop_oldest(past);
}

void past_open(struct past *past, const struct sketch_loss *loss)
{
	past->open = must_zalloc(1, sizeof(*past->open));
	past->open->end = &past->open->frames;
	past->open->loss = *loss;
}

static struct frame *frame_of(struct past *past, const struct chunk *chunk, enum piece_part part)
{
	size_t size = chunk->type == CHUNK_RECORDS ? pack(past->stored, chunk->data, chunk->size) :
		      ZSTD_compressCCtx(past->zstd, past->stored, sizeof(past->stored), chunk->data,
					chunk->size, LEVEL);
	/* With room for the worst case, only a lack of memory can fail it. */
	struct frame *frame = must_have(ZSTD_isError(size) ? NULL :
					malloc(sizeof(*frame) + size + PACK_SLACK));

	*frame = (struct frame){ .part = part, .size = size };
	memcpy(frame->header, chunk, sizeof(frame->header));
	memcpy(frame->stored, past->stored, size);
	return frame;
}

void past_add(struct past *past, const struct chunk *chunk, enum piece_part part)
{
	struct frame *frame = frame_of(past, chunk, part);
	size_t plain = CHUNK_HEADER_SIZE + chunk->size, size = sizeof(*frame) + frame->size;
	struct piece *piece = past->open;

	*piece->end = frame;
	piece->end = &frame->next;
	piece->first_ns = piece->first_ns ?: chunk->now_ns;
	piece->last_ns = chunk->now_ns;

	piece->body_bytes += part == PIECE_BODY ? size : 0;
	piece->usage.stored += size;
	piece->usage.plain += plain;
	past->usage.stored += size;
	past->usage.plain += plain;
	trim(past);
}

void past_close(struct past *past, size_t new_tiers)
{
	past->open->usage.tiers = new_tiers;
	past->usage.tiers += new_tiers;
	*(past->newest ? &past->newest->next : &past->oldest) = past->open;
	past->newest = past->open;
	past->open = NULL;
	trim(past);
}

bool past_is_due(const struct past *past, size_t new_tiers)
{
	return past->open->body_bytes >= past->most_bytes / LEAST_PIECES ||
	       past->open->usage.plain >= CAPTURE_MAX_HELD / 2 / LEAST_PIECES ||
	       new_tiers >= MOST_NEW_TIERS / 2;
}

__u64 past_bytes(const struct past *past)
{
	return past->usage.stored;
}

__u64 past_span_ns(const struct past *past)
{
	return past->newest ? span(past->oldest->first_ns, past->newest->last_ns) : 0;
}

void loss_rebase(struct sketch_loss *loss, const struct sketch_loss *base)
{
	loss->seen = span(base->seen, loss->seen);
	loss->kept = span(base->kept, loss->kept);
	loss->lost = span(base->lost, loss->lost);
	loss->lost_ring = span(base->lost_ring, loss->lost_ring);
}

static void rebase_losses(struct chunk *chunk, const struct sketch_loss *base)
{
	struct sketch_header header;
	long size;

	for (size_t at = 0; (size = record_size(chunk->data + at, chunk->size - at, &header)) > 0;
	     at += size)
		if (header.type == SKETCH_REC_LOSS && header.size >= sizeof(*base))
			loss_rebase((struct sketch_loss *)(chunk->data + at), base);
}

struct replay {
	const struct piece *first, *last;
	struct sink sink;
	ZSTD_DCtx *zstd;
	struct chunk chunk;
};

static int restore_chunk(struct replay *replay, const struct frame *frame, struct error *error)
{
	struct chunk *chunk = &replay->chunk;
	size_t size;

	memcpy(chunk, frame->header, sizeof(frame->header));
	if (chunk->type == CHUNK_RECORDS) {
		unpack(chunk->data, chunk->size, frame->stored);
		rebase_losses(chunk, &replay->first->loss);
		return 0;
	}
	size = ZSTD_decompressDCtx(replay->zstd, chunk->data, chunk->size, frame->stored, frame->size);
	if (ZSTD_isError(size))
		return fail(error, STATUS_INPUT, "cannot decompress: %s", ZSTD_getErrorName(size));
	return 0;
}

static int replay_piece(struct replay *replay, const struct piece *piece, struct error *error)
{
	for (const struct frame *frame = piece->frames; frame; frame = frame->next) {
		if ((frame->part == PIECE_OPENING && piece != replay->first) ||
		    (frame->part == PIECE_CLOSING && piece != replay->last))
			continue;
		if (restore_chunk(replay, frame, error) ||
		    replay->sink.put(replay->sink.target, &replay->chunk, error))
			return -1;
	}
	return 0;
}

static int replay_pieces(struct replay *replay, const char *folder, struct error *error)
{
	for (const struct piece *piece = replay->first; piece;
	     piece = piece == replay->last ? NULL : piece->next)
		if (replay_piece(replay, piece, error))
			return -1;
	/* The module may have gone since, and the capture is good without them. */
	if (folder && live_unfinished(folder, replay->sink, error) && error->status != STATUS_ACCESS)
		return -1;
	replay->chunk.type = CHUNK_END;
	replay->chunk.size = 0;
	replay->chunk.now_ns = replay->last->last_ns;
	return replay->sink.put(replay->sink.target, &replay->chunk, error);
}

int past_replay(const struct past *past, __u64 from_ns, __u64 until_ns, const char *folder,
		struct sink sink, struct error *error)
{
	struct replay *replay;
	int result;

	if (!past->oldest)
		return fail(error, STATUS_INPUT, "nothing has been recorded yet");
	replay = must_alloc(sizeof(*replay));
	replay->sink = sink;
	replay->zstd = must_have(ZSTD_createDCtx());
	replay->first = past->oldest;
	while (replay->first->next && replay->first->last_ns < from_ns)
		replay->first = replay->first->next;
	replay->last = replay->first;
	while (replay->last->next && replay->last->next->first_ns <= until_ns)
		replay->last = replay->last->next;
	result = replay_pieces(replay, folder, error);
	ZSTD_freeDCtx(replay->zstd);
	free(replay);
	return result;
}
