// SPDX-License-Identifier: GPL-2.0
/* Exemplars keep their members from the stitcher's pool, up to a quota. */
#include "stitcher.h"

void sk_exemplar_drop(struct sk_stitcher *s, struct sk_exemplar *exemplar)
{
	if (!exemplar->members)
		return;
	s->exemplar_members -= exemplar->sketch.nr_members;
	sk_members_free(&s->free_members, exemplar->members);
	exemplar->members = NULL;
}

/* Shapes give up their third slowest in turn, then their second, then their last. */
static void make_room(struct sk_stitcher *s, u32 members)
{
	int rank = SK_EXEMPLARS - 1;
	u32 tried = 0;

	while (s->exemplar_members + members > SK_EXEMPLAR_MEMBERS && rank >= 0) {
		struct sk_shape *shape = &s->shapes.shapes[s->exemplar_hand++ & (s->shapes.size - 1)];

		if (shape->exemplars[rank].members) {
			sk_exemplar_drop(s, &shape->exemplars[rank]);
			s->counters[SK_FOLDED_EXEMPLARS]++;
		}
		if (++tried % s->shapes.size == 0)
			rank--;
	}
}

static bool store(struct sk_stitcher *s, struct sk_exemplar *exemplar,
		  const struct sketch_sketch *sketch, struct sk_member *members)
{
	if (s->exemplar_members + sketch->nr_members > SK_EXEMPLAR_MEMBERS) {
		s->counters[SK_FOLDED_EXEMPLARS]++;
		return false;
	}
	sk_members_keep(members);
	exemplar->sketch = *sketch;
	exemplar->sketch.header.flags |= SKETCH_EXEMPLAR;
	exemplar->members = members;
	s->exemplar_members += sketch->nr_members;
	return true;
}

/* @sketch is slower than its shape's threshold. Returns whether @members were taken. */
bool sk_exemplar_keep(struct sk_stitcher *s, struct sk_shape *shape,
		      const struct sketch_sketch *sketch, struct sk_member *members)
{
	struct sk_exemplar *kept = shape->exemplars, added;
	int i = SK_EXEMPLARS - 1;

	sk_exemplar_drop(s, &kept[i]);
	make_room(s, sketch->nr_members);
	if (!store(s, &added, sketch, members))
		return false;
	for (; i && (!kept[i - 1].members || kept[i - 1].sketch.latency_ns < sketch->latency_ns); i--)
		kept[i] = kept[i - 1];
	kept[i] = added;
	if (kept[SK_EXEMPLARS - 1].members)
		shape->threshold_ns = kept[SK_EXEMPLARS - 1].sketch.latency_ns + 1;
	return true;
}

/* @sketch has hit the age cap. It replaces the one that did so longest ago. */
bool sk_exemplar_keep_stuck(struct sk_stitcher *s, const struct sketch_sketch *sketch,
			    struct sk_member *members)
{
	struct sk_exemplar *place = &s->stuck[s->next_stuck++ % SK_UNFINISHED];

	sk_exemplar_drop(s, place);
	make_room(s, sketch->nr_members);
	return store(s, place, sketch, members);
}

/* The oldest open sketch that began after @after, in the order of age and then id. */
static struct sk_pending *next_oldest(struct sk_stitcher *s, const struct sk_pending *after)
{
	struct sk_pending *best = NULL;
	struct sk_list *node;

	for (node = s->open.next; node != &s->open; node = node->next) {
		struct sk_pending *p = container_of(node, struct sk_pending, list);

		if (after && (p->root->slice->start_ns < after->root->slice->start_ns ||
			      (p->root->slice->start_ns == after->root->slice->start_ns &&
			       p->id <= after->id)))
			continue;
		if (!best || p->root->slice->start_ns < best->root->slice->start_ns ||
		    (p->root->slice->start_ns == best->root->slice->start_ns && p->id < best->id))
			best = p;
	}
	return best;
}

void sk_exemplars_visit(struct sk_stitcher *s, u64 now,
			void (*visit)(void *data, const struct sketch_sketch *sketch,
				      const struct sk_member *members), void *data)
{
	struct sk_pending *p = NULL;
	struct sketch_sketch sketch;
	u32 i, j;

	for (i = 0; i < s->shapes.size; i++)
		for (j = 0; j < SK_EXEMPLARS; j++) {
			struct sk_exemplar *exemplar = &s->shapes.shapes[i].exemplars[j];

			if (exemplar->members)
				visit(data, &exemplar->sketch, exemplar->members);
		}
	for (i = 0; i < SK_UNFINISHED; i++)
		if (s->stuck[i].members)
			visit(data, &s->stuck[i].sketch, s->stuck[i].members);
	for (i = 0; i < SK_UNFINISHED; i++) {
		p = next_oldest(s, p);
		if (!p)
			break;
		sk_sketch_describe(s, p, SKETCH_UNFINISHED | SKETCH_EXEMPLAR, now, &sketch);
		visit(data, &sketch, p->members);
	}
}
