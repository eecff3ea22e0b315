// SPDX-License-Identifier: GPL-2.0
/*
 * A reply is only known to be over when its connection is reused or closed, so its
 * sketch stays pending. Readers should not have to wait for that. A view adds such
 * sketches to a temporary copy of their shape, and the stream gets them as provisional
 * records. Neither changes the final totals.
 */
#include "stitcher.h"

/* Pieces of a reply that are closer together than this count as one. */
#define LEAST_PAUSE_NS	(20 * SKE_MS)

/* When the last piece of the answer before @ns ended, or 0. */
static u64 piece_before(const struct ske_pending *p, u64 ns)
{
	const struct ske_member *member;
	u64 last = 0;

	for (member = p->members; member; member = member->next)
		if (ske_member_is_slice(member) && (member->header->flags & SKETCH_SLICE_ANSWER) &&
		    member->slice->until_ns < ns)
			last = max(last, member->slice->until_ns);
	return last;
}

/*
 * A reply is streaming if it has three or more pieces, and the current pause is not
 * unusual for it.
 */
bool ske_pending_is_streaming(const struct ske_pending *p, u64 now)
{
	u64 last, second, third;

	if (p->open_replies <= 0)
		return false;
	last = piece_before(p, ~0ULL);
	second = piece_before(p, ske_elapsed(LEAST_PAUSE_NS, last));
	third = piece_before(p, ske_elapsed(LEAST_PAUSE_NS, second));
	return third && ske_elapsed(last, now) < last - third + SKE_FLUSH_NS;
}

static void publish(struct ske_stitcher *s, struct ske_pending *p, struct sketch_sketch *sketch)
{
	if (s->sink && !(p->marks & SKE_MARK_PROVISIONAL)) {
		sketch->header.flags |= SKETCH_PROVISIONAL;
		s->sink->sketch(s->sink->data, sketch, p->members);
	}
	p->marks |= SKE_MARK_PROVISIONAL;
	p->published_members = p->nr_members;
	p->latency_ns = sketch->header.flags & SKETCH_NO_SAMPLE ? 0 : sketch->latency_ns;
}

void ske_pending_publish(struct ske_stitcher *s, struct ske_pending *p)
{
	struct sketch_sketch sketch;

	if (p->marks & SKE_MARK_PROVISIONAL)
		return;
	ske_sketch_prepare(s, p, ske_pending_flags(s, p), &sketch);
	publish(s, p, &sketch);
}

/* If the sketch was published as provisional, tell the stream whether that version @stands. */
void ske_pending_conclude(struct ske_stitcher *s, struct ske_pending *p, bool stands)
{
	struct sketch_outcome outcome = {
		.header = { SKETCH_REC_OUTCOME, stands ? 0 : SKETCH_OUTCOME_WITHDRAWN,
			    sizeof(outcome) },
		.sketch = p->id,
	};

	if (s->sink && (p->marks & SKE_MARK_PROVISIONAL))
		s->sink->record(s->sink->data, &outcome.header);
	p->marks &= ~SKE_MARK_PROVISIONAL;
}

struct preview {
	struct ske_stitcher *s, *first;
	u64 before;
	u64 counters[SKE_COUNTERS];
};

static struct ske_shape *preview_of(struct preview *v, u64 key, const struct sketch_sketch *sketch)
{
	return ske_shapes_preview(&v->first->shapes, ske_shape_of(v->first, key, sketch));
}

/* An open request has no latency yet. Show only what its threads have done so far. */
static void preview_open(struct preview *v, struct ske_pending *p)
{
	struct sketch_sketch sketch;
	u64 key = ske_sketch_describe(v->s, p, SKETCH_UNFINISHED | SKETCH_EXEMPLAR, v->s->now,
				      &sketch);
	struct ske_shape *shape = preview_of(v, key, &sketch);

	if (!shape)
		return;
	ske_shape_add(shape, &sketch, p->members, v->counters);
	shape->partial--;
	shape->open++;
	shape->open_ns = max(shape->open_ns, sketch.latency_ns);
}

static void preview_answered(struct preview *v, struct ske_pending *p)
{
	struct sketch_sketch sketch;
	struct ske_shape *shape = NULL;

	if (!p->root || (p->flags & SKETCH_SLICE_UNDECIDED))
		return;
	if (ske_pending_is_streaming(p, v->s->now)) {
		preview_open(v, p);
		return;
	}
	if (piece_before(p, ~0ULL) > v->before)
		return;
	if (!ske_sketch_is_background(p, 0)) {
		u64 key = ske_sketch_prepare(v->s, p, ske_pending_flags(v->s, p), &sketch);

		shape = preview_of(v, key, &sketch);
	}
	if (!shape) {
		ske_pending_finish_early(v->s, p);
		return;
	}
	ske_shape_add(shape, &sketch, p->members, v->counters);
	publish(v->s, p, &sketch);
}

/* A client that closed right after its message, as PostgreSQL's do to leave, awaits no answer. */
static void preview_unanswered(struct preview *v, struct ske_pending *p)
{
	if (p->root && (p->flags & SKETCH_SLICE_DUE) &&
	    !(p->root->header->flags & (SKETCH_SLICE_UNDECIDED | SKETCH_SLICE_CLOSE)) &&
	    ske_elapsed(p->root->slice->sent_ns, v->s->now) >= SKE_QUIET_NS)
		preview_open(v, p);
}

static void preview_list(struct preview *v, struct ske_list *list,
			 void (*preview)(struct preview *v, struct ske_pending *p))
{
	struct ske_list *node, *next;
	u32 step = 0;

	for (node = list->next; node != list; node = next) {
		next = node->next;
		preview(v, ske_pending_of(node));
		ske_cond_resched(step++);
	}
}

/**
 * ske_stitcher_preview - add a shard's pending sketches to the shapes' previews
 * @s: the shard
 * @first: the shard whose shapes the views read. The caller holds both locks.
 * @before: every slice that was open at this time has been flushed and read
 */
void ske_stitcher_preview(struct ske_stitcher *s, struct ske_stitcher *first, u64 before)
{
	struct preview v = { .s = s, .first = first, .before = before };

	preview_list(&v, &s->quiet, preview_answered);
	preview_list(&v, &s->closing, preview_answered);
	preview_list(&v, &s->open, preview_unanswered);
	s->shown_sketches = s->counters[SKE_SKETCHES] + v.counters[SKE_SKETCHES];
	if (s->sink)
		s->sink->flush(s->sink->data);
}
