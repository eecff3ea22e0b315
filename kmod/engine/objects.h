/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The table of pipes, queues and connections, and the messages in flight on
 * them. An object is used under its own lock, and only from system call probes,
 * which no other user of that lock can interrupt. It is found through an index that
 * is written only when objects come and go. A set's lock is taken before an object's.
 */
#ifndef SK_ENGINE_OBJECTS_H
#define SK_ENGINE_OBJECTS_H

#include "futexes.h"

#define SK_INLINE_MESSAGES	2
#define SK_BACKLOG_MESSAGES	512
#define SK_OBJECT_WAYS		7

/* Lent to a channel while it has many unread messages. */
struct sk_backlog {
	struct sk_message messages[SK_BACKLOG_MESSAGES];
	int taken;
	char apart[60];
};

#define SK_MAX_BEHIND		255

/* One direction. A message covers the positions from its start to the next one's. */
struct sk_channel {
	struct sk_message *messages;
	u32 head, tail, mask;
	u32 produced, consumed;
	u16 writers;		/* between sys_enter and sys_exit */
	bool synced;		/* our count of the unread is the kernel's */
	bool overlapped;	/* the order of the writers in flight is unknown */
	u8 behind;		/* reads since an overtaken reader should have returned */
	u8 shared : 1;		/* more than one thread has read it */
	u8 old_job : 1;		/* the last send was part of a job from before tracing stopped */
	u16 reader_tier;
	u32 epoch;		/* changes when the writer in flight is written off */
	u32 in_flight;		/* how much that writer sends, or 0 if unknown */
	u32 reader_tid;
	struct sk_message few[SK_INLINE_MESSAGES];
};

#define SK_CALL_ASKED		0x001	/* the asker has sent, and read nothing since */
#define SK_CALL_ANSWERING	0x002	/* ... and has begun to read the reply */
#define SK_CALL_FROM_ROOT	0x004
#define SK_CALL_OWED		0x008	/* the server has read, and sent nothing since */
#define SK_CALL_REPLYING	0x010
#define SK_CALL_REMOTE		0x020	/* nobody that we saw sent the request */
#define SK_CALL_CONNECTING	0x040	/* @asking made the connection */
#define SK_CALL_CLOSED		0x100	/* shifted by the side */

/* The request that a connection is carrying. */
struct sk_call {
	struct sk_context asking;
	struct sk_context owed;
	u64 asked_ns, owed_ns;
	u64 lingering;		/* the sketch whose reply may have further pieces */
	u64 accepted;		/* the sketch that accept joined or made */
	u32 accept_token;
	u32 owed_tid;
	u32 identity[2];	/* 0: that side has not been seen */
	u16 state;
	u8 asker, server;	/* sides */
};

struct sk_object {
	u64 used_ns;
	u64 key;		/* 0: free */
	sk_spinlock lock;
	struct sk_channel channels[2];	/* by the side that writes */
	struct sk_call call;
};

_Static_assert(sizeof(struct sk_object) % 64 == 0, "objects must not share cache lines");

/* One cache line of the index. There is a set for each object, so hardly any is ever full. */
struct sk_object_set {
	struct sk_object_way {
		u32 tag;	/* the low half of the key; 0: free */
		u32 offset;	/* of the object, in bytes */
	} ways[SK_OBJECT_WAYS];
	union {
		sk_spinlock lock;	/* for adding; a way is freed under its object's lock */
		u64 whole_line;
	};
};

struct sk_objects {
	struct sk_object_set *sets;
	struct sk_object *objects;
	struct sk_backlog *backlogs;
	u32 size, mask, nr_backlogs;
	/* How many bytes a pipe holds right now, or -1. May be NULL. */
	long (*count_unread)(const struct sk_ref *ref);
	char apart[16];
	struct sk_futexes futexes;	/* outlast a reset, as the programs do */
};

struct sk_objects *sk_objects_create(u32 size);
void sk_objects_destroy(struct sk_objects *objects);
void sk_objects_reset(struct sk_objects *objects);
struct sk_object *sk_object_insert(struct sk_cpu *cpu, u64 key);
bool sk_object_clear(struct sk_cpu *cpu, struct sk_object *object);
bool sk_object_remove(struct sk_cpu *cpu, struct sk_object *object);

static __always_inline struct sk_object_set *sk_object_set(const struct sk_objects *objects, u64 key)
{
	return &objects->sets[(u32)(key >> 32) & objects->mask];
}

static __always_inline struct sk_object *sk_object_at(const struct sk_objects *objects,
						      const struct sk_object_way *way)
{
	return (struct sk_object *)((char *)objects->objects + READ_ONCE(way->offset));
}

static __always_inline void sk_object_put(struct sk_object *object)
{
	sk_spin_unlock(&object->lock);
}

/* Find or make the object for @key, and lock it. Only its own key confirms what the index says. */
static __always_inline struct sk_object *sk_object_get(struct sk_cpu *cpu, u64 key)
{
	const struct sk_objects *objects = cpu->objects;
	const struct sk_object_set *set = sk_object_set(objects, key);
	const struct sk_object_way *way = set->ways;
	struct sk_object *object;

	while (unlikely(READ_ONCE(way->tag) != (u32)key))
		if (++way == set->ways + SK_OBJECT_WAYS)
			return sk_object_insert(cpu, key);
	object = sk_object_at(objects, way);
	sk_spin_lock(&object->lock);
	if (likely(object->key == key))
		return object;
	sk_object_put(object);
	return sk_object_insert(cpu, key);
}

/* Is the request behind @ctx still unanswered? Takes no lock: a stale answer costs one edge. */
static inline bool sk_context_is_owed(const struct sk_objects *objects,
				      const struct sk_context *ctx)
{
	const struct sk_call *call;

	if (!(ctx->flags & SK_CTX_EXPLICIT))
		return false;
	call = &objects->objects[ctx->origin].call;
	return (READ_ONCE(call->state) & SK_CALL_OWED) && READ_ONCE(call->owed.sketch) == ctx->sketch;
}

#endif
