/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The table of pipes, queues and connections, and the messages in flight on
 * them. An object is used under its own lock, and only from system call probes,
 * which no other user of that lock can interrupt. It is found through an index that
 * is written only when objects come and go. A set's lock is taken before an object's.
 */
#ifndef SKE_ENGINE_OBJECTS_H
#define SKE_ENGINE_OBJECTS_H

#include "futexes.h"

#define SKE_INLINE_MESSAGES	2
#define SKE_BACKLOG_MESSAGES	512
#define SKE_OBJECT_WAYS		7

/* Lent to a channel while it has many unread messages. */
struct ske_backlog {
	struct ske_message messages[SKE_BACKLOG_MESSAGES];
	int taken;
	char padding[60];
};

#define SKE_MAX_BEHIND		255
/* A call that is missed as the probes come on can spoil the next exchange too. */
#define SKE_RESUMED_READS	3

/*
 * Pipes, futexes and socket pairs have no client or server, and tracing can resume in
 * mid-exchange. So each remembers, through a pause, what it carried last.
 */
enum ske_traffic {
	SKE_TRAFFIC_STARTS,	/* the first message of a sketch; or nothing is known */
	SKE_TRAFFIC_JOBS,	/* work that its sender had taken */
	SKE_TRAFFIC_ANSWERS,	/* the same, back to the root */
};

static __always_inline enum ske_traffic ske_traffic_of(const struct ske_context *ctx, u32 reader)
{
	if (!ctx->depth)
		return SKE_TRAFFIC_STARTS;
	return ctx->root == reader ? SKE_TRAFFIC_ANSWERS : SKE_TRAFFIC_JOBS;
}

/* One direction. A message covers the positions from its start to the next one's. */
struct ske_channel {
	struct ske_message *messages;
	u32 head, tail, mask;
	u32 produced, consumed;
	u16 writers;		/* between sys_enter and sys_exit */
	bool synced;		/* our count of the unread is the kernel's */
	bool overlapped;	/* the order of the writers in flight is unknown */
	u8 behind;		/* reads since an overtaken reader should have returned */
	u8 shared : 1;		/* more than one thread has read it */
	u8 resumed : 2;		/* reads for which @traffic holds, unless one bears it out */
	u8 traffic : 2;		/* enum ske_traffic, from before that pause */
	u8 has_traffic : 1;	/* it is kept from the first pause on, so one bad start misleads no other */
	u16 reader_tier;
	u32 epoch;		/* changes when the writer in flight is written off */
	u32 in_flight;		/* how much that writer sends, or 0 if unknown */
	u32 reader_tid;
	struct ske_message embedded[SKE_INLINE_MESSAGES];
};

#define SKE_CALL_REQUEST_SENT	0x001	/* the asker has sent, and read nothing since */
#define SKE_CALL_READING_REPLY	0x002	/* ... and has begun to read the reply */
#define SKE_CALL_FROM_ROOT	0x004
#define SKE_CALL_REPLY_PENDING	0x008	/* the server has read, and sent nothing since */
#define SKE_CALL_REPLYING	0x010
#define SKE_CALL_REMOTE		0x020	/* nobody that we saw sent the request */
#define SKE_CALL_CONNECTING	0x040	/* @client_ctx made the connection */
#define SKE_CALL_DEFERRED	0x080	/* @client_ctx is a sketch of its own, for the linker to place */
#define SKE_CALL_CLOSED		0x100	/* shifted by the side */
#define SKE_CALL_DUE		0x400	/* it has a server, which left no earlier request unanswered */
#define SKE_CALL_RESUMED	0x800	/* @client_side is from before a pause */

/* How far a new connection is through what may be a TLS handshake; see handshake.c. */
struct ske_handshake {
	u64 hello;		/* the sketch of the first exchange, which is kept waiting */
	u32 start;		/* where the latest request began */
	u32 reply_start;	/* where the first reply began */
	bool is_tls;
	u8 flights;		/* 1 and the requests so far; 0: it is over, or was not seen */
};

/* The request that a connection is carrying. */
struct ske_call {
	struct ske_context client_ctx;
	struct ske_context server_ctx;
	u64 asked_ns, request_ns;
	u64 open_reply;		/* the sketch whose reply may have further pieces */
	u64 accepted;		/* the sketch that accept joined or made */
	u32 accept_token;
	u32 server_tid;
	u32 identity[2];	/* 0: that side has not been seen */
	u32 request_start;	/* where the request began */
	u32 input;		/* the asker's latest, when it asked */
	u16 state;
	u16 remote_tier;	/* of a server that is not traced, or 0 */
	u8 client_side, server_side;	/* sides */
	u8 pieces;		/* of the request, that came apart from each other */
	u8 usual_pieces;	/* of the last request that had any */
	u8 overlaps;		/* the evidence that it carries several requests at once */
	struct ske_handshake handshake;
	char padding[24];
};

struct ske_object {
	u64 used_ns;
	u64 key;		/* 0: free */
	ske_spinlock lock;
	struct ske_channel channels[2];	/* by the side that writes */
	struct ske_call call;
};

_Static_assert(sizeof(struct ske_object) % 64 == 0, "objects must not share cache lines");

/* One cache line of the index. There is a set for each object, so hardly any is ever full. */
struct ske_object_set {
	struct ske_object_way {
		u32 tag;	/* the low half of the key; 0: free */
		u32 offset;	/* of the object, in bytes */
	} ways[SKE_OBJECT_WAYS];
	union {
		ske_spinlock lock;	/* for adding; a way is freed under its object's lock */
		u64 whole_line;
	};
};

#define SKE_SERVICES	1024

/* A process that reads requests as a server; see service.h. Every CPU writes it, with no lock. */
struct ske_service {
	u64 served_ns;		/* roughly when it last read one */
	u64 reports_until_ns;	/* to the linker; 0 if it never has */
	u32 tgid;
	u16 tls_port;		/* see handshake.c */
	u8 tls_credit;
	u8 trial;		/* answers left, after which it stops reporting if it has made no call */
};

struct ske_objects {
	struct ske_object_set *sets;
	struct ske_object *objects;
	struct ske_backlog *backlogs;
	u32 size, mask, nr_backlogs;
	/* How many bytes a pipe holds right now, or -1. May be NULL. */
	long (*count_unread)(const struct ske_ref *ref);
	/* The tier of the server that @ref leads to, which is not traced. May be NULL. */
	u16 (*name_peer)(struct ske_cpu *cpu, const struct ske_ref *ref);
	char padding[8];
	/* These outlast a reset, as the programs do. */
	struct ske_futexes futexes;
	struct ske_service services[SKE_SERVICES];
};

struct ske_objects *ske_objects_create(u32 size);
void ske_objects_destroy(struct ske_objects *objects);
void ske_objects_reset(struct ske_objects *objects);
struct ske_object *ske_object_insert(struct ske_cpu *cpu, u64 key);
bool ske_object_clear(struct ske_cpu *cpu, struct ske_object *object);
bool ske_object_remove(struct ske_cpu *cpu, struct ske_object *object);

static __always_inline struct ske_object_set *ske_object_set(const struct ske_objects *objects,
							     u64 key)
{
	return &objects->sets[(u32)(key >> 32) & objects->mask];
}

static __always_inline struct ske_object *ske_object_at(const struct ske_objects *objects,
							const struct ske_object_way *way)
{
	return (struct ske_object *)((char *)objects->objects + READ_ONCE(way->offset));
}

static __always_inline void ske_object_put(struct ske_object *object)
{
	ske_spin_unlock(&object->lock);
}

/* Find or make the object for @key, and lock it. Only its own key confirms what the index says. */
static __always_inline struct ske_object *ske_object_get(struct ske_cpu *cpu, u64 key)
{
	const struct ske_objects *objects = cpu->objects;
	const struct ske_object_set *set = ske_object_set(objects, key);
	const struct ske_object_way *way = set->ways;
	struct ske_object *object;

	while (unlikely(READ_ONCE(way->tag) != (u32)key))
		if (++way == set->ways + SKE_OBJECT_WAYS)
			return ske_object_insert(cpu, key);
	object = ske_object_at(objects, way);
	ske_spin_lock(&object->lock);
	if (likely(object->key == key))
		return object;
	ske_object_put(object);
	return ske_object_insert(cpu, key);
}

/* Has the request behind @ctx all of @state? Takes no lock: a stale answer costs one edge. */
static inline bool ske_context_has_state(const struct ske_objects *objects,
					 const struct ske_context *ctx, u16 state)
{
	const struct ske_call *call;

	if (!(ctx->flags & SKE_CTX_EXPLICIT))
		return false;
	call = &objects->objects[ctx->origin].call;
	return (READ_ONCE(call->state) & state) == state &&
	       READ_ONCE(call->server_ctx.sketch) == ctx->sketch;
}

static inline bool ske_context_reply_pending(const struct ske_objects *objects,
					     const struct ske_context *ctx)
{
	return ske_context_has_state(objects, ctx, SKE_CALL_REPLY_PENDING);
}

#endif
