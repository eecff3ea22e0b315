// SPDX-License-Identifier: GPL-2.0
/* Opening and closing slices. The rules are in Documentation/design.rst. */
#include "objects.h"
#include "slicer.h"

static __always_inline unsigned long slice_size(const struct sketch_slice *slice)
{
	return offsetof(struct sketch_slice, nr_events) + 8 + (slice->nr_events & ~1UL) * 4;
}

static __always_inline void write_slice(struct sk_cpu *cpu, struct sk_ring *ring,
					const struct sketch_slice *slice)
{
	struct sketch_slice *record;
	unsigned long size;

	cpu->counters[SK_SLICES]++;
	/* Asking for the most spares the probe from keeping the size across a call. */
	if (!sk_cpu_has_room(cpu, ring, sizeof(*slice))) {
		cpu->counters[SK_LOST_RING]++;
		return;
	}
	size = slice_size(slice);
	record = sk_ring_at(ring, ring->head);
	sk_copy_slice(record, slice, size);
	record->header.size = size;
	sk_ring_commit(ring, size);
}

/* Write a finished slice that no thread of ours ran. */
void sk_slice_emit(struct sk_cpu *cpu, const struct sketch_slice *slice)
{
	write_slice(cpu, sk_cpu_ring(cpu, slice->sketch), slice);
}

static __always_inline void close_slice(struct sk_cpu *cpu, struct sk_thread *t, u64 end)
{
	struct sketch_slice *slice = &t->slice;

	if (unlikely(t->muted)) {
		sk_cpu_release(cpu, slice->sketch, slice->balance, slice->holds);
		return;
	}
	if (unlikely(!slice->sketch) && !slice->nr_events && !slice->time_ns[SKETCH_TIME_RUN])
		return;
	slice->tier = t->ctx.tier;
	slice->end_ns = end;
	if (!slice->until_ns)
		slice->until_ns = end;
	write_slice(cpu, sk_cpu_ring(cpu, slice->sketch), slice);
}

/* The caller sets where the slice came from: parent, from_tier, balance and sent_ns. */
static __always_inline void open_slice(struct sk_cpu *cpu, struct sk_thread *t, u64 sketch,
				       u16 flags, u64 start)
{
	struct sketch_slice *slice = &t->slice;
	unsigned int i;

	slice->header.flags = flags;
	slice->sketch = sketch;
	slice->id = sk_cpu_new_slice(cpu);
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

static __always_inline void open_parentless(struct sk_cpu *cpu, struct sk_thread *t, u64 sketch,
					    u16 flags, u64 start)
{
	open_slice(cpu, t, sketch, flags, start);
	t->slice.parent = 0;
	t->slice.from_tier = SKETCH_TIER_NONE;
	t->slice.balance = 0;
	t->slice.sent_ns = start;
	t->ctx.depth = 0;
	t->ctx.flags = 0;
	t->work = 0;
}

static void open_background(struct sk_cpu *cpu, struct sk_thread *t, u64 start)
{
	open_parentless(cpu, t, 0, 0, start);
	t->ctx.root = 0;
	t->slice.kind = SKETCH_KIND_OTHER;
	t->slice.object = 0;
}

/* @t is zeroed, but for its tid, tgid, tier and whether it is muted. */
void sk_thread_init(struct sk_cpu *cpu, struct sk_thread *t, enum sk_run_state state, u64 now)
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
bool sk_thread_owes(struct sk_cpu *cpu, const struct sk_thread *t)
{
	return sk_context_is_owed(cpu->objects, &t->ctx);
}

/* Close the slice at @end, and go on outside any sketch. */
void sk_slice_leave(struct sk_cpu *cpu, struct sk_thread *t, u64 end, u64 next_start)
{
	close_slice(cpu, t, end);
	open_background(cpu, t, next_start);
}

/* Write out what the slice has so far, and go on in a further piece of it. */
void sk_slice_continue(struct sk_cpu *cpu, struct sk_thread *t, u64 now)
{
	struct sketch_slice *slice = &t->slice;
	u8 run_time = t->run_time;
	u32 piece = slice->id;

	if (!slice->sketch) {
		sk_slice_leave(cpu, t, now, now);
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
	if (t->work & SK_WORK_PASSED)
		slice->until_ns = now;
}

/* Flush a slice that has been open for long, or that a view wants to show. */
void sk_slice_cut(struct sk_cpu *cpu, struct sk_thread *t, u64 now)
{
	u64 cap = t->ctx.flags & SK_CTX_LOOSE ? SK_FLUSH_NS : cpu->max_age_ns;

	if ((t->work & (SK_WORK_IN_HAND | SK_WORK_SPENT)) != SK_WORK_IN_HAND) {
		/* Its part is over, unless it is still sending, or has yet to get the CPU back. */
		if (t->op.object || t->state == SK_QUEUED)
			sk_slice_continue(cpu, t, now);
		else
			sk_slice_leave(cpu, t, now, now);
	} else if (sk_elapsed(t->joined_ns, now) < cap) {
		sk_slice_continue(cpu, t, now);
	} else {
		cpu->counters[SK_CAPPED_AGE]++;
		t->slice.header.flags |= SKETCH_SLICE_CAPPED;
		sk_slice_leave(cpu, t, now, now);
	}
}

/* The hint is another event's, the count is at its limit, or the vector is full. */
void sk_count_slow(struct sk_cpu *cpu, struct sk_thread *t, unsigned int event)
{
	struct sketch_slice *slice = &t->slice;
	u32 one = 1U << SKETCH_EVENT_BITS, i;

	for (i = 0; i < slice->nr_events; i++)
		if (SKETCH_EVENT_ID(slice->events[i]) == event && slice->events[i] < SK_COUNT_IS_FULL)
			break;
	if (i == SKETCH_MAX_EVENTS) {
		sk_slice_continue(cpu, t, t->lead.since ? t->lead.since : t->charged_ns);
		i = 0;
	}
	if (i == slice->nr_events)
		slice->events[slice->nr_events++] = event;
	slice->events[i] += one;
	t->where[event % 64] = i;
}

static __always_inline void absorb_lead(struct sk_thread *t)
{
	t->slice.time_ns[SKETCH_TIME_RUN] += t->lead.run_ns;
	t->slice.time_ns[SKETCH_TIME_QUEUED] += t->lead.queued_ns;
	t->lead.since = 0;
}

/* A wait brought no new work: it was part of the job if @resume, else the job was over. */
void sk_slice_settle(struct sk_cpu *cpu, struct sk_thread *t, bool resume)
{
	if (t->ctx.sketch && resume)
		t->slice.time_ns[t->lead.timed_out ? SKETCH_TIME_SLEEP : SKETCH_TIME_PEER] +=
			t->lead.blocked_ns;
	else if (t->ctx.sketch)
		sk_slice_leave(cpu, t, t->lead.since, t->lead.start_ns);
	absorb_lead(t);
}

/* The thread has no work in hand and sends a message. Any lead has been settled. */
sk_hot void sk_slice_root(struct sk_cpu *cpu, struct sk_thread *t, u64 sketch,
			  const struct sk_ref *ref, u64 now)
{
	sk_slice_charge(t, now);
	close_slice(cpu, t, now);
	open_parentless(cpu, t, sketch, SKETCH_SLICE_ROOT, now);
	t->ctx.root = t->tid;
	t->role = SK_LEADS;
	t->slice.kind = ref->kind;
	t->slice.object = ref->label;
}

/* Turn to other work. What followed a wait for it belongs to the new slice. */
static __always_inline void turn_to(struct sk_cpu *cpu, struct sk_thread *t, u64 sketch,
				    const struct sk_ref *ref, u64 now)
{
	u64 end = t->lead.since, start = t->lead.start_ns;

	if (!end) {
		sk_slice_charge(t, now);
		end = now;
		start = now;
	}
	close_slice(cpu, t, end);
	open_slice(cpu, t, sketch, 0, start);
	t->slice.kind = ref->kind;
	t->slice.object = ref->label;
	if (t->lead.since) {
		if (sketch == t->awaited)
			t->slice.time_ns[SKETCH_TIME_PEER] = t->lead.blocked_ns;
		absorb_lead(t);
	}
}

static __always_inline void inherit(struct sk_thread *t, const struct sk_context *ctx)
{
	t->slice.parent = ctx->slice;
	t->slice.from_tier = ctx->tier;
	t->ctx.root = ctx->root;
	t->ctx.origin = ctx->origin;
	t->ctx.flags = ctx->flags & ~SK_CTX_TAKEN;
	t->ctx.depth = ctx->depth;
	t->work = SK_WORK_IN_HAND;
}

/* The root has (more of) its answer. Whatever it does next delays nobody. */
static __always_inline void answered(struct sk_thread *t, u64 now)
{
	if (t->lead.since) {
		t->slice.time_ns[SKETCH_TIME_PEER] += t->lead.blocked_ns;
		absorb_lead(t);
	}
	sk_slice_charge(t, now);
	if (unlikely(t->run_time != SKETCH_TIME_RUN)) {
		t->slice.time_ns[SKETCH_TIME_RUN] += t->slice.time_ns[SKETCH_TIME_AFTER];
		t->slice.time_ns[SKETCH_TIME_AFTER] = 0;
	}
	t->slice.header.flags |= SKETCH_SLICE_ANSWER;
	t->slice.until_ns = now;
	t->run_time = SKETCH_TIME_AFTER;
	t->work = 0;
}

/* A client has the answer to a request whose link was lost, which is no job to pass on. */
static __always_inline void take_stray_answer(struct sk_thread *t, u32 token)
{
	t->ctx.flags |= SK_CTX_LOOSE;
	/* The request is older than the tracing, so its sketch starts at the server. */
	if (t->role == SK_LED && token) {
		t->slice.header.flags = SKETCH_SLICE_CAPPED;
		t->role = SK_LEADS;
	}
}

/**
 * sk_slice_take - the thread has received a message
 * @cpu: this CPU
 * @t: the running thread
 * @m: the message, which belongs to a sketch
 * @token: what its sender added to the balance, or 0 if somebody else takes that
 * @ref: what carried it
 * @now: the time
 */
sk_hot void sk_slice_take(struct sk_cpu *cpu, struct sk_thread *t, const struct sk_message *m,
			  u32 token, const struct sk_ref *ref, u64 now)
{
	bool to_root = m->ctx.root == t->tid;
	u64 sketch = m->ctx.sketch;
	u8 owner = 0;

	if (sketch == t->ctx.sketch) {
		if (to_root && !(t->work & SK_WORK_IN_HAND)) {
			t->slice.balance -= token;
			answered(t, now);
			return;
		}
		owner = t->work & SK_WORK_OWNER;
	}
	turn_to(cpu, t, sketch, ref, now);
	inherit(t, &m->ctx);
	t->slice.balance = -token;
	t->slice.sent_ns = m->sent_ns;
	if (unlikely(to_root)) {
		t->slice.header.flags = SKETCH_SLICE_REPLY;
		answered(t, now);
	} else if (sketch == t->awaited) {
		t->slice.header.flags = SKETCH_SLICE_REPLY;
		t->work |= owner;
	} else {
		if (unlikely(t->ctx.flags & SK_CTX_UNLINKED) &&
		    (t->role == SK_LEADS || t->role == SK_LED))
			take_stray_answer(t, token);
		else
			t->role = SK_FOLLOWS;
		t->ctx.depth++;
		t->sends = 0;
		t->joined_ns = now;
	}
}

/* The thread has received a message from nobody that we saw. That starts @sketch. */
void sk_slice_take_unlinked(struct sk_cpu *cpu, struct sk_thread *t, u64 sketch,
			    const struct sk_ref *ref, u64 now)
{
	struct sk_message m = { .ctx.sketch = sketch };
	bool led = t->role == SK_LEADS;

	/* It answers a request from before tracing last stopped. */
	if (t->role == SK_LED)
		m.ctx.flags = SK_CTX_UNLINKED;
	sk_slice_take(cpu, t, &m, 0, ref, now);
	if (led)
		t->role = SK_DOUBTS;
	t->ctx.flags |= SK_CTX_UNLINKED;
	t->slice.header.flags = SKETCH_SLICE_ROOT | SKETCH_SLICE_UNLINKED;
	t->slice.sent_ns = t->slice.start_ns;
	cpu->counters[SK_UNLINKED]++;
}

/* The thread sends on a connection that holds @ctx, so that is what it works for. */
void sk_slice_enter(struct sk_cpu *cpu, struct sk_thread *t, const struct sk_context *ctx,
		    const struct sk_ref *ref, u64 now)
{
	if (likely(t->ctx.sketch == ctx->sketch)) {
		if (unlikely(t->lead.since))
			sk_slice_settle(cpu, t, true);
		return;
	}
	if ((t->work & SK_WORK_TAIL) && t->slice.balance == -t->slice.parent && !t->slice.holds) {
		/* Since its last reply this worker has been on this job, taken unseen. */
		if (t->lead.since)
			sk_slice_settle(cpu, t, true);
		sk_cpu_release(cpu, t->ctx.sketch, t->slice.balance, 0);
		cpu->counters[SK_UNLINKED]++;
		t->slice.header.flags = SKETCH_SLICE_UNLINKED;
		t->slice.sketch = ctx->sketch;
		t->ctx.sketch = ctx->sketch;
	} else {
		turn_to(cpu, t, ctx->sketch, ref, now);
	}
	inherit(t, ctx);
	t->slice.balance = 0;
	t->slice.sent_ns = t->slice.start_ns;
	t->sends = 0;
	t->joined_ns = now;
}
