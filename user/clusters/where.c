// SPDX-License-Identifier: GPL-2.0
/* The conditions of --where: parsing them, and selecting the sketches that meet them. */
#include <stdlib.h>
#include <string.h>

#include "clusters/clusters.h"
#include "kmod/export/labels.h"
#include "kmod/export/text.h"
#include "model/labels.h"

static bool read_range(struct condition *condition, const char *text)
{
	const char *dots = strstr(text, "..");

	return dots && strcmp(text, "..") &&
	       (dots == text || read_duration(text, dots - text, &condition->least)) &&
	       (!dots[2] || read_duration(dots + 2, strlen(dots + 2), &condition->most)) &&
	       condition->least <= condition->most;
}

/* @text starts at the operator. */
static bool read_bounds(struct condition *condition, const char *text)
{
	bool strict;
	__u64 ns;

	if (text[0] == '=')
		return read_range(condition, text + 1);
	strict = text[1] != '=';
	if (!read_duration(text + 2 - strict, strlen(text + 2 - strict), &ns))
		return false;
	if (text[0] == '>')
		condition->least = ns + strict;
	else
		condition->most = ns - strict;
	return text[0] == '>' || ns >= strict;
}

static bool read_id(struct condition *condition, const char *text)
{
	condition->least = strtoull(text, NULL, 10);
	condition->most = condition->least;
	return !text[strspn(text, DIGITS)] && condition->least <= (__u32)-1;
}

static bool read_value(struct condition *condition, const char *text)
{
	if (condition->kind == WHERE_LATENCY || condition->kind == WHERE_TIME)
		return read_bounds(condition, text);
	if (text[0] != '=' || !text[1])
		return false;
	if (condition->kind == WHERE_SHAPE || condition->kind == WHERE_CLUSTER)
		return read_id(condition, text + 1);
	condition->name = text + 1;
	return true;
}

static int condition_parse(struct condition *condition, const char *text, struct error *error)
{
	static const char *const keys[] = {
		[WHERE_TIER] = "tier",	 [WHERE_CGROUP] = "cgroup",   [WHERE_PATH] = "path",
		[WHERE_SHAPE] = "shape", [WHERE_CLUSTER] = "cluster", [WHERE_LATENCY] = "latency",
		[WHERE_TIME] = "time",	 NULL
	};
	size_t length = strcspn(text, "=<>");

	for (unsigned int kind = 0; keys[kind] && text[length]; kind++) {
		*condition = (struct condition){ .kind = kind, .text = text, .most = ~0ULL };
		if (is_word(text, length, keys[kind]) && read_value(condition, text + length))
			return 0;
	}
	return fail(error, STATUS_INPUT, "bad condition '%.200s': give %s, quoting any < or >", text,
		    "tier=NAME, cgroup=/PATH, path=A>B, shape=ID, cluster=ID, latency>5ms, latency<1s or time=1s..2.5s");
}

int clustering_where(struct clustering *clustering, const struct repeats *texts,
		     struct error *error)
{
	for (unsigned int i = 0; i < texts->count; i++)
		if (condition_parse(&clustering->conditions[i], texts->items[i], error))
			return -1;
	clustering->nr_conditions = texts->count;
	return 0;
}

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
		       !strcmp(tier->name, condition->name) ||
		       !strcmp(ske_tier_short_name(tier), condition->name);
	return cgroup_is_within(escaped, condition->name) ||
	       cgroup_is_within(tier->cgroup, condition->name);
}

static bool path_matches(const char *path, const struct capture *capture,
			 const struct sketch_sketch *example)
{
	for (unsigned int i = 0; path && i < example->nr_stages; i++) {
		__u16 tier = example->stages[i].tier;

		if (i && *path++ != '>')
			return false;
		path = after_prefix(path, tier_label(capture, tier).text) ?:
		       after_name(path, capture->tiers[tier].name);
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

static bool times_pass(const struct bounds *bounds, __u64 start_ns, __u64 latency_ns)
{
	__u64 ns = bounds->condition->kind == WHERE_TIME ? span(bounds->origin_ns, start_ns) :
							   latency_ns;

	return ns >= bounds->condition->least && ns <= bounds->condition->most;
}

static bool is_in_bounds(const struct group *group, size_t i, const void *bounds)
{
	return times_pass(bounds, group_row(group, i)->start_ns, group_row(group, i)->latency_ns);
}

bool condition_holds(const struct condition *condition, const struct capture *capture,
		     const struct sketch_sketch *head)
{
	if (condition->kind == WHERE_LATENCY || condition->kind == WHERE_TIME)
		return times_pass(&(struct bounds){ condition, capture->first_ns }, head->start_ns,
				  head->latency_ns);
	return shape_passes(condition, capture, head);
}

void condition_apply(const struct condition *condition, const struct capture *capture,
		     struct group *group)
{
	if (condition->kind == WHERE_LATENCY || condition->kind == WHERE_TIME)
		group_divide(group, is_in_bounds, &(struct bounds){ condition, capture->first_ns });
	else if (!shape_passes(condition, capture, &group->table->example))
		group->count = 0;
}
