/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The members of a sketch are its slices and waits, in a list drawn from the stitcher's
 * pool. Most sketches finish while their records are still in the rings, so a member
 * points at its record, and copies it only if the sketch outlasts the pass.
 */
#ifndef SKE_ENGINE_MEMBERS_H
#define SKE_ENGINE_MEMBERS_H

#include "ring.h"

struct ske_member {
	struct ske_member *next;
	union {
		const struct sketch_header *header;
		const struct sketch_slice *slice;
		const struct sketch_wait *wait;
	};
	unsigned long stage;
	union {
		struct sketch_slice slice;
		struct sketch_wait wait;
		struct ske_verdict verdict;
	} copy;
};

static inline bool ske_member_is_slice(const struct ske_member *member)
{
	return member->header->type == SKETCH_REC_SLICE;
}

/* The number of requests that the slice read from connections. */
static __always_inline u32 ske_slice_calls(const struct sketch_slice *slice)
{
	if (unlikely(slice->header.flags & SKETCH_SLICE_FOLDED))
		return slice->object;
	return !!(slice->header.flags & SKETCH_SLICE_REQUEST);
}

/* Copy the records out of the rings. Uncopied members are all at the front of the list. */
static inline void ske_members_keep(struct ske_member *member)
{
	for (; member && member->slice != &member->copy.slice; member = member->next) {
		if (ske_member_is_slice(member))
			ske_slice_copy(&member->copy.slice, member->slice, member->header->size);
		else
			member->copy.wait = *member->wait;
		member->slice = &member->copy.slice;
	}
}

static inline void ske_members_free(struct ske_member **pool, struct ske_member *members)
{
	struct ske_member *last = members;

	if (!members)
		return;
	while (last->next)
		last = last->next;
	last->next = *pool;
	*pool = members;
}

static inline u32 ske_sketch_size(const struct ske_member *members)
{
	u32 size = sizeof(struct sketch_sketch);

	for (; members; members = members->next)
		size += members->header->size;
	return size;
}

/* Records are a few words long, which is too short for memcpy() to pay. Returns the end. */
static __always_inline void *ske_words_copy(void *to, const void *from, unsigned long size)
{
	const u64 *source = from;
	u64 *target = to;
	unsigned long i;

#pragma GCC unroll 8
	for (i = 0; i < size / 8; i++)
		target[i] = READ_ONCE(source[i]);
	return to + size;
}

/* @size is ske_sketch_size(). Unused stages are uninitialized stack, and must not leak. */
static inline void ske_sketch_write(struct sketch_sketch *to, u32 size,
				    const struct sketch_sketch *sketch,
				    const struct ske_member *members)
{
	void *end = to + 1;
	unsigned long i;

	memcpy(to, sketch, offsetof(struct sketch_sketch, stages));
	to->header.size = size;
#pragma GCC unroll 8
	for (i = 0; i < SKETCH_MAX_TIERS; i++)
		to->stages[i] = i < sketch->nr_stages ? sketch->stages[i] : (struct sketch_stage){};
	for (; members; members = members->next)
		end = ske_words_copy(end, members->header, members->header->size);
}

#endif
