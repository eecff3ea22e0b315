/* SPDX-License-Identifier: GPL-2.0 */
/* Entries found by a key of three numbers, and listed in the order that they were made. */
#ifndef SKETCH_BASE_MAP_H
#define SKETCH_BASE_MAP_H

#include <linux/types.h>
#include <stddef.h>

/* The first member of every entry. */
struct key {
	__u64 a, b, c;
};

/* Starts zeroed. */
struct map {
	void *tree;
	void **entries;
	size_t count;
};

/* NULL if there is none. */
void *map_find(const struct map *map, struct key key);

/* Find the entry, or make a zeroed one of @size bytes. Entries never move. */
void *map_get(struct map *map, struct key key, size_t size);
void map_free(struct map *map);

#define map_for_each(entry, map) \
	for (size_t entry##_at = 0; \
	     entry##_at < (map)->count && ((entry) = (map)->entries[entry##_at]); entry##_at++)

#endif
