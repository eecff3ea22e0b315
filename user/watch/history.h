/* SPDX-License-Identifier: GPL-2.0 */
/* The recent past: its segments in memory, what fills them, and the saved captures on disk. */
#ifndef SKETCH_WATCH_HISTORY_H
#define SKETCH_WATCH_HISTORY_H

#include <limits.h>
#include <linux/types.h>
#include <stddef.h>
#include <time.h>

#include "capture/capture.h"
#include "lib/error.h"
#include "record/live.h"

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

/* The room that pack() needs for @size bytes. */
#define PACK_BOUND(size)	((size) / 8 * 10 + 8)

/* @records is aligned to 8 bytes, and @size is a multiple of that. Returns the packed size. */
size_t pack(unsigned char *packed, const void *records, size_t size);

/* @size is that given to pack(). PACK_SLACK bytes after the end of @packed must be readable. */
void unpack(void *records, size_t size, const unsigned char *packed);

#define PACK_SLACK	8

/*
 * Follows the module with no end, in pieces. Each goes to the past, and is read as a capture of
 * its own as it arrives, so that nothing grows with the time or with the names seen.
 */
struct tape {
	struct live *live;
	struct past *past;
	struct capture *capture;	/* of the present piece */
	struct sketch_loss loss;	/* the stream's, at the last cut */
	size_t opening_tiers;
	enum piece_part part;
	bool naming;
};

/* Empties @past once the stream is open. @visitor may be called before this returns. */
int tape_open(struct tape *tape, const char *folder, struct past *past,
	      const struct visitor *visitor, struct error *error);
void tape_close(struct tape *tape);

/* As live_run(), but LIVE_FULL asks for a cut. */
enum live_end tape_run(struct tape *tape, __u64 deadline_ns, int wake_fd, struct error *error);

/* After a cut, tape->capture is whole, with its own losses, until tape_resume() replaces it. */
int tape_cut(struct tape *tape, struct error *error);
int tape_resume(struct tape *tape, struct error *error);

/*
 * The folder of saved captures. Each entry is NAME.sketch and NAME.txt, and is noted by an empty
 * file NAME in the folder's ledger before either is made. Only what is noted is ever deleted.
 */
#define ARCHIVE_LEDGER	".written"

enum archive_file {
	ARCHIVE_CAPTURE,
	ARCHIVE_DIAGNOSIS,
	ARCHIVE_PARTIAL,	/* either, until it is whole */
	ARCHIVE_FILES
};

struct archive {
	const char *folder;
	__u64 most_bytes;
	int lock;
};

struct archive_name {
	char text[64];	/* number, time and reason */
};

struct archive_path {
	char text[PATH_MAX];
};

/* Makes the folder if need be, and locks it. */
int archive_open(struct archive *archive, const char *folder, __u64 most_bytes,
		 struct error *error);
void archive_close(struct archive *archive);

/* Note a new entry, and make room for @bytes. @reason is one word in lower case. */
int archive_add(const struct archive *archive, const char *reason, __u64 bytes,
		struct archive_name *name, struct error *error);

/* Drop what was left unfinished, and the oldest entries past the cap. Returns the bytes kept. */
__u64 archive_tidy(const struct archive *archive);

struct archive_path archive_path(const struct archive *archive, const struct archive_name *name,
				 enum archive_file file);

/* When the latest entry for @reason was made, or 0. */
time_t archive_latest(const struct archive *archive, const char *reason);

#endif
