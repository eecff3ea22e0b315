/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The client side of a connection: chooses the sketch of each request, and takes the
 * reply. If nobody traced read the request, a slice is made up for the remote server.
 * Only connection.c includes this file, so that the endpoint stays in registers.
 */
#ifndef SKE_ENGINE_CLIENT_H
#define SKE_ENGINE_CLIENT_H

#include "endpoint.h"

/* Only the client end of a connection makes calls. Socket pairs mostly carry wake-ups. */
static __always_inline bool must_defer(const struct ske_endpoint *e)
{
	return unlikely(ske_service_must_defer(e->t)) && (e->ref->flags & SKE_REF_CLIENT);
}

static __always_inline u64 new_deferred_sketch(const struct ske_endpoint *e)
{
	struct ske_service *service = ske_service_of(e->cpu, e->t);

	if (READ_ONCE(service->trial) ||
	    !ske_service_reports(service, e->now + SKE_REPORTING_NS / 2)) {
		WRITE_ONCE(service->trial, 0);
		WRITE_ONCE(service->reports_until_ns, e->now + SKE_REPORTING_NS);
	}
	return ske_cpu_new_sketch(e->cpu);
}

/* Did connect() already start a deferred call, which has not been sent yet? */
static __always_inline bool is_preconnected(const struct ske_call *call)
{
	return unlikely(call->state & SKE_CALL_CONNECTING) && (call->state & SKE_CALL_DEFERRED);
}

/*
 * Start a separate sketch for the call, for the linker to attach later. The sketch has
 * no root thread, because its result is further work and not a final answer.
 */
static __always_inline void defer_call(const struct ske_endpoint *e)
{
	struct ske_call *call = e->call;
	struct ske_thread *t = e->t;

	if (t->unassigned.since)
		ske_wait_assign(e->cpu, t,
				ske_thread_mid_job(t) || ske_thread_reply_pending(e->cpu, t));
	if (is_preconnected(call))
		t->op.flags |= SKE_OPF_CONNECTED;
	ske_slice_root(e->cpu, t,
		       is_preconnected(call) ? call->client_ctx.sketch : new_deferred_sketch(e),
		       e->ref, e->now);
	t->ctx.root = 0;
	t->ctx.flags = SKE_CTX_EXPLICIT;
	t->ctx.origin = ske_endpoint_index(e);
	if (ske_endpoint_report(e, SKE_IO_CALL, t->ctx.sketch))
		ske_service_defer(t);
	call->input = t->activity.input;
}

/* Choose the sketch of a new request. Returns SKE_CALL_FROM_ROOT, SKE_CALL_DEFERRED or neither. */
static __always_inline u16 choose_sketch(const struct ske_endpoint *e)
{
	struct ske_call *call = e->call;
	struct ske_thread *t = e->t;

	if (is_preconnected(call) || must_defer(e)) {
		defer_call(e);
		return SKE_CALL_DEFERRED;
	}
	if (unlikely(call->state & SKE_CALL_CONNECTING)) {
		if (ske_context_reply_pending(e->cpu->objects, &call->client_ctx)) {
			ske_slice_enter(e->cpu, t, &call->client_ctx, e->ref, e->now);
			t->op.flags |= SKE_OPF_CONNECTED;
			return 0;
		}
		/* What the server sent before the first request was a greeting, and no job. */
		if (t->ctx.sketch == call->client_ctx.sketch)
			t->ctx.flags |= SKE_CTX_INHERITED;
	}
	if (ske_context_propagates(e->cpu, t, SKE_CTX_INHERITED | SKE_CTX_BROADCAST) &&
	    t->activity.state != SKE_REPLIED) {
		t->sends++;
		return 0;
	}
	/* A splice continues the sketch that it started by filling its pipe. */
	if (unlikely(t->op.type == SKE_OP_SPLICE) && t->ctx.root == t->tid && t->ctx.sketch &&
	    t->slice.kind == t->op.in.kind && t->slice.object == t->op.in.label)
		return SKE_CALL_FROM_ROOT;
	ske_slice_root(e->cpu, t,
		       call->accepted && !(call->state & SKE_CALL_CONNECTING) && !e->out->head ?
		       call->accepted : ske_cpu_new_sketch(e->cpu), e->ref, e->now);
	return SKE_CALL_FROM_ROOT;
}

/*
 * More data follows a request before the reply. It is part of that request, unless
 * another job sent it.
 */
static __always_inline void continue_request(const struct ske_endpoint *e)
{
	struct ske_call *call = e->call;
	struct ske_thread *t = e->t;
	bool root = call->client_ctx.root == t->tid && !ske_activity_has_work(&t->activity);
	bool deferred = call->state & SKE_CALL_DEFERRED;

	if (unlikely(call->handshake.flights))
		ske_handshake_boundary(e->cpu, t, call, e->ref, e->out->produced, 0);
	if (t->ctx.sketch != call->client_ctx.sketch && !(root && !t->ctx.sketch) &&
	    !(deferred && t->activity.input == call->input)) {
		e->cpu->counters[SKE_MERGED]++;
		ske_endpoint_note_overlap(e);
		if (deferred)
			ske_endpoint_report(e, SKE_IO_OVERLAP, call->client_ctx.sketch);
		else if (ske_thread_reply_pending(e->cpu, t))
			ske_cpu_mark(e->cpu, t->ctx.sketch, SKE_MARK_UNCERTAIN);
		return;
	}
	ske_slice_enter(e->cpu, t, &call->client_ctx, e->ref, e->now);
	t->slice.until_ns = e->now;
	t->awaited = call->client_ctx.sketch;
	if (root || deferred)
		ske_activity_step(&t->activity, SKE_ENDS);
	ske_activity_step(&t->activity, SKE_SENDS);
}

static __always_inline void send_request(const struct ske_endpoint *e, bool linked)
{
	struct ske_call *call = e->call;
	struct ske_thread *t = e->t;
	bool is_due = e->ref->flags & SKE_REF_CLIENT;
	struct ske_message *m;
	u16 origin;

	if (unlikely(call->state & SKE_CALL_REQUEST_SENT) && call->client_side == e->side) {
		if (!ske_endpoint_is_stale(e, SKE_STALE_NS) &&
		    !(e->ref->flags & SKE_REF_DATAGRAM)) {
			continue_request(e);
			return;
		}
		if (!ske_endpoint_peer_is_local(e))
			ske_channel_flush(e->cpu, e->out);
		is_due = false;
	}
	origin = choose_sketch(e);
	if (unlikely(e->ref->unread))
		ske_endpoint_note_overlap(e);
	if (unlikely(call->handshake.flights))
		ske_handshake_request(e->cpu, call, e->out->produced, e->in->consumed,
				      origin == SKE_CALL_FROM_ROOT);
	ske_endpoint_end_reply(e);
	ske_endpoint_judge_overlaps(e, origin == SKE_CALL_FROM_ROOT);
	if (!origin && is_due) {
		t->activity.has_called = true;
		if (ske_endpoint_reports(e))
			ske_endpoint_report(e, SKE_IO_OWN_CALL, t->ctx.sketch);
	}
	if (is_due)
		t->slice.header.flags |= SKETCH_SLICE_DUE;
	call->state &= ~(SKE_CALL_READING_REPLY | SKE_CALL_FROM_ROOT | SKE_CALL_CONNECTING |
			 SKE_CALL_DEFERRED);
	call->state |= SKE_CALL_REQUEST_SENT | origin;
	call->client_side = e->side;
	call->client_ctx = t->ctx;
	call->asked_ns = e->now;
	m = ske_channel_publish(e->cpu, e->out, linked);
	if (likely(m))
		ske_context_inject(t, m, e->now);
}

static __always_inline u16 tier_of_untraced(const struct ske_endpoint *e)
{
	struct ske_objects *objects = e->cpu->objects;

	/* Repeat the lookup every 67 ms, or the tier would age out of its table. */
	if (objects->name_peer && (!e->call->remote_tier || (e->now ^ e->used_ns) >> 26))
		e->call->remote_tier = objects->name_peer(e->cpu, e->ref);
	return e->call->remote_tier ?: SKETCH_TIER_REMOTE;
}

/* No traced thread read @request. Write a slice for the remote server, as the sender of @reply. */
static __always_inline void emit_remote_slice(const struct ske_endpoint *e,
					      const struct ske_message *request,
					      struct ske_message *reply)
{
	struct sketch_slice slice = {
		.header = { .type = SKETCH_REC_SLICE,
			    .flags = SKETCH_SLICE_REQUEST | SKETCH_SLICE_RESPONSE },
		.sketch = request->ctx.sketch,
		.id = ske_cpu_new_slice(e->cpu),
		.parent = request->ctx.slice,
		.tier = tier_of_untraced(e),
		.from_tier = request->ctx.tier,
		.holds = 1,
		.kind = e->ref->kind,
		.object = e->ref->label,
		.sent_ns = request->sent_ns,
		.start_ns = request->sent_ns,
	};

	/* The server is traced after all, so one of the two ends missed a send. */
	if (ske_endpoint_peer_is_traced(e)) {
		e->cpu->counters[SKE_UNLINKED]++;
		ske_cpu_mark(e->cpu, slice.sketch, SKE_MARK_UNCERTAIN);
	}
	if (e->call->handshake.is_tls)
		ske_handshake_check_alert(e->cpu, e->call, slice.sketch,
					  e->out->produced - request->start);
	/* The reply had arrived by the time that it woke the reader. */
	slice.end_ns = e->now;
	if (e->t->unassigned.since)
		slice.end_ns =
			max(e->t->unassigned.since + e->t->unassigned.blocked_ns, slice.start_ns);
	slice.until_ns = slice.end_ns;
	/* Flushing the channel below settles the request's share of the balance. */
	slice.balance = slice.id;
	ske_slice_emit(e->cpu, &slice);
	ske_endpoint_end_reply(e);
	e->call->open_reply = slice.sketch;
	ske_channel_flush(e->cpu, e->out);
	e->out->synced = false;
	reply->ctx.slice = slice.id;
	reply->ctx.tier = slice.tier;
}

/* The server sent data unprompted, or answered a request that was not seen. */
static __always_inline void receive_unasked(const struct ske_endpoint *e)
{
	if (ske_endpoint_is_stray(e)) {
		ske_slice_take_stray(e->cpu, e->t, e->now);
		return;
	}
	e->call->state &= ~SKE_CALL_READING_REPLY;
	e->cpu->counters[SKE_UNLINKED]++;
	ske_slice_take_unlinked(e->cpu, e->t, ske_cpu_new_sketch(e->cpu), e->ref, e->now);
	/* If a request on this connection follows, choose_sketch() takes this for a greeting. */
	if (e->call->asked_ns == SKE_NEVER_ASKED && !is_preconnected(e->call) &&
	    !ske_context_reply_pending(e->cpu->objects, &e->call->client_ctx)) {
		e->call->client_ctx = e->t->ctx;
		e->call->state |= SKE_CALL_CONNECTING;
	}
}

/* The linker also needs the results of calls that a loop made while it had only one request. */
static __always_inline bool is_reported_result(const struct ske_endpoint *e)
{
	if (unlikely(e->call->state & SKE_CALL_DEFERRED))
		return true;
	return unlikely(e->t->activity.interleaves) && (e->ref->flags & SKE_REF_CLIENT) &&
	       ske_endpoint_reports(e);
}

/* The thread returns to the context of its request. @reply has its sketch, and its sender. */
static __always_inline void take_reply(const struct ske_endpoint *e, struct ske_message *reply,
				       u32 token)
{
	const struct ske_call *call = e->call;
	struct ske_thread *t = e->t;

	/* The answer to a root's request ends the sketch, whichever thread reads it. */
	reply->ctx.root = call->state & SKE_CALL_FROM_ROOT ? t->tid : call->client_ctx.root;
	reply->ctx.origin = call->client_ctx.origin;
	reply->ctx.depth = call->client_ctx.depth;
	reply->ctx.flags = call->client_ctx.flags;
	if (unlikely(t->awaited != reply->ctx.sketch)) {
		t->awaited = reply->ctx.sketch;
		t->sends = 0;
		t->joined_ns = e->now;
	}
	ske_slice_take(e->cpu, t, reply, token, e->ref, e->now);
	if (is_reported_result(e)) {
		t->activity.read = t->ctx.slice;
		t->activity.input = t->ctx.slice;
		ske_endpoint_report(e, SKE_IO_RESULT, reply->ctx.sketch);
	}
}

/* The data is not the start of a traced reply to this request. @first says that none came yet. */
static noinline void receive_other(struct ske_endpoint endpoint, struct ske_message *m, bool first)
{
	const struct ske_endpoint *e = &endpoint;
	struct ske_call *call = e->call;
	struct ske_message reply = { .ctx = call->client_ctx, .sent_ns = e->now };
	u32 token = 0;

	if (ske_message_is_fresh(m)) {
		ske_slice_take(e->cpu, e->t, m, m->ctx.slice, e->ref, e->now);
		call->client_ctx = e->t->ctx;
		call->state &= ~(SKE_CALL_FROM_ROOT | SKE_CALL_DEFERRED);
		call->state |= SKE_CALL_READING_REPLY;
		call->client_side = e->side;
		return;
	}
	if (first && ske_message_is_fresh(ske_channel_newest(e->out))) {
		emit_remote_slice(e, ske_channel_newest(e->out), &reply);
		token = reply.ctx.slice;
	} else if (!(call->state & SKE_CALL_READING_REPLY) ||
		   (!first && ske_endpoint_is_stale(e, e->cpu->max_age_ns))) {
		receive_unasked(e);
		return;
	} else if (!first && ske_endpoint_extends_slice(e, reply.ctx.sketch)) {
		return;
	}
	take_reply(e, &reply, token);
}

static __always_inline void receive_reply(const struct ske_endpoint *e, struct ske_message *m)
{
	struct ske_call *call = e->call;
	bool first = call->state & SKE_CALL_REQUEST_SENT;

	if (first) {
		call->state ^= SKE_CALL_REQUEST_SENT | SKE_CALL_READING_REPLY;
		if (unlikely(call->handshake.flights))
			ske_handshake_boundary(e->cpu, e->t, call, e->ref, e->out->produced,
					       call->client_ctx.sketch);
	}
	if (likely(ske_message_is_fresh(m) && m->ctx.sketch == call->client_ctx.sketch))
		take_reply(e, m, m->ctx.slice);
	else
		receive_other(*e, m, first);
}

#endif
