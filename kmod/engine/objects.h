/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The object table; see objects.c. An object is used under its own lock, and only from
 * syscall probes, which no other user of that lock can interrupt. A set's lock is taken
 * before an object's.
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
/* A syscall that is missed while the probes attach can spoil the next exchange too. */
#define SKE_RESUMED_READS	3

/*
 * Pipes, futexes and socket pairs have no client or server, and tracing can resume in
 * the middle of an exchange. So each remembers across a pause what kind of message it
 * carried last.
 */
enum ske_traffic {
	SKE_TRAFFIC_STARTS,	/* the first message of a sketch, or unknown */
	SKE_TRAFFIC_JOBS,	/* work that the sender passes on */
	SKE_TRAFFIC_ANSWERS,	/* work that returns to the root */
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
	bool synced;		/* our count of unread data matches the kernel's */
	bool overlapped;	/* the order of the writers in flight is unknown */
	u8 behind;		/* reads since an overtaken reader should have returned */
	u8 shared : 1;		/* more than one thread has read it */
	u8 resumed : 2;		/* reads left for which @traffic is trusted */
	u8 traffic : 2;		/* enum ske_traffic, from before the pause */
	u8 has_traffic : 1;	/* @traffic was set at the first pause, and is kept */
	u16 reader_tier;
	u32 epoch;		/* changes when a send in flight is taken as complete */
	u32 in_flight;		/* the length of that send, or 0 if unknown */
	u32 reader_tid;
	struct ske_message embedded[SKE_INLINE_MESSAGES];
};

#define SKE_CALL_REQUEST_SENT	0x001	/* the client has sent, and read nothing since */
#define SKE_CALL_READING_REPLY	0x002	/* the client has begun to read the reply */
#define SKE_CALL_FROM_ROOT	0x004
#define SKE_CALL_REPLY_PENDING	0x008	/* the server has read, and sent nothing since */
#define SKE_CALL_REPLYING	0x010
#define SKE_CALL_REMOTE		0x020	/* the request's sender was not seen */
#define SKE_CALL_CONNECTING	0x040	/* @client_ctx made it, or read its greeting */
#define SKE_CALL_DEFERRED	0x080	/* @client_ctx is a deferred call */
#define SKE_CALL_CLOSED		0x100	/* shifted by the side */
#define SKE_CALL_DUE		0x400	/* a real server, with no earlier request unanswered */
#define SKE_CALL_RESUMED	0x800	/* @client_side is from before a pause */

/* In @asked_ns: the connection was seen to begin, and has had no request. */
#define SKE_NEVER_ASKED		1

/* How far a new connection is through what may be a TLS handshake; see handshake.c. */
struct ske_handshake {
	u64 hello;		/* sketch of the first exchange, kept open */
	u32 start;		/* where the latest request began */
	u32 reply_start;	/* where the first reply began */
	bool is_tls;
	u8 flights;		/* 1 + requests so far; 0 if over or not seen */
};

/* The request that a connection is carrying. */
struct ske_call {
	struct ske_context client_ctx;
	struct ske_context server_ctx;
	u64 asked_ns, request_ns;
	u64 open_reply;		/* sketch whose reply may have more pieces */
	u64 accepted;		/* the sketch that accept joined or made */
	u32 accept_token;
	u32 server_tid;
	u32 identity[2];	/* 0: that side has not been seen */
	u32 request_start;	/* where the request began */
	u32 input;		/* the client's latest input when it sent */
	u16 state;
	u16 remote_tier;	/* of a server that is not traced, or 0 */
	u8 client_side, server_side;
	u8 pieces;		/* separately read pieces of this request */
	u8 usual_pieces;	/* @pieces of the last request that had any */
	u8 overlaps;		/* score; see SKE_OVERLAP_WEIGHT */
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
		ske_spinlock lock;	/* for insertion; removal needs the object's lock */
		u64 whole_line;
	};
};

#define SKE_SERVICES	1024

/* A process that reads requests as a server; see service.c. Every CPU writes it, with no lock. */
struct ske_service {
	u64 served_ns;		/* roughly when it last read a request */
	u64 reports_until_ns;	/* when its reports to the linker end; 0: never began */
	u32 tgid;
	u16 tls_port;		/* see handshake.c */
	u8 tls_credit;
	u8 trial;		/* answers left until reports stop, unless it defers a call */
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
	/* These survive a reset, since they describe programs that keep running. */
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

/* Find or create the object for @key, and lock it. The lockless index is only a hint. */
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

/* Has the request of @ctx all the bits of @state? Lockless; a stale result costs one link. */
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
