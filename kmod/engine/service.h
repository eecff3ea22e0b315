/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A service is a process that reads requests as a server. If one of its threads makes a call
 * while it has several requests in hand, or none of its own, the moment of sending does not tell
 * whose call that is. The call is then deferred: it is a sketch of its own, and the service reports
 * its inputs and outputs to the linker, which decides once the answers are known.
 */
#ifndef SK_ENGINE_SERVICE_H
#define SK_ENGINE_SERVICE_H

#include "objects.h"
#include "slicer.h"

/* A service reports for up to this long after its last deferred call, and at least half. */
#define SK_REPORTING_NS		(600 * SK_SECOND)
#define SK_SERVED_STEP_NS	(100 * SK_MS)

#define SK_REC_IO		0x102

enum sk_io_type {
	SK_IO_REQUEST,		/* inputs: a request was read, */
	SK_IO_RESULT,		/* or the reply to a call, which @sketch is or has made itself */
	SK_IO_CONNECT,		/* outputs for a request that is not known: the start of a call, */
	SK_IO_CALL,
	SK_IO_OVERLAP,		/* or a call on a connection that has one in flight, @sketch */
	SK_IO_ANSWER,		/* outputs for the request @sketch: a piece of its reply, */
	SK_IO_JOIN,		/* or a wake-up of the thread that has only that request */
	SK_IO_OWN_CALL,		/* that thread makes a call itself */
	SK_IO_DROP,		/* the request @sketch will get no answer */
	SK_IO_LAST,		/* the service reports no more, whatever it has in hand */
};

struct sk_io {
	struct sketch_header header;	/* flags: enum sk_io_type */
	u64 ns;
	u64 sketch;		/* the request's, or the call's */
	u64 asked_ns;		/* of an answer: when its request was sent */
	u32 slice;		/* the thread's. An input is known by it. */
	u32 read, input;	/* of an output: as in struct sk_activity */
	u32 request;		/* of an answer: the slice that read its request */
	u32 tgid, tid, goroutine;
	u16 polls, tier;
	u16 port;		/* the server's, or 0 */
	bool is_shared;		/* the connection carries several calls at once */
	bool is_of_loop;	/* the thread reads many requests, and has no goroutine */
};

bool sk_service_report(struct sk_cpu *cpu, const struct sk_thread *t, enum sk_io_type type,
		       u64 sketch, const struct sk_ref *ref, const struct sk_call *call, u64 now);
void sk_service_note_serving(struct sk_service *service, const struct sk_thread *t, u64 now);
void sk_service_try_reporting(struct sk_cpu *cpu, const struct sk_thread *t, u64 now);
void sk_service_defer(struct sk_thread *t);
void sk_service_pass_input(struct sk_cpu *cpu, struct sk_thread *waker, struct sk_thread *wakee,
			   u64 now);

/* What an undecided slice adds to the balance. Its verdict takes that off. */
static inline u32 sk_verdict_token(u32 slice)
{
	return slice * 0x9e3779b1U;
}

/* Two services with one entry only report more than they need to. */
static __always_inline struct sk_service *sk_service_of(const struct sk_cpu *cpu,
							const struct sk_thread *t)
{
	return &cpu->objects->services[t->tgid % SK_SERVICES];
}

static __always_inline bool sk_service_reports(const struct sk_service *service, u64 now)
{
	return unlikely(now < READ_ONCE(service->reports_until_ns));
}

/* Would a call of this thread's have to be deferred? */
static __always_inline bool sk_service_must_defer(const struct sk_thread *t)
{
	const struct sk_activity *a = &t->activity;

	return a->input && !(sk_activity_has_one_request(a) && a->request == t->ctx.sketch);
}

/* A wake-up within a service may be the only trace of a job's way from thread to thread. */
static __always_inline void sk_service_note_wake(struct sk_cpu *cpu, struct sk_thread *waker,
						 struct sk_thread *wakee, u64 now)
{
	if (unlikely(waker->activity.input | READ_ONCE(wakee->activity.input)) &&
	    waker->tgid == wakee->tgid)
		sk_service_pass_input(cpu, waker, wakee, now);
}

/* The open slice begins a sketch. In a busy service, only a message that leaves it is a job. */
static __always_inline void sk_service_note_root(struct sk_cpu *cpu, const struct sk_thread *t,
						 u64 now)
{
	const struct sk_service *service = sk_service_of(cpu, t);
	const u32 inner =
		1U << SKETCH_KIND_FUTEX | 1U << SKETCH_KIND_EVENTFD | 1U << SKETCH_KIND_PIPE;

	if (unlikely(READ_ONCE(service->tgid) == t->tgid) && (inner >> t->slice.kind & 1) &&
	    now < READ_ONCE(service->served_ns) + SK_SECOND)
		sk_cpu_mark(cpu, t->ctx.sketch, SK_MARK_HOUSEKEEPING);
}

#endif
