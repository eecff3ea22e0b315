// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "capture/facts.h"
#include "import/summary.h"
#include "lib/map.h"

void summary_count(struct import_summary *summary, const struct foreign *event)
{
	bool is_call = event->type == SKETCH_EV_ENTER || event->type == SKETCH_EV_EXIT;
	const char *name = event->name;
	struct kind_count *kind;

	if (is_call && event->call[0])
		name = event->type == SKETCH_EV_ENTER ? "sys_enter_*" : "sys_exit_*";
	kind = map_find(&summary->kinds, text_key(name));
	if (!kind) {
		if (summary->kinds.count >= SUMMARY_KINDS)
			name = "[other]";
		kind = map_get(&summary->kinds, text_key(name), sizeof(*kind));
		copy_name(kind->name, sizeof(kind->name), name, strlen(name));
	}
	kind->count++;
	kind->is_used |= event->type != FOREIGN_UNUSED;
	summary->events++;
	summary->unused += event->type == FOREIGN_UNUSED;
}

void summary_note_unreadable(struct import_summary *summary, __u64 position)
{
	if (summary->unreadable < SUMMARY_PLACES)
		summary->places[summary->unreadable] = position;
	summary->unreadable++;
}

void summary_free(struct import_summary *summary)
{
	map_free(&summary->kinds);
}
