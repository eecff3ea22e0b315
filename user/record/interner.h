/* SPDX-License-Identifier: GPL-2.0 */
/* Numbers names and stacks while recording, and writes each into the capture once. */
#ifndef SKETCH_RECORD_INTERNER_H
#define SKETCH_RECORD_INTERNER_H

#include "capture/symbols.h"
#include "lib/map.h"

/* Starts zeroed. The caller keeps the header's flags and lost_mappings. */
struct interner {
	struct symbols_header header;
	struct map names, nodes;
	struct symbols_header written;
	size_t written_names, written_nodes;
	bool began;
};

/* A longer text is cut at SYMBOL_MAX_LEN. Returns 0, "[unknown]", once the table is full. */
__u32 intern_name(struct interner *interner, enum symbol_kind kind, const char *text);

/* @names are the innermost first. A full table gives the known part, from the outermost on. */
__u32 intern_stack(struct interner *interner, const __u32 *names, unsigned int count);

/* Put what is new, using @chunk for room. */
int interner_flush(struct interner *interner, struct sink sink, struct chunk *chunk,
		   struct error *error);
void interner_free(struct interner *interner);

#endif
