/* SPDX-License-Identifier: GPL-2.0 */
/* What an import made of its input. */
#ifndef SKETCH_IMPORT_SUMMARY_H
#define SKETCH_IMPORT_SUMMARY_H

#include "import/foreign.h"
#include "lib/map.h"

#define SUMMARY_KINDS	4096
#define SUMMARY_PLACES	5

/* The events of one name. All entries to named system calls are "sys_enter_*". */
struct kind_count {
	struct key key;
	char name[FOREIGN_NAME_LEN];
	__u64 count;
	bool is_used;
};

/* Starts zeroed. */
struct import_summary {
	const char *format, *unit;
	__u64 events, unused;
	struct map kinds;		/* past SUMMARY_KINDS, under "[other]" */
	__u64 unreadable, places[SUMMARY_PLACES];	/* the first of them, in @unit */
	__u64 unended;			/* the number of a last line with no end, or 0 */
};

void summary_count(struct import_summary *summary, const struct foreign *event);
void summary_note_unreadable(struct import_summary *summary, __u64 position);
void summary_free(struct import_summary *summary);

#endif
