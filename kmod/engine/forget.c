// SPDX-License-Identifier: GPL-2.0
/* Takes tiers out of a stitcher's tables. Totals still hold. */
#include "stitcher.h"

static bool names_any(const struct sk_exemplar *exemplar, bool (*is_gone)(u16 tier))
{
	const struct sk_member *m;

	for (m = exemplar->members; m; m = m->next) {
		if (sk_member_is_slice(m) ?
		    is_gone(m->slice->tier) || is_gone(m->slice->from_tier) ||
		    (m->slice->asked_ns && is_gone(m->slice->asked_tier)) :
		    is_gone(m->wait->tier) || is_gone(m->wait->waker_tier) ||
		    is_gone(m->wait->behind_tier))
			return true;
	}
	return false;
}

static bool forget_exemplars(struct sk_stitcher *s, struct sk_exemplar *exemplars, u32 count,
			     bool (*is_gone)(u16 tier))
{
	bool any = false;
	u32 i;

	for (i = 0; i < count; i++) {
		if (!names_any(&exemplars[i], is_gone))
			continue;
		sk_exemplar_drop(s, &exemplars[i]);
		s->counters[SK_FOLDED_EXEMPLARS]++;
		any = true;
	}
	return any;
}

/* Those that remain move up, still the slowest first. */
static void close_ranks(struct sk_shape *shape)
{
	u32 from, to = 0;

	for (from = 0; from < SK_EXEMPLARS; from++)
		if (shape->exemplars[from].members)
			shape->exemplars[to++] = shape->exemplars[from];
	for (; to < SK_EXEMPLARS; to++)
		shape->exemplars[to].members = NULL;
	shape->threshold_ns = 0;
}

static bool passes_any(const struct sk_shape *shape, bool (*is_gone)(u16 tier))
{
	u32 i;

	for (i = 0; i < shape->nr_parts; i++)
		if (is_gone(shape->parts[i].tier))
			return true;
	return false;
}

/* A sketch that ends later may still name such a tier, and goes at the next call. */
void sk_stitcher_forget(struct sk_stitcher *s, bool (*is_gone)(u16 tier))
{
	u32 i;

	for (i = 0; i < s->shapes.size; i++) {
		struct sk_shape *shape = &s->shapes.shapes[i];

		sk_give_way(i);
		if (!s->shapes.keys[i])
			continue;
		if (passes_any(shape, is_gone))
			sk_shapes_fold(s, i);
		else if (forget_exemplars(s, shape->exemplars, SK_EXEMPLARS, is_gone))
			close_ranks(shape);
	}
	forget_exemplars(s, s->stuck, SK_UNFINISHED, is_gone);
	sk_edges_forget(&s->edges, is_gone);
}
