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

/* Writes ske_sketch_size() bytes. Unused stages are uninitialized stack, and must not leak. */
static inline void ske_sketch_write(const struct sketch_sketch *sketch,
				    const struct ske_member *members,
				    void (*write)(void *data, const void *bytes, size_t size),
				    void *data)
{
	struct sketch_sketch clean = {};

	memcpy(&clean, sketch,
	       offsetof(struct sketch_sketch, stages) +
		       sketch->nr_stages * sizeof(*sketch->stages));
	clean.header.size = ske_sketch_size(members);
	write(data, &clean, sizeof(clean));
	for (; members; members = members->next)
		write(data, members->header, members->header->size);
}

#endif
