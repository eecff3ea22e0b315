// SPDX-License-Identifier: GPL-2.0
/*
 * Connections carry calls: bytes in one direction are one message until the
 * direction turns. The connection, not the thread, remembers whose call it is,
 * because an event loop reads many requests before it answers one.
 */
#include "client.h"
#include "server.h"
#include "transfer.h"

#define CLOCK_SKEW_NS	1000

/* With neither role by nature, whoever speaks first asks. */
static __always_inline bool is_server(const struct sk_endpoint *e)
{
	if (e->ref->flags & (SK_REF_SERVER | SK_REF_CLIENT))
		return e->ref->flags & SK_REF_SERVER;
	if (e->call->state & (SK_CALL_OWED | SK_CALL_REPLYING))
		return e->call->server == e->side;
	return (e->call->state & SK_CALL_RESUMED) && e->call->asker != e->side;
}

static __always_inline bool is_client(const struct sk_endpoint *e)
{
	if (e->ref->flags & (SK_REF_SERVER | SK_REF_CLIENT))
		return e->ref->flags & SK_REF_CLIENT;
	return (e->call->state & (SK_CALL_ASKED | SK_CALL_ANSWERING | SK_CALL_RESUMED)) &&
	       e->call->asker == e->side;
}

/* The connection is new: nothing on it is older than the tracing, and a handshake may come. */
static void begin_connection(const struct sk_endpoint *e)
{
	if (e->call->asked_ns)
		return;
	e->call->asked_ns = 1;
	e->call->handshake.flights = e->ref->kind == SKETCH_KIND_TCP;
}

/* A send to op.out begins. */
sk_hot void sk_connection_send(struct sk_cpu *cpu, struct sk_thread *t, u64 now)
{
	struct sk_endpoint e sk_unzeroed;
	bool linked;

	if (unlikely(t->muted))
		return;
	sk_endpoint_lock(&e, cpu, t, &t->op.out, now);
	linked = sk_channel_begin(cpu, e.out, &t->op);
	if (is_server(&e))
		send_reply(&e, linked);
	else
		send_request(&e, linked);
	t->op.object = e.object;
	sk_object_put(e.object);
}

/* sk_connection_sent() for a caller that would make no call. False if it takes that. */
sk_hot bool sk_connection_try_sent(struct sk_thread *t, u32 length, u64 now)
{
	struct sk_object *object = t->op.object;

	if (unlikely(!length || (t->has_deferred && t->deferred.reason == SKETCH_WHY_FULL) ||
		     (t->op.flags & SK_OPF_SENT) || !sk_spin_trylock(&object->lock)))
		return false;
	t->op.object = NULL;
	t->stalled = false;
	if (likely(object->key == t->op.out.key)) {
		sk_channel_end(&object->channels[t->op.out.flags & SK_REF_SIDE], &t->op, length);
		object->used_ns = now;
	}
	sk_object_put(object);
	return true;
}

/* The send has returned, having moved @length units. */
bool sk_connection_sent(struct sk_cpu *cpu, struct sk_thread *t, u32 length, u64 now)
{
	struct sk_object *object = t->op.object;
	const struct sk_ref *ref = &t->op.out;
	struct sk_channel *out = &object->channels[ref->flags & SK_REF_SIDE];
	bool remote = true;

	t->op.object = NULL;
	t->stalled = !length;
	sk_spin_lock(&object->lock);
	if (likely(object->key == ref->key)) {
		remote = !object->call.identity[!(ref->flags & SK_REF_SIDE)];
		sk_channel_end(out, &t->op, length);
		/* Blocked for long on a full buffer, the message was still being sent. */
		object->used_ns = now;
		if (unlikely(t->has_deferred) && t->deferred.reason == SKETCH_WHY_FULL)
			sk_deferred_resolve(cpu, t, ref, out->reader_tier, out->reader_tid);
	}
	sk_object_put(object);
	/* A worker that has answered for another may take its next job unseen. */
	if (unlikely(t->op.flags & SK_OPF_SENT) && t->activity.state == SK_REPLIED &&
	    !t->lead.since) {
		sk_slice_charge(t, now);
		sk_slice_continue(cpu, t, now);
	}
	return remote;
}

/* Name the waker by the message that was on its way when the thread woke. */
static __always_inline void explain_wait(const struct sk_endpoint *e, const struct sk_message *m)
{
	struct sk_thread *t = e->t;

	if (!t->has_deferred || t->deferred.reason != SKETCH_WHY_EMPTY)
		return;
	if (!m) {
		sk_deferred_resolve(e->cpu, t, e->ref, SKETCH_TIER_NONE, 0);
	} else if (m->sent_ns <= t->deferred.woken_ns + CLOCK_SKEW_NS) {
		/* Every send had returned, so since then the data has been with TCP. */
		if (unlikely(e->used_ns + SK_MS < t->deferred.woken_ns) && !e->in->writers)
			t->deferred.transit_us =
				min(div64_u64(t->deferred.woken_ns - e->used_ns, 1000), (u64)~0U);
		sk_deferred_resolve(e->cpu, t, e->ref, m->ctx.tier, m->tid);
	}
}

/* A read of op.in has returned @length units. */
sk_hot bool sk_connection_receive(struct sk_cpu *cpu, struct sk_thread *t, u32 length, u64 now)
{
	struct sk_message *m;
	struct sk_endpoint e sk_unzeroed;
	bool remote;

	if (unlikely(t->muted))
		return false;
	sk_endpoint_lock(&e, cpu, t, &t->op.in, now);
	m = sk_channel_match(cpu, e.in, e.ref, length);
	explain_wait(&e, m);
	if (is_client(&e))
		receive_reply(&e, m);
	else
		receive_request(&e, m, length);
	if (likely(m))
		m->ctx.flags |= SK_CTX_TAKEN;
	e.in->reader_tier = t->ctx.tier;
	e.in->reader_tid = t->tid;
	sk_channel_consume(cpu, e.in, length);
	remote = !sk_endpoint_peer_is_local(&e);
	sk_object_put(e.object);
	return remote;
}

/*
 * Accept has returned op.in. That is the first step of the first request, which
 * may not have been sent yet; it then takes over the sketch that is made here.
 */
void sk_connection_accept(struct sk_cpu *cpu, struct sk_thread *t, u64 now)
{
	struct sk_message m = { .sent_ns = now }, *request;
	struct sk_endpoint e sk_unzeroed;

	if (t->muted)
		return;
	sk_endpoint_lock(&e, cpu, t, &t->op.in, now);
	begin_connection(&e);
	request = sk_channel_newest(e.in);
	if (!sk_message_is_fresh(request))
		request = NULL;
	if (t->has_deferred)
		sk_deferred_resolve(cpu, t, e.ref, e.out->reader_tier, e.out->reader_tid);
	if (request)
		m = *request;
	else if (e.call->state & SK_CALL_CONNECTING)
		m.ctx = e.call->asking;
	else
		m.ctx.sketch = sk_cpu_new_sketch(cpu);
	m.ctx.root = 0;
	m.ctx.flags = 0;
	t->awaited = 0;
	sk_cpu_release(cpu, e.call->accepted, e.call->accept_token, 0);
	e.call->accepted = m.ctx.sketch;
	e.call->accept_token = sk_cpu_new_slice(cpu);
	sk_slice_take(cpu, t, &m, e.call->accept_token, e.ref, now);
	t->slice.header.flags = SKETCH_SLICE_ACCEPT;
	if (!request)
		t->slice.sent_ns = t->slice.start_ns;
	sk_object_put(e.object);
}

/* Connect has returned, done or under way, on op.in. */
void sk_connection_connect(struct sk_cpu *cpu, struct sk_thread *t, u64 now)
{
	struct sk_endpoint e sk_unzeroed;

	if (t->muted)
		return;
	sk_endpoint_lock(&e, cpu, t, &t->op.in, now);
	e.in->reader_tier = t->ctx.tier;
	e.in->reader_tid = t->tid;
	begin_connection(&e);
	if (must_defer(&e)) {
		e.call->asking = (struct sk_context){ .sketch = new_deferred_sketch(&e),
						      .tier = t->ctx.tier };
		e.call->state |= SK_CALL_CONNECTING | SK_CALL_DEFERRED;
		sk_endpoint_report(&e, SK_IO_CONNECT, e.call->asking.sketch);
	} else if (sk_thread_owes(cpu, t)) {
		e.call->asking = t->ctx;
		e.call->state |= SK_CALL_CONNECTING;
	}
	sk_object_put(e.object);
}

/* The thread closes op.in @for_good, or has read that the peer has. */
void sk_connection_close(struct sk_cpu *cpu, struct sk_thread *t, bool for_good, u64 now)
{
	struct sk_call *call;
	struct sk_endpoint e sk_unzeroed;

	if (t->muted)
		return;
	sk_endpoint_lock(&e, cpu, t, &t->op.in, now);
	call = e.call;
	if (!for_good && t->has_deferred)
		sk_deferred_resolve(cpu, t, e.ref, e.out->reader_tier, e.out->reader_tid);
	if (is_client(&e) || (call->state & SK_CALL_REMOTE))
		sk_endpoint_stop_lingering(&e);
	if (for_good) {
		if (t->ctx.sketch &&
		    t->ctx.sketch == (is_server(&e) ? call->owed.sketch : call->asking.sketch))
			t->slice.header.flags |= SKETCH_SLICE_CLOSE;
		if (is_server(&e)) {
			drop_owed(&e);
			let_go(&e);
		}
		sk_channel_flush(cpu, e.in);
		call->state |= SK_CALL_CLOSED << e.side;
		if (!sk_endpoint_peer_is_local(&e) || (call->state & SK_CALL_CLOSED << !e.side))
			sk_object_remove(cpu, e.object);
	}
	sk_object_put(e.object);
}
