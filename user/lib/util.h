/* SPDX-License-Identifier: GPL-2.0 */
/* Memory, growing arrays, descriptors, and time. */
#ifndef SKETCH_LIB_UTIL_H
#define SKETCH_LIB_UTIL_H

#include <linux/types.h>
#include <stddef.h>
#include <time.h>

#define MSEC	1000000ULL
#define SEC	(1000 * MSEC)

#ifndef ARRAY_SIZE
#define ARRAY_SIZE(array)	(sizeof(array) / sizeof((array)[0]))
#endif

#ifndef __packed
#define __packed	__attribute__((packed))
#endif

/* In the type of their sum. The engine's shim may have defined them already. */
#ifndef min
#define min(a, b)	({ typeof((a) + (b)) a_ = (a), b_ = (b); a_ < b_ ? a_ : b_; })
#define max(a, b)	({ typeof((a) + (b)) a_ = (a), b_ = (b); a_ > b_ ? a_ : b_; })
#endif

/* These end the program when memory runs out. */
void *must_have(void *memory);
void *must_alloc(size_t size);
void *must_zalloc(size_t count, size_t size);
void *array_grow(void *items, size_t count, size_t size);

/* Add an uninitialised item to an array that started as NULL, and point to it. */
#define array_add(items, count) \
	({ (items) = array_grow(items, count, sizeof(*(items))); &(items)[(count)++]; })

/* The same, for an array that is emptied and filled again. It keeps its memory, of @room items. */
#define array_reuse(items, count, room) \
	({ if ((count) == (room)) array_add(items, room); &(items)[(count)++]; })

/* qsort(), which must not be given NULL. */
void array_sort(void *items, size_t count, size_t size, int (*order)(const void *, const void *));

/* How many of the sorted @items do not come after @key. */
size_t array_upper_bound(const void *items, size_t count, size_t size, const void *key,
			 int (*order)(const void *, const void *));

void sort_numbers(__u64 *numbers, size_t count);
/* By nearest rank, in linear time. It shuffles @values, of which there must be some. */
__u64 percentile_of(__u64 *values, size_t count, unsigned int percent);

void close_if_open(int fd);

__u64 timespec_ns(struct timespec time);
__u64 monotonic_ns(void);

static inline int compare(__u64 a, __u64 b)
{
	return (a > b) - (a < b);
}

static inline int compare_reals(double a, double b)
{
	return (a > b) - (a < b);
}

/* Where a percentile is among @count sorted values: by nearest rank, so it is one of them. */
static inline size_t percentile_index(size_t count, unsigned int percent)
{
	return (count * percent + 99) / 100 - 1;
}

static inline double percent(double part, double whole)
{
	return whole > 0 ? 100 * part / whole : 0;
}

/* The length of an interval, or 0 if it runs backwards. */
static inline __u64 span(__u64 from, __u64 to)
{
	return to > from ? to - from : 0;
}

#endif
