// SPDX-License-Identifier: GPL-2.0
/*
 * Finds a limit on how many requests a tier lets go on at a time. Goroutines and event loops wait
 * for a mutex or a pooled connection with no system call, so only the effect shows:
 *
 *  - The number of open calls stays at a ceiling, while more requests than that are in hand.
 *  - Or the answers leave at even intervals, however the requests came.
 *
 * Neither needs to know whose call is whose, so both hold where links are uncertain.
 */
#include <stdlib.h>

#include "why/requests/internal.h"

#define BATCH		2048
#define MAX_PROGRAMS	512
#define MOST_WIDTH	256
#define LEAST_TURNS	10

struct intervals {
	struct window items[BATCH];
	size_t count;
};

/* Times are summed over the batches. */
struct turns {
	struct intervals visits, calls;
	__u64 busy_ns, in_hand_ns, waiting_ns;
	__u64 open_ns[MOST_WIDTH + 1];		/* by the number of open calls */
	__u64 blocked_ns[MOST_WIDTH + 1];	/* ... while more requests were in hand */
	__u64 in_hand_at_ns[MOST_WIDTH + 2];	/* by the number in hand */
	__u64 nr_calls, calls_ns;
	__u64 nr_visits, nr_even, even_ns;	/* the latter of batches that left evenly */
};

static int by_end(const void *left, const void *right)
{
	const struct window *a = left, *b = right;

	return compare(a->until_ns, b->until_ns);
}

/* A change is a time, and in its two lowest bits whether it is of a call, and begins. */
static __u64 *add_changes(__u64 *change, const struct intervals *intervals, bool of_calls)
{
	for (size_t i = 0; i < intervals->count; i++) {
		*change++ = intervals->items[i].from_ns << 2 | of_calls << 1 | 1;
		*change++ = intervals->items[i].until_ns << 2 | of_calls << 1;
	}
	return change;
}

static void count_open(struct turns *turns)
{
	size_t count = 2 * (turns->visits.count + turns->calls.count);
	__u64 *changes = must_zalloc(count, sizeof(*changes));
	long open[2] = {};

	add_changes(add_changes(changes, &turns->visits, false), &turns->calls, true);
	sort_numbers(changes, count);
	for (size_t i = 0; i + 1 < count; i++) {
		__u64 ns = (changes[i + 1] >> 2) - (changes[i] >> 2);
		long in_hand, calls;

		open[changes[i] >> 1 & 1] += changes[i] & 1 ? 1 : -1;
		in_hand = open[0];
		calls = max(open[1], 0);
		if (in_hand <= 0)
			continue;
		turns->busy_ns += ns;
		turns->in_hand_ns += ns * in_hand;
		turns->waiting_ns += ns * max(in_hand - calls, 0);
		turns->in_hand_at_ns[min(in_hand, MOST_WIDTH + 1)] += ns;
		turns->open_ns[min(calls, MOST_WIDTH)] += ns;
		turns->blocked_ns[min(calls, MOST_WIDTH)] += in_hand > calls ? ns : 0;
	}
	free(changes);
}

static __u64 quartile_range(const __u64 *sorted, size_t count)
{
	return sorted[count * 3 / 4] - sorted[count / 4];
}

/*
 * Behind a lock, a request that finds another ahead leaves one turn after it. Requests that only
 * sleep leave as they came: at random, or, if they came evenly, with latencies as even.
 */
static void time_answers(struct turns *turns)
{
	const struct window *visits = turns->visits.items;
	__u64 gaps[BATCH], latencies[BATCH], total_ns = 0, turn_ns;
	size_t count = 0;

	array_sort(turns->visits.items, turns->visits.count, sizeof(*visits), by_end);
	for (size_t i = 1; i < turns->visits.count; i++) {
		if (visits[i].from_ns >= visits[i - 1].until_ns)
			continue;
		gaps[count] = visits[i].until_ns - visits[i - 1].until_ns;
		latencies[count] = visits[i].until_ns - visits[i].from_ns;
		total_ns += gaps[count++];
	}
	turns->nr_visits += turns->visits.count;
	if (count < LEAST_TURNS)
		return;
	sort_numbers(gaps, count);
	sort_numbers(latencies, count);
	turn_ns = gaps[count / 2];
	if (gaps[count / 10] < turn_ns / 2 || total_ns / count > turn_ns + turn_ns / 2 ||
	    latencies[count / 2] < 2 * turn_ns ||
	    quartile_range(gaps, count) >= quartile_range(latencies, count) / 2)
		return;
	turns->nr_even += count;
	turns->even_ns += total_ns;
}

void turns_finish(struct turns *turns)
{
	if (!turns)
		return;
	count_open(turns);
	time_answers(turns);
	turns->visits.count = 0;
	turns->calls.count = 0;
}

static void add_interval(struct services *services, __u16 tier, bool is_call,
			 const struct call *call)
{
	struct role *role = program_of(services, tier);
	struct intervals *intervals;

	if (!role->turns && services->nr_turns == MAX_PROGRAMS) {
		services->folded++;
		return;
	}
	services->nr_turns += !role->turns;
	role->turns = role->turns ?: must_zalloc(1, sizeof(*role->turns));
	intervals = is_call ? &role->turns->calls : &role->turns->visits;
	if (intervals->count == BATCH)
		turns_finish(role->turns);
	intervals->items[intervals->count++] = (struct window){ call->from_ns, call->until_ns };
	role->turns->nr_calls += is_call;
	role->turns->calls_ns += is_call ? call->until_ns - call->from_ns : 0;
}

void turns_add(struct services *services, const struct call *call)
{
	const struct sketch_slice *request = call->request;

	if (request->tid)
		add_interval(services, request->tier, false, call);
	if (request->parent && program_of(services, request->from_tier)->serving_ns)
		add_interval(services, request->from_tier, true, call);
}

/* 0 if the open calls have no ceiling at which requests wait. */
static unsigned int ceiling_of(const struct turns *turns)
{
	unsigned int width = MOST_WIDTH;
	__u64 above_ns = 0, crowded_ns = 0;

	while (width && (above_ns += turns->open_ns[width]) <= turns->busy_ns / 20)
		width--;
	for (unsigned int in_hand = width + 1; in_hand <= MOST_WIDTH + 1; in_hand++)
		crowded_ns += turns->in_hand_at_ns[in_hand];
	/* The wider a pool, the likelier it is that some connection is just changing hands. */
	above_ns = 0;
	for (unsigned int open = width - width / 4; open <= width; open++)
		above_ns += turns->blocked_ns[open];
	return turns->nr_calls >= LEAST_TURNS && width < MOST_WIDTH &&
	       crowded_ns >= turns->busy_ns / 2 && above_ns >= crowded_ns / 3 * 2 ? width : 0;
}

struct admission admission_of(struct services *services, __u16 tier)
{
	const struct role *role = program_of(services, tier);
	const struct turns *turns = role->turns;
	struct admission admission = {};

	if (!turns || !turns->busy_ns || turns->waiting_ns < turns->in_hand_ns / 3)
		return admission;
	admission.width = ceiling_of(turns);
	admission.by_calls = admission.width;
	if (admission.by_calls) {
		admission.turn_ns = turns->calls_ns / turns->nr_calls;
	} else if (turns->nr_even > turns->nr_visits / 2 && role->run_ns < turns->busy_ns / 3 * 2) {
		admission.width = 1;
		admission.turn_ns = turns->even_ns / turns->nr_even;
	}
	admission.waiting = max((double)turns->in_hand_ns / turns->busy_ns - admission.width, 0);
	return admission;
}
