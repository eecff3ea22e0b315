// SPDX-License-Identifier: GPL-2.0
/* Takes tiers out of a stitcher's tables, so that their ids can name others. Totals still hold. */
#include "stitcher.h"

static bool names_any(const struct sk_exemplar *exemplar, const bool *gone)
{
	const struct sk_member *m;

	for (m = exemplar->members; m; m = m->next) {
		if (sk_member_is_slice(m) ?
		    gone[m->slice->tier] || gone[m->slice->from_tier] || gone[m->slice->asked_tier] :
		    gone[m->wait->tier] || gone[m->wait->waker_tier] || gone[m->wait->behind_tier])
			return true;
	}
	return false;
}

static bool forget_exemplars(struct sk_stitcher *s, struct sk_exemplar *exemplars, u32 count,
			     const bool *gone)
{
	bool any = false;
	u32 i;

	for (i = 0; i < count; i++) {
		if (!names_any(&exemplars[i], gone))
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

static bool passes_any(const struct sk_shape *shape, const bool *gone)
{
	u32 i;

	for (i = 0; i < shape->nr_parts; i++)
		if (gone[shape->parts[i].tier])
			return true;
	return false;
}

/* @gone has an entry for each tier. No sketch may be unfinished. */
void sk_stitcher_forget(struct sk_stitcher *s, const bool *gone)
{
	u32 i;

	for (i = 0; i < s->shapes.size; i++) {
		struct sk_shape *shape = &s->shapes.shapes[i];

		sk_give_way(i);
		if (!s->shapes.keys[i])
			continue;
		if (passes_any(shape, gone))
			sk_shapes_fold(s, i);
		else if (forget_exemplars(s, shape->exemplars, SK_EXEMPLARS, gone))
			close_ranks(shape);
	}
	forget_exemplars(s, s->stuck, SK_UNFINISHED, gone);
	sk_edges_forget(&s->edges, gone);
}
