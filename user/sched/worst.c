// SPDX-License-Identifier: GPL-2.0
/* The longest delays, and who had the CPU during each. */
#include "sched/sched.h"

struct recent_runs {
	__u32 key;		/* the CPU */
	__u64 forgotten_ns;	/* the end of the latest run that has left the ring */
	__u64 count;
	struct run ring[RUNS_REMEMBERED];
};

/* Returns the copy, or NULL if it is not among the worst. */
static struct delay *insert(struct worst *worst, const struct delay *delay)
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

/* Count the part of @run, which was on the delay's CPU, that fell within it. */
static void delay_add_run(struct delay *delay, const struct run *run)
{
	__u64 ns = span(max(run->from_ns, delay->from_ns),
			min(run->until_ns, delay->from_ns + delay->ns));
	struct runner runner;
	unsigned int i = 0;

	if (!ns)
		return;
	while (i < delay->nr_runners && delay->runners[i].tier != run->thread->key.tier)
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
	runner.tier = run->thread->key.tier;
	runner.ns += ns;
	if (ns > runner.longest_ns) {
		runner.longest_ns = ns;
		runner.tid = run->thread->key.tid;
	}
	for (; i && delay->runners[i - 1].ns < runner.ns; i--)
		delay->runners[i] = delay->runners[i - 1];
	delay->runners[i] = runner;
}

void worst_add_run(struct worst *worst, const struct run *run)
{
	struct recent_runs *cpu = hashmap_get_within(&worst->cpus, SCHED_MAX_ROWS, run->cpu);
	struct run *place;

	for (unsigned int i = 0; i < worst->count; i++)
		if (worst->delays[i].cpu == run->cpu)
			delay_add_run(&worst->delays[i], run);
	if (!cpu)
		return;
	place = &cpu->ring[cpu->count++ % RUNS_REMEMBERED];
	cpu->forgotten_ns = max(cpu->forgotten_ns, place->until_ns);
	*place = *run;
}

void worst_add_delay(struct worst *worst, const struct delay *delay)
{
	struct delay *kept = insert(worst, delay);
	const struct recent_runs *cpu = kept ? hashmap_find(&worst->cpus, delay->cpu) : NULL;

	if (!cpu)
		return;
	kept->forgotten = cpu->forgotten_ns > delay->from_ns;
	for (unsigned int i = 0; i < min(cpu->count, RUNS_REMEMBERED); i++)
		delay_add_run(kept, &cpu->ring[i]);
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
