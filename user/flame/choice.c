// SPDX-License-Identifier: GPL-2.0
/* Which sketches a flame graph is of, and which it is compared with. */
#include <stdlib.h>

#include "flame/flame.h"

static bool has_shape(const struct choice *choice, const struct family *family)
{
	return choice->shape == ANY_SHAPE || family->all.table->example.shape == choice->shape;
}

static struct str family_str(const struct clustering *clustering, const struct family *family)
{
	return path_str(clustering->capture, &family->all.table->example);
}

static void choose_one(struct choice *choice, struct group only, struct group base)
{
	choice->groups[0] = only;
	choice->groups[1] = base;
	choice->only.count = 1;
	choice->base = (struct flame_sketches){ &choice->groups[1], 1 };
}

static int choose_cluster(struct choice *choice, const struct clustering *clustering,
			  const struct family *family, const struct cluster *cluster,
			  struct error *error)
{
	const struct cluster *fast = &family->clusters[0];

	if (choice->compare && cluster == fast)
		return fail(error, STATUS_INPUT,
			    "cluster %zu is the fast one of its shape; give a slow one, or none",
			    fast->id);
	choose_one(choice, cluster->group, fast->group);
	choice->only_str = strf("cluster %zu of %s", cluster->id,
				family_str(clustering, family).text);
	choice->base_str = strf("cluster %zu", fast->id);
	return 0;
}

static int choose_tail(struct choice *choice, const struct clustering *clustering,
		       const struct family *family, struct error *error)
{
	struct group fast = family->all, slow;

	slow = group_divide_at(&fast, family->clusters[0].p90_ns);
	group_divide_at(&fast, family->clusters[0].p50_ns);
	if (!slow.count)
		return fail(error, STATUS_INPUT, "%s has too few sketches to tell slow from fast",
			    family_str(clustering, family).text);
	choose_one(choice, slow, fast);
	choice->only_str = strf("the slowest tenth of %s", family_str(clustering, family).text);
	choice->base_str = strf("its faster half");
	return 0;
}

static int find_cluster(struct choice *choice, const struct clustering *clustering,
			struct error *error)
{
	for (size_t i = 0; i < clustering->nr_families; i++) {
		const struct family *family = &clustering->families[i];

		for (size_t at = 0; has_shape(choice, family) && at < family->count; at++)
			if (family->clusters[at].id == choice->cluster)
				return choose_cluster(choice, clustering, family, &family->clusters[at],
						      error);
	}
	return fail(error, STATUS_INPUT, "there is no cluster %zu%s; 'sketch clusters' lists the %zu",
		    choice->cluster, choice->shape == ANY_SHAPE ? "" : " of that shape",
		    clustering->nr_clusters);
}

int choice_make(struct choice *choice, const struct clustering *clustering, struct error *error)
{
	choice->groups = must_zalloc(clustering->nr_families + 2, sizeof(*choice->groups));
	choice->only.groups = choice->groups;
	if (choice->cluster)
		return find_cluster(choice, clustering, error);
	for (size_t i = 0; i < clustering->nr_families; i++) {
		const struct family *family = &clustering->families[i];

		if (!has_shape(choice, family))
			continue;
		/* The first family is the one whose slow clusters lose the most. */
		if (choice->compare && family->count > 1)
			return choose_cluster(choice, clustering, family, &family->clusters[1], error);
		if (choice->compare)
			return choose_tail(choice, clustering, family, error);
		choice->groups[choice->only.count++] = family->all;
		choice->only_str = choice->only.count > 1 ?
				   strf("%zu shapes", choice->only.count) :
				   family_str(clustering, family);
	}
	if (!choice->only.count)
		return fail(error, STATUS_INPUT,
			    "no finished sketch is of that choice; 'sketch show' lists the shapes");
	return 0;
}

void choice_free(struct choice *choice)
{
	free(choice->groups);
}
