// SPDX-License-Identifier: GPL-2.0
#include <search.h>
#include <stdlib.h>

#include "base/map.h"
#include "base/util.h"

static int key_order(const void *left, const void *right)
{
	const struct key *x = left, *y = right;

	return compare(x->a, y->a) ?: compare(x->b, y->b) ?: compare(x->c, y->c);
}

void *map_find(const struct map *map, struct key key)
{
	void **node = tfind(&key, &map->tree, key_order);

	return node ? *node : NULL;
}

void *map_get(struct map *map, struct key key, size_t size)
{
	struct key *entry = map_find(map, key);

	if (entry)
		return entry;
	entry = must_zalloc(1, size);
	*entry = key;
	must_have(tsearch(entry, &map->tree, key_order));
	*array_add(map->entries, map->count) = entry;
	return entry;
}

void map_free(struct map *map)
{
	tdestroy(map->tree, free);
	free(map->entries);
	*map = (struct map){};
}
