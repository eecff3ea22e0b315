/* SPDX-License-Identifier: GPL-2.0 */
/* The history in memory, the segmenter that fills it, and the archive of saved captures. */
#ifndef SKETCH_WATCH_HISTORY_H
#define SKETCH_WATCH_HISTORY_H

#include <limits.h>
#include <time.h>

#include "capture/capture.h"
#include "record/live.h"

/* Where in its segment a chunk is. */
enum segment_part {
	SEGMENT_OPENING,	/* only needed where a capture begins */
	SEGMENT_BODY,
	SEGMENT_CLOSING,	/* only needed where a capture ends */
};

struct history_buffer;

/* The open segment and the one before it are kept whatever their size. */
struct history_buffer *history_new(__u64 most_bytes, __u64 keep_ns);
void history_free(struct history_buffer *history);
void history_clear(struct history_buffer *history);

/* @loss is the stream's total so far. Add the segment's chunks next, and then close it. */
void history_open_segment(struct history_buffer *history, const struct sketch_loss *loss);
void history_add(struct history_buffer *history, const struct chunk *chunk, enum segment_part part);

/* @new_tiers is how many tiers its body named. */
void history_close_segment(struct history_buffer *history, size_t new_tiers);

/* Should the open segment be closed? Small segments free memory in small steps. */
bool history_segment_is_full(const struct history_buffer *history, size_t new_tiers);

__u64 history_bytes(const struct history_buffer *history);

/* The time that the closed segments span; 0 if there is none. */
__u64 history_span_ns(const struct history_buffer *history);

/*
 * Give @sink the closed segments that overlap @from_ns to @until_ns, or else the nearest, as one
 * capture. The unfinished sketches are added from the module in @folder, unless that is NULL.
 */
int history_replay(const struct history_buffer *history, __u64 from_ns, __u64 until_ns,
		   const char *folder, struct sink sink, struct error *error);

/* Count @loss from @base instead of from the opening of the stream. */
void loss_rebase(struct sketch_loss *loss, const struct sketch_loss *base);

/*
 * Cuts the module's stream into segments. Each is added to the history, and is also read as a
 * capture of its own, so that memory grows neither with time nor with the names seen.
 */
struct segmenter {
	struct live *live;
	struct history_buffer *history;
	struct capture *capture;	/* of the present segment */
	struct sketch_loss loss;	/* the stream's, at the last cut */
	size_t opening_tiers;
	enum segment_part part;
	bool naming;			/* the records are repeated names, not streamed */
};

/* Empties @history once the stream is open. @visitor may be called before this returns. */
int segmenter_open(struct segmenter *segmenter, const char *folder, struct history_buffer *history,
		   const struct visitor *visitor, struct error *error);
void segmenter_close(struct segmenter *segmenter);

/* As live_run(), but LIVE_FULL asks for a cut. */
enum live_end segmenter_run(struct segmenter *segmenter, __u64 deadline_ns, int wake_fd,
			    struct error *error);

/* After a cut, ->capture is whole, with its own losses, until segmenter_resume() replaces it. */
int segmenter_cut(struct segmenter *segmenter, struct error *error);
int segmenter_resume(struct segmenter *segmenter, struct error *error);

/*
 * The folder of saved captures. An entry is NAME.sketch and NAME.txt. It is first registered by an
 * empty file NAME in the ledger, a subfolder. Only registered files are ever deleted.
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

/* Register a new entry, and make room for @bytes. @reason is one word in lower case. */
int archive_add(const struct archive *archive, const char *reason, __u64 bytes,
		struct archive_name *name, struct error *error);

/* Delete partial files, and the oldest entries past the cap. Returns the bytes kept. */
__u64 archive_prune(const struct archive *archive);

struct archive_path archive_path(const struct archive *archive, const struct archive_name *name,
				 enum archive_file file);

/* When the latest entry for @reason was made, or 0. */
time_t archive_latest(const struct archive *archive, const char *reason);

#endif
