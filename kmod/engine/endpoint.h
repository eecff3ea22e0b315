/* SPDX-License-Identifier: GPL-2.0 */
/* One system call's view of its connection, valid while that is locked. */
#ifndef SK_ENGINE_ENDPOINT_H
#define SK_ENGINE_ENDPOINT_H

#include "channel.h"
#include "service.h"

struct sk_endpoint {
	struct sk_cpu *cpu;
	struct sk_thread *t;
	const struct sk_ref *ref;
	struct sk_object *object;
	struct sk_call *call;
	struct sk_channel *out, *in;
	u64 now, used_ns;
	u8 side;
};

/* handshake.c. These take no endpoint, which can so stay in registers. */
void sk_handshake_request(struct sk_cpu *cpu, struct sk_call *call, u32 position,
			  u32 reply_position, bool is_root);
void sk_handshake_boundary(struct sk_cpu *cpu, const struct sk_thread *t, struct sk_call *call,
			   const struct sk_ref *ref, u32 position, u64 ended);
void sk_handshake_check_alert(struct sk_cpu *cpu, const struct sk_call *call, u64 sketch,
			      u32 length);

static __always_inline void sk_endpoint_lock(struct sk_endpoint *e, struct sk_cpu *cpu,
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
	e->used_ns = object->used_ns;
	object->used_ns = now;
}

/* Has the connection been silent for longer than @ns? */
static __always_inline bool sk_endpoint_is_stale(const struct sk_endpoint *e, u64 ns)
{
	return (s64)(e->now - e->used_ns) > (s64)ns;
}

static __always_inline bool sk_endpoint_peer_is_traced(const struct sk_endpoint *e)
{
	return e->call->identity[!e->side];
}

static __always_inline bool sk_endpoint_peer_is_local(const struct sk_endpoint *e)
{
	return (e->ref->flags & SK_REF_LOCAL) || sk_endpoint_peer_is_traced(e);
}

static __always_inline u32 sk_endpoint_index(const struct sk_endpoint *e)
{
	return e->object - e->cpu->objects->objects;
}

static __always_inline bool sk_endpoint_report(const struct sk_endpoint *e, enum sk_io_type type,
					       u64 sketch)
{
	return sk_service_report(e->cpu, e->t, type, sketch, e->ref, e->call, e->now);
}

static __always_inline bool sk_endpoint_reports(const struct sk_endpoint *e)
{
	return sk_service_reports(sk_service_of(e->cpu, e->t), e->now) &&
	       (e->ref->flags & SK_REF_SERVER);
}

static __always_inline void sk_endpoint_stop_lingering(const struct sk_endpoint *e)
{
	struct sk_thread *t = e->t;
	u32 token = 0;

	if (!e->call->lingering)
		return;
	/* The open slice may hold the last piece of the reply, so the sketch has to wait for it. */
	if (unlikely(t->ctx.sketch == e->call->lingering)) {
		token = t->ctx.slice;
		t->slice.balance -= token;
	}
	sk_cpu_release(e->cpu, e->call->lingering, token, -1);
	e->call->lingering = 0;
}

/* More of a message that the thread is already serving. */
static __always_inline bool sk_endpoint_extends_slice(const struct sk_endpoint *e, u64 sketch)
{
	if (e->t->ctx.sketch != sketch || !sk_activity_has_work(&e->t->activity))
		return false;
	if (e->t->lead.since)
		sk_slice_settle(e->cpu, e->t, true);
	return true;
}

/* After this much silence, more bytes towards the server are a new request. */
#define SK_STALE_NS		SK_SECOND

/*
 * Is this part of a reply whose request came before tracing did? Only for a while: a server may
 * also push messages that nobody asks for.
 */
static __always_inline bool sk_endpoint_is_stray(const struct sk_endpoint *e)
{
	if (e->call->state & (SK_CALL_ASKED | SK_CALL_ANSWERING))
		return e->call->state & SK_CALL_RESUMED;
	e->call->asked_ns = e->call->asked_ns ?: e->now;
	return sk_elapsed(e->call->asked_ns, e->now) < SK_STALE_NS;
}

/*
 * Requests that overlap cannot be told apart, nor paired with their replies. Each sign of that
 * weighs as much as several exchanges without one, and enough of them settle it for good.
 */
#define SK_OVERLAP_WEIGHT	8
#define SK_MULTIPLEXED_AT	20

static __always_inline void sk_endpoint_note_overlap(const struct sk_endpoint *e)
{
	if (e->call->overlaps < SK_MULTIPLEXED_AT && !e->call->handshake.flights)
		e->call->overlaps += SK_OVERLAP_WEIGHT;
}

/* The open slice begins a request, and @is_root its sketch too. */
static __always_inline void sk_endpoint_judge_overlaps(const struct sk_endpoint *e, bool is_root)
{
	if (unlikely(e->call->pieces)) {
		e->call->usual_pieces = e->call->pieces;
		e->call->pieces = 0;
	}
	if (likely(!e->call->overlaps))
		return;
	if (e->call->overlaps < SK_MULTIPLEXED_AT)
		e->call->overlaps--;
	else
		sk_cpu_mark(e->cpu, e->t->ctx.sketch,
			    is_root ? SK_MARK_MULTIPLEXED : SK_MARK_UNCERTAIN);
}

#endif
