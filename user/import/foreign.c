// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "import/foreign.h"
#include "lib/util.h"

void foreign_init(struct foreign *event, unsigned int type, __u64 position)
{
	memset(event, 0, FOREIGN_HEAD_SIZE);
	event->type = type;
	event->position = position;
	event->tid = EVENT_NO_TID;
	event->tgid = EVENT_NO_TID;
	event->number = UNKNOWN;
	for (unsigned int i = 0; i < FOREIGN_ARGS; i++)
		event->args[i] = UNKNOWN;
}

void foreign_set_text(struct foreign *event, const char *text, size_t size)
{
	event->size = min(size, sizeof(event->text));
	event->is_cut = event->size < size;
	memcpy(event->text, text, event->size);
}
