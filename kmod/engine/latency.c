// SPDX-License-Identifier: GPL-2.0
/*
 * True latency: the time for which a stage has the work while no stage below it does. A
 * stage has the work from when a message is sent to it until it passes the work on, and
 * from a request until its reply. The root has the work throughout. For example:
 *
 *   ms         0  1     3           9     11 12    true latency
 *   client     |-----------------------------|     2 ms
 *   proxy         |-----------------------|        4 ms
 *   database            |-----------|              6 ms
 *
 * Each slice gives a span, and one sweep over the spans' bounds charges every instant
 * to the deepest active stages. Parallel stages are each charged, so the shares can add
 * up to more than the latency. sketch.c has a shortcut for a sketch with a single
 * callee.
 */
#include "stitcher.h"

static __always_inline struct ske_bound *add_span(struct ske_bound *bound, unsigned long stage,
						  u64 from, u64 until,
						  const struct sketch_sketch *sketch)
{
	from = max(from, sketch->start_ns);
	until = min(until, sketch->start_ns + sketch->latency_ns);
	if (from >= until)
		return bound;
	bound[0] = (struct ske_bound){ .ns = from, .stage = stage, .opens = true };
	bound[1] = (struct ske_bound){ .ns = until, .stage = stage };
	return bound + 2;
}

/* Members are listed latest first, so the bounds are nearly in descending order already. */
static void sort_descending(struct ske_bound *bounds, unsigned long count)
{
	unsigned long i, j;

	for (i = 1; i < count; i++) {
		struct ske_bound bound = bounds[i];

		for (j = i; j && bounds[j - 1].ns < bound.ns; j--)
			bounds[j] = bounds[j - 1];
		bounds[j] = bound;
	}
}

static void sweep(struct ske_bound *bounds, unsigned long count, struct sketch_sketch *sketch)
{
	struct sketch_stage *stages = sketch->stages;
	int spans[SKETCH_MAX_TIERS] = { 1 };
	u64 at = sketch->start_ns;
	unsigned long i;

	sort_descending(bounds, count);
	while (count--) {
		u64 length = bounds[count].ns - at;
		unsigned int waiting = 0;

		/* A caller always comes before the stages that it calls. */
		for (i = sketch->nr_stages; i--;) {
			if (spans[i] > 0 && !(waiting >> i & 1))
				stages[i].true_ns += length;
			if (spans[i] > 0 || (waiting >> i & 1))
				waiting |= 1U << stages[i].caller;
		}
		at = bounds[count].ns;
		spans[bounds[count].stage] += bounds[count].opens ? 1 : -1;
	}
	stages[0].true_ns += sketch->start_ns + sketch->latency_ns - at;
}

/* A request that was read but never answered stays with the tier that read it. */
static noinline bool is_unanswered(const struct ske_member *member,
				   const struct sketch_slice *request)
{
	for (; member; member = member->next)
		if (ske_member_is_slice(member) && member->slice->asked_ns == request->sent_ns)
			return false;
	return request->tid;
}

static noinline unsigned long stage_of(const struct sketch_sketch *sketch, u16 tier)
{
	unsigned long i;

	for (i = sketch->nr_stages - 1; i && sketch->stages[i].tier != tier; i--)
		;
	return i;
}

/* Each member's stage must be set, and each stage's true_ns must be zero. */
void ske_latency_compute(struct ske_stitcher *s, const struct ske_member *members,
			 struct sketch_sketch *sketch)
{
	struct ske_bound *bound = s->bounds;
	const struct ske_member *member;

	for (member = members; member; member = member->next) {
		const struct sketch_slice *slice = member->slice;
		u64 from, until;

		if (unlikely(!ske_member_is_slice(member)))
			continue;
		from = slice->sent_ns;
		until = slice->until_ns;
		if (slice->asked_ns) {
			if (likely(slice->asked_tier == slice->tier))
				from = min(from, slice->asked_ns);
			else if (stage_of(sketch, slice->asked_tier))
				bound = add_span(bound, stage_of(sketch, slice->asked_tier),
						 slice->asked_ns, until, sketch);
		} else if (unlikely(sketch->header.flags & SKETCH_UNFINISHED) &&
			   (slice->header.flags & SKETCH_SLICE_REQUEST) &&
			   is_unanswered(members, slice)) {
			until = ~0ULL;
		}
		if (member->stage)
			bound = add_span(bound, member->stage, from, until, sketch);
	}
	sweep(s->bounds, bound - s->bounds, sketch);
}
