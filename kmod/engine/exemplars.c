// SPDX-License-Identifier: GPL-2.0
/*
 * Exemplars are sketches that are kept with all their slices and waits, so that a slow
 * request can be examined afterwards. They are the slowest few of each shape, and some
 * that never finished. Their members stay allocated from the stitcher's pool, up to a
 * quota.
 */
#include "stitcher.h"

void ske_exemplar_drop(struct ske_stitcher *s, struct ske_exemplar *exemplar)
{
	if (!exemplar->members)
		return;
	s->exemplar_members -= exemplar->sketch.nr_members;
	ske_members_free(&s->free_members, exemplar->members);
	exemplar->members = NULL;
}

/* Evict the third slowest exemplar of each shape in turn, then the second, then the slowest. */
static void make_room(struct ske_stitcher *s, u32 members)
{
	int rank = SKE_EXEMPLARS - 1;
	u32 tried = 0;

	while (s->exemplar_members + members > SKE_EXEMPLAR_MEMBERS && rank >= 0) {
		struct ske_shape *shape =
			&s->shapes.shapes[s->exemplar_hand++ & (s->shapes.size - 1)];

		if (shape->exemplars[rank].members) {
			ske_exemplar_drop(s, &shape->exemplars[rank]);
			s->counters[SKE_FOLDED_EXEMPLARS]++;
		}
		if (++tried % s->shapes.size == 0)
			rank--;
	}
}

static bool store(struct ske_stitcher *s, struct ske_exemplar *exemplar,
		  const struct sketch_sketch *sketch, struct ske_member *members)
{
	if (s->exemplar_members + sketch->nr_members > SKE_EXEMPLAR_MEMBERS) {
		s->counters[SKE_FOLDED_EXEMPLARS]++;
		return false;
	}
	ske_members_keep(members);
	exemplar->sketch = *sketch;
	exemplar->sketch.header.flags |= SKETCH_EXEMPLAR;
	exemplar->members = members;
	s->exemplar_members += sketch->nr_members;
	return true;
}

/* @sketch is slower than its shape's threshold. Returns whether @members were taken. */
bool ske_exemplar_keep(struct ske_stitcher *s, struct ske_shape *shape,
		       const struct sketch_sketch *sketch, struct ske_member *members)
{
	struct ske_exemplar *kept = shape->exemplars, added;
	int i = SKE_EXEMPLARS - 1;

	ske_exemplar_drop(s, &kept[i]);
	make_room(s, sketch->nr_members);
	if (!store(s, &added, sketch, members))
		return false;
	for (; i && (!kept[i - 1].members || kept[i - 1].sketch.latency_ns < sketch->latency_ns);
	     i--)
		kept[i] = kept[i - 1];
	kept[i] = added;
	if (kept[SKE_EXEMPLARS - 1].members)
		shape->threshold_ns = kept[SKE_EXEMPLARS - 1].sketch.latency_ns + 1;
	return true;
}

/* @sketch has hit the age cap. It replaces the oldest such exemplar. */
bool ske_exemplar_keep_stuck(struct ske_stitcher *s, const struct sketch_sketch *sketch,
			     struct ske_member *members)
{
	struct ske_exemplar *place = &s->stuck[s->next_stuck++ % SKE_UNFINISHED];

	ske_exemplar_drop(s, place);
	make_room(s, sketch->nr_members);
	return store(s, place, sketch, members);
}

/* Rankings for pick_pending(). Rank 0 leaves a sketch out. */
static u64 rank_by_age(const struct ske_stitcher *s, const struct ske_pending *p,
		       const struct ske_list *list)
{
	if (!p->root || (list != &s->open && !ske_pending_is_streaming(p, s->now)))
		return 0;
	return ~p->root->slice->start_ns;
}

static u64 rank_by_latency(const struct ske_stitcher *s, const struct ske_pending *p,
			   const struct ske_list *list)
{
	return p->marks & SKE_MARK_PROVISIONAL ? p->latency_ns : 0;
}

/* Fill @best with the highest-ranked pending sketches, in order. Returns their number. */
static u32 pick_pending(struct ske_stitcher *s, struct ske_pending *best[SKE_UNFINISHED],
			u64 (*rank_of)(const struct ske_stitcher *s, const struct ske_pending *p,
				       const struct ske_list *list))
{
	struct ske_list *lists[] = { &s->open, &s->closing, &s->quiet }, *node;
	u64 ranks[SKE_UNFINISHED];
	u32 count = 0, i, at;

	for (i = 0; i < ARRAY_SIZE(lists); i++) {
		for (node = lists[i]->next; node != lists[i]; node = node->next) {
			u64 rank = rank_of(s, ske_pending_of(node), lists[i]);

			if (!rank || (count == SKE_UNFINISHED && rank <= ranks[count - 1]))
				continue;
			count += count < SKE_UNFINISHED;
			for (at = count - 1; at && ranks[at - 1] < rank; at--) {
				ranks[at] = ranks[at - 1];
				best[at] = best[at - 1];
			}
			ranks[at] = rank;
			best[at] = ske_pending_of(node);
		}
	}
	return count;
}

/* Provisional sketches. A view ranks them with the stored exemplars, but they evict none. */
struct candidates {
	struct ske_pending *pending[SKE_UNFINISHED];
	u32 shapes[SKE_UNFINISHED], count;
};

static u32 slower_candidates(const struct candidates *c, u32 among,
			     const struct sketch_sketch *sketch)
{
	u32 slower = 0;

	while (among--)
		slower += c->shapes[among] == sketch->shape &&
			  c->pending[among]->latency_ns > sketch->latency_ns;
	return slower;
}

static u32 slower_kept(const struct ske_stitcher *s, u64 key, const struct sketch_sketch *sketch)
{
	long row = ske_table_find(s->shapes.keys, ske_table_home(key, s->shapes.size), key);
	u32 slower = 0, i;

	for (i = 0; row >= 0 && i < SKE_EXEMPLARS; i++) {
		const struct ske_exemplar *kept = &s->shapes.shapes[row].exemplars[i];

		slower += kept->members && kept->sketch.latency_ns >= sketch->latency_ns;
	}
	return slower;
}

void ske_exemplars_visit(struct ske_stitcher *s, u64 now,
			 void (*visit)(void *data, const struct sketch_sketch *sketch,
				       const struct ske_member *members), void *data)
{
	struct ske_pending *best[SKE_UNFINISHED];
	struct sketch_sketch sketch;
	struct candidates c;
	u32 count, i, j;

	c.count = pick_pending(s, c.pending, rank_by_latency);
	for (i = 0; i < c.count; i++) {
		u64 key = ske_sketch_prepare(s, c.pending[i], SKETCH_EXEMPLAR, &sketch);

		c.shapes[i] = sketch.shape;
		if (slower_kept(s, key, &sketch) + slower_candidates(&c, i, &sketch) <
		    SKE_EXEMPLARS)
			visit(data, &sketch, c.pending[i]->members);
	}
	for (i = 0; i < s->shapes.size; i++)
		for (j = 0; j < SKE_EXEMPLARS; j++) {
			struct ske_exemplar *exemplar = &s->shapes.shapes[i].exemplars[j];

			if (exemplar->members &&
			    j + slower_candidates(&c, c.count, &exemplar->sketch) < SKE_EXEMPLARS)
				visit(data, &exemplar->sketch, exemplar->members);
		}
	for (i = 0; i < SKE_UNFINISHED; i++)
		if (s->stuck[i].members)
			visit(data, &s->stuck[i].sketch, s->stuck[i].members);
	for (count = pick_pending(s, best, rank_by_age), i = 0; i < count; i++) {
		ske_sketch_describe(s, best[i], SKETCH_UNFINISHED | SKETCH_EXEMPLAR, now, &sketch);
		visit(data, &sketch, best[i]->members);
	}
}
