/* SPDX-License-Identifier: GPL-2.0 */
/* The latest pieces of a recording, compressed in memory. Any run of them is a whole capture. */
#ifndef SKETCH_WATCH_PAST_H
#define SKETCH_WATCH_PAST_H

#include "capture/capture.h"

/* Where in its piece a chunk is. */
enum piece_part {
	PIECE_OPENING,	/* only needed where a capture begins */
	PIECE_BODY,
	PIECE_CLOSING,	/* ... ends */
};

struct past;

/* The open piece and the one before it are kept whatever their size. */
struct past *past_new(__u64 most_bytes, __u64 keep_ns);
void past_free(struct past *past);
void past_forget(struct past *past);

/* @loss is the stream's so far. Then come the chunks, and past_close(). */
void past_open(struct past *past, const struct sketch_loss *loss);
void past_add(struct past *past, const struct chunk *chunk, enum piece_part part);

/* @new_tiers is how many tiers its body named. */
void past_close(struct past *past, size_t new_tiers);

/* Should the open piece be closed, for memory to be given back in small steps? */
bool past_is_due(const struct past *past, size_t new_tiers);

__u64 past_bytes(const struct past *past);

/* The time that the closed pieces span; 0 if there is none. */
__u64 past_span_ns(const struct past *past);

/*
 * Give @sink the closed pieces that overlap @from_ns to @until_ns, or else the nearest, as one
 * capture. The unfinished sketches are added from the module in @folder, unless that is NULL.
 */
int past_replay(const struct past *past, __u64 from_ns, __u64 until_ns, const char *folder,
		struct sink sink, struct error *error);

/* Count @loss from @base instead of from the opening of the stream. */
void loss_rebase(struct sketch_loss *loss, const struct sketch_loss *base);

#endif
