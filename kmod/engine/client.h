/* SPDX-License-Identifier: GPL-2.0 */
/* The client's end of a connection, inlined into connection.c. */
#ifndef SK_ENGINE_CLIENT_H
#define SK_ENGINE_CLIENT_H

#include "endpoint.h"

/* Only a connection to a server carries calls. Others mostly wake a thread up. */
static __always_inline bool must_defer(const struct sk_endpoint *e)
{
	return unlikely(sk_service_must_defer(e->t)) && (e->ref->flags & SK_REF_CLIENT);
}

static __always_inline u64 new_deferred_sketch(const struct sk_endpoint *e)
{
	struct sk_service *service = sk_service_of(e->cpu, e->t);

	if (READ_ONCE(service->trial) ||
	    !sk_service_reports(service, e->now + SK_REPORTING_NS / 2)) {
		WRITE_ONCE(service->trial, 0);
		WRITE_ONCE(service->reports_until_ns, e->now + SK_REPORTING_NS);
	}
	return sk_cpu_new_sketch(e->cpu);
}

/* Was the connection made for a deferred call, which has yet to be sent? */
static __always_inline bool is_dialled(const struct sk_call *call)
{
	return unlikely(call->state & SK_CALL_CONNECTING) && (call->state & SK_CALL_DEFERRED);
}

/*
 * The call is a sketch of its own. That has no root thread, since its result is work to
 * go on with.
 */
static __always_inline void defer_call(const struct sk_endpoint *e)
{
	struct sk_call *call = e->call;
	struct sk_thread *t = e->t;

	if (t->lead.since)
		sk_slice_settle(e->cpu, t, sk_thread_mid_job(t) || sk_thread_owes(e->cpu, t));
	if (is_dialled(call))
		t->op.flags |= SK_OPF_CONNECTED;
	sk_slice_root(e->cpu, t, is_dialled(call) ? call->asking.sketch : new_deferred_sketch(e),
		      e->ref, e->now);
	t->ctx.root = 0;
	t->ctx.flags = SK_CTX_EXPLICIT;
	t->ctx.origin = sk_endpoint_index(e);
	if (sk_endpoint_report(e, SK_IO_CALL, t->ctx.sketch))
		sk_service_defer(t);
	call->input = t->activity.input;
}

/* Choose the sketch of a new request. Returns SK_CALL_FROM_ROOT, SK_CALL_DEFERRED or neither. */
static __always_inline u16 choose_sketch(const struct sk_endpoint *e)
{
	struct sk_call *call = e->call;
	struct sk_thread *t = e->t;

	if (is_dialled(call) || must_defer(e)) {
		defer_call(e);
		return SK_CALL_DEFERRED;
	}
	if (unlikely(call->state & SK_CALL_CONNECTING) &&
	    sk_context_is_owed(e->cpu->objects, &call->asking)) {
		sk_slice_enter(e->cpu, t, &call->asking, e->ref, e->now);
		t->op.flags |= SK_OPF_CONNECTED;
		return 0;
	}
	if (sk_slice_carries(e->cpu, t, SK_CTX_LOOSE | SK_CTX_BROADCAST) &&
	    t->activity.state != SK_REPLIED) {
		t->sends++;
		return 0;
	}
	/* A splice goes on with what it put into its pipe. */
	if (unlikely(t->op.type == SK_OP_SPLICE) && t->ctx.root == t->tid && t->ctx.sketch &&
	    t->slice.kind == t->op.in.kind && t->slice.object == t->op.in.label)
		return SK_CALL_FROM_ROOT;
	sk_slice_root(e->cpu, t,
		      call->accepted && !(call->state & SK_CALL_CONNECTING) && !e->out->head ?
		      call->accepted : sk_cpu_new_sketch(e->cpu), e->ref, e->now);
	return SK_CALL_FROM_ROOT;
}

/* More bytes follow a request before its reply. Unless they are another job's, they are it. */
static __always_inline void continue_request(const struct sk_endpoint *e)
{
	struct sk_call *call = e->call;
	struct sk_thread *t = e->t;
	bool root = call->asking.root == t->tid && !sk_activity_has_work(&t->activity);
	bool deferred = call->state & SK_CALL_DEFERRED;

	if (unlikely(call->handshake.flights))
		sk_handshake_boundary(e->cpu, t, call, e->ref, e->out->produced, 0);
	if (t->ctx.sketch != call->asking.sketch && !(root && !t->ctx.sketch) &&
	    !(deferred && t->activity.input == call->input)) {
		e->cpu->counters[SK_MERGED]++;
		sk_endpoint_note_overlap(e);
		if (deferred)
			sk_endpoint_report(e, SK_IO_OVERLAP, call->asking.sketch);
		else if (sk_thread_owes(e->cpu, t))
			sk_cpu_mark(e->cpu, t->ctx.sketch, SK_MARK_UNCERTAIN);
		return;
	}
	sk_slice_enter(e->cpu, t, &call->asking, e->ref, e->now);
	t->slice.until_ns = e->now;
	t->awaited = call->asking.sketch;
	if (root || deferred)
		sk_activity_step(&t->activity, SK_ENDS);
	sk_activity_step(&t->activity, SK_SENDS);
}

static __always_inline void send_request(const struct sk_endpoint *e, bool linked)
{
	struct sk_call *call = e->call;
	struct sk_thread *t = e->t;
	bool is_due = e->ref->flags & SK_REF_CLIENT;
	struct sk_message *m;
	u16 origin;

	if (unlikely(call->state & SK_CALL_ASKED) && call->asker == e->side) {
		if (!sk_endpoint_is_stale(e, SK_STALE_NS) && !(e->ref->flags & SK_REF_DATAGRAM)) {
			continue_request(e);
			return;
		}
		if (!sk_endpoint_peer_is_local(e))
			sk_channel_flush(e->cpu, e->out);
		is_due = false;
	}
	origin = choose_sketch(e);
	if (unlikely(e->ref->unread))
		sk_endpoint_note_overlap(e);
	if (unlikely(call->handshake.flights))
		sk_handshake_request(e->cpu, call, e->out->produced, e->in->consumed,
				     origin == SK_CALL_FROM_ROOT);
	sk_endpoint_stop_lingering(e);
	sk_endpoint_judge_overlaps(e, origin == SK_CALL_FROM_ROOT);
	if (!origin && is_due) {
		t->activity.has_called = true;
		if (sk_service_reports(sk_service_of(e->cpu, t), e->now))
			sk_endpoint_report(e, SK_IO_OWN_CALL, t->ctx.sketch);
	}
	if (is_due)
		t->slice.header.flags |= SKETCH_SLICE_DUE;
	call->state &=
		~(SK_CALL_ANSWERING | SK_CALL_FROM_ROOT | SK_CALL_CONNECTING | SK_CALL_DEFERRED);
	call->state |= SK_CALL_ASKED | origin;
	call->asker = e->side;
	call->asking = t->ctx;
	call->asked_ns = e->now;
	m = sk_channel_publish(e->cpu, e->out, linked);
	if (likely(m))
		sk_slice_post(t, m, e->now);
}

static __always_inline u16 tier_of_untraced(const struct sk_endpoint *e)
{
	struct sk_objects *objects = e->cpu->objects;

	/* A tier is forgotten once it has not been looked up for a while. */
	if (objects->name_peer && (!e->call->remote_tier || (e->now ^ e->used_ns) >> 26))
		e->call->remote_tier = objects->name_peer(e->cpu, e->ref);
	return e->call->remote_tier ?: SKETCH_TIER_REMOTE;
}

/*
 * Nobody that we trace took the request. Stand in for that server with a slice, which
 * sends @reply.
 */
static __always_inline void stand_in_for_server(const struct sk_endpoint *e,
						const struct sk_message *request,
						struct sk_message *reply)
{
	struct sketch_slice slice = {
		.header = { .type = SKETCH_REC_SLICE,
			    .flags = SKETCH_SLICE_REQUEST | SKETCH_SLICE_RESPONSE },
		.sketch = request->ctx.sketch,
		.id = sk_cpu_new_slice(e->cpu),
		.parent = request->ctx.slice,
		.tier = tier_of_untraced(e),
		.from_tier = request->ctx.tier,
		.holds = 1,
		.kind = e->ref->kind,
		.object = e->ref->label,
		.sent_ns = request->sent_ns,
		.start_ns = request->sent_ns,
	};

	/*
	 * The server is traced after all. One of the two read what the other was not
	 * yet seen to send.
	 */
	if (sk_endpoint_peer_is_traced(e)) {
		e->cpu->counters[SK_UNLINKED]++;
		sk_cpu_mark(e->cpu, slice.sketch, SK_MARK_UNCERTAIN);
	}
	if (e->call->handshake.is_tls)
		sk_handshake_check_alert(e->cpu, e->call, slice.sketch,
					 e->out->produced - request->start);
	/* The reply was there by the time that it woke the reader. */
	slice.end_ns = e->now;
	if (e->t->lead.since)
		slice.end_ns = max(e->t->lead.since + e->t->lead.blocked_ns, slice.start_ns);
	slice.until_ns = slice.end_ns;
	/* The request's own token goes back when the channel is flushed. */
	slice.balance = slice.id;
	sk_slice_emit(e->cpu, &slice);
	sk_endpoint_stop_lingering(e);
	e->call->lingering = slice.sketch;
	sk_channel_flush(e->cpu, e->out);
	e->out->synced = false;
	reply->ctx.slice = slice.id;
	reply->ctx.tier = slice.tier;
}

/* The server has sent something of its own accord, or has answered what we did not see asked. */
static __always_inline void receive_unasked(const struct sk_endpoint *e)
{
	if (sk_endpoint_is_stray(e)) {
		sk_slice_take_stray(e->cpu, e->t, e->now);
		return;
	}
	e->call->state &= ~SK_CALL_ANSWERING;
	e->cpu->counters[SK_UNLINKED]++;
	sk_slice_take_unlinked(e->cpu, e->t, sk_cpu_new_sketch(e->cpu), e->ref, e->now);
}

/* A loop may also have sent the call while it had only one request. */
static __always_inline bool is_reported_result(const struct sk_endpoint *e)
{
	if (unlikely(e->call->state & SK_CALL_DEFERRED))
		return true;
	return unlikely(e->t->activity.interleaves) && (e->ref->flags & SK_REF_CLIENT) &&
	       sk_service_reports(sk_service_of(e->cpu, e->t), e->now);
}

static __always_inline void receive_reply(const struct sk_endpoint *e, struct sk_message *m)
{
	struct sk_call *call = e->call;
	struct sk_thread *t = e->t;
	bool fresh = sk_message_is_fresh(m), first = call->state & SK_CALL_ASKED;
	struct sk_message reply = { .ctx = call->asking, .sent_ns = e->now };
	u32 token = 0;

	if (first) {
		call->state ^= SK_CALL_ASKED | SK_CALL_ANSWERING;
		if (unlikely(call->handshake.flights))
			sk_handshake_boundary(e->cpu, t, call, e->ref, e->out->produced,
					      reply.ctx.sketch);
	}
	if (likely(fresh)) {
		token = m->ctx.slice;
		if (unlikely(m->ctx.sketch != reply.ctx.sketch)) {
			sk_slice_take(e->cpu, t, m, token, e->ref, e->now);
			call->asking = t->ctx;
			call->state &= ~(SK_CALL_FROM_ROOT | SK_CALL_DEFERRED);
			call->state |= SK_CALL_ANSWERING;
			call->asker = e->side;
			return;
		}
		reply.ctx.slice = m->ctx.slice;
		reply.ctx.tier = m->ctx.tier;
		reply.sent_ns = m->sent_ns;
	} else if (first && sk_message_is_fresh(sk_channel_newest(e->out))) {
		stand_in_for_server(e, sk_channel_newest(e->out), &reply);
		token = reply.ctx.slice;
	} else if (!(call->state & SK_CALL_ANSWERING) ||
		   (!first && sk_endpoint_is_stale(e, e->cpu->max_age_ns))) {
		receive_unasked(e);
		return;
	} else if (!first && sk_endpoint_extends_slice(e, reply.ctx.sketch)) {
		return;
	}
	/* Whichever thread reads it, the answer to a root's request ends the sketch. */
	if (call->state & SK_CALL_FROM_ROOT)
		reply.ctx.root = t->tid;
	if (unlikely(t->awaited != reply.ctx.sketch)) {
		t->awaited = reply.ctx.sketch;
		t->sends = 0;
		t->joined_ns = e->now;
	}
	sk_slice_take(e->cpu, t, &reply, token, e->ref, e->now);
	if (is_reported_result(e)) {
		t->activity.read = t->ctx.slice;
		t->activity.input = t->ctx.slice;
		sk_endpoint_report(e, SK_IO_RESULT, reply.ctx.sketch);
	}
}

#endif
