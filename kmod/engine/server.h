/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The server side of a connection: opens a slice for each request, and returns to the
 * request's context for the reply. From the read until the reply's first byte, the
 * request keeps its sketch out of balance. After that, an open reply keeps the sketch
 * pending in case more follows. Only connection.c includes this file, so that the
 * endpoint stays in registers.
 */
#ifndef SKE_ENGINE_SERVER_H
#define SKE_ENGINE_SERVER_H

#include "endpoint.h"

/*
 * Many small pieces suggest overlapping requests. Uploads come in large pieces, and a
 * header and a body are only two. A client that always sends the same number is not
 * multiplexing either.
 */
#define SMALL_PIECE_BYTES	512
#define PIECES_OF_ONE_REQUEST	2

/* Socket pairs have no fixed server, and their requests are not reported. */
static __always_inline bool reports_answers(const struct ske_endpoint *e)
{
	return ske_endpoint_reports(e) && (e->ref->flags & SKE_REF_SERVER);
}

static __always_inline void drop_request(const struct ske_endpoint *e)
{
	if (likely(!(e->call->state & SKE_CALL_REPLY_PENDING)))
		return;
	ske_cpu_release(e->cpu, e->call->server_ctx.sketch, -e->call->server_ctx.slice, 0);
	e->call->state &= ~SKE_CALL_REPLY_PENDING;
	if (reports_answers(e))
		ske_endpoint_report(e, SKE_IO_DROP, e->call->server_ctx.sketch);
}

/* The server sends unprompted, such as a greeting. */
static __always_inline void send_unasked(const struct ske_endpoint *e, bool linked)
{
	struct ske_message *m;

	e->call->state &= ~SKE_CALL_REPLYING;
	m = ske_channel_publish(e->cpu, e->out,
				!ske_endpoint_is_stray(e) && linked &&
					ske_endpoint_peer_is_traced(e));
	if (!m)
		return;
	ske_slice_send(e->cpu, e->t, m, SKE_CTX_INHERITED | SKE_CTX_BROADCAST, e->ref, e->now);
	if (!ske_thread_reply_pending(e->cpu, e->t))
		m->ctx.flags |= SKE_CTX_INHERITED;
}

/* If this connection has the thread's unanswered request, the thread no longer has one. */
static __always_inline void clear_unanswered(const struct ske_endpoint *e)
{
	if (e->t->activity.unanswered == ske_endpoint_index(e) + 1)
		e->t->activity.unanswered = 0;
}

static __always_inline void send_reply(const struct ske_endpoint *e, bool linked)
{
	struct ske_call *call = e->call;
	struct ske_thread *t = e->t;
	struct ske_message *m;

	if (unlikely(!(call->state & SKE_CALL_REPLY_PENDING) &&
		     (!(call->state & SKE_CALL_REPLYING) ||
		      ske_endpoint_is_stale(e, e->cpu->max_age_ns)))) {
		send_unasked(e, linked);
		return;
	}
	ske_slice_enter(e->cpu, t, &call->server_ctx, e->ref, e->now);
	t->slice.header.flags |= SKETCH_SLICE_RESPONSE;
	t->slice.until_ns = e->now;
	t->slice.asked_ns = call->request_ns;
	t->slice.asked_tier = call->server_ctx.tier;
	ske_activity_step(&t->activity, SKE_REPLIES);
	if (unlikely(call->server_tid != t->tid)) {
		t->op.flags |= SKE_OPF_SENT;
		/* The job reached this thread somehow, and certainly after the request. */
		t->slice.sent_ns = max(t->slice.sent_ns, call->request_ns + 1);
		if (e->ref->flags & SKE_REF_SERVER)
			t->activity.input = t->activity.input ?: call->server_ctx.slice;
	}
	if (call->state & SKE_CALL_REMOTE)
		t->slice.header.flags |= SKETCH_SLICE_ANSWER;
	if (reports_answers(e) && !(t->slice.header.flags & SKETCH_SLICE_UNDECIDED) &&
	    ske_endpoint_report(e, SKE_IO_ANSWER, call->server_ctx.sketch))
		ske_service_defer(t);
	if (!(call->state & SKE_CALL_REPLY_PENDING))
		return;

	clear_unanswered(e);
	if (unlikely(e->ref->unread))
		ske_endpoint_note_overlap(e);
	if (unlikely(call->handshake.flights) && (call->state & SKE_CALL_REMOTE))
		ske_handshake_boundary(e->cpu, t, call, e->ref, e->in->consumed,
				       call->server_ctx.sketch);
	call->state ^= SKE_CALL_REPLY_PENDING | SKE_CALL_REPLYING;
	t->slice.balance -= call->server_ctx.slice;
	ske_endpoint_end_reply(e);
	call->open_reply = call->server_ctx.sketch;
	t->slice.holds++;
	m = ske_channel_publish(e->cpu, e->out, linked && !(call->state & SKE_CALL_REMOTE));
	if (m)
		ske_context_inject(t, m, e->now);
}

static __always_inline void read_more_of_request(const struct ske_endpoint *e, u32 length)
{
	struct ske_call *call = e->call;

	if (e->t->unassigned.since && length < SMALL_PIECE_BYTES &&
	    ++call->pieces >= PIECES_OF_ONE_REQUEST &&
	    call->pieces == max(call->usual_pieces + 1, PIECES_OF_ONE_REQUEST))
		ske_endpoint_note_overlap(e);
	if (!ske_endpoint_extends_slice(e, call->server_ctx.sketch))
		ske_slice_enter(e->cpu, e->t, &call->server_ctx, e->ref, e->now);
}

/* When the request arrived, according to TCP or else to the reader's wake-up. */
static __always_inline u64 arrival_of_request(const struct ske_endpoint *e, u64 woken_ns)
{
	if (e->ref->flags & SKE_REF_REMOTE_IO)
		return min(e->t->remote_io.arrived_ns, e->t->slice.start_ns);
	return woken_ns ?: e->t->slice.start_ns;
}

/* The request's sender was not seen, so its sketch starts here. */
static __always_inline void take_unsent_request(const struct ske_endpoint *e)
{
	struct ske_call *call = e->call;
	struct ske_thread *t = e->t;
	u64 woken_ns = t->unassigned.since ? t->unassigned.since + t->unassigned.blocked_ns : 0;
	bool is_first = call->accepted && !(call->state & ~(SKE_CALL_REMOTE | SKE_CALL_RESUMED));

	if (unlikely(call->handshake.flights))
		ske_handshake_request(e->cpu, call, e->in->consumed, e->out->produced, true);
	ske_endpoint_end_reply(e);
	ske_slice_take_unlinked(e->cpu, t, is_first ? call->accepted : ske_cpu_new_sketch(e->cpu),
				e->ref, e->now);
	call->state |= SKE_CALL_REMOTE;
	ske_endpoint_judge_overlaps(e, true);
	if (ske_endpoint_peer_is_traced(e) ||
	    !(e->ref->flags & (SKE_REF_SERVER | SKE_REF_DATAGRAM))) {
		e->cpu->counters[SKE_UNLINKED]++;
		return;
	}
	e->cpu->counters[SKE_REMOTE_REQUESTS]++;
	t->slice.header.flags = SKETCH_SLICE_ROOT;
	t->slice.sent_ns = arrival_of_request(e, woken_ns);
}

/* The thread has read a request as a server, which makes its process a service. */
static __always_inline void begin_serving(const struct ske_endpoint *e)
{
	struct ske_service *service = ske_service_of(e->cpu, e->t);
	struct ske_activity *a = &e->t->activity;
	u32 unanswered = e->t->ctx.origin + 1;

	if (unlikely(e->now > READ_ONCE(service->served_ns) + SKE_SERVED_STEP_NS))
		ske_service_note_serving(service, e->t, e->now);
	if (unlikely(!a->interleaves &&
		     (a->goroutine || (a->unanswered && a->unanswered != unanswered)))) {
		ske_service_try_reporting(e->cpu, e->t, e->now);
		a->interleaves = true;
	}
	a->request = e->t->ctx.sketch;
	a->unanswered = unanswered;
	a->has_called = false;
	a->read = e->t->ctx.slice;
	a->input = a->read;
	if (ske_service_reports(service, e->now))
		ske_endpoint_report(e, SKE_IO_REQUEST, a->request);
}

static __always_inline void begin_request(const struct ske_endpoint *e, struct ske_message *m)
{
	struct ske_call *call = e->call;
	struct ske_thread *t = e->t;
	bool is_due = (e->ref->flags & SKE_REF_SERVER) && !(call->state & SKE_CALL_REPLY_PENDING);

	drop_request(e);
	call->state &= ~(SKE_CALL_REPLYING | SKE_CALL_REMOTE | SKE_CALL_DUE);
	/* A request is new work, even for a thread that has met its sketch before. */
	t->awaited = 0;
	if (likely(ske_message_is_fresh(m))) {
		if (unlikely(m->ctx.root == t->tid))
			m->ctx.root = 0;
		ske_slice_take(e->cpu, t, m, m->ctx.slice, e->ref, e->now);
		call->state &= ~SKE_CALL_RESUMED;
	} else {
		take_unsent_request(e);
	}
	if (unlikely(call->accepted)) {
		if (call->accepted == t->ctx.sketch)
			t->slice.balance += call->accept_token;
		else
			ske_cpu_release(e->cpu, call->accepted, call->accept_token, 0);
		call->accepted = 0;
	}
	t->slice.header.flags |= SKETCH_SLICE_REQUEST | (is_due ? SKETCH_SLICE_DUE : 0);
	t->slice.balance += t->ctx.slice;
	t->ctx.flags = SKE_CTX_EXPLICIT;
	t->ctx.origin = ske_endpoint_index(e);
	call->server_ctx = t->ctx;
	call->request_ns = t->slice.sent_ns;
	call->server_tid = t->tid;
	call->request_start = e->in->consumed;
	call->server_side = e->side;
	call->state |= SKE_CALL_REPLY_PENDING | (is_due ? SKE_CALL_DUE : 0);
	if (likely(e->ref->flags & SKE_REF_SERVER))
		begin_serving(e);
	else if (!t->activity.unanswered)
		t->activity.request = t->ctx.sketch;
}

static __always_inline void receive_request(const struct ske_endpoint *e, struct ske_message *m,
					    u32 length)
{
	struct ske_call *call = e->call;

	if (unlikely(!ske_message_is_fresh(m)) && !(e->ref->flags & SKE_REF_DATAGRAM) &&
	    (m ? call->server_ctx.sketch == m->ctx.sketch :
		 (call->state & SKE_CALL_REPLY_PENDING) && !ske_endpoint_is_stale(e, SKE_STALE_NS)))
		read_more_of_request(e, length);
	else
		begin_request(e, m);
	if (unlikely(call->handshake.flights) && (call->state & SKE_CALL_REMOTE))
		ske_handshake_boundary(e->cpu, e->t, call, e->ref, e->in->consumed + length, 0);
	if (unlikely(call->handshake.is_tls))
		ske_handshake_check_alert(e->cpu, call, call->server_ctx.sketch,
					  e->in->consumed + length - call->request_start);
}

#endif
