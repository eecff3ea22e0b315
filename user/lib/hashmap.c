// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "lib/hashmap.h"

#define FIRST_SLOTS	8

static void grow(struct hashmap *map, size_t key_size)
{
	free(map->slots);
	map->nr_slots = map->nr_slots ? 2 * map->nr_slots : FIRST_SLOTS;
	map->slots = must_zalloc(map->nr_slots, sizeof(*map->slots));
	for (size_t i = 0; i < map->count; i++)
		*hashmap_slot(map, map->entries[i], key_size) = map->entries[i];
}

/* A text key is copied to the end of its entry. */
static void *new_entry(const void *key, size_t key_size, size_t entry_size)
{
	const char *text = key_size ? "" : *(const char *const *)key;
	size_t text_size = key_size ? 0 : strlen(text) + 1;
	char *entry = must_zalloc(1, entry_size + text_size);

	if (key_size)
		memcpy(entry, key, key_size);
	else
		*(char **)entry = memcpy(entry + entry_size, text, text_size);
	return entry;
}

void *hashmap_add(struct hashmap *map, const void *key, size_t key_size, size_t entry_size)
{
	void *entry = new_entry(key, key_size, entry_size);

	if (2 * map->count >= map->nr_slots)
		grow(map, key_size);
	*hashmap_slot(map, key, key_size) = entry;
	*array_add(map->entries, map->count) = entry;
	return entry;
}

static int entry_order(const void *left, const void *right, void *data)
{
	int (**order)(const void *, const void *) = data;

	return (*order)(*(void *const *)left, *(void *const *)right);
}

void hashmap_sort_untyped(struct hashmap *map, int (*order)(const void *, const void *))
{
	if (map->count)
		qsort_r(map->entries, map->count, sizeof(*map->entries), entry_order, &order);
}

void hashmap_free_untyped(struct hashmap *map)
{
	for (size_t i = 0; i < map->count; i++)
		free(map->entries[i]);
	free(map->entries);
	free(map->slots);
	*map = (struct hashmap){};
}
