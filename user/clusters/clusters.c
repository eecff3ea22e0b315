// SPDX-License-Identifier: GPL-2.0
/* Dividing the selected sketches of each shape into clusters, and ranking those. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "clusters/clusters.h"

/* A mode needs one sketch in this many to be a cluster. One in 100 passes with room to spare. */
#define RAREST_MODE	250
#define PERIOD_SHARE	0.8	/* of a cluster, for "since" to be true of it */
#define DRIFT_RATIO	1.5
#define DRIFT_LEAST	30	/* sketches on each side, and a twentieth of all */

static void divide(struct shape_clusters *shape, struct splitter *splitter)
{
	*array_add(shape->clusters, shape->count) = (struct cluster){ .group = shape->all };
	for (size_t i = 0; i < shape->count;) {
		struct cluster *cluster = &shape->clusters[i];
		bool has_cut = splitter_find_cut(splitter, &cluster->group,
						 shape->all.count / RAREST_MODE);

		if (has_cut && shape->count < MAX_SHAPE_CLUSTERS) {
			struct group upper = splitter_divide(splitter, &cluster->group);

			*array_add(shape->clusters, shape->count) =
				(struct cluster){ .group = upper };
			continue;
		}
		cluster->capped = has_cut;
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

static void measure_latency(struct cluster *cluster)
{
	__u64 *ns = group_latencies(&cluster->group);

	cluster->p50_ns = percentile_of(ns, cluster->group.count, 50);
	cluster->p90_ns = percentile_of(ns, cluster->group.count, 90);
	cluster->p99_ns = percentile_of(ns, cluster->group.count, 99);
	cluster->max_ns = percentile_of(ns, cluster->group.count, 100);
	cluster->mean_ns = mean_latency(&cluster->group);
	free(ns);
}

/* The median plus its error, so a small cluster must be clearly faster to become the baseline. */
static double median_upper_bound(const struct cluster *cluster)
{
	double spread_ns = cluster->p50_ns + 3.0 * (cluster->p90_ns - cluster->p50_ns);

	return cluster->p50_ns + spread_ns / sqrt(cluster->group.count);
}

static void put_fast_first(struct shape_clusters *shape)
{
	struct cluster *fast = shape->clusters, first = *fast;

	for (size_t i = 1; i < shape->count; i++)
		if (median_upper_bound(&shape->clusters[i]) < median_upper_bound(fast))
			fast = &shape->clusters[i];
	shape->clusters[0] = *fast;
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
static struct shape_clusters cluster_shape(struct group all, struct splitter *splitter,
					   const struct event_classes *classes)
{
	struct shape_clusters shape = { .all = all };

	divide(&shape, splitter);
	for (size_t i = 0; i < shape.count; i++) {
		measure_latency(&shape.clusters[i]);
		find_drift(&shape.clusters[i], classes);
		shape.total_ns += (double)shape.clusters[i].mean_ns * shape.clusters[i].group.count;
	}
	put_fast_first(&shape);
	for (size_t i = 1; i < shape.count; i++) {
		const struct group *fast = &shape.clusters[0].group;
		struct cluster *slow = &shape.clusters[i];

		slow->contrast = contrast_of(&slow->group, fast, classes);
		slow->period = period_of(&slow->group, fast);
		if (slow->period.share < PERIOD_SHARE)
			slow->period = (struct period){};
		shape.lost_ns += time_lost(slow);
	}
	array_sort(shape.clusters + 1, shape.count - 1, sizeof(*shape.clusters), worst_first);
	return shape;
}

static void shape_clusters_free(struct shape_clusters *shape)
{
	for (size_t i = 0; i < shape->count; i++) {
		free(shape->clusters[i].contrast.items);
		free(shape->clusters[i].drift.contrast.items);
	}
	free(shape->clusters);
}

static int heaviest_first(const void *left, const void *right)
{
	const struct shape_clusters *a = left, *b = right;

	return compare_reals(b->lost_ns, a->lost_ns) ?:
	       compare_reals(b->total_ns, a->total_ns) ?:
	       (a->all.members > b->all.members) - (a->all.members < b->all.members);
}

static void drop_shapes(struct clustering *c)
{
	for (size_t i = 0; i < c->nr_shapes; i++)
		shape_clusters_free(&c->shapes[i]);
	free(c->shapes);
	c->shapes = NULL;
	c->nr_shapes = 0;
	c->nr_clusters = 0;
	c->selected = 0;
}

static void cluster_groups(struct clustering *c, const struct group *groups, size_t count)
{
	struct event_classes classes;
	struct splitter *splitter;

	drop_shapes(c);
	classify_events(&classes, c->capture);
	splitter = splitter_new(&classes);
	for (size_t i = 0; i < count; i++) {
		if (!groups[i].count)
			continue;
		if (c->progress)
			c->progress(100 * c->selected / c->rows->count);
		*array_add(c->shapes, c->nr_shapes) = cluster_shape(groups[i], splitter, &classes);
		c->selected += groups[i].count;
	}
	free(splitter);

	array_sort(c->shapes, c->nr_shapes, sizeof(*c->shapes), heaviest_first);
	for (size_t i = 0; i < c->nr_shapes; i++)
		for (size_t at = 0; at < c->shapes[i].count; at++)
			c->shapes[i].clusters[at].id = ++c->nr_clusters;
}

const struct cluster *clustering_find(const struct clustering *c, size_t id,
				      const struct shape_clusters **shape)
{
	for (size_t i = 0; i < c->nr_shapes; i++) {
		*shape = &c->shapes[i];
		for (size_t at = 0; at < (*shape)->count; at++)
			if ((*shape)->clusters[at].id == id)
				return &(*shape)->clusters[at];
	}
	return NULL;
}

/* Mines as the command would have with only the earlier conditions, so the ids are the same. */
static int keep_cluster(struct clustering *c, const struct condition *condition,
			struct group *groups, size_t *count, struct error *error)
{
	const struct shape_clusters *shape;
	const struct cluster *cluster;

	cluster_groups(c, groups, *count);
	cluster = clustering_find(c, condition->least, &shape);
	if (!cluster)
		return fail(error, STATUS_INPUT,
			    "bad condition '%s': no such cluster among the %zu that the conditions before it give",
			    condition->text, c->nr_clusters);
	groups[0] = cluster->group;
	*count = 1;
	return 0;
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
		cluster_groups(c, groups, count);
	free(groups);
	return result;
}

void clustering_free(struct clustering *c)
{
	drop_shapes(c);
	free(c->members);
	c->members = NULL;
}
