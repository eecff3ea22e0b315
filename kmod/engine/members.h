/* SPDX-License-Identifier: GPL-2.0 */
/* The slices and waits of a sketch, in a list drawn from a stitcher's pool. */
#ifndef SK_ENGINE_MEMBERS_H
#define SK_ENGINE_MEMBERS_H

#include "ring.h"

/* Most sketches are finished while their records are still in the rings, uncopied. */
struct sk_member {
	struct sk_member *next;
	union {
		const struct sketch_header *header;
		const struct sketch_slice *slice;
		const struct sketch_wait *wait;
	};
	unsigned long stage;
	union {
		struct sketch_slice slice;
		struct sketch_wait wait;
		struct sk_verdict verdict;
	} copy;
};

static inline bool sk_member_is_slice(const struct sk_member *member)
{
	return member->header->type == SKETCH_REC_SLICE;
}

/* How many requests on connections the slice took. */
static __always_inline u32 sk_slice_calls(const struct sketch_slice *slice)
{
	if (unlikely(slice->header.flags & SKETCH_SLICE_FOLDED))
		return slice->object;
	return !!(slice->header.flags & SKETCH_SLICE_REQUEST);
}

/* Copy the records out of the rings. New members are at the front. */
static inline void sk_members_keep(struct sk_member *member)
{
	for (; member && member->slice != &member->copy.slice; member = member->next) {
		if (sk_member_is_slice(member))
			sk_copy_slice(&member->copy.slice, member->slice, member->header->size);
		else
			member->copy.wait = *member->wait;
		member->slice = &member->copy.slice;
	}
}

static inline void sk_members_free(struct sk_member **pool, struct sk_member *members)
{
	struct sk_member *last = members;

	if (!members)
		return;
	while (last->next)
		last = last->next;
	last->next = *pool;
	*pool = members;
}

static inline u32 sk_sketch_size(const struct sk_member *members)
{
	u32 size = sizeof(struct sketch_sketch);

	for (; members; members = members->next)
		size += members->header->size;
	return size;
}

/* Writes sk_sketch_size() bytes. The engine leaves unused stages as they were: on its stack. */
static inline void sk_write_sketch(const struct sketch_sketch *sketch,
				   const struct sk_member *members,
				   void (*write)(void *data, const void *bytes, size_t size),
				   void *data)
{
	struct sketch_sketch clean = {};

	memcpy(&clean, sketch,
	       offsetof(struct sketch_sketch, stages) + sketch->nr_stages * sizeof(*sketch->stages));
	clean.header.size = sk_sketch_size(members);
	write(data, &clean, sizeof(clean));
	for (; members; members = members->next)
		write(data, members->header, members->header->size);
}

#endif
