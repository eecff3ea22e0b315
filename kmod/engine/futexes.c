// SPDX-License-Identifier: GPL-2.0
/*
 * Tells a futex that is a lock from one that signals work. A signal hands the waker's
 * sketch to the wakee, and an unlock must not, or one busy mutex would join all
 * requests into one sketch. The kernel sees the same syscalls for both, so behaviour
 * decides: threads that wait for a lock also release it, but threads that wait for a
 * signal do not send it.
 *
 *   mutex at X                    job queue at Y
 *   B waits on X, value 2         W waits on Y
 *   A wakes B                     D wakes W
 *   B wakes X: an unlock          W works, and waits on Y again
 *
 * A futex is a lock if any of these is true:
 *  - Its value has an owner's tid and the waiters bit.
 *  - A thread woken from a wait for 2 or 3 then wakes it (union ske_word).
 *  - Threads take turns: LEAST_TURNS times, the thread that was woken last
 *    works and then wakes the next (struct ske_turns).
 *
 * A deadlock shows no behaviour, so a wait that looks exactly like that of glibc's
 * mutex counts as a lock until there is evidence against it.
 */
#include "objects.h"
#include "slicer.h"

#define FUTEX_HAS_WAITERS	0x80000000U
/* A thread id, and the mark of an owner that died. */
#define FUTEX_OWNER_BITS	0x403fffffU

#define SMALL_VALUES		8

#define CREDIT_GUESSED		2
#define CREDIT_PROVEN		255
/* A waiter that finds the mutex taken again waits again within this time. */
#define WORK_NS			(100 * 1000)

#define LEAST_TURNS		8
/* The limit of a balance, and how long one owner may keep retaking a lock. */
#define MEMORY_NS		(250 * (s64)SKE_MS)
#define MAX_OWNED_NS		(2 * SKE_SECOND)
/* Time queued beyond this is a shortage of CPU, and not the cost of a wake-up. */
#define WAKING_NS		(500 * 1000LL)

/* Returns the table slot for @address. @word gets a copy of the entry, or a new empty entry. */
static __always_inline union ske_word *find_word(struct ske_cpu *cpu, const struct ske_thread *t,
						 u64 address, union ske_word *word)
{
	u64 hash = ske_mix(ske_hash64(address), t->tgid);
	union ske_word *place = &cpu->objects->futexes.words[hash >> (64 - SKE_WORD_BITS)];
	u32 tag = (u32)(hash >> 20) | 1;

	word->whole = READ_ONCE(place->whole);
	if (word->tag != tag) {
		word->whole = 0;
		word->tag = tag;
	}
	return place;
}

static __always_inline void store_word(union ske_word *place, union ske_word word)
{
	if (READ_ONCE(place->whole) != word.whole)
		WRITE_ONCE(place->whole, word.whole);
}

static noinline bool awaits_mutex(struct ske_cpu *cpu, struct ske_thread *t, u64 now)
{
	struct ske_futex_use *use = &t->futex;
	union ske_word word, *place = find_word(cpu, t, t->op.in.label, &word);
	u8 *credit = &word.credit[use->state - SKE_FIRST_STATE];
	bool is_back = use->woken_on == t->op.in.label;

	if (is_back)
		use->woken_on = 0;
	if (use->pattern == SKE_LIKE_MUTEX && !*credit && !word.counts)
		*credit = CREDIT_GUESSED;
	/* The thread waits again without having unlocked: it either did a job or lost a race. */
	if (use->pattern == SKE_LIKE_MUTEX && *credit && is_back) {
		if (ske_elapsed(use->woken_ns + t->queued_ns - use->queued_ns, now) >= WORK_NS)
			word.counts = !--*credit;
		else
			*credit += *credit < CREDIT_PROVEN;
	}
	store_word(place, word);
	return *credit && (!word.guards_queue || ske_thread_reply_pending(cpu, t));
}

/**
 * ske_futex_awaits_lock - classify a futex wait as it begins
 * @cpu: this CPU
 * @t: the thread, which waits on @t->op.in
 * @value: the value that the thread expects
 * @pattern: the lock that the wait resembles. SKE_LIKE_MUTEX is trusted for a
 *	futex with no history, since a deadlock gives no other evidence.
 * @now: the time
 *
 * Return: true if the wait is for a lock.
 */
ske_hot bool ske_futex_awaits_lock(struct ske_cpu *cpu, struct ske_thread *t, u32 value,
				   enum ske_futex_pattern pattern, u64 now)
{
	union ske_word word, *place;

	t->futex.state = 0;
	/* The kernel's own convention for a futex that has an owner. */
	if (value >= SMALL_VALUES)
		return (value & ~FUTEX_OWNER_BITS) == FUTEX_HAS_WAITERS &&
		       (value & FUTEX_OWNER_BITS);
	if (ske_futex_is_state(value)) {
		t->futex.state = value;
		t->futex.pattern = pattern == SKE_LIKE_MUTEX && value != SKE_FIRST_STATE ?
					   SKE_LIKE_NO_LOCK :
					   pattern;
		return awaits_mutex(cpu, t, now);
	}
	place = find_word(cpu, t, t->op.in.label, &word);
	store_word(place, (union ske_word){ .tag = word.tag, .counts = true });
	return false;
}

/* The thread wakes the futex on which it was last woken, which proves the futex a lock. */
noinline void ske_futex_released(struct ske_cpu *cpu, struct ske_thread *t)
{
	struct ske_futex_use *use = &t->futex;
	union ske_word word, *place = find_word(cpu, t, use->woken_on, &word);

	if (!use->woken_on)
		return;
	word.credit[use->woken_state - SKE_FIRST_STATE] = CREDIT_PROVEN;
	/* Ignore a handoff by the wake-up itself, made before the futex was known as a lock. */
	word.guards_queue = t->joined_ns > use->woken_ns && t->slice.object != use->woken_on;
	use->woken_on = 0;
	store_word(place, word);
}

static noinline enum ske_futex_wake judge_mutex(struct ske_cpu *cpu, const struct ske_thread *waker,
						struct ske_thread *wakee, u64 now)
{
	struct ske_futex_use *use = &wakee->futex;
	union ske_word word, *place = find_word(cpu, wakee, wakee->op.in.label, &word);
	u8 *credit = &word.credit[use->state - SKE_FIRST_STATE];
	bool is_lock = wakee->op.flags & SKE_OPF_LOCK;

	use->woken_on = wakee->op.in.label;
	use->woken_state = use->state;
	use->woken_ns = now;
	use->queued_ns = wakee->queued_ns;
	if (word.guards_queue && !ske_thread_reply_pending(cpu, wakee))
		return SKE_WAKE_PROMOTES;
	if (!(waker->op.flags & SKE_OPF_MANY))
		return *credit || (is_lock && !word.counts) ? SKE_WAKE_UNLOCKS : SKE_WAKE_SIGNALS;

	/* A mutex wakes only one waiter. An rwlock wakes all, and so does a broadcast. */
	if (use->pattern != SKE_LIKE_RWLOCK)
		word = (union ske_word){ .tag = word.tag, .counts = true };
	else if (!word.counts && !*credit)
		*credit = 1;
	store_word(place, word);
	return is_lock && use->pattern == SKE_LIKE_RWLOCK ? SKE_WAKE_UNLOCKS : SKE_WAKE_SIGNALS;
}

/* A condition variable's waiters alternate between two neighbouring words. */
static __always_inline u64 pair_of(u64 address)
{
	return address / 8;
}

static __always_inline u64 turns_key(u32 space, u64 what)
{
	return ske_mix(ske_hash64(what), space) | 1;
}

static __always_inline struct ske_turns *find_turns(struct ske_cpu *cpu, u64 key)
{
	struct ske_turns *turns = &cpu->objects->futexes.turns[key >> (64 - SKE_TURNS_BITS)];

	/* Or the compiler works the address out again for each field. */
	OPTIMIZER_HIDE_VAR(turns);
	return turns;
}

static __always_inline bool has_timed_out(const struct ske_thread *t, u64 address, u64 since)
{
	return t->futex.timed_out_ns > since && t->futex.timed_out_on == pair_of(address);
}

/* Could @t have held a lock since the last wake-up? Not if it waited for input or timed out. */
static __always_inline bool has_held(const struct ske_thread *t, const struct ske_turns *turns)
{
	u64 since = turns->woken_ns;

	return t->polled_ns <= since && !has_timed_out(t, turns->address, since) &&
	       (t->joined_ns <= since || t->slice.kind == SKETCH_KIND_FUTEX);
}

/*
 * The evidence that one turn gives: the time that the waker worked, less its wake-up
 * latency. A pool's worker wakes the next worker before it works, and so scores about
 * zero or less.
 */
static __always_inline s64 worth_of_turn(const struct ske_turns *turns,
					 const struct ske_thread *waker, s64 gap)
{
	s64 queued = min((s64)(u32)((waker->queued_ns >> 10) - turns->queued_us) << 10, gap);

	return gap - queued - min(queued, WAKING_NS);
}

/* Score one wake-up. Returns true for a turn, or for an owner that wakes the same waiter again. */
static __always_inline bool add_wake(struct ske_turns *turns, const struct ske_thread *waker,
				     const struct ske_thread *wakee, u64 now)
{
	u64 address = wakee->wakeup.object, last = turns->woken_ns;
	s64 gap = min(ske_elapsed(last, now), (u64)2 * MEMORY_NS), worth;
	s64 blocked = ske_elapsed(wakee->since, now), waited = min(blocked, gap);
	bool is_turn = !(waker->op.flags & SKE_OPF_MANY) && has_held(waker, turns);

	if (waker->tid == turns->waker && wakee->tid == turns->wakee) {
		/* Either the owner retook the lock, or the waker dispatches to a pool. */
		is_turn &= ske_elapsed(turns->since_ns, now) < MAX_OWNED_NS;
		worth = is_turn ? 0 : -waited;
		turns->answered = false;
	} else if (turns->object && is_turn && has_timed_out(waker, address, now - MEMORY_NS)) {
		/* If waiters keep timing out, any of them may get the lock next. */
		worth = gap;
		turns->answered = false;
		turns->count += turns->count < LEAST_TURNS;
		turns->since_ns = now;
	} else {
		/* Two threads in ping-pong neither time out nor wake each other in vain. */
		bool is_contest = turns->since_ns < last ||
				  (turns->object && has_timed_out(wakee, address, last));

		is_turn &= waker->tid == turns->wakee && !turns->answered;
		turns->answered = wakee->tid == turns->waker && !is_contest;
		/*
		 * With a futex per thread, a barrier also wakes in a chain, but runs
		 * out of waiters.
		 */
		is_turn &= !turns->answered && (turns->object || wakee->since < last || is_contest);
		worth = is_turn ? worth_of_turn(turns, waker, gap) : -waited;
		turns->count += worth > 0 && turns->count < LEAST_TURNS;
		turns->since_ns = now;
	}
	turns->balance_ns = max(min(turns->balance_ns + worth, MEMORY_NS), -MEMORY_NS);
	if (turns->balance_ns < 0)
		turns->count = 0;
	turns->address = address;
	turns->woken_ns = now;
	turns->queued_us = wakee->queued_ns >> 10;
	turns->waker = waker->tid;
	turns->wakee = wakee->tid;
	return is_turn;
}

/* Find or create the entry for @key. Returns NULL if the slot is in use for an active lock. */
static __always_inline struct ske_turns *claim_turns(struct ske_cpu *cpu, u64 key, u64 object,
						     u64 now)
{
	struct ske_turns *turns = find_turns(cpu, key);

	if (likely(turns->key == key))
		return turns;
	if (turns->count && ske_elapsed(turns->woken_ns, now) < MAX_OWNED_NS)
		return NULL;
	*turns = (struct ske_turns){
		.key = key, .object = object, .since_ns = now, .woken_ns = now
	};
	return turns;
}

/**
 * ske_futex_judge_wake - classify a futex wake-up
 * @cpu: this CPU
 * @waker: the running thread
 * @wakee: the waiter. @wakee->wakeup has the futex's address and space. For a
 *	lock the address becomes the lock's, or 0 if each waiter has its own futex.
 * @now: the time
 *
 * Return: whether the wake-up signals, unlocks or promotes.
 */
ske_hot enum ske_futex_wake ske_futex_judge_wake(struct ske_cpu *cpu,
						 const struct ske_thread *waker,
						 struct ske_thread *wakee, u64 now)
{
	struct ske_wakeup *wakeup = &wakee->wakeup;
	struct ske_turns *turns;
	bool is_own = true;

	if (waker->op.flags & SKE_OPF_LOCK)
		return SKE_WAKE_UNLOCKS;
	if (wakee->futex.state && !(wakee->op.flags & SKE_OPF_VECTOR)) {
		enum ske_futex_wake verdict = judge_mutex(cpu, waker, wakee, now);

		if (verdict != SKE_WAKE_SIGNALS)
			return verdict;
	} else if (wakee->op.flags & SKE_OPF_LOCK) {
		return SKE_WAKE_UNLOCKS;
	}

	turns = claim_turns(cpu, turns_key(wakeup->space, pair_of(wakeup->object)), wakeup->object,
			    now);
	if (likely(turns)) {
		is_own = !turns->wakee || turns->wakee == wakee->tid;
		add_wake(turns, waker, wakee, now);
		if (unlikely(turns->count == LEAST_TURNS)) {
			wakeup->object = turns->object;
			return SKE_WAKE_UNLOCKS;
		}
	}
	/* Go's scheduler wakes its idle threads in a chain, each on a futex of its own. */
	if (!is_own || waker->ctx.tier != wakee->ctx.tier ||
	    (waker->activity.goroutine | wakee->activity.goroutine))
		return SKE_WAKE_SIGNALS;

	/*
	 * Per-thread futexes serve every kind of wait, so only an actual turn counts as
	 * an unlock.
	 */
	turns = claim_turns(cpu, turns_key(wakeup->space, ~(u64)wakee->ctx.tier), 0, now);
	if (!turns || !add_wake(turns, waker, wakee, now) || turns->count < LEAST_TURNS)
		return SKE_WAKE_SIGNALS;
	wakeup->object = 0;
	return SKE_WAKE_UNLOCKS;
}

/* The thread's wait timed out. It was for a lock only if other threads took turns meanwhile. */
noinline void ske_futex_timed_out(struct ske_cpu *cpu, struct ske_thread *t, u64 now)
{
	u32 space = t->op.flags & SKE_OPF_SHARED ? 0 : t->tgid;
	u64 key = turns_key(space, pair_of(t->op.in.label));
	const struct ske_turns *turns = find_turns(cpu, key);

	t->futex.timed_out_on = pair_of(t->op.in.label);
	t->futex.timed_out_ns = now;
	if (turns->key == key && turns->count == LEAST_TURNS &&
	    ske_elapsed(turns->woken_ns, now) < MEMORY_NS) {
		t->wakeup.kind = SKETCH_KIND_FUTEX;
		t->wakeup.reason = SKETCH_WHY_LOCK;
		t->wakeup.object = turns->object;
		t->wakeup.space = space;
	} else if (t->wakeup.reason == SKETCH_WHY_LOCK && t->futex.state) {
		t->wakeup.reason = SKETCH_WHY_SLEEP;
	}
}
