/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The single-producer, single-consumer ring from one CPU to one stitcher, and its
 * internal record types. The writer never waits: a record that does not fit is dropped.
 * A record near the end runs on into spare room instead of wrapping, so the reader can
 * use every record in place.
 */
#ifndef SKE_ENGINE_RING_H
#define SKE_ENGINE_RING_H

#include "shim.h"

#define SKE_RING_SPARE	sizeof(struct sketch_slice)

/* Adjusts a sketch's balance, open replies or marks, where no slice can carry the change. */
#define SKE_REC_RELEASE	0x100

struct ske_release {
	struct sketch_header header;
	u64 sketch;
	u32 balance;
	s16 open_replies;
	u16 marks;		/* SKE_MARK_* */
};

/* Marks apply to a sketch as a whole. */
#define SKE_MARK_HANDSHAKE	0x01	/* part of a TLS handshake, and not a request */
#define SKE_MARK_HOUSEKEEPING	0x02	/* began with a wake-up inside a service */
#define SKE_MARK_MULTIPLEXED	0x04	/* began on a multiplexed connection */
#define SKE_MARK_UNCERTAIN	0x08
#define SKE_MARK_PROVISIONAL	0x10	/* was published to the stream unfinished */

/* The linker's decision on one slice. */
#define SKE_REC_VERDICT	0x103

struct ske_verdict {
	struct sketch_header header;	/* flags: SKETCH_SLICE_* to add */
	u64 sketch;
	u64 into;		/* the request that the call belongs to, or 0 */
	u64 until_ns;		/* with SKETCH_SLICE_ANSWER: when an unowned call ended */
	u32 slice;
	u32 parent;		/* 0 leaves the parent unchanged */
	u32 balance;		/* added to the sketch's balance on arrival */
	u16 from_tier;
};

/*
 * The sum of one thread's consecutive waits with the same cause, none of which delayed
 * a sketch. Used while the stream has no reader.
 */
#define SKE_REC_WAIT_SUM	0x101

union ske_cause {
	struct {
		u16 waker_tier;
		u8 kind, reason;
		u32 space;
	};
	u64 word;
};

struct ske_wait_sum {
	struct sketch_header header;
	u64 object;
	union ske_cause cause;
	u32 tiers;		/* behind_tier << 16 | the waiter's tier */
	u32 count;
	u64 wait_ns, max_wait_ns;
	u64 queued_ns, max_queued_ns;
};

struct ske_ring {
	/* Writer's cache line. Positions only grow, and are masked on use. */
	char *data;
	unsigned long mask;
	unsigned long head;
	unsigned long limit;	/* look at @tail again when @head would pass this */
	unsigned long drops;
	char padding[24];

	/* Reader's cache line. */
	unsigned long tail;
	unsigned long read;	/* records up to here are stitched, but still in use */
	unsigned long goal;
	unsigned long drops_seen;
	char pad[32];
};

static inline void *ske_ring_at(const struct ske_ring *ring, unsigned long position)
{
	return ring->data + (position & ring->mask);
}

/*
 * The ring must be empty. @bytes is a power of two and @data has SKE_RING_SPARE more,
 * or both are 0.
 */
static inline void ske_ring_set_memory(struct ske_ring *ring, char *data, size_t bytes)
{
	ring->data = data;
	ring->mask = bytes - 1;
	ring->limit = ring->head;
}

static inline void ske_ring_commit(struct ske_ring *ring, unsigned long size)
{
	ske_store_release(&ring->head, ring->head + size);
}

static __always_inline unsigned long ske_slice_size(const struct sketch_slice *slice)
{
	return offsetof(struct sketch_slice, nr_events) + 8 + (slice->nr_events & ~1UL) * 4;
}

/* This much is always copied, which includes three events. */
#define SKE_SLICE_COPIED	offsetof(struct sketch_slice, events[3])

/* Records are a few words long, which is too short for memcpy() to pay. */
static __always_inline void ske_slice_copy(struct sketch_slice *to, const struct sketch_slice *from,
					   unsigned long size)
{
	const u64 *source = (const u64 *)from;
	u64 *target = (u64 *)to;
	unsigned long i;

#pragma GCC unroll 32
	for (i = 0; i < SKE_SLICE_COPIED / 8; i++)
		target[i] = READ_ONCE(source[i]);
	for (; i * 8 < size; i++)
		target[i] = READ_ONCE(source[i]);
}

/* The part of a slice's account that a wait is charged to. */
static inline enum sketch_time ske_time_of_reason(enum sketch_reason reason)
{
	static const u8 times[SKETCH_REASONS] = {
		[SKETCH_WHY_EMPTY] = SKETCH_TIME_PEER,
		[SKETCH_WHY_FULL] = SKETCH_TIME_FULL,
		[SKETCH_WHY_LOCK] = SKETCH_TIME_LOCK,
		[SKETCH_WHY_IO] = SKETCH_TIME_IO,
		[SKETCH_WHY_SLEEP] = SKETCH_TIME_SLEEP,
		[SKETCH_WHY_CPU] = SKETCH_TIME_QUEUED,
		[SKETCH_WHY_MEMORY] = SKETCH_TIME_IO,
	};

	return times[reason];
}

#endif
