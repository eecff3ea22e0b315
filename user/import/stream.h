/* SPDX-License-Identifier: GPL-2.0 */
/* Stands in for the module's stream and the recorder: makes chunks of what the replay gives. */
#ifndef SKETCH_IMPORT_STREAM_H
#define SKETCH_IMPORT_STREAM_H

#include "capture/trace.h"
#include "kmod/engine/stitcher.h"
#include "lib/map.h"

#define STREAM_TIERS	16384

/* The first failure is kept in @error, and nothing is written after it. */
struct stream {
	struct sink sink;
	struct trace_writer *trace;
	struct ske_sink stitched;
	struct map tiers;
	__u64 now_ns, bytes;
	struct error error;
	struct chunk records, text;
};

void stream_init(struct stream *stream, struct sink sink);
void stream_free(struct stream *stream);

void stream_record(struct stream *stream, const struct sketch_header *record);
void stream_event(struct stream *stream, const struct event *event);

/* Lines for a chunk of @type, which stream_flush() puts. */
void stream_line(struct stream *stream, enum chunk_type type, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
void stream_flush(struct stream *stream);
void stream_end(struct stream *stream);

/* The id of the tier, which is named if it is new; SKETCH_TIER_OTHER past STREAM_TIERS. */
__u16 stream_tier(struct stream *stream, const char name[SKETCH_NAME_LEN], bool kernel);
const char *stream_tier_name(const struct stream *stream, __u16 id);

static inline bool stream_failed(const struct stream *stream)
{
	return stream->error.text[0];
}

#endif
