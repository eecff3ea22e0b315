/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The one rule that tells a lock from a signal, by how threads use the futex. Every CPU writes
 * the tables with no lock. A race or a clash loses evidence, which the next waits bring back.
 */
#ifndef SKE_ENGINE_FUTEXES_H
#define SKE_ENGINE_FUTEXES_H

#include "thread.h"

#define SKE_WORD_BITS	11
#define SKE_TURNS_BITS	10

/* A contended mutex or read-write lock holds 2 or 3. A counter passes by those. */
#define SKE_FIRST_STATE	2
#define SKE_STATES	2

/* Whose call a wait's is like, by its operation, its time-out and where its word lies. */
enum ske_futex_pattern {
	SKE_LIKE_NO_LOCK,
	SKE_LIKE_MUTEX,		/* glibc's */
	SKE_LIKE_RWLOCK,	/* likewise */
};

enum ske_futex_wake {
	SKE_WAKE_SIGNALS,	/* and so may hand work off */
	SKE_WAKE_UNLOCKS,
	SKE_WAKE_PROMOTES,	/* an idle worker, which is now the one to wait for a job */
};

/* What is known of a futex that may hold a mutex's state. */
union ske_word {
	struct {
		u32 tag;
		u8 credit[SKE_STATES];	/* for waits with 2, and with 3; above 0 they are for a lock */
		bool counts;	/* it has been awaited with other small values */
		bool guards_queue;	/* its last holder got a new job while it held it */
	};
	u64 whole;
};

/* The wake-ups on one futex, or among the threads of a tier that have a futex each. */
struct ske_turns {
	u64 key, object;
	s64 balance_ns;		/* time that it was held, less time waited otherwise */
	u64 since_ns;		/* when @waker first woke @wakee */

	/* The last wake-up. */
	u64 address, woken_ns;
	u32 queued_us;		/* @wakee's total then */
	u32 waker, wakee;
	u8 count;		/* turns since the balance was last negative */
	bool answered;		/* @wakee had woken @waker */
};

struct ske_futexes {
	union ske_word words[1 << SKE_WORD_BITS];
	struct ske_turns turns[1 << SKE_TURNS_BITS];
	/*
	 * enum ske_traffic, by a hash: of the last hand-off, and of the last before
	 * tracing resumed.
	 */
	u8 traffic[1 << SKE_TURNS_BITS], resumed[1 << SKE_TURNS_BITS];
};

bool ske_futex_awaits_lock(struct ske_cpu *cpu, struct ske_thread *t, u32 value,
			   enum ske_futex_pattern pattern, u64 now);
enum ske_futex_wake ske_futex_judge_wake(struct ske_cpu *cpu, const struct ske_thread *waker,
					 struct ske_thread *wakee, u64 now);
void ske_futex_released(struct ske_cpu *cpu, struct ske_thread *t);
void ske_futex_timed_out(struct ske_cpu *cpu, struct ske_thread *t, u64 now);

/* Only a wait for such a value is judged by its call and by the time. */
static __always_inline bool ske_futex_is_state(u32 value)
{
	return value - SKE_FIRST_STATE < SKE_STATES;
}

/* Neither lock has a time-out, as a rule. */
static inline enum ske_futex_pattern ske_futex_pattern_of(u32 operation, bool is_timed)
{
	operation &= ~FUTEX_PRIVATE_FLAG;
	if (is_timed)
		return SKE_LIKE_NO_LOCK;
	if (operation == (FUTEX_WAIT_BITSET | FUTEX_CLOCK_REALTIME))
		return SKE_LIKE_RWLOCK;
	return operation == FUTEX_WAIT ? SKE_LIKE_MUTEX : SKE_LIKE_NO_LOCK;
}

/* The thread is about to wake @op.out. If it was woken there itself, it is unlocking. */
static __always_inline void ske_futex_wake_begin(struct ske_cpu *cpu, struct ske_thread *t)
{
	if (unlikely(t->futex.woken_on == t->op.out.label))
		ske_futex_released(cpu, t);
}

/* A wait has ended. If it was for new input, the thread was not holding a lock through it. */
static __always_inline void ske_futex_note_wait(struct ske_thread *t, u64 now)
{
	u8 type = t->op.type, state = t->activity.state;

	if (type == SKE_OP_POLL || type == SKE_OP_ACCEPT ||
	    (type == SKE_OP_RECEIVE && state != SKE_ASKING && state != SKE_AWAITING))
		t->futex.polled_ns = now;
}

#endif
