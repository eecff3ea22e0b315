// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "clusters/clusters.h"
#include "lib/util.h"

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
