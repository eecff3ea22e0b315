// SPDX-License-Identifier: GPL-2.0
#include <stdarg.h>

#include "import/stream.h"
#include "lib/map.h"
#include "lib/util.h"

#define MAX_LINE	512

struct named_tier {
	struct key key;
	struct sketch_tier record;
};

static int put_chunk(struct stream *stream, const struct chunk *chunk)
{
	if (stream_failed(stream))
		return -1;
	stream->bytes += CHUNK_HEADER_SIZE + chunk->size;
	if (stream->bytes > CAPTURE_MAX_BYTES)
		return fail(&stream->error, STATUS_INPUT,
			    "the capture would pass the limit of %llu GiB decompressed; import a part",
			    CAPTURE_MAX_BYTES >> 30);
	return stream->sink.put(stream->sink.target, chunk, &stream->error);
}

static void empty(struct stream *stream, struct chunk *chunk)
{
	chunk->now_ns = stream->now_ns;
	if (chunk->size)
		put_chunk(stream, chunk);
	chunk->size = 0;
}

/* Events refer to the tiers and calls that records name. */
static int put_events(void *target, const struct chunk *chunk, struct error *error)
{
	struct stream *stream = target;

	empty(stream, &stream->records);
	return put_chunk(stream, chunk);
}

static void *reserve(struct stream *stream, size_t size)
{
	struct chunk *chunk = &stream->records;

	if (chunk->size + size > CHUNK_MAX_DATA)
		empty(stream, chunk);
	chunk->size += size;
	return chunk->data + chunk->size - size;
}

void stream_record(struct stream *stream, const struct sketch_header *record)
{
	memcpy(reserve(stream, record->size), record, record->size);
}

static void on_record(void *data, const struct sketch_header *record)
{
	stream_record(data, record);
}

static void append(void *cursor, const void *bytes, size_t size)
{
	char **at = cursor;

	*at = mempcpy(*at, bytes, size);
}

static void on_sketch(void *data, const struct sketch_sketch *sketch, const struct ske_member *members)
{
	char *at = reserve(data, ske_sketch_size(members));

	ske_sketch_write(sketch, members, append, &at);
}

static void on_batch_end(void *data)
{
}

void stream_init(struct stream *stream, struct sink sink)
{
	stream->sink = sink;
	stream->trace = trace_writer_new((struct sink){ put_events, stream, true });
	stream->stitched = (struct ske_sink){ on_sketch, on_record, on_batch_end, stream };
	stream->records.type = CHUNK_RECORDS;
}

void stream_free(struct stream *stream)
{
	trace_writer_free(stream->trace);
	map_free(&stream->tiers);
}

void stream_event(struct stream *stream, const struct event *event)
{
	if (!stream_failed(stream))
		trace_writer_put(stream->trace, event, &stream->error);
}

void stream_line(struct stream *stream, enum chunk_type type, const char *format, ...)
{
	struct chunk *chunk = &stream->text;
	va_list args;
	int length;

	if (chunk->type != type || chunk->size + MAX_LINE > CHUNK_MAX_DATA)
		stream_flush(stream);
	chunk->type = type;
	va_start(args, format);
	length = vsnprintf((char *)chunk->data + chunk->size, MAX_LINE, format, args);
	va_end(args);
	chunk->size += min(length, MAX_LINE - 1);
	chunk->data[chunk->size++] = '\n';
}

void stream_flush(struct stream *stream)
{
	empty(stream, &stream->records);
	empty(stream, &stream->text);
}

void stream_end(struct stream *stream)
{
	if (!stream_failed(stream))
		trace_writer_finish(stream->trace, &stream->error);
	stream_flush(stream);
	stream->text.type = CHUNK_END;
	put_chunk(stream, &stream->text);
}

__u16 stream_tier(struct stream *stream, const char name[SKETCH_NAME_LEN], bool kernel)
{
	struct key key = { .c = kernel };
	struct named_tier *tier;

	memcpy(&key, name, SKETCH_NAME_LEN);
	tier = map_find(&stream->tiers, key);
	if (tier)
		return tier->record.id;
	if (SKETCH_FIXED_TIERS + stream->tiers.count == STREAM_TIERS)
		return SKETCH_TIER_OTHER;
	tier = map_get(&stream->tiers, key, sizeof(*tier));
	tier->record.header = (struct sketch_header){ SKETCH_REC_TIER, 0, SKETCH_TIER_SIZE(0) };
	tier->record.id = SKETCH_FIXED_TIERS + stream->tiers.count - 1;
	memcpy(tier->record.name, name, SKETCH_NAME_LEN);
	/* The executable is unknown, but only the kernel's threads may have none. */
	if (!kernel)
		memcpy(tier->record.program, name, SKETCH_NAME_LEN);
	stream_record(stream, &tier->record.header);
	return tier->record.id;
}

const char *stream_tier_name(const struct stream *stream, __u16 id)
{
	if (id < SKETCH_FIXED_TIERS)
		return "[other]";
	return ((const struct named_tier *)stream->tiers.entries[id - SKETCH_FIXED_TIERS])->record.name;
}
