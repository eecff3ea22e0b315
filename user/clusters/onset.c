// SPDX-License-Identifier: GPL-2.0
/* Fits one rate of marked sketches inside a stretch and another outside, by likelihood. */
#include <math.h>

#include "clusters/onset.h"
#include "lib/util.h"

#define SLOTS		128
/* The best of the 8,256 stretches gains about 5 by chance alone. */
#define MIN_GAIN	14

struct slots {
	__u64 first_ns, width_ns;
	double marked[SLOTS + 1], all[SLOTS + 1];	/* before each slot */
};

static void widen(const struct group *group, __u64 from, __u64 until, __u64 *first, __u64 *last)
{
	for (size_t i = 0; i < group->count; i++) {
		__u64 ns = group_row(group, i)->start_ns;

		if (ns >= from && ns <= until) {
			*first = min(*first, ns);
			*last = max(*last, ns);
		}
	}
}

static void count_into(double *before, const struct slots *slots, const struct group *group)
{
	for (size_t i = 0; i < group->count; i++)
		before[(group_row(group, i)->start_ns - slots->first_ns) / slots->width_ns + 1]++;
}

static double likelihood(double marked, double all)
{
	if (marked == 0 || marked == all)
		return 0;
	return marked * log(marked / all) + (all - marked) * log(1 - marked / all);
}

static double gain_of(const struct slots *slots, unsigned int from, unsigned int until)
{
	double marked = slots->marked[until] - slots->marked[from], total = slots->marked[SLOTS];
	double inside = slots->all[until] - slots->all[from], all = slots->all[SLOTS];

	if (marked * all <= total * inside)
		return 0;
	/* To end before the capture does is a second change, which needs evidence of its own. */
	return likelihood(marked, inside) + likelihood(total - marked, all - inside) -
	       likelihood(total, all) - (until < SLOTS ? MIN_GAIN / 2 : 0);
}

struct period period_of(const struct group *marked, const struct group *others)
{
	struct slots slots = { .first_ns = ~0ULL };
	struct period period = { .from_ns = ~0ULL };
	unsigned int best_from = 0, best_until = 0;
	double best = MIN_GAIN;
	__u64 last_ns = 0;

	widen(marked, 0, ~0ULL, &slots.first_ns, &last_ns);
	widen(others, 0, ~0ULL, &slots.first_ns, &last_ns);
	slots.width_ns = span(slots.first_ns, last_ns) / SLOTS + 1;
	count_into(slots.marked, &slots, marked);
	count_into(slots.all, &slots, marked);
	count_into(slots.all, &slots, others);
	for (unsigned int i = 0; i < SLOTS; i++) {
		slots.marked[i + 1] += slots.marked[i];
		slots.all[i + 1] += slots.all[i];
	}

	for (unsigned int from = 0; from < SLOTS; from++) {
		for (unsigned int until = from + 1; until <= SLOTS; until++) {
			double gain = gain_of(&slots, from, until);

			if (gain > best) {
				best = gain;
				best_from = from;
				best_until = until;
			}
		}
	}
	if (!best_until)
		return (struct period){};
	period.found = true;
	period.ended = best_until < SLOTS;
	period.share = (slots.marked[best_until] - slots.marked[best_from]) / marked->count;
	widen(marked, slots.first_ns + best_from * slots.width_ns,
	      period.ended ? slots.first_ns + best_until * slots.width_ns - 1 : last_ns,
	      &period.from_ns, &period.until_ns);
	return period;
}
