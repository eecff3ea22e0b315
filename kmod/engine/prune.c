// SPDX-License-Identifier: GPL-2.0
/*
 * Removes side work from an answered request, so that it does not split the request's
 * shape. Only the tiers that were called, or that the answer came through, are kept. A
 * tier that was merely woken is a runtime's housekeeping or a background job, and its
 * time counts outside sketches.
 */
#include "stitcher.h"

#define MAX_TIERS	(2 * SKETCH_MAX_TIERS)

struct tier_set {
	u16 tiers[MAX_TIERS];
	u32 count;
};

static bool has_tier(const struct tier_set *set, u16 tier)
{
	u32 i;

	for (i = 0; i < set->count; i++)
		if (set->tiers[i] == tier)
			return true;
	return set->count == MAX_TIERS;
}

static void add_tier(struct tier_set *set, u16 tier)
{
	if (!has_tier(set, tier))
		set->tiers[set->count++] = tier;
}

static u16 tier_of(const struct ske_member *member)
{
	return ske_member_is_slice(member) ? member->slice->tier : member->wait->tier;
}

/* Collect the tiers on the answer's path. Returns whether any slice is off that path. */
static bool find_answer_path(const struct ske_member *members, struct tier_set *path)
{
	const struct ske_member *m;
	u32 before;
	bool any;

	do {
		before = path->count;
		any = false;
		for (m = members; m; m = m->next) {
			if (!ske_member_is_slice(m))
				continue;
			if (m->header->flags & SKE_ON_ANSWER_PATH)
				add_tier(path, m->slice->tier);
			if (has_tier(path, m->slice->tier))
				add_tier(path, m->slice->from_tier);
			else
				any = true;
		}
	} while (any && path->count != before);
	return any;
}

void ske_sketch_prune(struct ske_stitcher *s, struct ske_pending *p)
{
	struct ske_member **link = &p->members, *member;
	struct tier_set path;

	path.count = 0;
	if (!find_answer_path(p->members, &path))
		return;
	while ((member = *link)) {
		if (has_tier(&path, tier_of(member))) {
			link = &member->next;
			continue;
		}
		if (ske_member_is_slice(member))
			ske_background_add(s, member->slice);
		*link = member->next;
		member->next = s->free_members;
		s->free_members = member;
		p->nr_members--;
	}
}
