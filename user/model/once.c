// SPDX-License-Identifier: GPL-2.0
#include "model/once.h"

#define MAX_SEEN	(1 << 17)

bool sketch_is_new(struct map *seen, const struct sketch *sketch)
{
	struct key key = { sketch->head.id, sketch->head.start_ns, 0 };
	bool exemplar = sketch->head.header.flags & SKETCH_EXEMPLAR;

	if (!(sketch->head.header.flags & SKETCH_UNFINISHED) || seen->count == MAX_SEEN)
		return !exemplar;
	if (exemplar && map_find(seen, key))
		return false;
	map_get(seen, key, sizeof(key));
	return true;
}
