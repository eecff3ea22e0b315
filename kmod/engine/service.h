/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A service is a process that reads requests as a server. If one of its threads makes a call
 * while it has several requests in hand, or none of its own, the moment of sending does not tell
 * whose call that is. The call is then deferred: it is a sketch of its own, and the service reports
 * its inputs and outputs to the linker, which decides once the answers are known.
 */
#ifndef SKE_ENGINE_SERVICE_H
#define SKE_ENGINE_SERVICE_H

#include "objects.h"
#include "slicer.h"

/* A service reports for up to this long after its last deferred call, and at least half. */
#define SKE_REPORTING_NS	(600 * SKE_SECOND)
#define SKE_SERVED_STEP_NS	(100 * SKE_MS)

#define SKE_REC_IO		0x102

enum ske_io_type {
	SKE_IO_REQUEST,		/* inputs: a request was read, */
	SKE_IO_RESULT,		/* or the reply to a call, which @sketch is or has made itself */
	SKE_IO_CONNECT,		/* outputs for a request that is not known: the start of a call, */
	SKE_IO_CALL,
	SKE_IO_OVERLAP,		/* or a call on a connection that has one in flight, @sketch */
	SKE_IO_ANSWER,		/* outputs for the request @sketch: a piece of its reply, */
	SKE_IO_JOIN,		/* or a wake-up of the thread that has only that request */
	SKE_IO_OWN_CALL,	/* that thread makes a call itself */
	SKE_IO_DROP,		/* the request @sketch will get no answer */
	SKE_IO_LAST,		/* the service reports no more, whatever it has in hand */
};

struct ske_io {
	struct sketch_header header;	/* flags: enum ske_io_type */
	u64 ns;
	u64 sketch;		/* the request's, or the call's */
	u64 asked_ns;		/* of an answer: when its request was sent */
	u32 slice;		/* the thread's. An input is known by it. */
	u32 read, input;	/* of an output: as in struct ske_activity */
	u32 request;		/* of an answer: the slice that read its request */
	u32 tgid, tid, goroutine;
	u16 polls, tier;
	u16 port;		/* the server's, or 0 */
	bool is_shared;		/* the connection carries several calls at once */
	bool is_of_loop;	/* the thread reads many requests, and has no goroutine */
};

bool ske_service_report(struct ske_cpu *cpu, const struct ske_thread *t, enum ske_io_type type,
			u64 sketch, const struct ske_ref *ref, const struct ske_call *call,
			u64 now);
void ske_service_note_serving(struct ske_service *service, const struct ske_thread *t, u64 now);
void ske_service_try_reporting(struct ske_cpu *cpu, const struct ske_thread *t, u64 now);
void ske_service_defer(struct ske_thread *t);
void ske_service_pass_input(struct ske_cpu *cpu, struct ske_thread *waker, struct ske_thread *wakee,
			    u64 now);

/* What an undecided slice adds to the balance. Its verdict takes that off. */
static inline u32 ske_verdict_token(u32 slice)
{
	return slice * 0x9e3779b1U;
}

/* Two services with one entry only report more than they need to. */
static __always_inline struct ske_service *ske_service_of(const struct ske_cpu *cpu,
							  const struct ske_thread *t)
{
	return &cpu->objects->services[t->tgid % SKE_SERVICES];
}

static __always_inline bool ske_service_reports(const struct ske_service *service, u64 now)
{
	return unlikely(now < READ_ONCE(service->reports_until_ns));
}

/* Would a call of this thread's have to be deferred? */
static __always_inline bool ske_service_must_defer(const struct ske_thread *t)
{
	const struct ske_activity *a = &t->activity;

	return a->input && !(ske_activity_has_one_request(a) && a->request == t->ctx.sketch);
}

/* A wake-up within a service may be the only trace of a job's way from thread to thread. */
static __always_inline void ske_service_note_wake(struct ske_cpu *cpu, struct ske_thread *waker,
						  struct ske_thread *wakee, u64 now)
{
	if (unlikely(waker->activity.input | READ_ONCE(wakee->activity.input)) &&
	    waker->tgid == wakee->tgid)
		ske_service_pass_input(cpu, waker, wakee, now);
}

/* The open slice begins a sketch. In a busy service, only a message that leaves it is a job. */
static __always_inline void ske_service_note_root(struct ske_cpu *cpu, const struct ske_thread *t,
						  u64 now)
{
	const struct ske_service *service = ske_service_of(cpu, t);
	const u32 inner =
		1U << SKETCH_KIND_FUTEX | 1U << SKETCH_KIND_EVENTFD | 1U << SKETCH_KIND_PIPE;

	if (unlikely(READ_ONCE(service->tgid) == t->tgid) && (inner >> t->slice.kind & 1) &&
	    now < READ_ONCE(service->served_ns) + SKE_SECOND)
		ske_cpu_mark(cpu, t->ctx.sketch, SKE_MARK_HOUSEKEEPING);
}

#endif
