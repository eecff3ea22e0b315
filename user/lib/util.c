// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "lib/error.h"
#include "lib/util.h"

void *must_have(void *memory)
{
	if (!memory) {
		fputs("sketch: out of memory\n", stderr);
		exit(STATUS_INPUT);
	}
	return memory;
}

void *must_alloc(size_t size)
{
	return must_have(malloc(size ?: 1));
}

void *must_zalloc(size_t count, size_t size)
{
	return must_have(calloc(count ?: 1, size));
}

/* The capacity is the next power of two, so it need not be stored. */
void *array_grow(void *items, size_t count, size_t size)
{
	if (count & (count - 1))
		return items;
	return must_have(reallocarray(items, count ? 2 * count : 1, size));
}

void array_sort(void *items, size_t count, size_t size, int (*order)(const void *, const void *))
{
	if (count)
		qsort(items, count, size, order);
}

static int smallest_first(const void *left, const void *right)
{
	return compare(*(const __u64 *)left, *(const __u64 *)right);
}

void sort_numbers(__u64 *numbers, size_t count)
{
	array_sort(numbers, count, sizeof(*numbers), smallest_first);
}

/* Finds the answer a byte at a time, from the top, and moves the candidates to the front. */
__u64 percentile_of(__u64 *values, size_t count, unsigned int percent)
{
	size_t rank = percentile_index(count, percent);
	__u64 bits = 1;

	for (size_t i = 0; i < count; i++)
		bits |= values[i];
	for (int shift = 56 - __builtin_clzll(bits); shift > -8 && count > 1; shift -= 8) {
		size_t counts[256] = {}, byte = 0, kept = 0;
		unsigned int by = max(shift, 0);

		for (size_t i = 0; i < count; i++)
			counts[values[i] >> by & 255]++;
		while (rank >= counts[byte])
			rank -= counts[byte++];
		for (size_t i = 0; i < count; i++) {
			__u64 value = values[i];

			if ((value >> by & 255) == byte) {
				values[i] = values[kept];
				values[kept++] = value;
			}
		}
		count = kept;
	}
	return values[0];
}

void close_if_open(int fd)
{
	if (fd >= 0)
		close(fd);
}

size_t array_upper_bound(const void *items, size_t count, size_t size, const void *key,
			 int (*order)(const void *, const void *))
{
	size_t low = 0, high = count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (order(items + middle * size, key) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

__u64 timespec_ns(struct timespec time)
{
	return time.tv_sec * SEC + time.tv_nsec;
}

__u64 monotonic_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return timespec_ns(now);
}
