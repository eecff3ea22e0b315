// SPDX-License-Identifier: GPL-2.0
/* The latest segments of a recording, compressed in memory. Any run of them is a whole capture. */
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

#include "capture/delta.h"
#include "capture/records.h"
#include "lib/util.h"
#include "watch/history.h"

/* zstd's level, for chunks that are not delta encoded. Few are saved, so only speed matters. */
#define LEVEL		-3
#define LEAST_SEGMENTS	8
/* A capture must have room for these new tiers beside a full table of the module's. */
#define MOST_NEW_TIERS	(CAPTURE_TIERS / 4)

struct frame {
	struct frame *next;
	enum segment_part part;
	unsigned char header[CHUNK_HEADER_SIZE];
	size_t size;
	unsigned char stored[];
};

struct usage {
	__u64 stored, plain, tiers;
};

struct segment {
	struct segment *next;
	struct frame *frames, **end;
	struct sketch_loss loss;
	struct usage usage;
	__u64 body_bytes, first_ns, last_ns;
};

struct history_buffer {
	__u64 most_bytes, keep_ns;
	struct segment *oldest, *newest;	/* of the closed ones */
	struct segment *open;
	struct usage usage;
	ZSTD_CCtx *zstd;
	struct chunk deltas;
	unsigned char stored[ZSTD_COMPRESSBOUND(CHUNK_MAX_DATA)];
};

struct history_buffer *history_new(__u64 most_bytes, __u64 keep_ns)
{
	struct history_buffer *history = must_zalloc(1, sizeof(*history));

	history->most_bytes = most_bytes;
	history->keep_ns = keep_ns;
	history->zstd = must_have(ZSTD_createCCtx());
	return history;
}

static void free_segment(struct history_buffer *history, struct segment *segment)
{
	for (struct frame *frame = segment->frames, *next; frame; frame = next) {
		next = frame->next;
		free(frame);
	}
	history->usage.stored -= segment->usage.stored;
	history->usage.plain -= segment->usage.plain;
	history->usage.tiers -= segment->usage.tiers;
	free(segment);
}

static void drop_oldest(struct history_buffer *history)
{
	struct segment *segment = history->oldest;

	history->oldest = segment->next;
	free_segment(history, segment);
}

void history_clear(struct history_buffer *history)
{
	while (history->oldest)
		drop_oldest(history);
	if (history->open)
		free_segment(history, history->open);
	history->newest = NULL;
	history->open = NULL;
}

void history_free(struct history_buffer *history)
{
	history_clear(history);
	ZSTD_freeCCtx(history->zstd);
	free(history);
}

static bool holds_too_much(const struct history_buffer *history)
{
	return history->usage.stored > history->most_bytes ||
	       history->usage.plain > CAPTURE_MAX_HELD / 2 ||
	       history->usage.tiers > MOST_NEW_TIERS ||
	       span(history->oldest->next->first_ns, history->newest->last_ns) >= history->keep_ns;
}

static void trim(struct history_buffer *history)
{
	while (history->oldest != history->newest && holds_too_much(history))
		drop_oldest(history);
}

void history_open_segment(struct history_buffer *history, const struct sketch_loss *loss)
{
	history->open = must_zalloc(1, sizeof(*history->open));
	history->open->end = &history->open->frames;
	history->open->loss = *loss;
}

static struct frame *frame_new(const struct chunk *chunk, enum segment_part part,
			       const void *stored, size_t size)
{
	struct frame *frame = must_alloc(sizeof(*frame) + size);

	*frame = (struct frame){ .part = part, .size = size };
	memcpy(frame->header, chunk, sizeof(frame->header));
	memcpy(frame->stored, stored, size);
	return frame;
}

static struct frame *frame_of(struct history_buffer *history, const struct chunk *chunk,
			      enum segment_part part)
{
	struct chunk *deltas = &history->deltas;
	size_t size;

	if (delta_encode(deltas, chunk))
		return frame_new(deltas, part, deltas->data, deltas->size);
	size = ZSTD_compressCCtx(history->zstd, history->stored, sizeof(history->stored),
				 chunk->data, chunk->size, LEVEL);
	/* With room for the worst case, only a lack of memory can fail it. */
	return frame_new(chunk, part, must_have(ZSTD_isError(size) ? NULL : history->stored), size);
}

void history_add(struct history_buffer *history, const struct chunk *chunk, enum segment_part part)
{
	struct frame *frame = frame_of(history, chunk, part);
	size_t plain = CHUNK_HEADER_SIZE + chunk->size, size = sizeof(*frame) + frame->size;
	struct segment *segment = history->open;

	*segment->end = frame;
	segment->end = &frame->next;
	segment->first_ns = segment->first_ns ?: chunk->now_ns;
	segment->last_ns = chunk->now_ns;

	segment->body_bytes += part == SEGMENT_BODY ? size : 0;
	segment->usage.stored += size;
	segment->usage.plain += plain;
	history->usage.stored += size;
	history->usage.plain += plain;
	trim(history);
}

void history_close_segment(struct history_buffer *history, size_t new_tiers)
{
	history->open->usage.tiers = new_tiers;
	history->usage.tiers += new_tiers;
	*(history->newest ? &history->newest->next : &history->oldest) = history->open;
	history->newest = history->open;
	history->open = NULL;
	trim(history);
}

bool history_segment_is_full(const struct history_buffer *history, size_t new_tiers)
{
	return history->open->body_bytes >= history->most_bytes / LEAST_SEGMENTS ||
	       history->open->usage.plain >= CAPTURE_MAX_HELD / 2 / LEAST_SEGMENTS ||
	       new_tiers >= MOST_NEW_TIERS / 2;
}

__u64 history_bytes(const struct history_buffer *history)
{
	return history->usage.stored;
}

__u64 history_span_ns(const struct history_buffer *history)
{
	return history->newest ? span(history->oldest->first_ns, history->newest->last_ns) : 0;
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
	const struct segment *first, *last;
	struct sink sink;
	ZSTD_DCtx *zstd;
	struct chunk chunk, deltas;
};

static int restore_chunk(struct replay *replay, const struct frame *frame, struct error *error)
{
	struct chunk *chunk = &replay->chunk;
	size_t size;

	memcpy(chunk, frame->header, sizeof(frame->header));
	if (chunk->type == CHUNK_DELTAS) {
		memcpy(mempcpy(&replay->deltas, frame->header, sizeof(frame->header)),
		       frame->stored, frame->size);
		return delta_decode(chunk, &replay->deltas) ? 0 :
		       fail(error, STATUS_INPUT, "the records in memory are damaged");
	}
	size = ZSTD_decompressDCtx(replay->zstd, chunk->data, chunk->size, frame->stored,
				   frame->size);
	if (ZSTD_isError(size))
		return fail(error, STATUS_INPUT, "cannot decompress: %s", ZSTD_getErrorName(size));
	return 0;
}

static int replay_segment(struct replay *replay, const struct segment *segment, struct error *error)
{
	for (const struct frame *frame = segment->frames; frame; frame = frame->next) {
		if ((frame->part == SEGMENT_OPENING && segment != replay->first) ||
		    (frame->part == SEGMENT_CLOSING && segment != replay->last))
			continue;
		if (restore_chunk(replay, frame, error))
			return -1;
		if (replay->chunk.type == CHUNK_RECORDS)
			rebase_losses(&replay->chunk, &replay->first->loss);
		if (replay->sink.put(replay->sink.target, &replay->chunk, error))
			return -1;
	}
	return 0;
}

static int replay_segments(struct replay *replay, const char *folder, struct error *error)
{
	for (const struct segment *segment = replay->first; segment;
	     segment = segment == replay->last ? NULL : segment->next)
		if (replay_segment(replay, segment, error))
			return -1;
	/* The module may have gone since, and the capture is good without its open sketches. */
	if (folder && live_unfinished(folder, replay->sink, error) &&
	    error->status != STATUS_ACCESS)
		return -1;
	replay->chunk.type = CHUNK_END;
	replay->chunk.size = 0;
	replay->chunk.now_ns = replay->last->last_ns;
	return replay->sink.put(replay->sink.target, &replay->chunk, error);
}

int history_replay(const struct history_buffer *history, __u64 from_ns, __u64 until_ns,
		   const char *folder, struct sink sink, struct error *error)
{
	struct replay *replay;
	int result;

	if (!history->oldest)
		return fail(error, STATUS_INPUT, "nothing has been recorded yet");
	replay = must_alloc(sizeof(*replay));
	replay->sink = sink;
	replay->zstd = must_have(ZSTD_createDCtx());
	replay->first = history->oldest;
	while (replay->first->next && replay->first->last_ns < from_ns)
		replay->first = replay->first->next;
	replay->last = replay->first;
	while (replay->last->next && replay->last->next->first_ns <= until_ns)
		replay->last = replay->last->next;
	result = replay_segments(replay, folder, error);
	ZSTD_freeDCtx(replay->zstd);
	free(replay);
	return result;
}
