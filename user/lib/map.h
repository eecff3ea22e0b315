/* SPDX-License-Identifier: GPL-2.0 */
/* Entries found by a key of three numbers, and listed in the order that they were made. */
#ifndef SKETCH_LIB_MAP_H
#define SKETCH_LIB_MAP_H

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

/* Stands for a name or a path. Its length is in .c, which callers may put to another use. */
struct key text_key(const char *text);

/* NULL if there is none. */
void *map_find(const struct map *map, struct key key);

/* Find the entry, or make a zeroed one of @size bytes. Entries never move. */
void *map_get(struct map *map, struct key key, size_t size);

/* The same, but a map of @most entries makes no more, and gives NULL instead. */
void *map_get_within(struct map *map, struct key key, size_t size, size_t most);

/* Change the order of the list. @order is given pointers to the entries themselves. */
void map_sort(struct map *map, int (*order)(const void *, const void *));
void map_free(struct map *map);

#define map_for_each(entry, map) \
	for (size_t entry##_at = 0; \
	     entry##_at < (map)->count && ((entry) = (map)->entries[entry##_at]); entry##_at++)

#endif
