/* SPDX-License-Identifier: GPL-2.0 */
/* The time account: a thread is running, queued or blocked, and each wait leaves a record. */
#ifndef SK_ENGINE_ACCOUNT_H
#define SK_ENGINE_ACCOUNT_H

#include "slicer.h"

/* How a thread came by the CPU. */
struct sk_turn {
	u64 queued_ns;
	u32 last_cpu;
	u32 behind_tier;
};

struct sk_turn sk_switch_in(struct sk_cpu *cpu, struct sk_thread *t, u16 behind_tier, u64 now);
void sk_thread_flush(struct sk_cpu *cpu, struct sk_thread *t, bool all, u64 now);
void sk_thread_end(struct sk_cpu *cpu, struct sk_thread *t, bool dead, u64 now);
void sk_deferred_emit(struct sk_cpu *cpu, struct sk_thread *t);

/* Has a thread that is on no CPU nothing left to write out? Needs no lock. */
static inline bool sk_thread_is_flushed(const struct sk_thread *t)
{
	return !READ_ONCE(t->ctx.sketch) && !READ_ONCE(t->slice.nr_events) &&
	       !READ_ONCE(t->has_deferred) && !READ_ONCE(t->tally.count);
}

static __always_inline void sk_switch_out(struct sk_cpu *cpu, struct sk_thread *t, bool blocked,
					  u64 now)
{
	s64 ran = now - t->since;

	/* One test for a long run, and for a clock that has stepped back. */
	if (unlikely((u64)ran >= SKETCH_QUEUE_MIN_NS)) {
		if (ran < 0)
			ran = 0;
		else
			sk_history_ran(&cpu->history, t, now);
	}
	t->run_ns += ran;
	sk_slice_charge(t, now);
	t->since = now;
	if (blocked) {
		t->state = SK_BLOCKED;
		sk_count(cpu, t, SK_EVENT_SWITCH);
	} else {
		t->state = SK_QUEUED;
		sk_count(cpu, t, SK_EVENT_PREEMPT);
	}
}

/*
 * A packet woke the thread, in an interrupt that says nothing of the sender.
 * Now it has met that packet's socket, and @tier and @tid are the peer's, or 0.
 */
static inline void sk_deferred_resolve(struct sk_cpu *cpu, struct sk_thread *t,
				       const struct sk_ref *ref, u16 tier, u32 tid)
{
	if (ref->kind != SKETCH_KIND_TCP && ref->kind != SKETCH_KIND_UDP)
		return;
	t->deferred.kind = ref->kind;
	t->deferred.object = ref->label;
	t->deferred.waker_tier = tier;
	t->deferred.waker_tid = tid;
	sk_deferred_emit(cpu, t);
}

/* A thread's account at one instant, the state in progress included. */
struct sk_snapshot {
	enum sk_run_state state;
	u64 state_ns, run_ns, queued_ns, blocked_ns, age_ns;
};

void sk_thread_snapshot(const struct sk_thread *t, u64 now, struct sk_snapshot *snapshot);

#endif
