/* SPDX-License-Identifier: GPL-2.0 */
/* A channel is one direction of a pipe or connection; see channel.c. These are the fast paths. */
#ifndef SKE_ENGINE_CHANNEL_H
#define SKE_ENGINE_CHANNEL_H

#include "objects.h"

void ske_channel_init(struct ske_channel *channel);
bool ske_channel_flush(struct ske_cpu *cpu, struct ske_channel *channel);
struct ske_message *ske_channel_append(struct ske_cpu *cpu, struct ske_channel *channel,
				       bool linked);
struct ske_message *ske_channel_seek(struct ske_cpu *cpu, struct ske_channel *channel);
void ske_channel_shrink(struct ske_channel *channel);
bool ske_channel_resolve_overlap(struct ske_cpu *cpu, struct ske_channel *channel);
void ske_channel_check(struct ske_cpu *cpu, struct ske_channel *channel, const struct ske_ref *ref);
void ske_channel_forget(struct ske_cpu *cpu, struct ske_message *m);
void ske_channel_merge(struct ske_cpu *cpu, struct ske_channel *channel, u32 end);

static inline struct ske_message *ske_channel_at(const struct ske_channel *channel, u32 index)
{
	return &channel->messages[index & channel->mask];
}

static inline struct ske_message *ske_channel_newest(const struct ske_channel *channel)
{
	return channel->head == channel->tail ? NULL : ske_channel_at(channel, channel->head - 1);
}

/* Most channels carry one message at a time, and keep reusing their first slot. */
static __always_inline bool ske_channel_is_simple(const struct ske_channel *channel)
{
	return channel->head == 1 && !channel->tail;
}

/* Has everything been read? @last is kept until the next send. */
static __always_inline bool ske_channel_has_read(const struct ske_channel *channel,
						 const struct ske_message *last)
{
	return channel->consumed == channel->produced && (last->ctx.flags & SKE_CTX_TAKEN);
}

/* Does @m belong to a sketch, and is it still unread? */
static inline bool ske_message_is_fresh(const struct ske_message *m)
{
	return m && m->ctx.sketch && !(m->ctx.flags & SKE_CTX_TAKEN);
}

/* The send of @op begins. Returns whether its position in the channel is known. */
static __always_inline bool ske_channel_begin(struct ske_cpu *cpu, struct ske_channel *channel,
					      struct ske_op *op)
{
	const struct ske_ref *ref = &op->out;
	bool alone = likely(!channel->writers) || ske_channel_resolve_overlap(cpu, channel);

	op->epoch = channel->epoch;
	channel->writers++;
	if (unlikely(!alone))
		return false;
	if (ref->flags & SKE_REF_SEQUENCED) {
		channel->produced = ref->position;
		channel->in_flight = 0;
		channel->synced = true;
		return true;
	}
	channel->in_flight = ref->flags & SKE_REF_DATAGRAM ? 1 : ref->position;
	if (likely(channel->synced) &&
	    (channel->consumed != channel->produced || likely(ske_ref_is_empty(ref))))
		return true;
	ske_channel_check(cpu, channel, ref);
	return channel->synced;
}

/*
 * Append a message for the caller to fill in. If the message cannot be @linked, it only
 * marks the end of the previous one, and NULL is returned.
 */
static __always_inline struct ske_message *ske_channel_publish(struct ske_cpu *cpu,
							       struct ske_channel *channel,
							       bool linked)
{
	struct ske_message *m = channel->embedded;

	/* As for every reply to an untraced client: the end is marked already. */
	if (!linked && ske_channel_is_simple(channel) && !m->ctx.sketch)
		return NULL;
	if (unlikely(!linked || !ske_channel_is_simple(channel) ||
		     !ske_channel_has_read(channel, m)))
		return ske_channel_append(cpu, channel, linked);
	m->start = channel->produced;
	return m;
}

static __always_inline void ske_channel_end(struct ske_channel *channel, const struct ske_op *op,
					    u32 length)
{
	if (unlikely(op->epoch != channel->epoch))
		return;
	/* The object was evicted and created again during the send. */
	if (unlikely(!channel->writers)) {
		channel->synced = false;
		return;
	}
	channel->produced += length;
	if (likely(!--channel->writers))
		channel->overlapped = false;
}

/*
 * A read has returned @length units. Returns the message that contains the first unit,
 * or NULL. The caller must follow up with ske_channel_consume().
 */
static __always_inline struct ske_message *ske_channel_match(struct ske_cpu *cpu,
							     struct ske_channel *channel,
							     const struct ske_ref *ref, u32 length)
{
	struct ske_message *m;
	s32 unread;

	if (ref->flags & SKE_REF_SEQUENCED)
		channel->consumed = ref->position;
	unread = channel->produced - channel->consumed;
	if (!channel->writers) {
		if (unlikely(unread <= 0))
			return NULL;
		/* The socket is empty, so the rest was dropped or read by an unseen reader. */
		if (unlikely((u32)unread > length) &&
		    (ref->flags & (SKE_REF_CONNECTION | SKE_REF_SEQUENCED)) == SKE_REF_CONNECTION &&
		    ref->handle && ske_ref_is_empty(ref))
			channel->consumed = channel->produced - length;
	}
	if (likely(ske_channel_is_simple(channel)))
		m = channel->embedded;
	else if (channel->head != channel->tail)
		m = ske_channel_seek(cpu, channel);
	else
		return NULL;
	return (s32)(channel->consumed - m->start) >= 0 && m->ctx.sketch ? m : NULL;
}

static __always_inline void ske_channel_consume(struct ske_cpu *cpu, struct ske_channel *channel,
						u32 length)
{
	channel->consumed += length;
	if (unlikely(!ske_channel_is_simple(channel)) && channel->head != channel->tail)
		ske_channel_merge(cpu, channel, channel->consumed);
	/* More was read than was seen written. Resynchronize when the object is empty. */
	if (unlikely((s32)(channel->consumed - channel->produced) > 0) && !channel->writers)
		channel->synced = false;
}

#endif
