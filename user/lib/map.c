// SPDX-License-Identifier: GPL-2.0
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "kmod/engine/shim.h"
#include "lib/map.h"
#include "lib/util.h"

static int key_order(const void *left, const void *right)
{
	const struct key *x = left, *y = right;

	return compare(x->a, y->a) ?: compare(x->b, y->b) ?: compare(x->c, y->c);
}

struct key text_key(const char *text)
{
	struct key key = { .c = strlen(text) };

	for (; *text; text++) {
		key.a = ske_mix(key.a, (unsigned char)*text);
		key.b = ske_mix(key.b, key.a >> 7);
	}
	return key;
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

void *map_get_within(struct map *map, struct key key, size_t size, size_t most)
{
	return map->count < most ? map_get(map, key, size) : map_find(map, key);
}

static int entry_order(const void *left, const void *right, void *data)
{
	int (**order)(const void *, const void *) = data;

	return (*order)(*(void *const *)left, *(void *const *)right);
}

void map_sort(struct map *map, int (*order)(const void *, const void *))
{
	if (map->count)
		qsort_r(map->entries, map->count, sizeof(*map->entries), entry_order, &order);
}

void map_free(struct map *map)
{
	tdestroy(map->tree, free);
	free(map->entries);
	*map = (struct map){};
}
