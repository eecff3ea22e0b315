// SPDX-License-Identifier: GPL-2.0
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "lib/util.h"
#include "capture/provisional.h"

/* More than the module's stitchers can hold at once. */
#define MAX_BYTES	(256UL << 20)

static int by_id(const void *a, const void *b)
{
	return compare(((const struct sketch_sketch *)a)->id,
		       ((const struct sketch_sketch *)b)->id);
}

bool provisional_hold(struct provisional *held, const void *record, size_t size)
{
	struct sketch_sketch *copy, **place;

	if (held->bytes + size > MAX_BYTES)
		return false;
	copy = memcpy(must_alloc(size), record, size);
	place = must_have(tsearch(copy, &held->tree, by_id));
	if (*place != copy) {
		free(copy);
		return false;
	}
	held->bytes += size;
	return true;
}

struct sketch_sketch *provisional_take(struct provisional *held, __u64 id)
{
	struct sketch_sketch **place =
		tfind(&(struct sketch_sketch){ .id = id }, &held->tree, by_id);
	struct sketch_sketch *record = place ? *place : NULL;

	if (record) {
		tdelete(record, &held->tree, by_id);
		held->bytes -= record->header.size;
	}
	return record;
}

struct sketch_sketch *provisional_take_any(struct provisional *held)
{
	return held->tree ? provisional_take(held, (*(struct sketch_sketch **)held->tree)->id) :
			    NULL;
}
