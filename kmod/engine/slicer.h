/* SPDX-License-Identifier: GPL-2.0 */
/* Opening and closing slices, and propagating their context; see slicer.c. */
#ifndef SKE_ENGINE_SLICER_H
#define SKE_ENGINE_SLICER_H

#include "thread.h"

#define SKE_FLUSH_NS		(100 * SKE_MS)
#define SKE_MAX_DEPTH		64
/* A thread that sends more often than this for one input starts sketches of its own. */
#define SKE_MAX_SENDS		16
#define SKE_MAX_EXPLICIT_SENDS	60000
/* Set in a vector entry that must not grow further. The event then gets another entry. */
#define SKE_COUNT_IS_FULL	(1U << 31)

void ske_thread_init(struct ske_cpu *cpu, struct ske_thread *t, enum ske_run_state state, u64 now);
void ske_count_slow(struct ske_cpu *cpu, struct ske_thread *t, unsigned int event);
void ske_slice_leave(struct ske_cpu *cpu, struct ske_thread *t, u64 end, u64 next_start);
void ske_slice_cut(struct ske_cpu *cpu, struct ske_thread *t, u64 now);
void ske_slice_continue(struct ske_cpu *cpu, struct ske_thread *t, u64 now);
void ske_wait_assign(struct ske_cpu *cpu, struct ske_thread *t, bool resume);
void ske_slice_root(struct ske_cpu *cpu, struct ske_thread *t, u64 sketch,
		    const struct ske_ref *ref, u64 now);
void ske_slice_take(struct ske_cpu *cpu, struct ske_thread *t, const struct ske_message *m,
		    u32 token, const struct ske_ref *ref, u64 now);
void ske_slice_take_unlinked(struct ske_cpu *cpu, struct ske_thread *t, u64 sketch,
			     const struct ske_ref *ref, u64 now);
void ske_slice_take_stray(struct ske_cpu *cpu, struct ske_thread *t, u64 now);
void ske_slice_switch(struct ske_cpu *cpu, struct ske_thread *t, const struct ske_context *ctx,
		      const struct ske_ref *ref, u64 now);
void ske_slice_emit(struct ske_cpu *cpu, const struct sketch_slice *slice);
bool ske_thread_reply_pending(struct ske_cpu *cpu, const struct ske_thread *t);

/* Count one event in the open slice, unless that needs ske_count_slow(). */
static __always_inline bool ske_count_fast(struct ske_thread *t, unsigned int event)
{
	u8 *hint = &t->where[event % 64];
	unsigned long i = *hint;
	u32 used;

	if ((u32)i < t->slice.nr_events) {
		u32 other = t->slice.events[i] ^ event;

		/* Or the compiler spends instructions on keeping the entry and its address. */
		OPTIMIZER_HIDE_VAR(i);
		if (likely(!(other & (SKE_COUNT_IS_FULL | SKETCH_EVENT_ID(~0U))))) {
			t->slice.events[i] += 1U << SKETCH_EVENT_BITS;
			return true;
		}
		if (unlikely(!(other % 64)))
			return false;
	}
	used = READ_ONCE(t->slice.nr_events);
	if (unlikely(used >= SKETCH_MAX_EVENTS))
		return false;
	*hint = used;
	t->slice.events[used] = event + (1U << SKETCH_EVENT_BITS);
	t->slice.nr_events = used + 1;
	return true;
}

static __always_inline void ske_count(struct ske_cpu *cpu, struct ske_thread *t, unsigned int event)
{
	if (unlikely(!ske_count_fast(t, event)))
		ske_count_slow(cpu, t, event);
}

/* Bring the account of a running thread up to @now. */
static inline void ske_slice_charge(struct ske_thread *t, u64 now)
{
	u64 ran = now - t->charged_ns;

	if (unlikely((s64)ran < 0))
		return;
	t->charged_ns = now;
	if (unlikely(t->unassigned.since))
		t->unassigned.run_ns += ran;
	else
		t->slice.time_ns[t->run_time] += ran;
}

/* The thread uses a connection whose context is @ctx, and so works in that context. */
static __always_inline void ske_slice_enter(struct ske_cpu *cpu, struct ske_thread *t,
					    const struct ske_context *ctx,
					    const struct ske_ref *ref, u64 now)
{
	if (t->ctx.sketch != ctx->sketch)
		ske_slice_switch(cpu, t, ctx, ref, now);
	else if (unlikely(t->unassigned.since))
		ske_wait_assign(cpu, t, true);
}

/* A key is a hash, so half of it will do for a context's @origin. */
static inline u32 ske_origin_of(const struct ske_ref *ref)
{
	return ref->key >> 32;
}

/*
 * Work that began with an unlinked read, and comes back to a thread that sends its requests to
 * that pipe, is a reply. Taken for a job, it would make client and server swap roles for good.
 */
static __always_inline bool ske_context_answers_unlinked(const struct ske_context *ctx,
							 const struct ske_thread *t)
{
	return unlikely(ctx->flags & SKE_CTX_UNLINKED) && ctx->origin == t->asked;
}

/* Has the thread taken work that it has neither passed on nor answered? */
static inline bool ske_thread_mid_job(const struct ske_thread *t)
{
	return t->activity.state == SKE_SERVING;
}

/*
 * A worker dequeues jobs in user space, unseen: after a wake-up that may have been for
 * another job, or straight after its last reply. So a slice that began in either way,
 * and has sent nothing, may belong to any job. So may the piece that a flush left of it.
 */
static __always_inline bool ske_slice_is_unclaimed(const struct ske_thread *t)
{
	const struct sketch_slice *slice = &t->slice;
	bool is_piece = slice->header.flags == SKETCH_SLICE_CONTINUED;

	if (slice->balance != -slice->parent || slice->holds)
		return false;
	if (t->activity.state == SKE_REPLIED)
		return is_piece;
	return ske_thread_mid_job(t) && slice->kind == SKETCH_KIND_FUTEX &&
	       (is_piece ? !t->sends : !slice->header.flags);
}

/* Should a send propagate the thread's context? Not if the context has a flag in @unless. */
static inline bool ske_context_propagates(struct ske_cpu *cpu, struct ske_thread *t, u8 unless)
{
	if (unlikely(t->unassigned.since))
		ske_wait_assign(cpu, t, ske_thread_mid_job(t) || ske_thread_reply_pending(cpu, t));
	if (!ske_activity_has_work(&t->activity) || (t->ctx.flags & unless))
		return false;
	if (likely(t->sends < SKE_MAX_SENDS && t->ctx.depth < SKE_MAX_DEPTH))
		return true;
	if (t->sends < SKE_MAX_EXPLICIT_SENDS && t->ctx.depth < SKE_MAX_DEPTH &&
	    ske_thread_reply_pending(cpu, t))
		return true;
	cpu->counters[SKE_CAPPED_DEPTH]++;
	return false;
}

/*
 * Put the open slice's context into @m. The sketch is out of balance until @m is taken
 * or dropped.
 */
static inline void ske_context_inject(struct ske_thread *t, struct ske_message *m, u64 now)
{
	t->slice.balance += t->ctx.slice;
	t->slice.until_ns = now;
	ske_activity_step(&t->activity, SKE_SENDS);
	t->awaited = t->ctx.sketch;
	m->ctx = t->ctx;
	m->sent_ns = now;
	m->tid = t->tid;
}

/* Fill in @m with the thread's context, starting a sketch if there is none to propagate. */
static __always_inline void ske_slice_send(struct ske_cpu *cpu, struct ske_thread *t,
					   struct ske_message *m, u8 unless,
					   const struct ske_ref *ref, u64 now)
{
	if (ske_context_propagates(cpu, t, unless))
		t->sends++;
	else
		ske_slice_root(cpu, t, ske_cpu_new_sketch(cpu), ref, now);
	ske_context_inject(t, m, now);
}

#endif
