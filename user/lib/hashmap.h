/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A hash map whose entries hold their own keys, and are listed in the order that they were made.
 *
 *	struct edge {
 *		struct edge_key { __u16 from, to; } __packed key;
 *		__u64 count;
 *	};
 *	DECLARE_HASHMAP(struct edge) edges = {};
 *
 *	hashmap_get(&edges, (struct edge_key){ from, to })->count++;
 *
 * The first member of an entry is its key, and is called "key". A "const char *" is compared as
 * text, which the map copies. Any other key is compared byte by byte, so a struct must be packed.
 */
#ifndef SKETCH_LIB_HASHMAP_H
#define SKETCH_LIB_HASHMAP_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <xxhash.h>

#include "lib/util.h"

struct hashmap {
	void **entries;
	size_t count;
	void **slots;
	size_t nr_slots;
};

/* Starts zeroed. DEFINE_HASHMAP() gives the type a name, "union @name", to pass it by. */
#define DEFINE_HASHMAP(name, type)					\
	union name {							\
		struct hashmap untyped;					\
		struct {						\
			typeof(type) (**entries);			\
			size_t count;					\
		};							\
	}
#define DECLARE_HASHMAP(type)	DEFINE_HASHMAP(, type)

/* Find the entry, or make a zeroed one. Entries never move. */
#define hashmap_get(map, ...)	hashmap_get_within(map, SIZE_MAX, __VA_ARGS__)
/* NULL if there is none. */
#define hashmap_find(map, ...)	hashmap_get_within(map, 0, __VA_ARGS__)

/* Like hashmap_get(), but a map of @most entries makes no more, and gives NULL instead. */
#define hashmap_get_within(map, most, ...) ({						\
	typeof((*(map)->entries)->key) key_ = (__VA_ARGS__);				\
	_Static_assert(!offsetof(typeof(**(map)->entries), key), "the key comes first");	\
	_Static_assert(__builtin_classify_type(key_) != HASHMAP_STRUCT ||		\
		       _Alignof(typeof(key_)) == 1, "the key must be packed");		\
	(typeof(*(map)->entries))hashmap_lookup((struct hashmap *)&(map)->untyped, &key_,	\
		_Generic(key_, const char *: 0, default : sizeof(key_)),		\
		sizeof(**(map)->entries), most);					\
})
#define HASHMAP_STRUCT	12	/* what __builtin_classify_type() gives for one */

#define hashmap_for_each(entry, map) \
	for (size_t entry##_at = 0; \
	     entry##_at < (map)->count && ((entry) = (map)->entries[entry##_at]); entry##_at++)

/* Change the order of the list. @order is given pointers to the entries themselves. */
#define hashmap_sort(map, order)	hashmap_sort_untyped(&(map)->untyped, order)
/* Leaves it as new. */
#define hashmap_free(map)		hashmap_free_untyped(&(map)->untyped)

/* The rest is for the macros. @key_size is 0 for text. */
void *hashmap_add(struct hashmap *map, const void *key, size_t key_size, size_t entry_size);
void hashmap_sort_untyped(struct hashmap *map, int (*order)(const void *, const void *));
void hashmap_free_untyped(struct hashmap *map);

/*
 * The slot that holds @key, or else the empty one where it belongs. The slots' address seeds the
 * hash, so that a capture cannot be made of keys that collide. Some keys are looked up for every
 * record, and this is inlined for their size.
 */
static __always_inline void **hashmap_slot(const struct hashmap *map, const void *key,
					   size_t key_size)
{
	const char *bytes = key_size ? key : *(const char *const *)key;
	__u64 seed = (uintptr_t)map->slots, at = 0;

	if (key_size && key_size <= sizeof(at)) {
		memcpy(&at, key, key_size);
		at = (at ^ seed) * 0x9e3779b97f4a7c15ULL;
		at = (at ^ at >> 32) * 0x9e3779b97f4a7c15ULL >> 32;
	} else {
		at = XXH3_64bits_withSeed(bytes, key_size ?: strlen(bytes), seed);
	}
	for (;; at++) {
		void **slot = &map->slots[at & (map->nr_slots - 1)];

		if (!*slot ||
		    !(key_size ? memcmp(*slot, key, key_size) : strcmp(*(char **)*slot, bytes)))
			return slot;
	}
}

static __always_inline void *hashmap_lookup(struct hashmap *map, const void *key, size_t key_size,
					    size_t entry_size, size_t most)
{
	void *entry = map->count ? *hashmap_slot(map, key, key_size) : NULL;

	/* The test of SIZE_MAX shows the static analyser that hashmap_get() never gives NULL. */
	if (entry || (most != SIZE_MAX && map->count >= most))
		return entry;
	return hashmap_add(map, key, key_size, entry_size);
}

#endif
