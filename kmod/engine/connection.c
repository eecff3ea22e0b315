// SPDX-License-Identifier: GPL-2.0
/*
 * Requests and replies on connections. Data in one direction is one message until the
 * direction changes. The context is stored in the connection and not in the thread,
 * because an event loop reads many requests before it answers one. struct ske_call has
 * a context for each side:
 *
 *   event               state set             context
 *   client sends        REQUEST_SENT          client_ctx = the thread's
 *   server reads        REPLY_PENDING         server_ctx = its new slice's
 *   server serves others
 *   server sends        REPLYING              thread returns to server_ctx
 *   client reads        READING_REPLY         thread returns to client_ctx
 *
 * Nothing marks the end of a reply, so its sketch stays open until the next request or
 * the close. Both ends share one object if both are traced. client.h and server.h have
 * the two sides; this file has the entry points, which run in syscall probes and take
 * the object's lock.
 */
#include "client.h"
#include "server.h"
#include "transfer.h"

#define CLOCK_SKEW_NS	1000

/* If the socket has no fixed role, the side that sends first is the client. */
static __always_inline bool is_server(const struct ske_endpoint *e)
{
	if (e->ref->flags & (SKE_REF_SERVER | SKE_REF_CLIENT))
		return e->ref->flags & SKE_REF_SERVER;
	if (e->call->state & (SKE_CALL_REPLY_PENDING | SKE_CALL_REPLYING))
		return e->call->server_side == e->side;
	return (e->call->state & SKE_CALL_RESUMED) && e->call->client_side != e->side;
}

static __always_inline bool is_client(const struct ske_endpoint *e)
{
	if (e->ref->flags & (SKE_REF_SERVER | SKE_REF_CLIENT))
		return e->ref->flags & SKE_REF_CLIENT;
	return (e->call->state &
		(SKE_CALL_REQUEST_SENT | SKE_CALL_READING_REPLY | SKE_CALL_RESUMED)) &&
	       e->call->client_side == e->side;
}

/* The connection is new, so none of its traffic predates tracing, and a handshake may follow. */
static void begin_connection(const struct ske_endpoint *e)
{
	if (e->call->asked_ns)
		return;
	e->call->asked_ns = SKE_NEVER_ASKED;
	e->call->handshake.flights = e->ref->kind == SKETCH_KIND_TCP;
}

/* A send to op.out begins. */
ske_hot void ske_connection_send(struct ske_cpu *cpu, struct ske_thread *t, u64 now)
{
	struct ske_endpoint e ske_unzeroed;
	bool linked;

	if (unlikely(t->muted))
		return;
	ske_endpoint_lock(&e, cpu, t, &t->op.out, now);
	linked = ske_channel_begin(cpu, e.out, &t->op);
	if (is_server(&e))
		send_reply(&e, linked);
	else
		send_request(&e, linked);
	t->op.object = e.object;
	ske_object_put(e.object);
}

/*
 * The fast path of ske_connection_sent(), with no function calls. Returns false, having
 * changed nothing, if the slow path is needed.
 */
ske_hot bool ske_connection_try_sent(struct ske_thread *t, u32 length, u64 now)
{
	struct ske_object *object = t->op.object;

	if (unlikely(!length || (t->has_packet_wait && t->packet_wait.reason == SKETCH_WHY_FULL) ||
		     (t->op.flags & SKE_OPF_SENT) || !ske_spin_trylock(&object->lock)))
		return false;
	t->op.object = NULL;
	t->stalled = false;
	if (likely(object->key == t->op.out.key)) {
		ske_channel_end(&object->channels[t->op.out.flags & SKE_REF_SIDE], &t->op, length);
		object->used_ns = now;
	}
	ske_object_put(object);
	return true;
}

/* The send has returned, having moved @length units. */
bool ske_connection_sent(struct ske_cpu *cpu, struct ske_thread *t, u32 length, u64 now)
{
	struct ske_object *object = t->op.object;
	const struct ske_ref *ref = &t->op.out;
	struct ske_channel *out = &object->channels[ref->flags & SKE_REF_SIDE];
	bool remote = true;

	t->op.object = NULL;
	t->stalled = !length;
	ske_spin_lock(&object->lock);
	if (likely(object->key == ref->key)) {
		remote = !object->call.identity[!(ref->flags & SKE_REF_SIDE)];
		ske_channel_end(out, &t->op, length);
		/* Time blocked on a full buffer does not count as silence. */
		object->used_ns = now;
		if (unlikely(t->has_packet_wait) && t->packet_wait.reason == SKETCH_WHY_FULL)
			ske_packet_wait_resolve(cpu, t, ref, out->reader_tier, out->reader_tid);
	}
	ske_object_put(object);
	/* A worker that replied for another thread may dequeue its next job in user space. */
	if (unlikely(t->op.flags & SKE_OPF_SENT) && t->activity.state == SKE_REPLIED &&
	    !t->unassigned.since) {
		ske_slice_charge(t, now);
		ske_slice_continue(cpu, t, now);
	}
	return remote;
}

/* The waker of a packet wait is the sender of the message that was in flight at the time. */
static __always_inline void explain_wait(const struct ske_endpoint *e, const struct ske_message *m)
{
	struct ske_thread *t = e->t;

	if (!t->has_packet_wait || t->packet_wait.reason != SKETCH_WHY_EMPTY)
		return;
	if (!m) {
		ske_packet_wait_resolve(e->cpu, t, e->ref, SKETCH_TIER_NONE, 0);
	} else if (m->sent_ns <= t->packet_wait.woken_ns + CLOCK_SKEW_NS) {
		/* All sends had returned, so the data has been in TCP's hands since then. */
		if (unlikely(e->used_ns + SKE_MS < t->packet_wait.woken_ns) && !e->in->writers)
			t->packet_wait.transit_us = min(
				div64_u64(t->packet_wait.woken_ns - e->used_ns, 1000), (u64)~0U);
		ske_packet_wait_resolve(e->cpu, t, e->ref, m->ctx.tier, m->tid);
	}
}

/* A read of op.in has returned @length units. */
ske_hot bool ske_connection_receive(struct ske_cpu *cpu, struct ske_thread *t, u32 length, u64 now)
{
	struct ske_message *m;
	struct ske_endpoint e ske_unzeroed;
	bool remote;

	if (unlikely(t->muted))
		return false;
	ske_endpoint_lock(&e, cpu, t, &t->op.in, now);
	m = ske_channel_match(cpu, e.in, e.ref, length);
	explain_wait(&e, m);
	if (is_client(&e))
		receive_reply(&e, m);
	else
		receive_request(&e, m, length);
	if (likely(m))
		m->ctx.flags |= SKE_CTX_TAKEN;
	e.in->reader_tier = t->ctx.tier;
	e.in->reader_tid = t->tid;
	ske_channel_consume(cpu, e.in, length);
	remote = !ske_endpoint_peer_is_local(&e);
	ske_object_put(e.object);
	return remote;
}

/*
 * accept() has returned op.in. The accept belongs to the first request. If that has not
 * been sent yet, a sketch is started here and the request joins it.
 */
void ske_connection_accept(struct ske_cpu *cpu, struct ske_thread *t, u64 now)
{
	struct ske_message m = { .sent_ns = now }, *request;
	struct ske_endpoint e ske_unzeroed;

	if (t->muted)
		return;
	ske_endpoint_lock(&e, cpu, t, &t->op.in, now);
	begin_connection(&e);
	request = ske_channel_newest(e.in);
	if (!ske_message_is_fresh(request))
		request = NULL;
	if (t->has_packet_wait)
		ske_packet_wait_resolve(cpu, t, e.ref, e.out->reader_tier, e.out->reader_tid);
	if (request)
		m = *request;
	else if (e.call->state & SKE_CALL_CONNECTING)
		m.ctx = e.call->client_ctx;
	else
		m.ctx.sketch = ske_cpu_new_sketch(cpu);
	m.ctx.root = 0;
	m.ctx.flags = 0;
	t->awaited = 0;
	ske_cpu_release(cpu, e.call->accepted, e.call->accept_token, 0);
	e.call->accepted = m.ctx.sketch;
	e.call->accept_token = ske_cpu_new_slice(cpu);
	ske_slice_take(cpu, t, &m, e.call->accept_token, e.ref, now);
	t->slice.header.flags = SKETCH_SLICE_ACCEPT;
	if (!request)
		t->slice.sent_ns = t->slice.start_ns;
	ske_object_put(e.object);
}

/* connect() on op.in has succeeded or is in progress. */
void ske_connection_connect(struct ske_cpu *cpu, struct ske_thread *t, u64 now)
{
	struct ske_endpoint e ske_unzeroed;

	if (t->muted)
		return;
	ske_endpoint_lock(&e, cpu, t, &t->op.in, now);
	e.in->reader_tier = t->ctx.tier;
	e.in->reader_tid = t->tid;
	begin_connection(&e);
	if (must_defer(&e)) {
		e.call->client_ctx = (struct ske_context){ .sketch = new_deferred_sketch(&e),
							   .tier = t->ctx.tier };
		e.call->state |= SKE_CALL_CONNECTING | SKE_CALL_DEFERRED;
		ske_endpoint_report(&e, SKE_IO_CONNECT, e.call->client_ctx.sketch);
	} else if (ske_thread_reply_pending(cpu, t)) {
		e.call->client_ctx = t->ctx;
		e.call->state |= SKE_CALL_CONNECTING;
	}
	ske_object_put(e.object);
}

/* The thread closes op.in (@for_good), or has read the peer's end of file. */
void ske_connection_close(struct ske_cpu *cpu, struct ske_thread *t, bool for_good, u64 now)
{
	struct ske_call *call;
	struct ske_endpoint e ske_unzeroed;

	if (t->muted)
		return;
	ske_endpoint_lock(&e, cpu, t, &t->op.in, now);
	call = e.call;
	if (!for_good && t->has_packet_wait)
		ske_packet_wait_resolve(cpu, t, e.ref, e.out->reader_tier, e.out->reader_tid);
	if (is_client(&e) || (call->state & SKE_CALL_REMOTE))
		ske_endpoint_end_reply(&e);
	if (for_good) {
		if (t->ctx.sketch && t->ctx.sketch == (is_server(&e) ? call->server_ctx.sketch :
								       call->client_ctx.sketch))
			t->slice.header.flags |= SKETCH_SLICE_CLOSE;
		if (is_server(&e)) {
			drop_request(&e);
			clear_unanswered(&e);
		}
		ske_channel_flush(cpu, e.in);
		call->state |= SKE_CALL_CLOSED << e.side;
		if (!ske_endpoint_peer_is_local(&e) || (call->state & SKE_CALL_CLOSED << !e.side))
			ske_object_remove(cpu, e.object);
	}
	ske_object_put(e.object);
}
