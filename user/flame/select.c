// SPDX-License-Identifier: GPL-2.0
/* Which sketches a flame graph is of, and which it is compared with. */
#include "flame/flame.h"

static bool has_shape(const struct flame_selection *selection, const struct shape_clusters *shape)
{
	return shape_matches(selection->shape, shape->all.table->example.shape);
}

static struct str shape_str(const struct clustering *clustering, const struct shape_clusters *shape)
{
	return path_str(clustering->capture, &shape->all.table->example);
}

static void select_one(struct flame_selection *selection, struct group only, struct group base)
{
	selection->groups[0] = only;
	selection->groups[1] = base;
	selection->only.count = 1;
	selection->base = (struct flame_sketches){ &selection->groups[1], 1 };
}

static int select_cluster(struct flame_selection *selection, const struct clustering *clustering,
			  const struct shape_clusters *shape, const struct cluster *cluster,
			  struct error *error)
{
	const struct cluster *fast = &shape->clusters[0];

	if (selection->compare && cluster == fast)
		return fail(error, STATUS_INPUT,
			    "cluster %zu is the fast one of its shape; give a slow one, or none",
			    fast->id);
	select_one(selection, cluster->group, fast->group);
	selection->only_str = strf("cluster %zu of %s", cluster->id,
				   shape_str(clustering, shape).text);
	selection->base_str = strf("cluster %zu", fast->id);
	return 0;
}

static int select_tail(struct flame_selection *selection, const struct clustering *clustering,
		       const struct shape_clusters *shape, struct error *error)
{
	struct group fast = shape->all, slow;

	slow = group_divide_at(&fast, shape->clusters[0].p90_ns);
	group_divide_at(&fast, shape->clusters[0].p50_ns);
	if (!slow.count)
		return fail(error, STATUS_INPUT, "%s has too few sketches to tell slow from fast",
			    shape_str(clustering, shape).text);
	select_one(selection, slow, fast);
	selection->only_str = strf("the slowest tenth of %s", shape_str(clustering, shape).text);
	selection->base_str = strf("its faster half");
	return 0;
}

static int find_cluster(struct flame_selection *selection, const struct clustering *clustering,
			struct error *error)
{
	const struct shape_clusters *shape;
	const struct cluster *cluster = clustering_find(clustering, selection->cluster, &shape);

	if (cluster && has_shape(selection, shape))
		return select_cluster(selection, clustering, shape, cluster, error);
	return fail(error, STATUS_INPUT, "there is no cluster %zu%s; 'sketch clusters' lists the %zu",
		    selection->cluster, selection->shape == ANY_SHAPE ? "" : " of that shape",
		    clustering->nr_clusters);
}

int selection_make(struct flame_selection *selection, const struct clustering *clustering,
		   struct error *error)
{
	selection->groups = must_zalloc(clustering->nr_shapes + 2, sizeof(*selection->groups));
	selection->only.groups = selection->groups;
	if (selection->cluster)
		return find_cluster(selection, clustering, error);
	for (size_t i = 0; i < clustering->nr_shapes; i++) {
		const struct shape_clusters *shape = &clustering->shapes[i];

		if (!has_shape(selection, shape))
			continue;
		/* The first shape is the one whose slow clusters lose the most. */
		if (selection->compare && shape->count > 1)
			return select_cluster(selection, clustering, shape, &shape->clusters[1],
					      error);
		if (selection->compare)
			return select_tail(selection, clustering, shape, error);
		selection->groups[selection->only.count++] = shape->all;
		selection->only_str = selection->only.count > 1 ?
				      strf("%zu shapes", selection->only.count) :
				      shape_str(clustering, shape);
	}
	if (!selection->only.count)
		return fail(error, STATUS_INPUT,
			    "no finished sketch is of that choice; 'sketch show' lists the shapes");
	return 0;
}
