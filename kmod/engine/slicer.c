// SPDX-License-Identifier: GPL-2.0
/*
 * The slicer cuts a thread's life into slices, each of which serves one piece of work.
 * A thread always has one slice open, in a sketch or outside any. The slice closes at
 * the next marker, a syscall that takes or starts work, or is flushed after
 * SKE_FLUSH_NS, as a rule.
 *
 * Closing is lazy, because only what follows a wait tells whether the wait was for a
 * reply or for new work. Until then the time is kept in the thread's struct
 * ske_unassigned.
 *
 * A sketch is known to be complete without a timer. Each message adds the sender's
 * slice id to the sender's balance, and subtracts it from the receiver's. Say a client
 * in slice 7 sends a job through a pipe, and a worker answers from slice 9:
 *
 *                     client's slice    worker's slice
 *   job sent               +7
 *   job read                                 -7
 *   answer sent                              +9
 *   answer read            -9
 *
 * The balances sum to zero only once both slices have reached the stitcher.
 *
 * Everything here runs in probes, on the CPU that owns the thread. The rules for roots
 * and caps are in Documentation/design.rst.
 */
#include "service.h"
#include "slicer.h"

static __always_inline void write_slice(struct ske_cpu *cpu, struct ske_ring *ring,
					const struct sketch_slice *slice)
{
	struct sketch_slice *record;
	unsigned long size;

	cpu->counters[SKE_SLICES]++;
	/* Check for the largest size, so that no register has to be saved for the real one. */
	if (!ske_cpu_has_room(cpu, ring, sizeof(*slice))) {
		cpu->counters[SKE_LOST_RING]++;
		return;
	}
	size = ske_slice_size(slice);
	record = ske_ring_at(ring, ring->head);
	ske_slice_copy(record, slice, size);
	record->header.size = size;
	ske_ring_commit(ring, size);
}

/* Write a slice that was made up for an untraced server. */
void ske_slice_emit(struct ske_cpu *cpu, const struct sketch_slice *slice)
{
	write_slice(cpu, ske_cpu_ring(cpu, slice->sketch), slice);
}

static __always_inline void close_slice(struct ske_cpu *cpu, struct ske_thread *t, u64 end)
{
	struct sketch_slice *slice = &t->slice;

	if (unlikely(t->muted)) {
		ske_cpu_release(cpu, slice->sketch, slice->balance, slice->holds);
		return;
	}
	if (unlikely(!slice->sketch) && !slice->nr_events && !slice->time_ns[SKETCH_TIME_RUN])
		return;
	slice->tier = t->ctx.tier;
	slice->end_ns = end;
	if (!slice->until_ns)
		slice->until_ns = end;
	write_slice(cpu, ske_cpu_ring(cpu, slice->sketch), slice);
}

/* The caller sets where the slice came from: parent, from_tier, balance and sent_ns. */
static __always_inline void open_slice(struct ske_cpu *cpu, struct ske_thread *t, u64 sketch,
				       u16 flags, u64 start)
{
	struct sketch_slice *slice = &t->slice;
	unsigned int i;

	slice->header.flags = flags;
	slice->sketch = sketch;
	slice->id = ske_cpu_new_slice(cpu);
	slice->holds = 0;
	slice->start_ns = start;
	slice->until_ns = 0;
	slice->asked_ns = 0;
#pragma GCC unroll 8
	for (i = 0; i < SKETCH_TIMES; i++)
		WRITE_ONCE(slice->time_ns[i], 0);
	slice->nr_events = 0;
	t->run_time = SKETCH_TIME_RUN;
	t->ctx.sketch = sketch;
	t->ctx.slice = slice->id;
}

static __always_inline void open_parentless(struct ske_cpu *cpu, struct ske_thread *t, u64 sketch,
					    u16 flags, u64 start)
{
	open_slice(cpu, t, sketch, flags, start);
	t->slice.parent = 0;
	t->slice.from_tier = SKETCH_TIER_NONE;
	t->slice.balance = 0;
	t->slice.sent_ns = start;
	t->ctx.depth = 0;
	t->ctx.flags = 0;
	ske_activity_step(&t->activity, SKE_ENDS);
}

static void open_background(struct ske_cpu *cpu, struct ske_thread *t, u64 start)
{
	open_parentless(cpu, t, 0, 0, start);
	t->ctx.root = 0;
	t->slice.kind = SKETCH_KIND_OTHER;
	t->slice.object = 0;
}

/* @t must be zeroed, except for its tid, tgid, tier and muted flag. */
void ske_thread_init(struct ske_cpu *cpu, struct ske_thread *t, enum ske_run_state state, u64 now)
{
	t->state = state;
	t->cpu = cpu->id;
	t->since = now;
	t->born_ns = now;
	t->charged_ns = now;
	t->slice.header.type = SKETCH_REC_SLICE;
	t->slice.tid = t->tid;
	open_background(cpu, t, now);
}

/* Does the thread serve a request that is still unanswered? */
bool ske_thread_reply_pending(struct ske_cpu *cpu, const struct ske_thread *t)
{
	return ske_context_reply_pending(cpu->objects, &t->ctx);
}

/* Close the slice at @end, and go on outside any sketch. */
void ske_slice_leave(struct ske_cpu *cpu, struct ske_thread *t, u64 end, u64 next_start)
{
	close_slice(cpu, t, end);
	open_background(cpu, t, next_start);
}

/* Write out what the slice has so far, and go on in a further piece of it. */
void ske_slice_continue(struct ske_cpu *cpu, struct ske_thread *t, u64 now)
{
	struct sketch_slice *slice = &t->slice;
	u8 run_time = t->run_time;
	u32 piece = slice->id;

	if (!slice->sketch) {
		ske_slice_leave(cpu, t, now, now);
		return;
	}
	slice->balance += piece;
	close_slice(cpu, t, now);
	open_slice(cpu, t, slice->sketch, SKETCH_SLICE_CONTINUED, now);
	slice->parent = piece;
	slice->from_tier = t->ctx.tier;
	slice->balance = -piece;
	slice->sent_ns = now;
	t->run_time = run_time;
	if (t->activity.state != SKE_IDLE && t->activity.state != SKE_SERVING)
		slice->until_ns = now;
}

/* Flush a slice that has been open for long, or that a view needs. */
void ske_slice_cut(struct ske_cpu *cpu, struct ske_thread *t, u64 now)
{
	u64 cap = t->ctx.flags & SKE_CTX_INHERITED ? SKE_FLUSH_NS : cpu->max_age_ns;

	if (!ske_activity_is_at_work(&t->activity)) {
		/*
		 * The thread is done with the sketch, unless it is still sending or was
		 * preempted.
		 */
		if (t->op.object || t->state == SKE_QUEUED)
			ske_slice_continue(cpu, t, now);
		else
			ske_slice_leave(cpu, t, now, now);
	} else if (ske_elapsed(t->joined_ns, now) < cap ||
		   ske_context_has_state(cpu->objects, &t->ctx,
					 SKE_CALL_REPLY_PENDING | SKE_CALL_DUE)) {
		ske_slice_continue(cpu, t, now);
	} else {
		cpu->counters[SKE_CAPPED_AGE]++;
		t->slice.header.flags |= SKETCH_SLICE_CAPPED;
		ske_slice_leave(cpu, t, now, now);
	}
}

/* The hint points at another event, the count is at its limit, or the vector is full. */
void ske_count_slow(struct ske_cpu *cpu, struct ske_thread *t, unsigned int event)
{
	struct sketch_slice *slice = &t->slice;
	u32 one = 1U << SKETCH_EVENT_BITS, i;

	for (i = 0; i < slice->nr_events; i++)
		if (SKETCH_EVENT_ID(slice->events[i]) == event &&
		    slice->events[i] < SKE_COUNT_IS_FULL)
			break;
	if (i == SKETCH_MAX_EVENTS) {
		ske_slice_continue(cpu, t,
				   t->unassigned.since ? t->unassigned.since : t->charged_ns);
		i = 0;
	}
	if (i == slice->nr_events)
		slice->events[slice->nr_events++] = event;
	slice->events[i] += one;
	t->where[event % 64] = i;
}

static __always_inline void charge_unassigned(struct ske_thread *t)
{
	t->slice.time_ns[SKETCH_TIME_RUN] += t->unassigned.run_ns;
	t->slice.time_ns[SKETCH_TIME_QUEUED] += t->unassigned.queued_ns;
	t->unassigned.since = 0;
}

/*
 * Assign the time of a wait that brought no new work. With @resume the wait was part of
 * the open slice's job. Otherwise that job ended when the wait began.
 */
void ske_wait_assign(struct ske_cpu *cpu, struct ske_thread *t, bool resume)
{
	if (t->ctx.sketch && resume)
		t->slice.time_ns[t->unassigned.timed_out ? SKETCH_TIME_SLEEP : SKETCH_TIME_PEER] +=
			t->unassigned.blocked_ns;
	else if (t->ctx.sketch)
		ske_slice_leave(cpu, t, t->unassigned.since, t->unassigned.start_ns);
	charge_unassigned(t);
}

/* Start @sketch with the thread as its root. The thread must have no unassigned time. */
ske_hot void ske_slice_root(struct ske_cpu *cpu, struct ske_thread *t, u64 sketch,
			    const struct ske_ref *ref, u64 now)
{
	ske_slice_charge(t, now);
	close_slice(cpu, t, now);
	open_parentless(cpu, t, sketch, SKETCH_SLICE_ROOT, now);
	t->ctx.root = t->tid;
	/* A futex has no key. */
	if (ref->kind != SKETCH_KIND_FUTEX)
		t->asked = ske_origin_of(ref);
	t->slice.kind = ref->kind;
	t->slice.object = ref->label;
	ske_service_note_root(cpu, t, now);
}

/* Open a slice in @sketch. Unassigned time since the wait for this work goes to the new slice. */
static __always_inline void begin_work(struct ske_cpu *cpu, struct ske_thread *t, u64 sketch,
				       const struct ske_ref *ref, u64 now)
{
	u64 end = t->unassigned.since, start = t->unassigned.start_ns;

	if (!end) {
		ske_slice_charge(t, now);
		end = now;
		start = now;
	}
	close_slice(cpu, t, end);
	open_slice(cpu, t, sketch, 0, start);
	t->slice.kind = ref->kind;
	t->slice.object = ref->label;
	if (t->unassigned.since) {
		if (sketch == t->awaited)
			t->slice.time_ns[SKETCH_TIME_PEER] = t->unassigned.blocked_ns;
		charge_unassigned(t);
	}
}

static __always_inline void inherit(struct ske_thread *t, const struct ske_context *ctx)
{
	t->slice.parent = ctx->slice;
	t->slice.from_tier = ctx->tier;
	t->ctx.root = ctx->root;
	t->ctx.origin = ctx->origin;
	t->ctx.flags = ctx->flags & ~SKE_CTX_TAKEN;
	t->ctx.depth = ctx->depth;
	ske_activity_step(&t->activity, SKE_TAKES);
}

/* The root has read its answer, or more of it. What it does next adds no latency. */
static __always_inline void answered(struct ske_thread *t, u64 now)
{
	if (t->unassigned.since) {
		t->slice.time_ns[SKETCH_TIME_PEER] += t->unassigned.blocked_ns;
		charge_unassigned(t);
	}
	ske_slice_charge(t, now);
	if (unlikely(t->run_time != SKETCH_TIME_RUN)) {
		t->slice.time_ns[SKETCH_TIME_RUN] += t->slice.time_ns[SKETCH_TIME_AFTER];
		t->slice.time_ns[SKETCH_TIME_AFTER] = 0;
	}
	t->slice.header.flags |= SKETCH_SLICE_ANSWER;
	t->slice.until_ns = now;
	t->run_time = SKETCH_TIME_AFTER;
	ske_activity_step(&t->activity, SKE_ENDS);
}

/**
 * ske_slice_take - the thread has received a message
 * @cpu: this CPU
 * @t: the running thread
 * @m: the message, which belongs to a sketch
 * @token: what the sender added to the balance, or 0 if that is settled elsewhere
 * @ref: the object that carried the message
 * @now: the time
 */
ske_hot void ske_slice_take(struct ske_cpu *cpu, struct ske_thread *t, const struct ske_message *m,
			    u32 token, const struct ske_ref *ref, u64 now)
{
	bool to_root = m->ctx.root == t->tid;
	u64 sketch = m->ctx.sketch;

	cpu->counters[SKE_LINKS_SEEN] += !!token;
	if (to_root && sketch == t->ctx.sketch && !ske_activity_has_work(&t->activity)) {
		t->slice.balance -= token;
		answered(t, now);
		return;
	}
	begin_work(cpu, t, sketch, ref, now);
	inherit(t, &m->ctx);
	t->slice.balance = -token;
	t->slice.sent_ns = m->sent_ns;
	if (unlikely(to_root)) {
		t->slice.header.flags = SKETCH_SLICE_REPLY;
		answered(t, now);
	} else if (sketch == t->awaited) {
		t->slice.header.flags = SKETCH_SLICE_REPLY;
	} else {
		t->ctx.depth++;
		t->sends = 0;
		t->joined_ns = now;
	}
}

/* The thread has received a message whose sender was not seen. Start @sketch here. */
void ske_slice_take_unlinked(struct ske_cpu *cpu, struct ske_thread *t, u64 sketch,
			     const struct ske_ref *ref, u64 now)
{
	struct ske_message m = { .ctx.sketch = sketch };

	ske_slice_take(cpu, t, &m, 0, ref, now);
	t->slice.header.flags = SKETCH_SLICE_ROOT | SKETCH_SLICE_UNLINKED;
	t->slice.sent_ns = t->slice.start_ns;
	ske_service_note_root(cpu, t, now);
}

/* The thread has read a reply whose request was not followed. That starts no sketch. */
void ske_slice_take_stray(struct ske_cpu *cpu, struct ske_thread *t, u64 now)
{
	cpu->counters[SKE_UNLINKED]++;
	if (t->unassigned.since)
		ske_wait_assign(cpu, t, ske_thread_reply_pending(cpu, t));
	if (ske_thread_reply_pending(cpu, t))
		return;
	ske_slice_charge(t, now);
	ske_slice_leave(cpu, t, now, now);
}

/* The part of ske_slice_enter() for a context of another sketch. */
void ske_slice_switch(struct ske_cpu *cpu, struct ske_thread *t, const struct ske_context *ctx,
		      const struct ske_ref *ref, u64 now)
{
	if (unlikely(ske_slice_is_unclaimed(t))) {
		if (t->unassigned.since)
			ske_wait_assign(cpu, t, true);
		ske_cpu_release(cpu, t->ctx.sketch, t->slice.balance, 0);
		cpu->counters[SKE_LINKS_INFERRED]++;
		t->slice.header.flags = SKETCH_SLICE_INFERRED;
		t->slice.sketch = ctx->sketch;
		t->ctx.sketch = ctx->sketch;
	} else {
		begin_work(cpu, t, ctx->sketch, ref, now);
	}
	inherit(t, ctx);
	t->slice.balance = 0;
	t->slice.sent_ns = t->slice.start_ns;
	t->sends = 0;
	t->joined_ns = now;
}
