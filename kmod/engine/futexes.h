/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Tells locks from signals; see futexes.c. All CPUs write these tables without locking.
 * A race or a hash collision only loses evidence, which later waits restore.
 */
#ifndef SKE_ENGINE_FUTEXES_H
#define SKE_ENGINE_FUTEXES_H

#include "thread.h"

#define SKE_WORD_BITS	11
#define SKE_TURNS_BITS	10

/* A contended mutex or rwlock has the value 2 or 3. A counter passes through those values too. */
#define SKE_FIRST_STATE	2
#define SKE_STATES	2

/* Which lock a futex wait resembles, by its operation, timeout and address. */
enum ske_futex_pattern {
	SKE_LIKE_NO_LOCK,
	SKE_LIKE_MUTEX,		/* glibc's */
	SKE_LIKE_RWLOCK,	/* glibc's */
};

enum ske_futex_wake {
	SKE_WAKE_SIGNALS,	/* may hand work off */
	SKE_WAKE_UNLOCKS,
	SKE_WAKE_PROMOTES,	/* an idle worker becomes the next to wait for a job */
};

/* What is known about a futex that may be a mutex. */
union ske_word {
	struct {
		u32 tag;
		u8 credit[SKE_STATES];	/* for waits on 2 and on 3; nonzero means a lock */
		bool counts;	/* is a counter: was awaited with other small values */
		bool guards_queue;	/* its last owner got a new job while holding it */
	};
	u64 whole;
};

/* The wake-up history of one futex, or of a tier whose threads have a futex each. */
struct ske_turns {
	u64 key, object;
	s64 balance_ns;		/* time held as a lock, less other time waited */
	u64 since_ns;		/* when @waker first woke @wakee */

	/* The last wake-up. */
	u64 address, woken_ns;
	u32 queued_us;		/* @wakee's total time queued, at that point */
	u32 waker, wakee;
	u8 count;		/* turns since the balance was last negative */
	bool answered;		/* @wakee had woken @waker */
};

struct ske_futexes {
	union ske_word words[1 << SKE_WORD_BITS];
	struct ske_turns turns[1 << SKE_TURNS_BITS];
	/* enum ske_traffic, by hash: of the last handoff, and of the last one before a pause. */
	u8 traffic[1 << SKE_TURNS_BITS], resumed[1 << SKE_TURNS_BITS];
};

bool ske_futex_awaits_lock(struct ske_cpu *cpu, struct ske_thread *t, u32 value,
			   enum ske_futex_pattern pattern, u64 now);
enum ske_futex_wake ske_futex_judge_wake(struct ske_cpu *cpu, const struct ske_thread *waker,
					 struct ske_thread *wakee, u64 now);
void ske_futex_released(struct ske_cpu *cpu, struct ske_thread *t);
void ske_futex_timed_out(struct ske_cpu *cpu, struct ske_thread *t, u64 now);

/* Only waits for these values need a pattern and a timestamp. */
static __always_inline bool ske_futex_is_state(u32 value)
{
	return value - SKE_FIRST_STATE < SKE_STATES;
}

/* Mutexes and rwlocks normally wait without a timeout. */
static inline enum ske_futex_pattern ske_futex_pattern_of(u32 operation, bool is_timed)
{
	operation &= ~FUTEX_PRIVATE_FLAG;
	if (is_timed)
		return SKE_LIKE_NO_LOCK;
	if (operation == (FUTEX_WAIT_BITSET | FUTEX_CLOCK_REALTIME))
		return SKE_LIKE_RWLOCK;
	return operation == FUTEX_WAIT ? SKE_LIKE_MUTEX : SKE_LIKE_NO_LOCK;
}

/* The thread is about to wake @op.out. If it was woken on the same futex, this is an unlock. */
static __always_inline void ske_futex_wake_begin(struct ske_cpu *cpu, struct ske_thread *t)
{
	if (unlikely(t->futex.woken_on == t->op.out.label))
		ske_futex_released(cpu, t);
}

/* A wait has ended. A thread that waited for new input is assumed to hold no lock. */
static __always_inline void ske_futex_note_wait(struct ske_thread *t, u64 now)
{
	u8 type = t->op.type, state = t->activity.state;

	if (type == SKE_OP_POLL || type == SKE_OP_ACCEPT ||
	    (type == SKE_OP_RECEIVE && state != SKE_ASKING && state != SKE_AWAITING))
		t->polled_ns = now;
}

#endif
