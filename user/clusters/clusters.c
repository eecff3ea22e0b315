// SPDX-License-Identifier: GPL-2.0
/* Dividing the selected sketches of each shape into clusters, and ranking those. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "clusters/clusters.h"

/* A mode with less than one sketch in this many is folded; one in 100 passes with room to spare. */
#define RAREST		250
#define PERIOD_SHARE	0.8	/* of a cluster, for "since" to be true of it */
#define DRIFT_RATIO	1.5
#define DRIFT_LEAST	30	/* sketches on each side, and a twentieth of all */

static void divide(struct family *family, struct splitter *splitter)
{
	*array_add(family->clusters, family->count) = (struct cluster){ .group = family->all };
	for (size_t i = 0; i < family->count;) {
		struct cluster *cluster = &family->clusters[i];
		bool has_gap = splitter_survey(splitter, &cluster->group, family->all.count / RAREST);

		if (has_gap && family->count < FAMILY_MAX_CLUSTERS) {
			struct cluster upper = { .group = splitter_divide(splitter, &cluster->group) };

			*array_add(family->clusters, family->count) = upper;
			continue;
		}
		cluster->capped = has_gap;
		cluster->outliers = splitter_outliers(splitter, &cluster->group);
		i++;
	}
}

static bool is_outside(const struct group *group, size_t i, const void *data)
{
	const struct period *period = data;
	__u64 ns = group_row(group, i)->start_ns;

	return ns < period->from_ns || (period->ended && ns > period->until_ns);
}

static void find_drift(struct cluster *cluster, const struct event_classes *classes)
{
	size_t count = cluster->group.count, size = count * sizeof(__u32);
	struct group rest = cluster->group, slow;
	struct drift drift = {};

	if (count / 2 < DRIFT_LEAST)
		return;
	rest.members = memcpy(must_alloc(size), cluster->group.members, size);
	slow = group_divide_at(&rest, cluster->p50_ns);
	drift.period = period_of(&slow, &rest);
	rest.count = count;
	if (drift.period.found)
		slow = group_divide(&rest, is_outside, &drift.period);
	if (drift.period.found && min(slow.count, rest.count) >= max(DRIFT_LEAST, count / 20)) {
		drift.inside_ns = group_median(&slow);
		drift.outside_ns = group_median(&rest);
		if (drift.inside_ns >= DRIFT_RATIO * drift.outside_ns) {
			drift.contrast = contrast_of(&slow, &rest, classes);
			cluster->drift = drift;
		}
	}
	free(rest.members);
}

static void measure(struct cluster *cluster)
{
	__u64 ns[4];

	group_quantiles(&cluster->group, (unsigned int[]){ 50, 90, 99, 100 }, ns, 4);
	cluster->p50_ns = ns[0];
	cluster->p90_ns = ns[1];
	cluster->p99_ns = ns[2];
	cluster->max_ns = ns[3];
	cluster->mean_ns = mean_latency(&cluster->group);
}

/* A small cluster must be clearly the faster to become what the others are compared with. */
static double cautious_median(const struct cluster *cluster)
{
	double doubt_ns = cluster->p50_ns + 3.0 * (cluster->p90_ns - cluster->p50_ns);

	return cluster->p50_ns + doubt_ns / sqrt(cluster->group.count);
}

static void put_fast_first(struct family *family)
{
	struct cluster *fast = family->clusters, first = *fast;

	for (size_t i = 1; i < family->count; i++)
		if (cautious_median(&family->clusters[i]) < cautious_median(fast))
			fast = &family->clusters[i];
	family->clusters[0] = *fast;
	*fast = first;
}

static double time_lost(const struct cluster *cluster)
{
	return fmax(cluster->contrast.gap_ns, 0) * cluster->group.count;
}

static int worst_first(const void *left, const void *right)
{
	const struct cluster *a = left, *b = right;

	return compare_reals(time_lost(b), time_lost(a)) ?:
	       compare(a->group.members[0], b->group.members[0]);
}

/* Reorders the members of @all, of which there must be some. */
static struct family family_of(struct group all, struct splitter *splitter,
			       const struct event_classes *classes)
{
	struct family family = { .all = all };

	divide(&family, splitter);
	for (size_t i = 0; i < family.count; i++) {
		measure(&family.clusters[i]);
		find_drift(&family.clusters[i], classes);
		family.total_ns += (double)family.clusters[i].mean_ns * family.clusters[i].group.count;
	}
	put_fast_first(&family);
	for (size_t i = 1; i < family.count; i++) {
		const struct group *fast = &family.clusters[0].group;
		struct cluster *slow = &family.clusters[i];

		slow->contrast = contrast_of(&slow->group, fast, classes);
		slow->period = period_of(&slow->group, fast);
		if (slow->period.share < PERIOD_SHARE)
			slow->period = (struct period){};
		family.lost_ns += time_lost(slow);
	}
	array_sort(family.clusters + 1, family.count - 1, sizeof(*family.clusters), worst_first);
	return family;
}

static void family_free(struct family *family)
{
	for (size_t i = 0; i < family->count; i++) {
		free(family->clusters[i].contrast.items);
		free(family->clusters[i].drift.contrast.items);
	}
	free(family->clusters);
}

static int heaviest_first(const void *left, const void *right)
{
	const struct family *a = left, *b = right;

	return compare_reals(b->lost_ns, a->lost_ns) ?:
	       compare_reals(b->total_ns, a->total_ns) ?:
	       (a->all.members > b->all.members) - (a->all.members < b->all.members);
}

static void drop_families(struct clustering *c)
{
	for (size_t i = 0; i < c->nr_families; i++)
		family_free(&c->families[i]);
	free(c->families);
	c->families = NULL;
	c->nr_families = 0;
	c->nr_clusters = 0;
	c->selected = 0;
}

static void mine(struct clustering *c, const struct group *groups, size_t count)
{
	struct event_classes classes;
	struct splitter *splitter;

	drop_families(c);
	classify_events(&classes, c->capture);
	splitter = splitter_new(&classes);
	for (size_t i = 0; i < count; i++) {
		if (!groups[i].count)
			continue;
		if (c->progress)
			c->progress(100 * c->selected / c->rows->count);
		*array_add(c->families, c->nr_families) = family_of(groups[i], splitter, &classes);
		c->selected += groups[i].count;
	}
	free(splitter);

	array_sort(c->families, c->nr_families, sizeof(*c->families), heaviest_first);
	for (size_t i = 0; i < c->nr_families; i++)
		for (size_t at = 0; at < c->families[i].count; at++)
			c->families[i].clusters[at].id = ++c->nr_clusters;
}

/* Mines as the command would have with only the earlier conditions, so the ids are the same. */
static int keep_cluster(struct clustering *c, const struct condition *condition,
			struct group *groups, size_t *count, struct error *error)
{
	mine(c, groups, *count);
	for (size_t i = 0; i < c->nr_families; i++) {
		for (size_t at = 0; at < c->families[i].count; at++) {
			if (c->families[i].clusters[at].id == condition->least) {
				groups[0] = c->families[i].clusters[at].group;
				*count = 1;
				return 0;
			}
		}
	}
	return fail(error, STATUS_INPUT,
		    "bad condition '%s': no such cluster among the %zu that the conditions before it give",
		    condition->text, c->nr_clusters);
}

static struct group *select_all(struct clustering *c)
{
	struct group *groups = must_zalloc(c->rows->tables.count, sizeof(*groups)), *group = groups;
	const struct shape_rows *table;
	__u32 *next;

	c->members = must_zalloc(c->rows->count, sizeof(*c->members));
	next = c->members;
	hashmap_for_each(table, &c->rows->tables) {
		*group++ = (struct group){ table, next, table->nr_rows };
		for (size_t row = 0; row < table->nr_rows; row++)
			*next++ = row;
	}
	return groups;
}

int clustering_mine(struct clustering *c, struct error *error)
{
	struct group *groups = select_all(c);
	size_t count = c->rows->tables.count;
	int result = 0;

	for (unsigned int i = 0; i < c->nr_conditions && !result; i++) {
		if (c->conditions[i].kind == WHERE_CLUSTER)
			result = keep_cluster(c, &c->conditions[i], groups, &count, error);
		else
			for (size_t at = 0; at < count; at++)
				condition_apply(&c->conditions[i], c->capture, &groups[at]);
	}
	if (!result)
		mine(c, groups, count);
	free(groups);
	return result;
}

void clustering_free(struct clustering *c)
{
	drop_families(c);
	free(c->members);
	c->members = NULL;
}
