// SPDX-License-Identifier: GPL-2.0
#include "stats/ledger.h"

struct ledger_thread *ledger_thread(struct stats *stats, __u32 tid)
{
	struct map *threads = &stats->ledger->threads;
	struct key key = { .a = tid };

	if (threads->count >= LEDGER_THREADS && !map_find(threads, key)) {
		key.a = 0;
		stats->folded++;
	}
	return map_get(threads, key, sizeof(struct ledger_thread));
}

struct stats_call *ledger_call(struct stats *stats, enum source source,
			       const struct ledger_thread *thread, unsigned int call)
{
	struct map *calls = &stats->ledger->calls;
	struct key key = { thread->key.a, call, source };

	if (calls->count >= LEDGER_CALLS && !map_find(calls, key)) {
		key.a = ledger_thread(stats, 0)->key.a;
		stats->folded++;
	}
	return map_get(calls, key, sizeof(struct stats_call));
}

static void join_pairs(struct stats_period *periods)
{
	for (unsigned int i = 1; i < STATS_PERIODS; i++) {
		period_add(&periods[i / 2], periods[i]);
		periods[i] = (struct stats_period){};
	}
}

unsigned int ledger_period(struct stats *stats, __u64 ns)
{
	__u64 since_ns = span(stats->capture->first_ns, ns);
	struct ledger_thread *thread;

	while (since_ns / stats->period_ns >= STATS_PERIODS) {
		stats->period_ns *= 2;
		map_for_each(thread, &stats->ledger->threads)
			for (unsigned int source = 0; source < SOURCES; source++)
				join_pairs(thread->from[source].periods);
	}
	return since_ns / stats->period_ns;
}

void ledger_spread(struct stats *stats, struct stats_period *periods, size_t offset, __u64 amount,
		   __u64 from_ns, __u64 until_ns)
{
	unsigned int last = ledger_period(stats, until_ns);
	__u64 from = span(stats->capture->first_ns, min(from_ns, until_ns));
	__u64 until = span(stats->capture->first_ns, until_ns);

	for (unsigned int i = from / stats->period_ns; i <= last; i++) {
		__u64 end = i < last ? (i + 1) * stats->period_ns : until;
		__u64 part = end < until ? (__uint128_t)amount * (end - from) / max(until - from, 1) :
					   amount;

		*(__u64 *)((char *)&periods[i] + offset) += part;
		amount -= part;
		from = end;
	}
}
