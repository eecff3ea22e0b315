// SPDX-License-Identifier: GPL-2.0
/*
 * A service is a process that reads requests as a server. If one of its threads makes a
 * call while it has several unanswered requests, or none of its own, the probe cannot
 * tell which request the call is for. The call is then deferred: it starts a separate
 * sketch. The service reports its inputs and outputs to the linker, which decides once
 * the answers are known.
 *
 * This file writes those reports. A service reports only while it defers calls, or for
 * a short trial when it first looks likely to.
 */
#include "service.h"

/* An unknown input. Slice ids are odd, so this matches none. */
#define SOME_INPUT	2
#define TRIAL_ANSWERS	32

_Static_assert(sizeof(struct ske_io) <= SKE_RING_SPARE, "a record must fit a ring's spare room");

static bool write_report(struct ske_cpu *cpu, const struct ske_thread *t, enum ske_io_type type,
			 u64 sketch, const struct ske_ref *ref, const struct ske_call *call,
			 u64 now)
{
	struct ske_ring *ring = &cpu->rings[t->tgid & cpu->shard_mask];
	struct ske_io *io;

	if (!ske_cpu_has_room(cpu, ring, sizeof(*io))) {
		cpu->counters[SKE_LOST_WAITS]++;
		return false;
	}
	io = ske_ring_at(ring, ring->head);
	*io = (struct ske_io) {
		.header = { .type = SKE_REC_IO, .flags = type, .size = sizeof(*io) },
		.ns = now,
		.sketch = sketch,
		.slice = type == SKE_IO_REQUEST ? t->activity.read : t->ctx.slice,
		.read = t->activity.read,
		.input = t->activity.input,
		.tgid = t->tgid,
		.tid = t->tid,
		.polls = t->activity.polls,
		.tier = t->ctx.tier,
	};
	if (call) {
		io->asked_ns = call->request_ns;
		io->request = call->server_ctx.slice;
		io->goroutine = t->activity.goroutine;
		io->port = ref->kind == SKETCH_KIND_UNIX ? 0 : ref->label;
		io->is_of_loop = t->activity.interleaves && !t->activity.goroutine;
		io->is_shared = call->overlaps;
	}
	ske_ring_commit(ring, sizeof(*io));
	return true;
}

/* @ref and @call describe the connection, or are NULL. Returns false if the report was dropped. */
noinline bool ske_service_report(struct ske_cpu *cpu, const struct ske_thread *t,
				 enum ske_io_type type, u64 sketch, const struct ske_ref *ref,
				 const struct ske_call *call, u64 now)
{
	bool is_heard = write_report(cpu, t, type, sketch, ref, call, now);
	struct ske_service *service = ske_service_of(cpu, t);
	u8 trial = READ_ONCE(service->trial);

	if (likely(!trial) || type != SKE_IO_ANSWER)
		return is_heard;
	WRITE_ONCE(service->trial, trial - 1);
	if (trial == 1) {
		WRITE_ONCE(service->reports_until_ns, 1);
		write_report(cpu, t, SKE_IO_LAST, 0, NULL, NULL, now + 1);
	}
	return is_heard;
}

/* A service can take over the entry of another that has been quiet for long. */
noinline void ske_service_note_serving(struct ske_service *service, const struct ske_thread *t,
				       u64 now)
{
	if (READ_ONCE(service->tgid) != t->tgid &&
	    now > READ_ONCE(service->served_ns) + SKE_SECOND && !ske_service_reports(service, now))
		WRITE_ONCE(service->reports_until_ns, 0);
	WRITE_ONCE(service->served_ns, now);
	WRITE_ONCE(service->tgid, t->tgid);
}

/*
 * The thread takes a second request, or wakes a helper. Deferred calls may follow, and
 * the linker needs the requests that precede them. So start reporting on trial.
 */
noinline void ske_service_try_reporting(struct ske_cpu *cpu, const struct ske_thread *t, u64 now)
{
	struct ske_service *service = ske_service_of(cpu, t);

	if (READ_ONCE(service->reports_until_ns))
		return;
	WRITE_ONCE(service->trial, TRIAL_ANSWERS);
	WRITE_ONCE(service->reports_until_ns, now + SKE_REPORTING_NS);
	if (!t->activity.unanswered)
		return;
	write_report(cpu, t, SKE_IO_REQUEST, t->activity.request, NULL, NULL, now - 2);
	if (t->activity.has_called)
		write_report(cpu, t, SKE_IO_OWN_CALL, t->activity.request, NULL, NULL, now - 1);
}

/* Make the open slice, and so its sketch, wait for the linker's verdict. */
noinline void ske_service_defer(struct ske_thread *t)
{
	t->slice.header.flags |= SKETCH_SLICE_UNDECIDED;
	t->slice.balance += ske_verdict_token(t->ctx.slice);
}

/* The slow path of ske_service_note_wake(). */
noinline void ske_service_pass_input(struct ske_cpu *cpu, struct ske_thread *waker,
				     struct ske_thread *wakee, u64 now)
{
	struct ske_activity *from = &waker->activity, *to = &wakee->activity;

	if (ske_activity_has_one_request(from))
		ske_service_try_reporting(cpu, waker, now);
	if (!READ_ONCE(to->unanswered) || READ_ONCE(to->interleaves)) {
		if (from->input)
			WRITE_ONCE(to->input, from->input);
		return;
	}
	/* A thread that wakes another in mid-request may be a helper that dequeues jobs unseen. */
	if (!from->input)
		from->input = SOME_INPUT;
	else if (!ske_activity_has_one_request(from) &&
		 ske_service_reports(ske_service_of(cpu, waker), now))
		ske_service_report(cpu, waker, SKE_IO_JOIN, READ_ONCE(to->request), NULL, NULL,
				   now);
}
