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

/* An edge needs 1/N of the traffic of each tier's busiest, so that a hub does not join all. */
#define EDGE_PART	10

#define LEAST_SHARED	0.8	/* of the windows that either of two items has */
#define LEAST_SURPRISE	16	/* bits */

#define MAX_PATTERNS	20000
#define MAX_STEPS	1000000000ULL
#define MAX_SUPERSETS	32	/* the best, whose subsets are variants */

/* What an event of a pattern with no lift is worth, beside one whose lift is 2. */
#define STEADY_WORTH	0.05

/* Union-find, with path halving. */
static __u16 find_root(__u16 *parents, __u16 tier)
{
	while (parents[tier] != tier) {
		parents[tier] = parents[parents[tier]];
		tier = parents[tier];
	}
	return tier;
}

static void join_by_edges(const struct matrix *matrix, __u16 *parents)
{
	const struct edge *edge;

	hashmap_for_each(edge, &matrix->mining->counts->edges) {
		__u64 count = edge_count(edge);
		__u16 one = edge->key.low, other = edge->key.high;

		if (count >= matrix->mining->least_support &&
		    count >= max(matrix->busiest[one], matrix->busiest[other]) / EDGE_PART)
			parents[find_root(parents, one)] = find_root(parents, other);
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
	for (size_t i = 0; i < bits_words(nr_windows); i++) {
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

static void join_by_coincidence(const struct matrix *matrix, __u16 *parents)
{
	for (size_t i = 0; i < matrix->nr_columns; i++) {
		for (size_t j = 0; j < i; j++) {
			const struct column *a = &matrix->columns[i], *b = &matrix->columns[j];
			__u16 one = find_root(parents, a->series->tier);
			__u16 other = find_root(parents, b->series->tier);

			if (one != other && coincide(a, b, matrix->mining->nr_windows))
				parents[one] = other;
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
static void groups_join(struct matrix *matrix)
{
	size_t nr_tiers = matrix->mining->capture->nr_tiers;
	__u16 *parents = must_zalloc(nr_tiers, sizeof(*parents));

	for (size_t i = 0; i < nr_tiers; i++)
		parents[i] = i;
	join_by_edges(matrix, parents);
	if (!was_sampled(matrix->mining->losses))
		join_by_coincidence(matrix, parents);
	for (size_t i = 0; i < matrix->nr_columns; i++)
		matrix->columns[i].group = find_root(parents, matrix->columns[i].series->tier);
	array_sort(matrix->columns, matrix->nr_columns, sizeof(*matrix->columns), by_group);
	free(parents);
}

/* One tier's items in a pattern. */
struct tier_events {
	double inside, anywhere;
};

static __u64 *windows_of(const struct matrix *matrix, const struct column *group, size_t size,
			 const __u64 *members)
{
	size_t words = bits_words(matrix->mining->nr_windows), at;
	__u64 *windows = bits_new(matrix->mining->nr_windows);

	memset(windows, 0xff, words * sizeof(*windows));
	bits_for_each(at, members, size)
		for (size_t i = 0; i < words; i++)
			windows[i] &= group[at].windows[i];
	return windows;
}

/* The lift is the lowest of any tier. The score omits the busiest tier, to favour interactions. */
static void weigh(const struct matrix *matrix, struct pattern *pattern,
		  const struct tier_events *tiers)
{
	double overlap = (double)matrix->binning->length / matrix->binning->step;
	double part = (double)pattern->support / matrix->mining->nr_windows;
	double all = 0, most = 0;

	pattern->lift = INFINITY;
	for (unsigned int i = 0; i < pattern->nr_tiers; i++) {
		pattern->lift = fmin(pattern->lift, tiers[i].inside / tiers[i].anywhere / part);
		most = fmax(most, tiers[i].inside);
		all += tiers[i].inside;
	}
	pattern->events = llround(all / overlap);
	pattern->score = (pattern->nr_tiers > 1 ? all - most : all) / overlap *
			 (STEADY_WORTH + log2(fmax(pattern->lift, 1)));
	pattern->always_on = is_always_on(matrix->mining, pattern->support);
}

static void add_item(const struct matrix *matrix, struct pattern *pattern,
		     struct tier_events *tiers, const struct column *column, const __u64 *windows)
{
	struct tier_events *tier;
	size_t window;

	*array_add(pattern->items, pattern->nr_items) = column->item;
	if (begins_tier(pattern, pattern->nr_items - 1))
		append(&pattern->tiers, "%s%s", pattern->nr_tiers++ ? " " : "", column->item->tier);
	tier = &tiers[pattern->nr_tiers - 1];
	tier->anywhere += column->sum;
	bits_for_each(window, windows, matrix->mining->nr_windows)
		tier->inside += window_count(matrix, column->series, window);
}

static void set_times(const struct matrix *matrix, struct pattern *pattern, const __u64 *windows)
{
	const struct mining *mining = matrix->mining;
	__u64 step_ns = matrix->binning->step * matrix->binning->bin_ns;
	size_t window, last = 0;

	bits_for_each(window, windows, mining->nr_windows)
		last = window;
	pattern->first_ns = capture_ns(matrix, bits_next(windows, mining->nr_windows, 0) * step_ns);
	pattern->last_ns = capture_ns(matrix, last * step_ns + mining->settings.window_ns);
}

static struct pattern describe(const struct matrix *matrix, const struct column *group, size_t size,
			       const __u64 *members, unsigned int support)
{
	__u64 *windows = windows_of(matrix, group, size, members);
	struct tier_events *tiers = must_zalloc(size, sizeof(*tiers));
	struct pattern pattern = { .support = support };
	size_t at;

	bits_for_each(at, members, size)
		add_item(matrix, &pattern, tiers, &group[at], windows);
	set_times(matrix, &pattern, windows);
	weigh(matrix, &pattern, tiers);
	free(tiers);
	free(windows);
	return pattern;
}

/* Those with a support of @known or more were maximal there too, and have been added. */
static bool mine_group(struct matrix *matrix, const struct column *group, size_t size,
		       size_t support, size_t known, struct search_limits *limits)
{
	const __u64 **columns = must_zalloc(size, sizeof(*columns));
	struct mining *mining = matrix->mining;
	struct itemsets sets;
	bool whole;

	for (size_t i = 0; i < size; i++)
		columns[i] = group[i].windows;
	whole = itemsets_find(&sets, columns, size, mining->nr_windows, support, limits);
	for (size_t i = 0; i < sets.count && whole; i++) {
		struct pattern pattern;

		if (sets.supports[i] >= known)
			continue;
		pattern =
			describe(matrix, group, size, itemset_members(&sets, i), sets.supports[i]);
		*array_add(mining->patterns, mining->nr_patterns) = pattern;
		whole = spend_steps(limits, (__u64)pattern.nr_items *
				    (pattern.support * (matrix->binning->length + 2) +
				     bits_words(mining->nr_windows)));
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
static bool mine_groups(struct matrix *matrix, size_t support, size_t known,
			struct search_limits *limits)
{
	size_t before = matrix->mining->nr_patterns;

	for (size_t at = 0, end = 0; at < matrix->nr_columns; at = end) {
		while (end < matrix->nr_columns &&
		       matrix->columns[end].group == matrix->columns[at].group)
			end++;
		if (!mine_group(matrix, matrix->columns + at, end - at, support, known, limits)) {
			patterns_drop(matrix->mining, before);
			return false;
		}
	}
	return true;
}

/* At a low support alone, a common pattern would be hidden inside its rare supersets. */
static void mine_falling_supports(struct matrix *matrix, struct search_limits *limits)
{
	struct mining *mining = matrix->mining;
	size_t support = mining->nr_windows, known = support + 1;

	while (support >= mining->least_support && support < known) {
		if (!mine_groups(matrix, support, known, limits)) {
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

static void mark_subsets(struct pattern *patterns, size_t count)
{
	const struct pattern *best[MAX_SUPERSETS];
	size_t nr_best = 0;

	for (size_t i = 0; i < count; i++) {
		for (size_t j = 0; j < nr_best && !patterns[i].variant; j++)
			patterns[i].variant = is_within(&patterns[i], best[j]);
		if (!patterns[i].variant && nr_best < MAX_SUPERSETS)
			best[nr_best++] = &patterns[i];
	}
}

static void rank(struct pattern *patterns, size_t count)
{
	array_sort(patterns, count, sizeof(*patterns), by_tiers);
	for (size_t i = 1; i < count; i++)
		patterns[i].variant = !strcmp(patterns[i].tiers, patterns[i - 1].tiers);
	array_sort(patterns, count, sizeof(*patterns), best_first);
	mark_subsets(patterns, count);
}

int patterns_find(struct matrix *matrix, struct error *error)
{
	struct search_limits limits = { MAX_PATTERNS, MAX_STEPS };
	struct mining *mining = matrix->mining;

	groups_join(matrix);
	if (!support_is_set(mining->settings.support))
		mine_falling_supports(matrix, &limits);
	else if (!mine_groups(matrix, mining->least_support, mining->nr_windows + 1, &limits))
		return refuse_support(error, mining->least_support, mining->nr_windows,
				      MAX_PATTERNS, &limits);
	rank(mining->patterns, mining->nr_patterns);
	return 0;
}
