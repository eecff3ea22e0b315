// SPDX-License-Identifier: GPL-2.0
/*
 * Removes forgotten tiers from a stitcher's tables, so that their ids can be reused;
 * see probes/tiers.c. Shapes and edges that refer to such a tier are added to "other",
 * which keeps the totals right. Exemplars that refer to one are dropped.
 */
#include "stitcher.h"

static bool names_any(const struct ske_exemplar *exemplar, bool (*is_gone)(u16 tier))
{
	const struct ske_member *m;

	for (m = exemplar->members; m; m = m->next) {
		if (ske_member_is_slice(m) ?
		    is_gone(m->slice->tier) || is_gone(m->slice->from_tier) ||
		    (m->slice->asked_ns && is_gone(m->slice->asked_tier)) :
		    is_gone(m->wait->tier) || is_gone(m->wait->waker_tier) ||
		    is_gone(m->wait->behind_tier))
			return true;
	}
	return false;
}

static bool forget_exemplars(struct ske_stitcher *s, struct ske_exemplar *exemplars, u32 count,
			     bool (*is_gone)(u16 tier))
{
	bool any = false;
	u32 i;

	for (i = 0; i < count; i++) {
		if (!names_any(&exemplars[i], is_gone))
			continue;
		ske_exemplar_drop(s, &exemplars[i]);
		s->counters[SKE_FOLDED_EXEMPLARS]++;
		any = true;
	}
	return any;
}

/* Close the gaps, keeping the slowest first. */
static void compact_exemplars(struct ske_shape *shape)
{
	u32 from, to = 0;

	for (from = 0; from < SKE_EXEMPLARS; from++)
		if (shape->exemplars[from].members)
			shape->exemplars[to++] = shape->exemplars[from];
	for (; to < SKE_EXEMPLARS; to++)
		shape->exemplars[to].members = NULL;
	shape->threshold_ns = 0;
}

static bool passes_any(const struct ske_shape *shape, bool (*is_gone)(u16 tier))
{
	u32 i;

	for (i = 0; i < shape->nr_parts; i++)
		if (is_gone(shape->parts[i].tier))
			return true;
	return false;
}

/* A pending sketch may still refer to such a tier. The next run removes its shape. */
void ske_stitcher_forget(struct ske_stitcher *s, bool (*is_gone)(u16 tier))
{
	u32 i;

	for (i = 0; i < s->shapes.size; i++) {
		struct ske_shape *shape = &s->shapes.shapes[i];

		ske_cond_resched(i);
		if (!s->shapes.keys[i])
			continue;
		if (passes_any(shape, is_gone))
			ske_shapes_fold(s, i);
		else if (forget_exemplars(s, shape->exemplars, SKE_EXEMPLARS, is_gone))
			compact_exemplars(shape);
	}
	forget_exemplars(s, s->stuck, SKE_UNFINISHED, is_gone);
	ske_edges_forget(&s->edges, is_gone);
}
