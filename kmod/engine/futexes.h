/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The one rule that tells a lock from a signal, by how threads use the futex. Every CPU writes
 * the tables with no lock. A race or a clash loses evidence, which the next waits bring back.
 */
#ifndef SK_ENGINE_FUTEXES_H
#define SK_ENGINE_FUTEXES_H

#include "thread.h"

#define SK_WORD_BITS	11
#define SK_TURNS_BITS	10

/* A contended mutex or read-write lock holds 2 or 3. A counter passes by those. */
#define SK_FIRST_STATE	2
#define SK_STATES	2

/* Whose call a wait's is like, by its operation, its time-out and where its word lies. */
enum sk_futex_call {
	SK_LIKE_NO_LOCK,
	SK_LIKE_MUTEX,		/* glibc's */
	SK_LIKE_RWLOCK,		/* likewise */
};

enum sk_futex_wake {
	SK_WAKE_SIGNALS,	/* and so may hand work off */
	SK_WAKE_UNLOCKS,
	SK_WAKE_RELIEVES,	/* an idle worker, which is now the one to wait for a job */
};

/* What is known of a futex that may hold a mutex's state. */
union sk_word {
	struct {
		u32 tag;
		u8 credit[SK_STATES];	/* for waits with 2, and with 3; above 0 they are for a lock */
		bool counts;	/* it has been awaited with other small values */
		bool guards_queue;	/* its last holder got a new job while it held it */
	};
	u64 whole;
};

/* The wake-ups on one futex, or among the threads of a tier that have a futex each. */
struct sk_turns {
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

struct sk_futexes {
	union sk_word words[1 << SK_WORD_BITS];
	struct sk_turns turns[1 << SK_TURNS_BITS];
	/*
	 * enum sk_traffic, by a hash: of the last hand-off, and of the last before
	 * tracing resumed.
	 */
	u8 traffic[1 << SK_TURNS_BITS], resumed[1 << SK_TURNS_BITS];
};

bool sk_futex_awaits_lock(struct sk_cpu *cpu, struct sk_thread *t, u32 value, enum sk_futex_call call,
			  u64 now);
enum sk_futex_wake sk_futex_judge_wake(struct sk_cpu *cpu, const struct sk_thread *waker,
				       struct sk_thread *wakee, u64 now);
void sk_futex_released(struct sk_cpu *cpu, struct sk_thread *t);
void sk_futex_timed_out(struct sk_cpu *cpu, struct sk_thread *t, u64 now);

/* Only a wait for such a value is judged by its call and by the time. */
static __always_inline bool sk_futex_is_state(u32 value)
{
	return value - SK_FIRST_STATE < SK_STATES;
}

/* Neither lock has a time-out, as a rule. */
static inline enum sk_futex_call sk_futex_call_of(u32 operation, bool is_timed)
{
	operation &= ~FUTEX_PRIVATE_FLAG;
	if (is_timed)
		return SK_LIKE_NO_LOCK;
	if (operation == (FUTEX_WAIT_BITSET | FUTEX_CLOCK_REALTIME))
		return SK_LIKE_RWLOCK;
	return operation == FUTEX_WAIT ? SK_LIKE_MUTEX : SK_LIKE_NO_LOCK;
}

/* The thread is about to wake @op.out. If it was woken there itself, it is unlocking. */
static __always_inline void sk_futex_wake_begin(struct sk_cpu *cpu, struct sk_thread *t)
{
	if (unlikely(t->futex.woken_on == t->op.out.label))
		sk_futex_released(cpu, t);
}

/* A wait has ended. If it was for new input, the thread was not holding a lock through it. */
static __always_inline void sk_futex_note_wait(struct sk_thread *t, u64 now)
{
	u8 type = t->op.type, state = t->activity.state;

	if (type == SK_OP_POLL || type == SK_OP_ACCEPT ||
	    (type == SK_OP_RECEIVE && state != SK_ASKING && state != SK_AWAITING))
		t->futex.polled_ns = now;
}

#endif
