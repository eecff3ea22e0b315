// SPDX-License-Identifier: GPL-2.0
/*
 * Matches reads to writes by their position in the stream, which works whether or not
 * the reader slept. A channel queues one message per send, with the sender's context
 * and the position of its first byte. A message is queued when the send begins, because
 * the reader can return before the writer does.
 *
 * TCP supplies sequence numbers. For other objects the channel counts bytes or
 * datagrams, and resynchronizes whenever the object is empty. Positions wrap, and are
 * compared by difference.
 *
 * This file has the slow paths: backlogs, merged messages and lost counts. The caller
 * holds the object's lock.
 */
#include "channel.h"

#define BACKLOG_TRIES	16

void ske_channel_init(struct ske_channel *channel)
{
	channel->messages = channel->embedded;
	channel->mask = SKE_INLINE_MESSAGES - 1;
	channel->head = 0;
	channel->tail = 0;
	channel->produced = 0;
	channel->consumed = 0;
	channel->writers = 0;
	channel->synced = false;
	channel->overlapped = false;
	channel->behind = 0;
	channel->shared = false;
	channel->resumed = 0;
	channel->traffic = SKE_TRAFFIC_STARTS;
	channel->reader_tier = SKETCH_TIER_NONE;
	channel->reader_tid = 0;
}

static void move_messages(struct ske_channel *channel, struct ske_message *to, u32 count)
{
	struct ske_message *from = channel->messages;
	u32 i;

	for (i = channel->tail; i != channel->head; i++)
		to[i & (count - 1)] = from[i & channel->mask];
	channel->messages = to;
	channel->mask = count - 1;
	if (from != channel->embedded)
		ske_store_release(&((struct ske_backlog *)from)->taken, 0);
}

/* Borrow a backlog from the shared pool. The search is bounded, as it runs in a probe. */
static bool grow(struct ske_cpu *cpu, struct ske_channel *channel)
{
	struct ske_objects *objects = cpu->objects;
	u32 first = ske_hash64((unsigned long)channel) >> 40, i;

	if (channel->messages != channel->embedded)
		return false;
	for (i = 0; i < BACKLOG_TRIES; i++) {
		struct ske_backlog *backlog =
			&objects->backlogs[(first + i) & (objects->nr_backlogs - 1)];

		if (!READ_ONCE(backlog->taken) && !cmpxchg(&backlog->taken, 0, 1)) {
			move_messages(channel, backlog->messages, SKE_BACKLOG_MESSAGES);
			return true;
		}
	}
	return false;
}

/* Return the backlog once the messages fit inline. A simple channel never has a backlog. */
void ske_channel_shrink(struct ske_channel *channel)
{
	if (channel->messages != channel->embedded && channel->head - channel->tail <= 1)
		move_messages(channel, channel->embedded, SKE_INLINE_MESSAGES);
}

/* The slow path of ske_channel_publish(). */
struct ske_message *ske_channel_append(struct ske_cpu *cpu, struct ske_channel *channel,
				       bool linked)
{
	u32 used = channel->head - channel->tail;
	struct ske_message *m;

	if (!used || (used == 1 && ske_channel_has_read(channel, ske_channel_newest(channel)))) {
		used = 0;
		channel->head = 0;
		channel->tail = 0;
		ske_channel_shrink(channel);
	}
	if (used && !linked && !ske_channel_newest(channel)->ctx.sketch)
		return NULL;
	/* The last slot is reserved for an end marker. */
	if (used >= channel->mask && linked && !grow(cpu, channel)) {
		cpu->counters[SKE_FOLDED_MESSAGES]++;
		linked = false;
	}
	if (used > channel->mask)
		return NULL;
	m = ske_channel_at(channel, channel->head++);
	m->start = channel->produced;
	if (linked)
		return m;
	*m = (struct ske_message){ .start = channel->produced };
	return NULL;
}

/* Drop the messages that the reader has passed. Returns the first remaining one. */
struct ske_message *ske_channel_seek(struct ske_cpu *cpu, struct ske_channel *channel)
{
	while (channel->head - channel->tail > 1 &&
	       (s32)(ske_channel_at(channel, channel->tail + 1)->start - channel->consumed) <= 0)
		ske_channel_forget(cpu, ske_channel_at(channel, channel->tail++));
	ske_channel_shrink(channel);
	return ske_channel_at(channel, channel->tail);
}

/* The message will never open a slice, so take it out of its sketch's balance. */
void ske_channel_forget(struct ske_cpu *cpu, struct ske_message *m)
{
	if (ske_message_is_fresh(m))
		ske_cpu_release(cpu, m->ctx.sketch, -m->ctx.slice, 0);
	m->ctx.sketch = 0;
}

/* Forget every message. Returns whether any was unread. */
bool ske_channel_flush(struct ske_cpu *cpu, struct ske_channel *channel)
{
	bool unread = false;

	for (; channel->tail != channel->head; channel->tail++) {
		unread |= ske_message_is_fresh(ske_channel_at(channel, channel->tail));
		ske_channel_forget(cpu, ske_channel_at(channel, channel->tail));
	}
	ske_channel_shrink(channel);
	return unread;
}

/*
 * A send begins while another is in flight. Often the reader preempted the earlier
 * writer and has read all its data; that send is then taken as complete. Otherwise the
 * order of the two is unknown, and neither is linked. Returns whether the new send is
 * now the only one.
 */
bool ske_channel_resolve_overlap(struct ske_cpu *cpu, struct ske_channel *channel)
{
	if (channel->overlapped)
		return false;
	if (channel->in_flight &&
	    (s32)(channel->consumed - channel->produced) >= (s32)channel->in_flight) {
		channel->produced += channel->in_flight;
		channel->writers = 0;
		channel->epoch++;
		return true;
	}
	if (ske_message_is_fresh(ske_channel_newest(channel)))
		ske_channel_forget(cpu, ske_channel_newest(channel));
	channel->overlapped = true;
	return false;
}

/* The count is unknown, or says that nothing is unread. It is right only if the object is empty. */
void ske_channel_check(struct ske_cpu *cpu, struct ske_channel *channel, const struct ske_ref *ref)
{
	ske_channel_flush(cpu, channel);
	channel->consumed = channel->produced;
	channel->synced = ske_ref_is_empty(ref);
}

/* A read ended at @end. Later messages that it reached are merged into the first. */
void ske_channel_merge(struct ske_cpu *cpu, struct ske_channel *channel, u32 end)
{
	while (channel->head - channel->tail > 1) {
		struct ske_message *first = ske_channel_at(channel, channel->tail);
		struct ske_message *next = ske_channel_at(channel, channel->tail + 1);

		if ((s32)(next->start - end) > 0)
			break;
		if (next->start != end) {
			if (ske_message_is_fresh(next))
				cpu->counters[SKE_MERGED]++;
			ske_channel_forget(cpu, next);
			/* A read of the remainder extends the same slice. */
			if (first->ctx.flags & SKE_CTX_TAKEN)
				next->ctx = first->ctx;
		}
		ske_channel_forget(cpu, first);
		channel->tail++;
	}
	ske_channel_shrink(channel);
}
