// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "clusters/where.h"
#include "kmod/export/text.h"
#include "lib/text.h"
#include "lib/util.h"
#include "model/names.h"

/* If @text starts with @name, as it is printed or else raw, what follows it; or NULL. */
static const char *after_name(const char *text, const char *name)
{
	char escaped[SKE_ESCAPED(SKETCH_NAME_LEN)];

	ske_escape(escaped, sizeof(escaped), name);
	return after_prefix(text, escaped) ?: after_prefix(text, name);
}

static bool tier_matches(const struct condition *condition, const struct sketch_tier *tier)
{
	char escaped[SKE_ESCAPED(SKETCH_CGROUP_LEN)];
	struct str name = tier_name(tier);

	ske_escape(escaped, sizeof(escaped),
		   condition->kind == WHERE_TIER ? name.text : tier->cgroup);
	if (condition->kind == WHERE_TIER)
		return !strcmp(escaped, condition->name) || !strcmp(name.text, condition->name) ||
		       !strcmp(tier->name, condition->name);
	return cgroup_is_within(escaped, condition->name) ||
	       cgroup_is_within(tier->cgroup, condition->name);
}

static bool path_matches(const char *path, const struct capture *capture,
			 const struct sketch_sketch *example)
{
	for (unsigned int i = 0; path && i < example->nr_stages; i++) {
		if (i && *path++ != '>')
			return false;
		path = after_name(path, capture->tiers[example->stages[i].tier].name);
	}
	return path && !*path;
}

static bool shape_passes(const struct condition *condition, const struct capture *capture,
			 const struct sketch_sketch *example)
{
	if (condition->kind == WHERE_SHAPE)
		return example->shape == condition->least;
	if (condition->kind == WHERE_PATH)
		return path_matches(condition->name, capture, example);
	for (unsigned int i = 0; i < example->nr_stages; i++)
		if (tier_matches(condition, &capture->tiers[example->stages[i].tier]))
			return true;
	return false;
}

struct bounds {
	const struct condition *condition;
	__u64 origin_ns;
};

static bool is_in_bounds(const struct group *group, size_t i, const void *data)
{
	const struct bounds *bounds = data;
	const struct row *row = group_row(group, i);
	__u64 ns = bounds->condition->kind == WHERE_TIME ? span(bounds->origin_ns, row->start_ns) :
							   row->latency_ns;

	return ns >= bounds->condition->least && ns <= bounds->condition->most;
}

void condition_apply(const struct condition *condition, const struct capture *capture,
		     struct group *group)
{
	if (condition->kind == WHERE_LATENCY || condition->kind == WHERE_TIME)
		group_divide(group, is_in_bounds, &(struct bounds){ condition, capture->first_ns });
	else if (!shape_passes(condition, capture, &group->table->example))
		group->count = 0;
}
