// SPDX-License-Identifier: GPL-2.0
/* How a slow group of sketches differs from a fast one: in what, and during which period. */
#include <math.h>
#include <stdlib.h>

#include "clusters/clusters.h"

#define MIN_EFFECT	0.5	/* of an event that is worth a mention */

#define SLOTS		128	/* equal slots of time; a period is a run of them */
/* The best of the 8,256 periods gains about 5 by chance alone. */
#define MIN_GAIN	14

struct moments {
	double sum, squares;
};

struct group_moments {
	double count;
	struct moments parts[SKETCH_MAX_TIERS][PARTS];
	struct moments columns[COLUMNS];
};

static void moments_add(struct moments *moments, double value)
{
	moments->sum += value;
	moments->squares += value * value;
}

__u64 mean_latency(const struct group *group)
{
	unsigned __int128 sum = 0;

	for (size_t i = 0; i < group->count; i++)
		sum += group_row(group, i)->latency_ns;
	return sum / max(group->count, 1);
}

static struct group_moments *moments_of(const struct group *group)
{
	struct group_moments *sums = must_zalloc(1, sizeof(*sums));

	sums->count = group->count;
	for (size_t i = 0; i < group->count; i++) {
		const struct parts *parts = group_parts(group, i);
		const struct row *row = group_row(group, i);

		for (unsigned int stage = 0; stage < group->table->example.nr_stages; stage++)
			for (unsigned int part = 0; part < PARTS; part++)
				moments_add(&sums->parts[stage][part], parts[stage].ns[part]);
		for (unsigned int at = 0; at < row->nr_cells; at++) {
			const struct vector_cell *cell = group_cell(group, row, at);

			moments_add(&sums->columns[cell->column], cell->count);
		}
	}
	return sums;
}

struct comparison {
	const struct sketch_sketch *example;
	struct group_moments *slow, *fast;
	struct contrast result;
};

/* Cohen's d. @noise is added to the spread, or any step in a constant would be infinite. */
static struct difference effect_size(const struct comparison *c, struct moments slow,
				     struct moments fast, double noise)
{
	struct difference item = {
		.slow = slow.sum / c->slow->count, .fast = fast.sum / c->fast->count,
	};
	double scatter = slow.squares - slow.sum * item.slow + fast.squares - fast.sum * item.fast;

	item.effect = fabs(item.slow - item.fast) /
		      sqrt(fmax(scatter, 0) / (c->slow->count + c->fast->count) + noise * noise);
	return item;
}

static void compare_times(struct comparison *c, double noise_ns)
{
	struct contrast *result = &c->result;
	__s64 left = result->gap_ns;
	double all_ns = 0;
	size_t largest = 0;

	for (unsigned int at = 0; at < c->example->nr_stages * (unsigned int)PARTS; at++) {
		unsigned int stage = at / PARTS, part = at % PARTS;
		struct difference item = effect_size(c, c->slow->parts[stage][part],
						     c->fast->parts[stage][part], noise_ns);

		item.tier = c->example->stages[stage].tier;
		item.what = part;
		item.gap_ns = llround(item.slow - item.fast);
		all_ns += item.slow + item.fast;
		if (!item.gap_ns)
			continue;
		if (result->count && llabs(item.gap_ns) > llabs(result->items[largest].gap_ns))
			largest = result->count;
		*array_add(result->items, result->count) = item;
		left -= item.gap_ns;
	}
	/* Rounding, and the precision of a float, deserve no line of their own. */
	if (result->count && llabs(left) <= SKETCH_MAX_TIERS * PARTS + all_ns / 1e6)
		result->items[largest].gap_ns += left;
	else if (left)
		*array_add(result->items, result->count) =
			(struct difference){ .kind = DIFFERS_IN_OVERLAP, .gap_ns = left };
}

static void compare_events(struct comparison *c, const struct event_classes *classes)
{
	for (unsigned int column = 0; column < COLUMN(c->example->nr_stages, 0); column++) {
		struct moments slow = c->slow->columns[column], fast = c->fast->columns[column];
		enum event_class class = classes->of[COLUMN_EVENT(column)];
		struct difference item;
		int bins;

		if (!slow.sum && !fast.sum)
			continue;
		item = effect_size(c, slow, fast, 1 + fast.sum / c->fast->count / 20);
		if (item.effect < MIN_EFFECT)
			continue;
		item.kind = DIFFERS_IN_EVENT;
		item.tier = c->example->stages[COLUMN_STAGE(column)].tier;
		item.what = COLUMN_EVENT(column);
		*array_add(c->result.items, c->result.count) = item;

		bins = count_bin(class, lround(item.slow)) - count_bin(class, lround(item.fast));
		if (class == EVENT_WORK || abs(bins) > 1)
			c->result.equal_work = false;
	}
}

static int largest_first(const void *left, const void *right)
{
	const struct difference *a = left, *b = right;

	return compare_reals(b->effect, a->effect) ?: compare(a->kind, b->kind) ?:
	       compare(a->tier, b->tier) ?: compare(a->what, b->what);
}

struct contrast contrast_of(const struct group *slow, const struct group *fast,
			    const struct event_classes *classes)
{
	__s64 fast_ns = mean_latency(fast);
	struct comparison c = {
		.example = &slow->table->example,
		.slow = moments_of(slow),
		.fast = moments_of(fast),
		.result = { .gap_ns = (__s64)mean_latency(slow) - fast_ns, .equal_work = true },
	};

	compare_times(&c, 1 + fast_ns / 10.0);
	compare_events(&c, classes);
	array_sort(c.result.items, c.result.count, sizeof(*c.result.items), largest_first);
	free(c.slow);
	free(c.fast);
	return c.result;
}

struct slots {
	__u64 first_ns, width_ns;
	double marked[SLOTS + 1], all[SLOTS + 1];	/* before each slot */
};

static void find_extent(const struct group *group, __u64 from, __u64 until, __u64 *first,
			__u64 *last)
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

/* Fits one rate of marked sketches inside a period and another outside, by likelihood. */
struct period period_of(const struct group *marked, const struct group *others)
{
	struct slots slots = { .first_ns = ~0ULL };
	struct period period = { .from_ns = ~0ULL };
	unsigned int best_from = 0, best_until = 0;
	double best = MIN_GAIN;
	__u64 last_ns = 0;

	find_extent(marked, 0, ~0ULL, &slots.first_ns, &last_ns);
	find_extent(others, 0, ~0ULL, &slots.first_ns, &last_ns);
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
	find_extent(marked, slots.first_ns + best_from * slots.width_ns,
		    period.ended ? slots.first_ns + best_until * slots.width_ns - 1 : last_ns,
		    &period.from_ns, &period.until_ns);
	return period;
}
