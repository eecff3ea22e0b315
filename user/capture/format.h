/* SPDX-License-Identifier: GPL-2.0 */
/* The capture file, as Documentation/capture-format.rst describes it. */
#ifndef SKETCH_CAPTURE_FORMAT_H
#define SKETCH_CAPTURE_FORMAT_H

#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>

#include "lib/error.h"

#define CAPTURE_MAGIC		"\x89SKETCH\n"
#define CAPTURE_VERSION		2
#define CAPTURE_MAX_BYTES	(8ULL << 30)	/* of all frames, decompressed */
#define CAPTURE_MAX_HELD	(2ULL << 30)	/* ... where the records are kept in memory */
#define CHUNK_MAX_DATA		((size_t)256 << 10)

struct file_header {
	char magic[8];
	__u32 version;
	__u32 reserved;
};

/* Precedes each zstd frame. */
struct frame_header {
	__u32 stored_size;
	__u32 plain_size;	/* of the chunk, with any deltas decoded */
};

enum chunk_type {
	CHUNK_RECORDS = 1,	/* whole records of uapi/sketch.h */
	CHUNK_STATS,		/* the text of the stats view */
	CHUNK_END,		/* the recording ended in good order */
	CHUNK_FACTS,		/* lines of text: see facts.h */
	CHUNK_TRACE,		/* single events: see trace/event.h */
	CHUNK_SYMBOLS,		/* the names of addresses in stacks */
	CHUNK_RENAMES,		/* those of them that became known later */
	CHUNK_DELTAS,		/* records as delta.h encodes them, which no sink is given */
};

/* The contents of a frame, all of which zstd's checksum covers. */
struct chunk {
	__u32 type;
	__u32 size;		/* of the data */
	__u64 now_ns;
	unsigned char data[CHUNK_MAX_DATA];
};

#define CHUNK_HEADER_SIZE	offsetof(struct chunk, data)

/* Where chunks go: to a file, or straight into a struct capture. */
struct sink {
	int (*put)(void *target, const struct chunk *chunk, struct error *error);
	void *target;
	bool unheld;		/* it keeps no records in memory */
};

static inline __u64 capture_limit(bool unheld)
{
	return unheld ? CAPTURE_MAX_BYTES : CAPTURE_MAX_HELD;
}

#endif
