/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One end of a connection, as seen by one syscall. The endpoint is valid from
 * ske_endpoint_lock() until the object is unlocked. The helpers here are shared by
 * client.h and server.h.
 */
#ifndef SKE_ENGINE_ENDPOINT_H
#define SKE_ENGINE_ENDPOINT_H

#include "channel.h"
#include "service.h"

struct ske_endpoint {
	struct ske_cpu *cpu;
	struct ske_thread *t;
	const struct ske_ref *ref;
	struct ske_object *object;
	struct ske_call *call;
	struct ske_channel *out, *in;
	u64 now, used_ns;
	u8 side;
};

/* handshake.c. These take no endpoint, so that the endpoint can stay in registers. */
void ske_handshake_request(struct ske_cpu *cpu, struct ske_call *call, u32 position,
			   u32 reply_position, bool is_root);
void ske_handshake_boundary(struct ske_cpu *cpu, const struct ske_thread *t, struct ske_call *call,
			    const struct ske_ref *ref, u32 position, u64 ended);
void ske_handshake_check_alert(struct ske_cpu *cpu, const struct ske_call *call, u64 sketch,
			       u32 length);

static __always_inline void ske_endpoint_lock(struct ske_endpoint *e, struct ske_cpu *cpu,
					      struct ske_thread *t, const struct ske_ref *ref,
					      u64 now)
{
	struct ske_object *object = ske_object_get(cpu, ref->key);
	u8 side = ref->flags & SKE_REF_SIDE;

	if (unlikely(object->call.identity[side] != ref->identity)) {
		if (object->call.identity[side])
			ske_object_clear(cpu, object);
		object->call.identity[side] = ref->identity;
	}
	e->cpu = cpu;
	e->t = t;
	e->ref = ref;
	e->object = object;
	e->call = &object->call;
	e->out = &object->channels[side];
	e->in = &object->channels[!side];
	/* Or the compiler works out the address of the syscall's own channel at each use. */
	if (ref == &t->op.out)
		OPTIMIZER_HIDE_VAR(e->out);
	else
		OPTIMIZER_HIDE_VAR(e->in);
	e->now = now;
	e->side = side;
	e->used_ns = object->used_ns;
	object->used_ns = now;
}

/* Has the connection been silent for longer than @ns? */
static __always_inline bool ske_endpoint_is_stale(const struct ske_endpoint *e, u64 ns)
{
	return (s64)(e->now - e->used_ns) > (s64)ns;
}

static __always_inline bool ske_endpoint_peer_is_traced(const struct ske_endpoint *e)
{
	return e->call->identity[!e->side];
}

static __always_inline bool ske_endpoint_peer_is_local(const struct ske_endpoint *e)
{
	return (e->ref->flags & SKE_REF_LOCAL) || ske_endpoint_peer_is_traced(e);
}

static __always_inline u32 ske_endpoint_index(const struct ske_endpoint *e)
{
	return e->object - e->cpu->objects->objects;
}

static __always_inline bool ske_endpoint_report(const struct ske_endpoint *e, enum ske_io_type type,
						u64 sketch)
{
	return ske_service_report(e->cpu, e->t, type, sketch, e->ref, e->call, e->now);
}

/* Does the thread's process report to the linker at present? */
static __always_inline bool ske_endpoint_reports(const struct ske_endpoint *e)
{
	return ske_service_reports(ske_service_of(e->cpu, e->t), e->now);
}

static __always_inline void ske_endpoint_end_reply(const struct ske_endpoint *e)
{
	struct ske_thread *t = e->t;
	u32 token = 0;

	if (!e->call->open_reply)
		return;
	/* The open slice may have the reply's last piece, so make the sketch wait for it. */
	if (unlikely(t->ctx.sketch == e->call->open_reply)) {
		token = t->ctx.slice;
		t->slice.balance -= token;
	}
	ske_cpu_release(e->cpu, e->call->open_reply, token, -1);
	e->call->open_reply = 0;
}

/* If the thread already serves @sketch, keep its slice open and return true. */
static __always_inline bool ske_endpoint_extends_slice(const struct ske_endpoint *e, u64 sketch)
{
	if (e->t->ctx.sketch != sketch || !ske_activity_has_work(&e->t->activity))
		return false;
	if (e->t->unassigned.since)
		ske_wait_assign(e->cpu, e->t, true);
	return true;
}

/* After this much silence, more bytes towards the server are a new request. */
#define SKE_STALE_NS		SKE_SECOND

/*
 * Is this data part of a reply whose request predates tracing? That is assumed only for
 * a second, because a server may also push messages unprompted.
 */
static __always_inline bool ske_endpoint_is_stray(const struct ske_endpoint *e)
{
	if (e->call->state & (SKE_CALL_REQUEST_SENT | SKE_CALL_READING_REPLY))
		return e->call->state & SKE_CALL_RESUMED;
	e->call->asked_ns = e->call->asked_ns ?: e->now;
	return ske_elapsed(e->call->asked_ns, e->now) < SKE_STALE_NS;
}

/*
 * Overlapping requests cannot be told apart or paired with their replies. Each sign of
 * overlap adds to a score, and each new request takes 1 off. At the threshold the
 * connection counts as multiplexed for good.
 */
#define SKE_OVERLAP_WEIGHT	8
#define SKE_MULTIPLEXED_AT	20

static __always_inline void ske_endpoint_note_overlap(const struct ske_endpoint *e)
{
	if (e->call->overlaps < SKE_MULTIPLEXED_AT && !e->call->handshake.flights)
		e->call->overlaps += SKE_OVERLAP_WEIGHT;
}

/* Call at the start of each request. @is_root says that the request also starts its sketch. */
static __always_inline void ske_endpoint_judge_overlaps(const struct ske_endpoint *e, bool is_root)
{
	if (unlikely(e->call->pieces)) {
		e->call->usual_pieces = e->call->pieces;
		e->call->pieces = 0;
	}
	if (likely(!e->call->overlaps))
		return;
	if (e->call->overlaps < SKE_MULTIPLEXED_AT)
		e->call->overlaps--;
	else
		ske_cpu_mark(e->cpu, e->t->ctx.sketch,
			     is_root ? SKE_MARK_MULTIPLEXED : SKE_MARK_UNCERTAIN);
}

#endif
