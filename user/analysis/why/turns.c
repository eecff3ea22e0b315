// SPDX-License-Identifier: GPL-2.0
#include "analysis/why/turns.h"

#define MIN_TURNS	20

/* The waits on one futex, or those among the threads of one tier and process. */
struct turns {
	struct key key;
	__u64 wakes, together, first_ns, last_ns;
	__u64 waited_ns, timed_out_ns, held_ns;
	__u64 address;
	__u32 last_waker;

	unsigned int waiters;
	__u64 mutual_ns;	/* ended by a thread that also waits */
	__u64 greatest_ns;	/* the most that any one thread was party to */
	bool is_lock;
};

struct taker {
	struct key key;
	struct turns *turns;
	__u64 waited_ns, ended_ns;
};

/* A condition variable's waiters alternate between two neighbouring words. */
static struct key futex_key(__u32 space, __u64 address)
{
	return (struct key){ space, address & ~7ULL, 0 };
}

static struct key tier_key(__u32 space, __u16 tier)
{
	return (struct key){ space, 0, tier + 1 };
}

static void add_party(struct evidence *evidence, struct turns *turns, __u32 tid, __u64 waited_ns,
		      __u64 ended_ns)
{
	struct key key = { turns->key.a << 32 | tid, turns->key.b, turns->key.c };
	struct taker *taker = evidence_entry(evidence, &evidence->takers, key, sizeof(*taker));

	if (!taker)
		return;
	taker->turns = turns;
	taker->waited_ns += waited_ns;
	taker->ended_ns += ended_ns;
}

static void add_turn(struct evidence *evidence, struct key key, const struct sketch_wait *wait,
		     __u64 held_from)
{
	struct turns *turns = evidence_entry(evidence, &evidence->turns, key, sizeof(*turns));

	if (!turns)
		return;
	if (wait->kind != SKETCH_KIND_FUTEX) {
		turns->timed_out_ns += blocked_ns(wait);
		return;
	}
	if (!turns->wakes++) {
		turns->first_ns = wait->start_ns;
		turns->address = wait->object;
	}
	turns->together += wait->waker_tid == turns->last_waker &&
			   span(turns->last_ns, wait->woken_ns) < TOGETHER_NS;
	turns->held_ns += span(later(held_from, turns->last_ns), wait->woken_ns);
	turns->waited_ns += blocked_ns(wait);
	turns->last_ns = wait->woken_ns;
	turns->last_waker = wait->waker_tid;
	add_party(evidence, turns, wait->tid, blocked_ns(wait), 0);
	add_party(evidence, turns, wait->waker_tid, 0, blocked_ns(wait));
}

void turns_add(struct evidence *evidence, const struct sketch_wait *wait, __u64 held_from)
{
	if (wait->kind != SKETCH_KIND_FUTEX) {
		add_turn(evidence, futex_key(wait->tgid, wait->futex), wait, held_from);
		return;
	}
	add_turn(evidence, futex_key(wait->space, wait->object), wait, held_from);
	if (wait->waker_tier == wait->tier)
		add_turn(evidence, tier_key(wait->space, wait->tier), wait, held_from);
}

bool turns_is_sleep(const struct evidence *evidence, const struct sketch_wait *wait)
{
	const struct turns *turns;

	if (wait->call != SKETCH_CALL_FUTEX || wait->reason != SKETCH_WHY_SLEEP)
		return false;
	turns = map_find(&evidence->turns, futex_key(wait->tgid, wait->futex));
	return !turns || !turns->wakes;
}

static bool is_lock(const struct evidence *evidence, const struct turns *turns)
{
	if (turns->wakes < MIN_TURNS || turns->mutual_ns < turns->waited_ns / 2 ||
	    turns->held_ns < traced_ns(evidence, turns->first_ns, turns->last_ns) / 2)
		return false;
	/* A barrier lets all go at once. */
	if (turns->together > turns->wakes / 4)
		return false;
	/* A dispatcher is party to every wait of its pool. */
	if (turns->key.c)
		return turns->waiters >= 3 && turns->greatest_ns <= turns->waited_ns / 5 * 4;
	/* Two that answer each other do not grow impatient. */
	return turns->waiters >= 3 || (turns->waiters == 2 && turns->timed_out_ns > turns->waited_ns);
}

void turns_sum_up(struct evidence *evidence)
{
	const struct taker *taker;
	struct turns *turns;

	map_for_each(taker, &evidence->takers) {
		turns = taker->turns;
		turns->waiters += taker->waited_ns != 0;
		turns->mutual_ns += taker->waited_ns ? taker->ended_ns : 0;
		turns->greatest_ns = later(turns->greatest_ns, taker->waited_ns + taker->ended_ns);
	}
	map_for_each(turns, &evidence->turns)
		turns->is_lock = is_lock(evidence, turns);
}

bool turns_make_lock(const struct evidence *evidence, struct blame *blame)
{
	const struct turns *turns = map_find(&evidence->turns, futex_key(blame->space, blame->object));

	if (turns && turns->is_lock) {
		blame->object = turns->address;
		return true;
	}
	if (!turns || turns->waiters > 1 || blame->holder != blame->victim)
		return false;
	turns = map_find(&evidence->turns, tier_key(blame->space, blame->victim));
	if (!turns || !turns->is_lock)
		return false;
	blame->object = 0;
	return true;
}
