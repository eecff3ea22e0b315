/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Matches reads to writes by position, so that no wake-up is needed. A message
 * is published when its send begins, because the reader can return first.
 * Positions wrap, and are compared by difference.
 */
#ifndef SK_ENGINE_CHANNEL_H
#define SK_ENGINE_CHANNEL_H

#include "objects.h"

void sk_channel_init(struct sk_channel *channel);
bool sk_channel_flush(struct sk_cpu *cpu, struct sk_channel *channel);
struct sk_message *sk_channel_append(struct sk_cpu *cpu, struct sk_channel *channel, bool linked);
struct sk_message *sk_channel_seek(struct sk_cpu *cpu, struct sk_channel *channel);
void sk_channel_shrink(struct sk_channel *channel);
bool sk_channel_overtake(struct sk_cpu *cpu, struct sk_channel *channel);
void sk_channel_check(struct sk_cpu *cpu, struct sk_channel *channel, const struct sk_ref *ref);
void sk_channel_forget(struct sk_cpu *cpu, struct sk_message *m);
void sk_channel_swallow(struct sk_cpu *cpu, struct sk_channel *channel, u32 end);

static inline struct sk_message *sk_channel_at(const struct sk_channel *channel, u32 index)
{
	return &channel->messages[index & channel->mask];
}

static inline struct sk_message *sk_channel_newest(const struct sk_channel *channel)
{
	return channel->head == channel->tail ? NULL : sk_channel_at(channel, channel->head - 1);
}

/* Most channels carry one message at a time, and use their first place again and again. */
static __always_inline bool sk_channel_is_simple(const struct sk_channel *channel)
{
	return channel->head == 1 && !channel->tail;
}

/* Of messages that have been read, only the last may still be needed, until the next send. */
static __always_inline bool sk_channel_has_read(const struct sk_channel *channel,
						const struct sk_message *last)
{
	return channel->consumed == channel->produced && (last->ctx.flags & SK_CTX_TAKEN);
}

/* Is this a message of some sketch that nobody has begun to read? */
static inline bool sk_message_is_fresh(const struct sk_message *m)
{
	return m && m->ctx.sketch && !(m->ctx.flags & SK_CTX_TAKEN);
}

/* The send of @op begins. Returns whether its place in the channel is known. */
static __always_inline bool sk_channel_begin(struct sk_cpu *cpu, struct sk_channel *channel,
					     struct sk_op *op)
{
	const struct sk_ref *ref = &op->out;
	bool alone = likely(!channel->writers) || sk_channel_overtake(cpu, channel);

	op->epoch = channel->epoch;
	channel->writers++;
	if (unlikely(!alone))
		return false;
	if (ref->flags & SK_REF_SEQUENCED) {
		channel->produced = ref->position;
		channel->in_flight = 0;
		channel->synced = true;
		return true;
	}
	channel->in_flight = ref->flags & SK_REF_DATAGRAM ? 1 : ref->position;
	if (likely(channel->synced) &&
	    (channel->consumed != channel->produced || likely(sk_ref_is_empty(ref))))
		return true;
	sk_channel_check(cpu, channel, ref);
	return channel->synced;
}

/*
 * Add a message of no sketch, for the caller to fill. If it could not be linked
 * anyway, it only ends the one before, and NULL is returned.
 */
static __always_inline struct sk_message *sk_channel_publish(struct sk_cpu *cpu,
							     struct sk_channel *channel,
							     bool linked)
{
	struct sk_message *m = channel->few;

	if (unlikely(!linked || !sk_channel_is_simple(channel) || !sk_channel_has_read(channel, m)))
		return sk_channel_append(cpu, channel, linked);
	m->start = channel->produced;
	return m;
}

static __always_inline void sk_channel_end(struct sk_channel *channel, const struct sk_op *op,
					   u32 length)
{
	if (unlikely(op->epoch != channel->epoch))
		return;
	/* The object may have been evicted and made again meanwhile. */
	if (unlikely(!channel->writers)) {
		channel->synced = false;
		return;
	}
	channel->produced += length;
	if (likely(!--channel->writers))
		channel->overlapped = false;
}

/*
 * A read has returned @length units. Returns the message that holds the first,
 * or NULL. The caller deals with it, and then calls sk_channel_consume().
 */
static __always_inline struct sk_message *sk_channel_match(struct sk_cpu *cpu,
							   struct sk_channel *channel,
							   const struct sk_ref *ref, u32 length)
{
	struct sk_message *m;
	s32 unread;

	if (ref->flags & SK_REF_SEQUENCED)
		channel->consumed = ref->position;
	unread = channel->produced - channel->consumed;
	if (!channel->writers) {
		if (unlikely(unread <= 0))
			return NULL;
		/* The rest was dropped, or went to some reader that we did not see. */
		if (unlikely((u32)unread > length) &&
		    (ref->flags & (SK_REF_CONNECTION | SK_REF_SEQUENCED)) == SK_REF_CONNECTION &&
		    ref->handle && sk_ref_is_empty(ref))
			channel->consumed = channel->produced - length;
	}
	if (likely(sk_channel_is_simple(channel)))
		m = channel->few;
	else if (channel->head != channel->tail)
		m = sk_channel_seek(cpu, channel);
	else
		return NULL;
	return (s32)(channel->consumed - m->start) >= 0 && m->ctx.sketch ? m : NULL;
}

static __always_inline void sk_channel_consume(struct sk_cpu *cpu, struct sk_channel *channel,
					       u32 length)
{
	channel->consumed += length;
	if (unlikely(!sk_channel_is_simple(channel)) && channel->head != channel->tail)
		sk_channel_swallow(cpu, channel, channel->consumed);
	/* More was read than we saw written: count again from the next empty moment. */
	if (unlikely((s32)(channel->consumed - channel->produced) > 0) && !channel->writers)
		channel->synced = false;
}

#endif
