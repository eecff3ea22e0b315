// SPDX-License-Identifier: GPL-2.0
/*
 * Connections carry calls: bytes in one direction are one message until the
 * direction turns. The connection, not the thread, remembers whose call it is,
 * because an event loop reads many requests before it answers one.
 *
 * From its read to the first byte of its reply, a request keeps its sketch out of
 * balance. After that the sketch only lingers, in case more of the reply follows.
 */
#include "channel.h"
#include "transfer.h"

/* After this much silence, more bytes in the same direction are a new message. */
#define STALE_NS	SK_SECOND
#define CLOCK_SKEW_NS	1000

/* One call's view of its connection, valid while that is locked. */
struct endpoint {
	struct sk_cpu *cpu;
	struct sk_thread *t;
	const struct sk_ref *ref;
	struct sk_object *object;
	struct sk_call *call;
	struct sk_channel *out, *in;
	u64 now, used_ns;
	u8 side;
	bool stale;
};

static __always_inline void lock_endpoint(struct endpoint *e, struct sk_cpu *cpu,
					  struct sk_thread *t, const struct sk_ref *ref, u64 now)
{
	struct sk_object *object = sk_object_get(cpu, ref->key);
	u8 side = ref->flags & SK_REF_SIDE;

	if (unlikely(object->call.identity[side] != ref->identity)) {
		if (object->call.identity[side])
			sk_object_clear(cpu, object);
		object->call.identity[side] = ref->identity;
	}
	e->cpu = cpu;
	e->t = t;
	e->ref = ref;
	e->object = object;
	e->call = &object->call;
	e->out = &object->channels[side];
	e->in = &object->channels[!side];
	e->now = now;
	e->side = side;
	e->stale = (s64)(now - object->used_ns) > (s64)STALE_NS;
	e->used_ns = object->used_ns;
	object->used_ns = now;
}

static __always_inline bool peer_is_local(const struct endpoint *e)
{
	return (e->ref->flags & SK_REF_LOCAL) || e->call->identity[!e->side];
}

/* Is it a connection, such as a socket pair, whose roles only its threads can remember? */
static __always_inline bool is_between_peers(const struct endpoint *e)
{
	return (e->ref->flags & (SK_REF_CLIENT | SK_REF_LOCAL)) == SK_REF_LOCAL;
}

static __always_inline bool is_server(const struct endpoint *e)
{
	if (e->ref->flags & SK_REF_SERVER)
		return true;
	if (e->call->state & (SK_CALL_OWED | SK_CALL_REPLYING))
		return e->call->server == e->side;
	return unlikely(e->t->role == SK_FOLLOWED) && is_between_peers(e);
}

static __always_inline bool is_client(const struct endpoint *e)
{
	if (e->ref->flags & SK_REF_SERVER)
		return false;
	if (e->call->state & (SK_CALL_ASKED | SK_CALL_ANSWERING))
		return e->call->asker == e->side;
	return (e->ref->flags & SK_REF_CLIENT) || (e->t->role == SK_LED && is_between_peers(e));
}

static __always_inline void stop_lingering(const struct endpoint *e)
{
	if (e->call->lingering)
		sk_cpu_release(e->cpu, e->call->lingering, 0, -1);
	e->call->lingering = 0;
}

static __always_inline void drop_owed(const struct endpoint *e)
{
	if (unlikely(e->call->state & SK_CALL_OWED))
		sk_cpu_release(e->cpu, e->call->owed.sketch, -e->call->owed.slice, 0);
	e->call->state &= ~SK_CALL_OWED;
}

/* The server says something that nobody asked for, such as a greeting. */
static __always_inline void send_unasked(const struct endpoint *e, bool linked)
{
	struct sk_message *m;

	e->call->state &= ~SK_CALL_REPLYING;
	if (sk_thread_ends_old_job(e->t))
		linked = false;
	m = sk_channel_publish(e->cpu, e->out, linked && e->call->identity[!e->side]);
	if (!m)
		return;
	sk_slice_send(e->cpu, e->t, m, SK_CTX_LOOSE | SK_CTX_BROADCAST, e->ref, e->now);
	if (!sk_thread_owes(e->cpu, e->t))
		m->ctx.flags |= SK_CTX_LOOSE;
}

/*
 * A dispatcher's signal wakes some worker, which takes whichever job is first by then. One that
 * has passed nothing on, and answers another of the dispatcher's requests, had that job all along.
 */
static __always_inline bool was_woken_for_another_job(const struct sk_thread *t,
						      const struct sk_call *call)
{
	return t->work == SK_WORK_IN_HAND && t->slice.kind == SKETCH_KIND_FUTEX &&
	       !t->slice.header.flags && t->slice.from_tier == call->owed.tier &&
	       (call->state & SK_CALL_OWED) && call->owed_tid != t->tid;
}

static __always_inline void send_reply(const struct endpoint *e, bool linked)
{
	struct sk_call *call = e->call;
	struct sk_thread *t = e->t;
	struct sk_message *m;

	if (unlikely(!(call->state & SK_CALL_OWED) &&
		     (!(call->state & SK_CALL_REPLYING) || e->stale))) {
		send_unasked(e, linked);
		return;
	}
	if (unlikely(t->ctx.sketch != call->owed.sketch) && was_woken_for_another_job(t, call))
		t->work |= SK_WORK_TAIL;
	sk_slice_enter(e->cpu, t, &call->owed, e->ref, e->now);
	t->slice.header.flags |= SKETCH_SLICE_RESPONSE;
	t->slice.until_ns = e->now;
	t->slice.asked_ns = call->owed_ns;
	t->slice.asked_tier = call->owed.tier;
	t->work |= SK_WORK_SPENT | SK_WORK_PASSED;
	if (unlikely(call->owed_tid != t->tid)) {
		t->op.flags |= SK_OPF_SENT;
		/* However the job came to this thread, that was after the request. */
		t->slice.sent_ns = max(t->slice.sent_ns, call->owed_ns + 1);
	}
	if (call->state & SK_CALL_REMOTE)
		t->slice.header.flags |= SKETCH_SLICE_ANSWER;
	if (!(call->state & SK_CALL_OWED))
		return;

	call->state ^= SK_CALL_OWED | SK_CALL_REPLYING;
	t->slice.balance -= call->owed.slice;
	stop_lingering(e);
	call->lingering = call->owed.sketch;
	t->slice.holds++;
	m = sk_channel_publish(e->cpu, e->out, linked && !(call->state & SK_CALL_REMOTE));
	if (m)
		sk_slice_post(t, m, e->now);
}

/* Choose the sketch of a new request. Returns whether the thread is its root. */
static __always_inline bool choose_sketch(const struct endpoint *e)
{
	struct sk_call *call = e->call;
	struct sk_thread *t = e->t;

	if (unlikely(call->state & SK_CALL_CONNECTING) &&
	    sk_context_is_owed(e->cpu->objects, &call->asking)) {
		sk_slice_enter(e->cpu, t, &call->asking, e->ref, e->now);
		t->op.flags |= SK_OPF_CONNECTED;
		return false;
	}
	/* Once it has replied, a worker's requests are for a job that we did not see it take. */
	if (sk_slice_carries(e->cpu, t, SK_CTX_LOOSE | SK_CTX_BROADCAST)) {
		if (!(t->work & SK_WORK_SPENT)) {
			t->sends++;
			return false;
		}
		e->cpu->counters[SK_UNLINKED]++;
	}
	/* A splice goes on with what it put into its pipe. */
	if (unlikely(t->op.type == SK_OP_SPLICE) && t->ctx.root == t->tid && t->ctx.sketch &&
	    t->slice.kind == t->op.in.kind && t->slice.object == t->op.in.label)
		return true;
	sk_slice_root(e->cpu, t,
		      call->accepted && !(call->state & SK_CALL_CONNECTING) && !e->out->head ?
		      call->accepted : sk_cpu_new_sketch(e->cpu), e->ref, e->now);
	return true;
}

/* More bytes follow a request before its reply. Unless they are another job's, they are it. */
static __always_inline void continue_request(const struct endpoint *e)
{
	const struct sk_context *asking = &e->call->asking;
	struct sk_thread *t = e->t;
	bool root = asking->root == t->tid && !(t->work & SK_WORK_IN_HAND);

	if (t->ctx.sketch != asking->sketch && !(root && !t->ctx.sketch)) {
		e->cpu->counters[SK_MERGED]++;
		return;
	}
	sk_slice_enter(e->cpu, t, asking, e->ref, e->now);
	t->slice.until_ns = e->now;
	t->awaited = asking->sketch;
	if (root)
		t->work = SK_WORK_PASSED;
}

static __always_inline void send_request(const struct endpoint *e, bool linked)
{
	struct sk_call *call = e->call;
	struct sk_thread *t = e->t;
	struct sk_message *m;
	bool root;

	if (unlikely(call->state & SK_CALL_ASKED) && call->asker == e->side) {
		if (!e->stale && !(e->ref->flags & SK_REF_DATAGRAM)) {
			continue_request(e);
			return;
		}
		if (!peer_is_local(e))
			sk_channel_flush(e->cpu, e->out);
	}
	stop_lingering(e);
	root = choose_sketch(e);
	call->state &= ~(SK_CALL_ANSWERING | SK_CALL_FROM_ROOT | SK_CALL_CONNECTING);
	call->state |= SK_CALL_ASKED | (root ? SK_CALL_FROM_ROOT : 0);
	call->asker = e->side;
	call->asking = t->ctx;
	call->asked_ns = e->now;
	m = sk_channel_publish(e->cpu, e->out, linked);
	if (likely(m))
		sk_slice_post(t, m, e->now);
}

/* A send to op.out begins. */
sk_hot void sk_connection_send(struct sk_cpu *cpu, struct sk_thread *t, u64 now)
{
	struct endpoint e sk_unzeroed;
	bool linked;

	if (unlikely(t->muted))
		return;
	lock_endpoint(&e, cpu, t, &t->op.out, now);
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
	if (unlikely(t->op.flags & SK_OPF_SENT) && (t->work & SK_WORK_SPENT) && !t->lead.since) {
		sk_slice_charge(t, now);
		sk_slice_continue(cpu, t, now);
		t->work |= SK_WORK_TAIL;
	}
	return remote;
}

/* Nobody that we trace took the request. Stand in for that server with a slice. */
static __always_inline u32 stand_in_for_server(const struct endpoint *e,
					       const struct sk_message *request)
{
	struct sketch_slice slice = {
		.header = { .type = SKETCH_REC_SLICE,
			    .flags = SKETCH_SLICE_REQUEST | SKETCH_SLICE_RESPONSE },
		.sketch = request->ctx.sketch,
		.id = sk_cpu_new_slice(e->cpu),
		.parent = request->ctx.slice,
		.tier = SKETCH_TIER_REMOTE,
		.from_tier = request->ctx.tier,
		.holds = 1,
		.kind = e->ref->kind,
		.object = e->ref->label,
		.sent_ns = request->sent_ns,
		.start_ns = request->sent_ns,
	};

	/* The reply was there by the time that it woke the reader. */
	slice.end_ns = e->now;
	if (e->t->lead.since)
		slice.end_ns = max(e->t->lead.since + e->t->lead.blocked_ns, slice.start_ns);
	slice.until_ns = slice.end_ns;
	/* The request's own token goes back when the channel is flushed. */
	slice.balance = slice.id;
	sk_slice_emit(e->cpu, &slice);
	stop_lingering(e);
	e->call->lingering = slice.sketch;
	sk_channel_flush(e->cpu, e->out);
	e->out->synced = false;
	return slice.id;
}

/* More of a message that the thread is already serving. */
static __always_inline bool extends_slice(const struct endpoint *e, u64 sketch)
{
	if (e->t->ctx.sketch != sketch || !(e->t->work & SK_WORK_IN_HAND))
		return false;
	if (e->t->lead.since)
		sk_slice_settle(e->cpu, e->t, true);
	return true;
}

static __always_inline void receive_reply(const struct endpoint *e, struct sk_message *m)
{
	struct sk_call *call = e->call;
	bool fresh = sk_message_is_fresh(m), first = call->state & SK_CALL_ASKED;
	struct sk_message reply = { .ctx = call->asking, .sent_ns = e->now };
	u32 token = 0;

	if (first)
		call->state ^= SK_CALL_ASKED | SK_CALL_ANSWERING;
	if (likely(fresh)) {
		token = m->ctx.slice;
		if (unlikely(m->ctx.sketch != reply.ctx.sketch)) {
			sk_slice_take(e->cpu, e->t, m, token, e->ref, e->now);
			call->asking = e->t->ctx;
			call->state &= ~SK_CALL_FROM_ROOT;
			call->state |= SK_CALL_ANSWERING;
			call->asker = e->side;
			return;
		}
		reply.ctx.slice = m->ctx.slice;
		reply.ctx.tier = m->ctx.tier;
		reply.sent_ns = m->sent_ns;
	} else if (first && sk_message_is_fresh(sk_channel_newest(e->out))) {
		token = stand_in_for_server(e, sk_channel_newest(e->out));
		reply.ctx.slice = token;
		reply.ctx.tier = SKETCH_TIER_REMOTE;
	} else if (!(call->state & SK_CALL_ANSWERING) || (e->stale && !first)) {
		call->state &= ~SK_CALL_ANSWERING;
		sk_slice_take_unlinked(e->cpu, e->t, sk_cpu_new_sketch(e->cpu), e->ref, e->now);
		return;
	} else if (!first && extends_slice(e, reply.ctx.sketch)) {
		return;
	}
	/* Whichever thread reads it, the answer to a root's request ends the sketch. */
	if (call->state & SK_CALL_FROM_ROOT)
		reply.ctx.root = e->t->tid;
	if (unlikely(e->t->awaited != reply.ctx.sketch)) {
		e->t->awaited = reply.ctx.sketch;
		e->t->sends = 0;
		e->t->joined_ns = e->now;
	}
	sk_slice_take(e->cpu, e->t, &reply, token, e->ref, e->now);
}

static __always_inline void receive_request(const struct endpoint *e, struct sk_message *m)
{
	struct sk_call *call = e->call;
	struct sk_thread *t = e->t;
	struct sk_message request;

	if (unlikely(!sk_message_is_fresh(m)) && !(e->ref->flags & SK_REF_DATAGRAM) &&
	    (m ? call->owed.sketch == m->ctx.sketch : (call->state & SK_CALL_OWED) && !e->stale)) {
		if (!extends_slice(e, call->owed.sketch))
			sk_slice_enter(e->cpu, t, &call->owed, e->ref, e->now);
		return;
	}
	drop_owed(e);
	call->state &= ~(SK_CALL_REPLYING | SK_CALL_REMOTE);
	/* A request is new work, even for a thread that has met its sketch before. */
	t->awaited = 0;
	if (likely(sk_message_is_fresh(m))) {
		request = *m;
		if (unlikely(request.ctx.root == t->tid))
			request.ctx.root = 0;
		sk_slice_take(e->cpu, t, &request, m->ctx.slice, e->ref, e->now);
	} else {
		stop_lingering(e);
		sk_slice_take_unlinked(e->cpu, t,
				       call->accepted && !(call->state & ~SK_CALL_REMOTE) ?
				       call->accepted : sk_cpu_new_sketch(e->cpu), e->ref, e->now);
		call->state |= SK_CALL_REMOTE;
	}
	if (unlikely(call->accepted)) {
		if (call->accepted == t->ctx.sketch)
			t->slice.balance += call->accept_token;
		else
			sk_cpu_release(e->cpu, call->accepted, call->accept_token, 0);
		call->accepted = 0;
	}
	t->slice.header.flags |= SKETCH_SLICE_REQUEST;
	t->slice.balance += t->ctx.slice;
	t->work |= SK_WORK_OWNER;
	t->ctx.flags = SK_CTX_EXPLICIT;
	t->ctx.origin = e->object - e->cpu->objects->objects;
	call->owed = t->ctx;
	call->owed_ns = t->slice.sent_ns;
	call->owed_tid = t->tid;
	call->server = e->side;
	call->state |= SK_CALL_OWED;
}

/* Name the waker by the message that was on its way when the thread woke. */
static __always_inline void explain_wait(const struct endpoint *e, const struct sk_message *m)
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
	struct endpoint e sk_unzeroed;
	bool remote;

	if (unlikely(t->muted))
		return false;
	lock_endpoint(&e, cpu, t, &t->op.in, now);
	m = sk_channel_match(cpu, e.in, e.ref, length);
	explain_wait(&e, m);
	if (is_client(&e))
		receive_reply(&e, m);
	else
		receive_request(&e, m);
	if (likely(m))
		m->ctx.flags |= SK_CTX_TAKEN;
	e.in->reader_tier = t->ctx.tier;
	e.in->reader_tid = t->tid;
	sk_channel_consume(cpu, e.in, length);
	remote = !peer_is_local(&e);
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
	struct endpoint e sk_unzeroed;

	if (t->muted)
		return;
	lock_endpoint(&e, cpu, t, &t->op.in, now);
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
	struct endpoint e sk_unzeroed;

	if (t->muted)
		return;
	lock_endpoint(&e, cpu, t, &t->op.in, now);
	e.in->reader_tier = t->ctx.tier;
	e.in->reader_tid = t->tid;
	if (sk_thread_owes(cpu, t)) {
		e.call->asking = t->ctx;
		e.call->state |= SK_CALL_CONNECTING;
	}
	sk_object_put(e.object);
}

/* The thread closes op.in @for_good, or has read that the peer has. */
void sk_connection_close(struct sk_cpu *cpu, struct sk_thread *t, bool for_good, u64 now)
{
	struct sk_call *call;
	struct endpoint e sk_unzeroed;

	if (t->muted)
		return;
	lock_endpoint(&e, cpu, t, &t->op.in, now);
	call = e.call;
	if (!for_good && t->has_deferred)
		sk_deferred_resolve(cpu, t, e.ref, e.out->reader_tier, e.out->reader_tid);
	if (is_client(&e) || (call->state & SK_CALL_REMOTE))
		stop_lingering(&e);
	if (for_good) {
		if (t->ctx.sketch &&
		    t->ctx.sketch == (is_server(&e) ? call->owed.sketch : call->asking.sketch))
			t->slice.header.flags |= SKETCH_SLICE_CLOSE;
		if (is_server(&e))
			drop_owed(&e);
		sk_channel_flush(cpu, e.in);
		call->state |= SK_CALL_CLOSED << e.side;
		if (!peer_is_local(&e) || (call->state & SK_CALL_CLOSED << !e.side))
			sk_object_remove(cpu, e.object);
	}
	sk_object_put(e.object);
}
