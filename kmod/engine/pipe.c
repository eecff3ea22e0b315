// SPDX-License-Identifier: GPL-2.0
/*
 * One-way objects: pipes, eventfds, System V queues and semaphores, and Unix datagram
 * sockets. Every write is a message that carries the writer's context. A read opens a
 * slice under the message that contains its first byte:
 *
 *   A writes 100 bytes for sketch 1    message at position 0
 *   B writes 50 bytes for sketch 2     message at position 100
 *   C reads 60 bytes                   C opens a slice in sketch 1
 *   C reads 90 bytes                   the slice goes on; B's message is merged
 *
 * If the order of concurrent writers or readers is unknown, their messages stay
 * unlinked. channel.c keeps the positions. Everything here runs in syscall probes,
 * under the object's lock.
 */
#include "channel.h"
#include "transfer.h"

static noinline void send_any(struct ske_cpu *cpu, struct ske_thread *t,
			      struct ske_channel *channel, u64 now)
{
	const struct ske_ref *ref = &t->op.out;
	struct ske_message *m;
	bool linked = !t->muted;

	if (unlikely(channel->resumed)) {
		/* A read may have been missed while the probes attached, so count afresh. */
		if (ref->handle && !channel->writers && ske_ref_is_empty(ref))
			channel->synced = false;
		/* This send finishes a job from before the pause, and starts no sketch. */
		if (channel->traffic && !ske_channel_newest(channel) &&
		    !ske_activity_has_work(&t->activity))
			linked = false;
	}
	linked &= ske_channel_begin(cpu, channel, &t->op);
	/* An eventfd may never be read, and one read takes all writes together. */
	if (unlikely(ref->kind == SKETCH_KIND_EVENTFD) &&
	    ske_message_is_fresh(ske_channel_newest(channel))) {
		ske_channel_flush(cpu, channel);
		cpu->counters[SKE_MERGED]++;
	}
	m = ske_channel_publish(cpu, channel, linked);
	if (likely(m)) {
		/* A splice has not read its input yet; see ske_pipe_relay(). */
		if (unlikely(t->op.type == SKE_OP_SPLICE))
			*m = (struct ske_message){ .start = m->start, .tid = t->tid };
		else
			ske_slice_send(cpu, t, m, SKE_CTX_INHERITED, ref, now);
	}
}

/* A send to op.out begins. Most are plain writes to a pipe whose last message has been read. */
ske_hot void ske_pipe_send(struct ske_cpu *cpu, struct ske_thread *t, u64 now)
{
	const struct ske_ref *ref = &t->op.out;
	struct ske_object *object = ske_object_get(cpu, ref->key);
	struct ske_channel *channel = &object->channels[0];

	object->used_ns = now;
	t->op.object = object;
	if (likely(t->op.type == SKE_OP_SEND && ref->kind == SKETCH_KIND_PIPE && !t->muted &&
		   !channel->writers && channel->synced && ske_channel_is_simple(channel) &&
		   ske_channel_has_read(channel, channel->embedded) && ske_ref_is_empty(ref))) {
		t->op.epoch = channel->epoch;
		channel->writers = 1;
		channel->in_flight = ref->position;
		channel->embedded->start = channel->produced;
		ske_slice_send(cpu, t, channel->embedded, SKE_CTX_INHERITED, ref, now);
	} else {
		send_any(cpu, t, channel, now);
	}
	ske_object_put(object);
}

/* A splice into a pipe has read its input. Put that context into its message, if still unread. */
void ske_pipe_relay(struct ske_cpu *cpu, struct ske_thread *t, u64 now)
{
	struct ske_object *object = ske_object_get(cpu, t->op.out.key);
	struct ske_channel *channel = &object->channels[0];
	struct ske_message *m = ske_channel_newest(channel);

	if (m && !m->ctx.sketch && m->tid == t->tid && !channel->overlapped &&
	    (s32)(m->start - channel->consumed) >= 0) {
		/* A root that splices its answer onward starts no new sketch. */
		if (t->run_time == SKETCH_TIME_AFTER)
			ske_context_inject(t, m, now);
		else
			ske_slice_send(cpu, t, m, SKE_CTX_INHERITED, &t->op.out, now);
	}
	ske_object_put(object);
}

/* The send moved no data, so take its message back. A sketch that it started is cancelled. */
static void retract(struct ske_cpu *cpu, struct ske_thread *t, struct ske_channel *channel)
{
	struct ske_message *m = ske_channel_newest(channel);

	if (!ske_message_is_fresh(m) || m->tid != t->tid || m->start != channel->produced)
		return;
	if (m->ctx.slice != t->ctx.slice) {
		ske_channel_forget(cpu, m);
	} else if (ske_activity_has_work(&t->activity)) {
		t->slice.balance -= m->ctx.slice;
		t->sends--;
	} else {
		t->slice.header.flags = 0;
		t->slice.balance = 0;
		t->slice.sketch = 0;
		t->ctx.sketch = 0;
	}
	channel->head--;
	ske_channel_shrink(channel);
}

/*
 * The fast path of ske_pipe_sent(), with no function calls. Returns false, having
 * changed nothing, if the slow path is needed.
 */
ske_hot bool ske_pipe_try_sent(struct ske_thread *t, u32 length)
{
	struct ske_object *object = t->op.object;

	if (unlikely(!length || !ske_spin_trylock(&object->lock)))
		return false;
	t->op.object = NULL;
	if (likely(object->key == t->op.out.key))
		ske_channel_end(&object->channels[0], &t->op, length);
	ske_object_put(object);
	return true;
}

/* The send has returned, having moved @length units. */
void ske_pipe_sent(struct ske_cpu *cpu, struct ske_thread *t, u32 length)
{
	struct ske_object *object = t->op.object;

	t->op.object = NULL;
	ske_spin_lock(&object->lock);
	if (likely(object->key == t->op.out.key)) {
		if (unlikely(!length))
			retract(cpu, t, &object->channels[0]);
		ske_channel_end(&object->channels[0], &t->op, length);
	}
	ske_object_put(object);
}

/* Resynchronize with an object that the probes cannot inspect. Returns the units read. */
static u32 align_opaque(struct ske_thread *t, struct ske_channel *channel, u32 length)
{
	struct ske_message *m = ske_channel_newest(channel);
	u32 i;

	if (!m)
		return length;
	if (t->op.in.kind == SKETCH_KIND_EVENTFD) {
		/* A read takes the whole count. */
		if (ske_message_is_fresh(m))
			channel->consumed = m->start;
		return 1;
	}
	/* The reader slept, so the queue was empty until the send that woke it. */
	for (i = channel->tail; t->unassigned.since && i != channel->head; i++) {
		m = ske_channel_at(channel, i);
		if (ske_message_is_fresh(m) && m->tid == t->wakeup.waker_tid &&
		    m->sent_ns <= t->wakeup.woken_ns)
			channel->consumed = m->start;
	}
	return length;
}

/*
 * A semaphore's count may predate every message, and a thread in mid-job uses a
 * semaphore as a resource. Returns whether this "down" brings the thread work.
 */
static noinline bool takes_work(struct ske_cpu *cpu, struct ske_thread *t,
				struct ske_channel *channel, struct ske_message *m)
{
	if (m && (!(t->op.flags & SKE_OPF_BUSY) || m->ctx.sketch == t->awaited))
		return true;
	if (m)
		ske_channel_forget(cpu, m);
	if (channel->consumed != channel->produced || channel->writers)
		ske_channel_consume(cpu, channel, 1);
	if (t->unassigned.since)
		ske_wait_assign(cpu, t, t->op.flags & SKE_OPF_BUSY);
	return false;
}

/*
 * Concurrent readers can return in any order. If more has left the object than this
 * read took, it is unknown which reader got which message, so those messages are
 * forgotten.
 */
static noinline void forget_contested(struct ske_cpu *cpu, struct ske_channel *channel,
				      const struct ske_ref *ref, u32 length)
{
	u32 mine = channel->consumed + length, given = mine, i;
	long unread = -1;

	if (!channel->writers && ske_ref_is_empty(ref))
		unread = 0;
	else if (!channel->shared)
		return;
	else if (!channel->writers && ref->kind == SKETCH_KIND_PIPE && cpu->objects->count_unread)
		unread = cpu->objects->count_unread(ref);

	if (unread >= 0)
		given = channel->produced - unread;
	else if ((s32)(ske_channel_newest(channel)->start - mine) >= 0)
		given = mine + 1;
	for (i = channel->tail; (s32)(given - mine) > 0 && i != channel->head; i++)
		if ((s32)(ske_channel_at(channel, i)->start - given) < 0)
			ske_channel_forget(cpu, ske_channel_at(channel, i));
	if (unread || (s32)(given - mine) <= 0)
		return;
	/*
	 * The other reader may be untraced, and never catch up. But skipping its data
	 * too soon would match it with a later message, so wait a while if a second
	 * reader has been seen.
	 */
	if (channel->shared && channel->behind < SKE_MAX_BEHIND)
		channel->behind++;
	else
		channel->consumed = given - length;
}

static noinline void receive_any(struct ske_cpu *cpu, struct ske_thread *t,
				 struct ske_channel *channel, u32 length, u64 now)
{
	const struct ske_ref *ref = &t->op.in;
	struct ske_message *m;
	u8 resumed = 0;
	u32 token;

	if (unlikely(!ref->handle))
		length = align_opaque(t, channel, length);
	if (unlikely(channel->reader_tid != t->tid)) {
		channel->shared |= channel->reader_tid != 0;
		channel->reader_tid = t->tid;
	}
	if (unlikely(channel->head - channel->tail > 1) && ref->handle)
		forget_contested(cpu, channel, ref, length);
	m = ske_channel_match(cpu, channel, ref, length);
	if (unlikely(t->op.type == SKE_OP_SEM) && !takes_work(cpu, t, channel, m))
		return;
	if (unlikely(t->muted)) {
		if (m)
			ske_channel_forget(cpu, m);
	} else if (unlikely(channel->resumed) && channel->traffic == SKE_TRAFFIC_ANSWERS &&
		   !(m && m->ctx.root == t->tid)) {
		if (m)
			ske_channel_forget(cpu, m);
		ske_slice_take_stray(cpu, t, now);
		/* Until sys_enter is attached only reads are seen, and those do not count. */
		resumed = channel->resumed - !!ske_channel_newest(channel);
	} else if (unlikely(!m)) {
		cpu->counters[SKE_UNLINKED]++;
		ske_slice_take_unlinked(cpu, t, ske_cpu_new_sketch(cpu), ref, now);
		t->ctx.flags = SKE_CTX_UNLINKED;
		t->ctx.origin = ske_origin_of(ref);
	} else if (ske_context_answers_unlinked(&m->ctx, t)) {
		if (ske_message_is_fresh(m)) {
			ske_cpu_release(cpu, m->ctx.sketch, -m->ctx.slice, 0);
			ske_slice_take_stray(cpu, t, now);
		}
		m->ctx.flags |= SKE_CTX_TAKEN;
	} else {
		token = m->ctx.flags & SKE_CTX_TAKEN ? 0 : m->ctx.slice;
		m->ctx.flags |= SKE_CTX_TAKEN;
		/* More of the same message, or a message to itself, extends the thread's slice. */
		if (unlikely(!token || m->tid == t->tid) && m->ctx.sketch == t->ctx.sketch &&
		    (token || ske_activity_has_work(&t->activity))) {
			t->slice.balance -= token;
			if (t->unassigned.since)
				ske_wait_assign(cpu, t, true);
		} else {
			ske_slice_take(cpu, t, m, token, ref, now);
		}
	}
	channel->resumed = resumed;
	ske_channel_consume(cpu, channel, length);
	if (channel->consumed == channel->produced)
		channel->behind = 0;
}

/* The fast case: the usual reader has read exactly one message, from another thread. */
static __always_inline bool is_plain_read(const struct ske_thread *t,
					  const struct ske_channel *channel, u32 length)
{
	const struct ske_message *m = channel->embedded;

	return t->op.in.handle && !t->muted && channel->reader_tid == t->tid &&
	       !channel->resumed && ske_channel_is_simple(channel) && m->ctx.sketch &&
	       !(m->ctx.flags & (SKE_CTX_TAKEN | SKE_CTX_UNLINKED)) &&
	       m->tid != t->tid && m->start == channel->consumed &&
	       (channel->consumed + length == channel->produced || channel->writers);
}

/* A read of op.in has returned @length units. */
ske_hot void ske_pipe_receive(struct ske_cpu *cpu, struct ske_thread *t, u32 length, u64 now)
{
	struct ske_object *object = ske_object_get(cpu, t->op.in.key);
	struct ske_channel *channel = &object->channels[0];
	struct ske_message *m = channel->embedded;

	object->used_ns = now;
	if (likely(is_plain_read(t, channel, length))) {
		channel->consumed += length;
		ske_slice_take(cpu, t, m, m->ctx.slice, &t->op.in, now);
		m->ctx.flags |= SKE_CTX_TAKEN;
	} else {
		receive_any(cpu, t, channel, length, now);
	}
	ske_object_put(object);
}
