// SPDX-License-Identifier: GPL-2.0
#include "lib/util.h"
#include "sched/worst.h"

struct delay *worst_add(struct worst *worst, const struct delay *delay)
{
	struct delay *place;

	if (worst->count < WORST_DELAYS)
		worst->count++;
	else if (delay->ns <= worst->delays[WORST_DELAYS - 1].ns)
		return NULL;
	place = &worst->delays[worst->count - 1];
	for (; place > worst->delays && place[-1].ns < delay->ns; place--)
		*place = place[-1];
	*place = *delay;
	return place;
}

void delay_add_run(struct delay *delay, const struct cpu_run *run)
{
	__u64 ns = span(max(run->from_ns, delay->from_ns),
			min(run->until_ns, delay->from_ns + delay->ns));
	struct runner runner;
	unsigned int i = 0;

	if (!ns)
		return;
	while (i < delay->nr_runners && delay->runners[i].tier != run->tier)
		i++;
	if (i == WORST_RUNNERS) {
		/* The least of the tiers gives way, so that a long run is never left unnamed. */
		i--;
		delay->others_ns += min(ns, delay->runners[i].ns);
		if (ns <= delay->runners[i].ns)
			return;
		delay->runners[i] = (struct runner){};
	} else if (i == delay->nr_runners) {
		delay->nr_runners++;
	}
	runner = delay->runners[i];
	runner.tier = run->tier;
	runner.ns += ns;
	if (ns > runner.longest_ns) {
		runner.longest_ns = ns;
		runner.tid = run->tid;
	}
	for (; i && delay->runners[i - 1].ns < runner.ns; i--)
		delay->runners[i] = delay->runners[i - 1];
	delay->runners[i] = runner;
}

__u64 delay_rest_ns(const struct delay *delay)
{
	__u64 known_ns = delay->others_ns;

	for (unsigned int i = 0; i < delay->nr_runners; i++)
		known_ns += delay->runners[i].ns;
	return span(known_ns, delay->ns);
}

const char *delay_kind_name(enum delay_kind kind)
{
	static const char *const names[] = { "wakeup", "preempt", "unfinished" };

	return names[kind];
}
