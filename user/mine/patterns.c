// SPDX-License-Identifier: GPL-2.0
/*
 * Finding the maximal itemsets of a capture, and ranking them as patterns.
 *
 * Programs that have nothing to do with each other still share windows. Mined together, their
 * maximal sets are every chance mixture of them, so each group of related tiers is mined alone.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "mine/counts.h"

/* A contact counts if it is this part of each tier's busiest, so that a hub does not join all. */
#define CONTACT_PART	10

#define LEAST_SHARED	0.8	/* of the windows that either of two items has */
#define LEAST_SURPRISE	16	/* bits */

static __u16 leader_of(__u16 *leaders, __u16 tier)
{
	while (leaders[tier] != tier) {
		leaders[tier] = leaders[leaders[tier]];
		tier = leaders[tier];
	}
	return tier;
}

static void join_by_contact(const struct table *table, __u16 *leaders)
{
	const struct contact *contact;

	map_for_each(contact, &table->mining->fold->contacts) {
		__u64 count = contact_count(contact);
		__u16 one = contact->key.a, other = contact->key.b;

		if (count >= table->mining->least_support &&
		    count >= max(table->busiest[one], table->busiest[other]) / CONTACT_PART)
			leaders[leader_of(leaders, one)] = leader_of(leaders, other);
	}
}

/* A run of windows is one coincidence, however long. */
static bool coincide(const struct column *a, const struct column *b, size_t nr_windows)
{
	unsigned int most = max(a->item->support, b->item->support);
	unsigned int least = min(a->item->support, b->item->support);
	unsigned int shared = 0, runs = 0;
	__u64 carry = 0;

	if (least < LEAST_SHARED * most)
		return false;
	for (size_t i = 0; i < bits_str(nr_windows); i++) {
		__u64 both = a->windows[i] & b->windows[i];

		if (both) {
			shared += __builtin_popcountll(both);
			runs += __builtin_popcountll(both & ~(both << 1 | carry));
		}
		carry = both >> 63;
	}
	return shared >= LEAST_SHARED * (most + least - shared) &&
	       runs * log2((double)nr_windows / most) >= LEAST_SURPRISE;
}

static void join_by_coincidence(const struct table *table, __u16 *leaders)
{
	for (size_t i = 0; i < table->nr_columns; i++) {
		for (size_t j = 0; j < i; j++) {
			const struct column *a = &table->columns[i], *b = &table->columns[j];
			__u16 one = leader_of(leaders, a->series->tier);
			__u16 other = leader_of(leaders, b->series->tier);

			if (one != other && coincide(a, b, table->mining->nr_windows))
				leaders[one] = other;
		}
	}
}

static int by_group(const void *left, const void *right)
{
	const struct column *a = left, *b = right;

	return compare(a->group, b->group) ?: strcmp(a->item->tier, b->item->tier) ?:
	       (a->item > b->item) - (a->item < b->item);
}

/* Give the columns of tiers that act together one group, and sort them by it. */
static void groups_join(struct table *table)
{
	size_t nr_tiers = table->mining->capture->nr_tiers;
	__u16 *leaders = must_zalloc(nr_tiers, sizeof(*leaders));

	for (size_t i = 0; i < nr_tiers; i++)
		leaders[i] = i;
	join_by_contact(table, leaders);
	if (!was_sampled(&table->mining->losses))
		join_by_coincidence(table, leaders);
	for (size_t i = 0; i < table->nr_columns; i++)
		table->columns[i].group = leader_of(leaders, table->columns[i].series->tier);
	array_sort(table->columns, table->nr_columns, sizeof(*table->columns), by_group);
	free(leaders);
}

#define MAX_PATTERNS	20000
#define MAX_STEPS	1000000000ULL
#define LEADERS		32	/* the best, whose subsets are variants */

/* What an event of a pattern with no lift is worth, beside one whose lift is 2. */
#define STEADY_WORTH	0.05

/* One tier's items in a pattern. */
struct share {
	double inside, anywhere;
};

static __u64 *windows_of(const struct table *table, const struct column *group, size_t size,
			 const __u64 *members)
{
	size_t words = bits_str(table->mining->nr_windows), at;
	__u64 *windows = bits_new(table->mining->nr_windows);

	memset(windows, 0xff, words * sizeof(*windows));
	bits_for_each(at, members, size)
		for (size_t i = 0; i < words; i++)
			windows[i] &= group[at].windows[i];
	return windows;
}

/* The weakest tier decides the lift, and the busiest is left out of the weight: it takes two. */
static void weigh(const struct table *table, struct pattern *pattern, const struct share *shares)
{
	double overlap = (double)table->ruler->length / table->ruler->step;
	double part = (double)pattern->support / table->mining->nr_windows;
	double all = 0, most = 0;

	pattern->lift = INFINITY;
	for (unsigned int i = 0; i < pattern->nr_tiers; i++) {
		pattern->lift = fmin(pattern->lift, shares[i].inside / shares[i].anywhere / part);
		most = fmax(most, shares[i].inside);
		all += shares[i].inside;
	}
	pattern->events = llround(all / overlap);
	pattern->score = (pattern->nr_tiers > 1 ? all - most : all) / overlap *
			 (STEADY_WORTH + log2(fmax(pattern->lift, 1)));
	pattern->always_on = is_always_on(table->mining, pattern->support);
}

static void add_item(const struct table *table, struct pattern *pattern, struct share *shares,
		     const struct column *column, const __u64 *windows)
{
	struct share *share;
	size_t window;

	*array_add(pattern->items, pattern->nr_items) = column->item;
	if (begins_tier(pattern, pattern->nr_items - 1))
		append(&pattern->tiers, "%s%s", pattern->nr_tiers++ ? " " : "", column->item->tier);
	share = &shares[pattern->nr_tiers - 1];
	share->anywhere += column->sum;
	bits_for_each(window, windows, table->mining->nr_windows)
		share->inside += window_count(table, column->series, window);
}

static void set_times(const struct table *table, struct pattern *pattern, const __u64 *windows)
{
	const struct mining *mining = table->mining;
	__u64 step_ns = table->ruler->step * table->ruler->cell_ns;
	size_t window, last = 0;

	bits_for_each(window, windows, mining->nr_windows)
		last = window;
	pattern->first_ns = capture_ns(table, bits_next(windows, mining->nr_windows, 0) * step_ns);
	pattern->last_ns = capture_ns(table, last * step_ns + mining->settings.window_ns);
}

static struct pattern describe(const struct table *table, const struct column *group, size_t size,
			       const __u64 *members, unsigned int support)
{
	__u64 *windows = windows_of(table, group, size, members);
	struct share *shares = must_zalloc(size, sizeof(*shares));
	struct pattern pattern = { .support = support };
	size_t at;

	bits_for_each(at, members, size)
		add_item(table, &pattern, shares, &group[at], windows);
	set_times(table, &pattern, windows);
	weigh(table, &pattern, shares);
	free(shares);
	free(windows);
	return pattern;
}

/* Those with a support of @known or more were maximal there too, and have been added. */
static bool mine_group(struct table *table, const struct column *group, size_t size,
		       size_t support, size_t known, struct allowance *allowance)
{
	const __u64 **columns = must_zalloc(size, sizeof(*columns));
	struct mining *mining = table->mining;
	struct itemsets sets;
	bool whole;

	for (size_t i = 0; i < size; i++)
		columns[i] = group[i].windows;
	whole = itemsets_find(&sets, columns, size, mining->nr_windows, support, allowance);
	for (size_t i = 0; i < sets.count && whole; i++) {
		struct pattern pattern;

		if (sets.supports[i] >= known)
			continue;
		pattern = describe(table, group, size, itemset_members(&sets, i), sets.supports[i]);
		*array_add(mining->patterns, mining->nr_patterns) = pattern;
		whole = allowance_spend(allowance, (__u64)pattern.nr_items *
					(pattern.support * (table->ruler->length + 2) +
					 bits_str(mining->nr_windows)));
	}
	itemsets_free(&sets);
	free(columns);
	return whole;
}

void patterns_drop(struct mining *mining, size_t kept)
{
	while (mining->nr_patterns > kept) {
		struct pattern *pattern = &mining->patterns[--mining->nr_patterns];

		free(pattern->items);
		free(pattern->tiers);
	}
}

/* All of the groups, or none. */
static bool mine_groups(struct table *table, size_t support, size_t known,
			struct allowance *allowance)
{
	size_t before = table->mining->nr_patterns;

	for (size_t at = 0, end = 0; at < table->nr_columns; at = end) {
		while (end < table->nr_columns &&
		       table->columns[end].group == table->columns[at].group)
			end++;
		if (!mine_group(table, table->columns + at, end - at, support, known, allowance)) {
			patterns_drop(table->mining, before);
			return false;
		}
	}
	return true;
}

/* At a low support alone, a common pattern would be hidden inside its rare supersets. */
static void mine_ladder(struct table *table, struct allowance *allowance)
{
	struct mining *mining = table->mining;
	size_t support = mining->nr_windows, known = support + 1;

	while (support >= mining->least_support && support < known) {
		if (!mine_groups(table, support, known, allowance)) {
			texts_add(&mining->caveats,
				  "Patterns in fewer than %zu windows are too many, and were left out.",
				  known);
			mining->least_support = known;
			return;
		}
		known = support;
		support = max(support * 2 / 3, mining->least_support);
	}
}

static int best_first(const void *left, const void *right)
{
	const struct pattern *a = left, *b = right;

	return compare(b->nr_tiers > 1, a->nr_tiers > 1) ?:
	       compare_reals(b->score, a->score) ?: strcmp(a->tiers, b->tiers) ?:
	       compare(b->nr_items, a->nr_items) ?: compare(a->first_ns, b->first_ns);
}

static int by_tiers(const void *left, const void *right)
{
	const struct pattern *a = left, *b = right;

	return strcmp(a->tiers, b->tiers) ?: best_first(a, b);
}

/* Both have their items in the order of the columns. */
static bool is_within(const struct pattern *part, const struct pattern *whole)
{
	unsigned int found = 0;

	for (unsigned int i = 0; i < whole->nr_items && found < part->nr_items; i++)
		found += whole->items[i] == part->items[found];
	return found == part->nr_items;
}

static void mark_shadows(struct pattern *patterns, size_t count)
{
	const struct pattern *leaders[LEADERS];
	size_t nr_leaders = 0;

	for (size_t i = 0; i < count; i++) {
		for (size_t j = 0; j < nr_leaders && !patterns[i].variant; j++)
			patterns[i].variant = is_within(&patterns[i], leaders[j]);
		if (!patterns[i].variant && nr_leaders < LEADERS)
			leaders[nr_leaders++] = &patterns[i];
	}
}

static void rank(struct pattern *patterns, size_t count)
{
	array_sort(patterns, count, sizeof(*patterns), by_tiers);
	for (size_t i = 1; i < count; i++)
		patterns[i].variant = !strcmp(patterns[i].tiers, patterns[i - 1].tiers);
	array_sort(patterns, count, sizeof(*patterns), best_first);
	mark_shadows(patterns, count);
}

int patterns_find(struct table *table, struct error *error)
{
	struct allowance allowance = { MAX_PATTERNS, MAX_STEPS };
	struct mining *mining = table->mining;

	groups_join(table);
	if (!support_is_set(mining->settings.support))
		mine_ladder(table, &allowance);
	else if (!mine_groups(table, mining->least_support, mining->nr_windows + 1, &allowance))
		return refuse_support(error, mining->least_support, mining->nr_windows,
				      MAX_PATTERNS, &allowance);
	rank(mining->patterns, mining->nr_patterns);
	return 0;
}
