// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "lib/hashmap.h"

#define FIRST_SLOTS	8

/*
 * The slot that holds @key, or else the empty one where it belongs. The slots' address seeds the
 * hash, so that a capture cannot be made of keys that collide.
 */
static void **slot_of(const struct hashmap *map, const void *key, size_t size)
{
	const char *bytes = size ? key : *(const char *const *)key;
	size_t at = XXH3_64bits_withSeed(bytes, size ?: strlen(bytes), (uintptr_t)map->slots);

	for (;; at++) {
		void **slot = &map->slots[at & (map->nr_slots - 1)];

		if (!*slot || !(size ? memcmp(*slot, bytes, size) : strcmp(*(char **)*slot, bytes)))
			return slot;
	}
}

static void grow(struct hashmap *map, size_t key_size)
{
	free(map->slots);
	map->nr_slots = map->nr_slots ? 2 * map->nr_slots : FIRST_SLOTS;
	map->slots = must_zalloc(map->nr_slots, sizeof(*map->slots));
	for (size_t i = 0; i < map->count; i++)
		*slot_of(map, map->entries[i], key_size) = map->entries[i];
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

void *hashmap_lookup(struct hashmap *map, const void *key, size_t key_size, size_t entry_size,
		     size_t most)
{
	void *entry = map->count ? *slot_of(map, key, key_size) : NULL;

	if (entry || map->count >= most)
		return entry;
	if (2 * map->count >= map->nr_slots)
		grow(map, key_size);
	entry = new_entry(key, key_size, entry_size);
	*slot_of(map, key, key_size) = entry;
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
