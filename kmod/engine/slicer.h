/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Cuts a thread's life into slices. A thread always has one open, in a sketch or
 * outside any. It closes lazily, at the next marker or by a sweep, because only
 * the end of a wait tells whether it was for a reply or for new work.
 *
 * Each message adds its sender's slice id to the sender's balance, and whoever
 * takes it subtracts the same. A sketch is whole when its balances sum to zero.
 */
#ifndef SK_ENGINE_SLICER_H
#define SK_ENGINE_SLICER_H

#include "thread.h"

#define SK_FLUSH_NS		(100 * SK_MS)
#define SK_MAX_DEPTH		64
/* A thread that sends on and on for one input has become a client in its own right. */
#define SK_MAX_SENDS		16
#define SK_MAX_EXPLICIT_SENDS	60000
/* In a vector's entry. The event then gets another. */
#define SK_COUNT_IS_FULL	(1U << 31)

void sk_thread_init(struct sk_cpu *cpu, struct sk_thread *t, enum sk_run_state state, u64 now);
void sk_count_slow(struct sk_cpu *cpu, struct sk_thread *t, unsigned int event);
void sk_slice_leave(struct sk_cpu *cpu, struct sk_thread *t, u64 end, u64 next_start);
void sk_slice_cut(struct sk_cpu *cpu, struct sk_thread *t, u64 now);
void sk_slice_continue(struct sk_cpu *cpu, struct sk_thread *t, u64 now);
void sk_slice_settle(struct sk_cpu *cpu, struct sk_thread *t, bool resume);
void sk_slice_root(struct sk_cpu *cpu, struct sk_thread *t, u64 sketch, const struct sk_ref *ref,
		   u64 now);
void sk_slice_take(struct sk_cpu *cpu, struct sk_thread *t, const struct sk_message *m, u32 token,
		   const struct sk_ref *ref, u64 now);
void sk_slice_take_unlinked(struct sk_cpu *cpu, struct sk_thread *t, u64 sketch,
			    const struct sk_ref *ref, u64 now);
void sk_slice_take_stray(struct sk_cpu *cpu, struct sk_thread *t, u64 now);
void sk_slice_enter(struct sk_cpu *cpu, struct sk_thread *t, const struct sk_context *ctx,
		    const struct sk_ref *ref, u64 now);
void sk_slice_emit(struct sk_cpu *cpu, const struct sketch_slice *slice);
bool sk_thread_owes(struct sk_cpu *cpu, const struct sk_thread *t);

/* Count one event in the open slice, unless that needs sk_count_slow(). */
static __always_inline bool sk_count_fast(struct sk_thread *t, unsigned long event)
{
	u8 *hint = &t->where[event % 64];
	u32 i = *hint, used = t->slice.nr_events, *entry, other;

	if (i < used) {
		entry = &t->slice.events[i];
		other = *entry ^ event;
		if (likely(!(other & (SK_COUNT_IS_FULL | SKETCH_EVENT_ID(~0U))))) {
			*entry += 1U << SKETCH_EVENT_BITS;
			return true;
		}
		if (unlikely(!(other % 64)))
			return false;
	}
	if (unlikely(used >= SKETCH_MAX_EVENTS))
		return false;
	*hint = used;
	t->slice.events[used] = event + (1U << SKETCH_EVENT_BITS);
	t->slice.nr_events++;
	return true;
}

static __always_inline void sk_count(struct sk_cpu *cpu, struct sk_thread *t, unsigned int event)
{
	if (unlikely(!sk_count_fast(t, event)))
		sk_count_slow(cpu, t, event);
}

/* Bring the account of a running thread up to @now. */
static inline void sk_slice_charge(struct sk_thread *t, u64 now)
{
	u64 ran = now - t->charged_ns;

	if (unlikely((s64)ran < 0))
		return;
	t->charged_ns = now;
	if (unlikely(t->lead.since))
		t->lead.run_ns += ran;
	else
		t->slice.time_ns[t->run_time] += ran;
}

/* Has the thread yet to do anything with its latest input? */
static inline bool sk_thread_mid_job(const struct sk_thread *t)
{
	return t->activity.state == SK_SERVING;
}

/* Would a send carry the thread's context? Not one with any of the flags in @unless. */
static inline bool sk_slice_carries(struct sk_cpu *cpu, struct sk_thread *t, u8 unless)
{
	if (unlikely(t->lead.since))
		sk_slice_settle(cpu, t, sk_thread_mid_job(t) || sk_thread_owes(cpu, t));
	if (!sk_activity_has_work(&t->activity) || (t->ctx.flags & unless))
		return false;
	if (likely(t->sends < SK_MAX_SENDS && t->ctx.depth < SK_MAX_DEPTH))
		return true;
	if (t->sends < SK_MAX_EXPLICIT_SENDS && t->ctx.depth < SK_MAX_DEPTH &&
	    sk_thread_owes(cpu, t))
		return true;
	cpu->counters[SK_CAPPED_DEPTH]++;
	return false;
}

/* Put the open slice's context into a message, which somebody must take. */
static inline void sk_slice_post(struct sk_thread *t, struct sk_message *m, u64 now)
{
	t->slice.balance += t->ctx.slice;
	t->slice.until_ns = now;
	sk_activity_step(&t->activity, SK_SENDS);
	t->awaited = t->ctx.sketch;
	m->ctx = t->ctx;
	m->sent_ns = now;
	m->tid = t->tid;
}

/* Send the thread's latest input on, or start a sketch if it has none. */
static __always_inline void sk_slice_send(struct sk_cpu *cpu, struct sk_thread *t,
					  struct sk_message *m, u8 unless,
					  const struct sk_ref *ref, u64 now)
{
	if (sk_slice_carries(cpu, t, unless))
		t->sends++;
	else
		sk_slice_root(cpu, t, sk_cpu_new_sketch(cpu), ref, now);
	sk_slice_post(t, m, now);
}

#endif
