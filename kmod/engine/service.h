/* SPDX-License-Identifier: GPL-2.0 */
/* Deferred calls and service reports; see service.c. */
#ifndef SKE_ENGINE_SERVICE_H
#define SKE_ENGINE_SERVICE_H

#include "objects.h"
#include "slicer.h"

/* A service reports for between half of this time and all of it after its last deferred call. */
#define SKE_REPORTING_NS	(600 * SKE_SECOND)
#define SKE_SERVED_STEP_NS	(100 * SKE_MS)

#define SKE_REC_IO		0x102

enum ske_io_type {
	SKE_IO_REQUEST,		/* input: a request was read */
	SKE_IO_RESULT,		/* input: the reply to a call was read */
	SKE_IO_CONNECT,		/* output of an unknown request: a call connects */
	SKE_IO_CALL,
	SKE_IO_OVERLAP,		/* a call on a connection that has @sketch in flight */
	SKE_IO_ANSWER,		/* output of request @sketch: a piece of its reply */
	SKE_IO_JOIN,		/* a helper woke the thread whose only request it is */
	SKE_IO_OWN_CALL,	/* that thread makes a call itself */
	SKE_IO_DROP,		/* the request @sketch will get no answer */
	SKE_IO_LAST,		/* the service stops reporting */
};

struct ske_io {
	struct sketch_header header;	/* flags: enum ske_io_type */
	u64 ns;
	u64 sketch;		/* the request's, or the call's */
	u64 asked_ns;		/* of an answer: when its request was sent */
	u32 slice;		/* the thread's open slice, which identifies an input */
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

/* An undecided slice adds this to its sketch's balance, and its verdict subtracts it. */
static inline u32 ske_verdict_token(u32 slice)
{
	return slice * 0x9e3779b1U;
}

/* A collision is harmless: the two services only report more than they need to. */
static __always_inline struct ske_service *ske_service_of(const struct ske_cpu *cpu,
							  const struct ske_thread *t)
{
	return &cpu->objects->services[t->tgid % SKE_SERVICES];
}

static __always_inline bool ske_service_reports(const struct ske_service *service, u64 now)
{
	return unlikely(now < READ_ONCE(service->reports_until_ns));
}

/* A call is deferred unless the thread is serving its only request. */
static __always_inline bool ske_service_must_defer(const struct ske_thread *t)
{
	const struct ske_activity *a = &t->activity;

	return a->input && !(ske_activity_has_one_request(a) && a->request == t->ctx.sketch);
}

/* A wake-up within a service may be the only sign that a job moved between threads. */
static __always_inline void ske_service_note_wake(struct ske_cpu *cpu, struct ske_thread *waker,
						  struct ske_thread *wakee, u64 now)
{
	if (unlikely(waker->activity.input | READ_ONCE(wakee->activity.input)) &&
	    waker->tgid == wakee->tgid)
		ske_service_pass_input(cpu, waker, wakee, now);
}

/* The open slice starts a sketch. In a busy service, internal wake-ups are housekeeping. */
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
