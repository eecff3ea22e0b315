/* SPDX-License-Identifier: GPL-2.0 */
/* Time accounting for threads; see account.c. */
#ifndef SKE_ENGINE_ACCOUNT_H
#define SKE_ENGINE_ACCOUNT_H

#include "slicer.h"

/* What ske_switch_in() found out about the wait for the CPU. */
struct ske_switch_info {
	u64 queued_ns;
	u32 last_cpu;
};

struct ske_switch_info ske_switch_in(struct ske_cpu *cpu, struct ske_thread *t, u16 behind_tier,
				     u64 now);
void ske_thread_flush(struct ske_cpu *cpu, struct ske_thread *t, bool all, u64 now);
void ske_thread_end(struct ske_cpu *cpu, struct ske_thread *t, bool dead, u64 now);
void ske_packet_wait_emit(struct ske_cpu *cpu, struct ske_thread *t);

/* For a thread that is off the CPU: is nothing left to write out? Lockless. */
static inline bool ske_thread_is_flushed(const struct ske_thread *t)
{
	return !READ_ONCE(t->ctx.sketch) && !READ_ONCE(t->slice.nr_events) &&
	       !READ_ONCE(t->has_packet_wait) && !READ_ONCE(t->wait_sum.count);
}

static __always_inline void ske_switch_out(struct ske_cpu *cpu, struct ske_thread *t, bool blocked,
					   u64 now)
{
	s64 ran = now - t->since;

	/* One test for a long run, and for a clock that has stepped back. */
	if (unlikely((u64)ran >= SKETCH_QUEUE_MIN_NS)) {
		if (ran < 0)
			ran = 0;
		else
			ske_history_ran(&cpu->history, t, now);
	}
	t->run_ns += ran;
	ske_slice_charge(t, now);
	t->since = now;
	if (blocked) {
		t->state = SKE_BLOCKED;
		ske_count(cpu, t, SKE_EVENT_SWITCH);
	} else {
		t->state = SKE_QUEUED;
		ske_count(cpu, t, SKE_EVENT_PREEMPT);
	}
}

/*
 * A packet woke the thread from an interrupt, which does not identify the sender. The
 * thread has now used the packet's socket, so complete the wait record. @tier and @tid
 * are the peer's, or 0.
 */
static inline void ske_packet_wait_resolve(struct ske_cpu *cpu, struct ske_thread *t,
					   const struct ske_ref *ref, u16 tier, u32 tid)
{
	if (ref->kind != SKETCH_KIND_TCP && ref->kind != SKETCH_KIND_UDP)
		return;
	t->packet_wait.kind = ref->kind;
	t->packet_wait.object = ref->label;
	t->packet_wait.waker_tier = tier;
	t->packet_wait.waker_tid = tid;
	ske_packet_wait_emit(cpu, t);
}

/* A thread's account at one instant, the state in progress included. */
struct ske_snapshot {
	enum ske_run_state state;
	u64 state_ns, run_ns, queued_ns, blocked_ns, age_ns;
};

void ske_thread_snapshot(const struct ske_thread *t, u64 now, struct ske_snapshot *snapshot);

#endif
