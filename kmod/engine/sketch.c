// SPDX-License-Identifier: GPL-2.0
/*
 * Finishes a sketch. Its slices are grouped by tier into stages, which give its shape.
 * The latency is measured from the root's send to the end of the answer, and split
 * among the stages. The result is added to the shape's totals, sent to the stream, and
 * perhaps kept as an exemplar. Work that nobody waited for is added to its tier's
 * background shape instead.
 */
#include "stitcher.h"

#define BACKGROUND_KEY	(1ULL << 32)

/* The first message that a stage took, which determines its caller. */
struct arrival {
	u64 ns;
	u16 from_tier;
};

static __always_inline unsigned long find_stage(const struct sketch_sketch *sketch,
						unsigned long count, u16 tier)
{
	unsigned long i;

	for (i = 0; i < count; i++)
		if (sketch->stages[i].tier == tier)
			break;
	return i;
}

static __always_inline u64 taken_ns(const struct sketch_slice *slice)
{
	return max(slice->sent_ns, slice->start_ns);
}

static void find_arrivals(struct arrival *arrivals, unsigned long count,
			  const struct ske_member *member)
{
	while (count--)
		arrivals[count] = (struct arrival){ .ns = ~0ULL };
	for (; member; member = member->next) {
		const struct sketch_slice *slice = member->slice;

		/* A continued slice enters a new tier only if its thread was renamed. */
		if (ske_member_is_slice(member) && !(slice->header.flags & SKETCH_SLICE_REPLY) &&
		    slice->from_tier != slice->tier && taken_ns(slice) < arrivals[member->stage].ns)
			arrivals[member->stage] =
				(struct arrival){ taken_ns(slice), slice->from_tier };
	}
}

/* Sort the stages by arrival, set their callers, and renumber the members. */
static noinline void order_stages(struct sketch_sketch *sketch, struct ske_member *member)
{
	struct arrival arrivals[SKETCH_MAX_TIERS] ske_unzeroed;
	struct sketch_stage *stages = sketch->stages;
	unsigned long count = sketch->nr_stages, i, j;

	find_arrivals(arrivals, count, member);
	for (i = 2; i < count; i++) {
		struct arrival arrival = arrivals[i];
		struct sketch_stage stage = stages[i];

		for (j = i; j > 1 && arrivals[j - 1].ns > arrival.ns; j--) {
			arrivals[j] = arrivals[j - 1];
			stages[j] = stages[j - 1];
		}
		arrivals[j] = arrival;
		stages[j] = stage;
	}
	for (i = 1; i < count; i++) {
		j = find_stage(sketch, i, arrivals[i].from_tier);
		stages[i].caller = j < i ? j : 0;
	}
	for (; member; member = member->next)
		if (ske_member_is_slice(member))
			member->stage = find_stage(sketch, count - 1, member->slice->tier);
}

static __always_inline u64 stage_term(u16 tier, u16 caller)
{
	u64 term = ske_hash64((u32)tier << 16 | caller);

	/* A product alone is linear, and such terms would cancel in the sum. */
	return ske_hash64(term ^ term >> 29);
}

/* The key is a sum, so the order of parallel stages does not split a shape. */
static __always_inline u64 shape_key(const struct sketch_sketch *sketch, unsigned long count)
{
	const struct sketch_stage *stages = sketch->stages;
	u64 key = ske_hash64(stages[0].tier);
	unsigned long i;

	for (i = 1; i < count; i++)
		key += stage_term(stages[i].tier, stages[stages[i].caller].tier);
	return key | 1;
}

static __always_inline u64 has_work_from(const struct sketch_slice *callee)
{
	if (callee->asked_ns && callee->asked_tier == callee->tier)
		return min(callee->sent_ns, callee->asked_ns);
	return callee->sent_ns;
}

/* True latency in the common case of one slice outside the root's tier; see latency.c. */
static __always_inline u64 callee_time(const struct sketch_slice *callee, u64 start, u64 end)
{
	return ske_elapsed(max(has_work_from(callee), start), min(callee->until_ns, end));
}

/* Are both slices of one tier, with the span of @inner inside that of @outer? */
static __always_inline bool covers(const struct sketch_slice *outer,
				   const struct sketch_slice *inner)
{
	return outer->tier == inner->tier && outer->until_ns >= inner->until_ns &&
	       has_work_from(outer) <= has_work_from(inner);
}

static __always_inline bool answers_for_another(const struct sketch_slice *slice)
{
	return unlikely(slice->asked_ns) && slice->asked_tier != slice->tier;
}

/*
 * An event loop reads a request in one slice and answers in another. Returns the slice
 * that covers the other, or NULL.
 */
static __always_inline const struct sketch_slice *wider(const struct sketch_slice *a,
							const struct sketch_slice *b)
{
	if (answers_for_another(a) || answers_for_another(b))
		return NULL;
	if (covers(a, b))
		return a;
	return covers(b, a) ? b : NULL;
}

/* The stage of @tier, which is not the root's. The last one takes all that have no room. */
static __always_inline unsigned long add_stage(struct sketch_sketch *sketch, unsigned long *count,
					       u16 tier, bool *overflow)
{
	unsigned long stage;

	for (stage = 1; stage < *count; stage++)
		if (likely(sketch->stages[stage].tier == tier))
			return stage;
	if (unlikely(stage == SKETCH_MAX_TIERS)) {
		*overflow = true;
		return stage - 1;
	}
	sketch->stages[stage] = (struct sketch_stage){ .tier = tier };
	return (*count)++;
}

static __always_inline u64 describe(struct ske_stitcher *s, const struct ske_pending *p, u16 flags,
				    u64 now, struct sketch_sketch *sketch)
{
	const struct sketch_slice *root = p->root->slice;
	u16 ending = p->flags & SKETCH_SLICE_ANSWER, root_tier = root->tier;
	/* One slice that covers all the work outside the root's tier, if there is one. */
	const struct sketch_slice *callee = NULL;
	bool needs_sweep = false, overflow = false;
	struct ske_member *member = p->members;
	u64 end = root->sent_ns, key;
	unsigned long count = 1;

	sketch->stages[0] = (struct sketch_stage){ .tier = root_tier };
	do {
		const struct sketch_slice *slice = member->slice;
		unsigned long stage = 0;

		if (unlikely(!ske_member_is_slice(member)))
			continue;
		/* The answer ends the sketch. Without one, the last slice to pass work on does. */
		if (!(ending & ~slice->header.flags))
			end = max(end, slice->until_ns);
		if (slice->tier != root_tier) {
			callee = likely(count == 1) ? slice : callee ? wider(callee, slice) : NULL;
			stage = add_stage(sketch, &count, slice->tier, &overflow);
		} else if (answers_for_another(slice)) {
			needs_sweep = true;
		}
		member->stage = stage;
		if (slice->header.flags & (SKETCH_SLICE_REQUEST | SKETCH_SLICE_FOLDED))
			sketch->stages[stage].calls += ske_slice_calls(slice);
	} while ((member = member->next));
	sketch->nr_stages = count;
	if (unlikely(count > 2)) {
		order_stages(sketch, p->members);
		s->counters[SKE_FOLDED_STAGES] += overflow && !(flags & SKETCH_EXEMPLAR);
	}
	if (unlikely(flags & SKETCH_UNFINISHED)) {
		end = max(end, now);
		needs_sweep = true;
	}

	key = shape_key(sketch, count);
	sketch->header.type = SKETCH_REC_SKETCH;
	sketch->header.flags = flags;
	sketch->id = p->id;
	sketch->start_ns = root->sent_ns;
	sketch->latency_ns = end - root->sent_ns;
	sketch->shape = ske_shape_id(key);
	sketch->nr_members = p->nr_members;
	if (unlikely(flags & SKETCH_UNCERTAIN))
		return key;
	if (count == 1) {
		sketch->stages[0].true_ns = sketch->latency_ns;
	} else if (likely(callee && !needs_sweep)) {
		sketch->stages[1].true_ns = callee_time(callee, root->sent_ns, end);
		sketch->stages[0].true_ns = sketch->latency_ns - sketch->stages[1].true_ns;
	} else {
		ske_latency_compute(s, p->members, sketch);
	}
	return key;
}

/* Fill in @sketch, except for its size and unused stages. Returns its shape's key. */
u64 ske_sketch_describe(struct ske_stitcher *s, const struct ske_pending *p, u16 flags, u64 now,
			struct sketch_sketch *sketch)
{
	return describe(s, p, flags, now, sketch);
}

ske_hot struct ske_shape *ske_shape_of(struct ske_stitcher *s, u64 key,
				       const struct sketch_sketch *sketch)
{
	long i = ske_table_find(s->shapes.keys, ske_table_home(key, s->shapes.size), key);

	return likely(i >= 0) ? &s->shapes.shapes[i] : ske_shapes_insert(s, key, sketch);
}

/* Account a slice that has no sketch, or whose sketch has no root or is already finished. */
void ske_background_add(struct ske_stitcher *s, const struct sketch_slice *slice)
{
	u64 key = ske_hash64(BACKGROUND_KEY | slice->tier) | 1;
	struct sketch_sketch sketch;

	sketch.header = (struct sketch_header){ SKETCH_REC_SKETCH, SKETCH_BACKGROUND, 0 };
	sketch.nr_stages = 1;
	sketch.stages[0] = (struct sketch_stage){ .tier = slice->tier };
	ske_part_add(ske_shape_of(s, key, &sketch)->parts, slice, s->counters);
	if (s->sink) {
		struct ske_member member;

		member.next = NULL;
		member.slice = slice;
		sketch.id = 0;
		sketch.start_ns = slice->start_ns;
		sketch.latency_ns = ske_elapsed(slice->start_ns, slice->end_ns);
		sketch.shape = ske_shape_id(key);
		sketch.nr_members = 1;
		s->sink->sketch(s->sink->data, &sketch, &member);
	}
}

/* Is this work that nobody waited for? */
ske_hot bool ske_sketch_is_background(const struct ske_pending *p, u16 flags)
{
	if (unlikely(!p->root || (p->marks & SKE_MARK_HANDSHAKE)))
		return true;
	/* A reply through a pipe may come from another process, so it counts as a real answer. */
	if (unlikely(p->marks & SKE_MARK_HOUSEKEEPING))
		return !(p->flags & SKETCH_SLICE_REQUEST) &&
		       (p->root->slice->kind != SKETCH_KIND_PIPE ||
			!(p->flags & SKETCH_SLICE_ANSWER));
	/* A lone root has no latency: its message was merged into another, or never read. */
	return unlikely(p->nr_members == 1) && !flags &&
	       (p->flags & ~SKETCH_SLICE_DUE) == SKETCH_SLICE_ROOT;
}

static noinline void finish_in_background(struct ske_stitcher *s, const struct ske_pending *p)
{
	const struct ske_member *member;
	bool any = false;

	for (member = p->members; member; member = member->next) {
		if (ske_member_is_slice(member)) {
			ske_background_add(s, member->slice);
			any = true;
		}
	}
	if (p->marks & SKE_MARK_HANDSHAKE)
		s->counters[SKE_HANDSHAKES] += any;
	else if (p->marks & SKE_MARK_HOUSEKEEPING)
		s->counters[SKE_HOUSEKEEPING] += any;
	else if (!p->root)
		s->counters[SKE_PARTIAL] += any;
	ske_members_free(&s->free_members, p->members);
}

#define RARE_FLAGS	(SKETCH_SLICE_CAPPED | SKETCH_SLICE_GUESSED | SKETCH_SLICE_UNDECIDED | \
			 SKETCH_SLICE_FOLDED)

/* The flags that a sketch has from its marks, and from the RARE_FLAGS of its slices. */
static noinline u16 own_flags(const struct ske_pending *p, bool is_finished)
{
	u16 flags = 0;

	if ((p->flags & (SKETCH_SLICE_CAPPED | SKETCH_SLICE_ANSWER)) == SKETCH_SLICE_CAPPED ||
	    ((p->marks & SKE_MARK_MULTIPLEXED) && is_finished))
		flags |= SKETCH_PARTIAL;
	if ((p->marks & SKE_MARK_UNCERTAIN) || (p->flags & SKETCH_SLICE_GUESSED) ||
	    ((p->flags & SKETCH_SLICE_UNDECIDED) && is_finished))
		flags |= SKETCH_UNCERTAIN;
	return flags;
}

static __always_inline bool may_have_side_work(const struct ske_member *member)
{
	do {
		if (unlikely(!(member->header->flags & SKE_ON_ANSWER_PATH) ||
			     !ske_member_is_slice(member)))
			return true;
	} while ((member = member->next));
	return false;
}

/* Fold and prune the members, and fill in @sketch. Returns the shape's key. */
ske_hot u64 ske_sketch_prepare(struct ske_stitcher *s, struct ske_pending *p, u16 flags,
			       struct sketch_sketch *sketch)
{
	const u16 answered_request = SKETCH_SLICE_DUE | SKETCH_SLICE_ANSWER;

	if (unlikely(p->marks || (p->flags & RARE_FLAGS))) {
		flags |= own_flags(p, !(flags & SKETCH_UNFINISHED));
		if (p->flags & SKETCH_SLICE_FOLDED)
			ske_fold_complete(s, p);
	}
	if ((p->flags & answered_request) == answered_request && !(flags & SKETCH_NO_SAMPLE) &&
	    may_have_side_work(p->members))
		ske_sketch_prune(s, p);
	return describe(s, p, flags, s->now, sketch);
}

/* A sketch with no latency adds to the accounts and the vectors alone. */
static noinline void add_partial(struct ske_shape *shape, const struct ske_member *member,
				 u64 *counters)
{
	struct ske_part *part;
	unsigned int time;

	for (; member; member = member->next) {
		if (!ske_member_is_slice(member))
			continue;
		part = ske_shape_part(shape, 0, member->slice->tier);
		ske_ports_note(&part->ports, member->slice);
		ske_part_add(part, member->slice, counters);
		for (time = 0; time <= SKETCH_TIME_FULL; time++)
			part->outside_ns[time] += member->slice->time_ns[time];
		part->outside_ns[SKE_DOING_UNREAD] += ske_slice_unread_ns(member->slice);
	}
	shape->partial++;
	counters[SKE_PARTIAL]++;
}

static u64 time_outside(const struct sketch_sketch *sketch, u64 from, u64 until)
{
	return ske_elapsed(from, min(until, sketch->start_ns)) +
	       ske_elapsed(max(from, sketch->start_ns + sketch->latency_ns), until);
}

/* A thread may wait after the answer, as when it then writes its log. That delayed nobody. */
static noinline void add_wait(struct ske_shape *shape, const struct sketch_sketch *sketch,
			      const struct sketch_wait *wait)
{
	u64 *outside_ns = ske_shape_part(shape, 0, wait->tier)->outside_ns;

	if (wait->reason == SKETCH_WHY_EMPTY)
		return;
	outside_ns[ske_time_of_reason(wait->reason)] +=
		time_outside(sketch, wait->start_ns, wait->woken_ns);
	outside_ns[SKETCH_TIME_QUEUED] += time_outside(sketch, wait->woken_ns, wait->ran_ns);
}

/* When the call that @slice answers was made, or 0. Made-up slices last as long as their calls. */
static __always_inline u64 called_ns(const struct sketch_slice *slice)
{
	if (slice->asked_ns)
		return slice->asked_ns;
	return unlikely(!slice->tid || (slice->header.flags & SKETCH_SLICE_FOLDED)) &&
	       ske_slice_calls(slice) ? slice->sent_ns : 0;
}

/* A reply may come in several slices, so each stage's last one is kept. */
struct replies {
	unsigned long stages;	/* a bit for each that has one */
	const struct sketch_slice *last[SKETCH_MAX_TIERS];
};

static __always_inline void add_reply(struct ske_shape *shape, struct ske_part *part,
				      unsigned long stage, const struct sketch_slice *slice,
				      struct replies *replies)
{
	u64 from = called_ns(slice);

	if (!from)
		return;
	if (unlikely(replies->stages >> stage & 1) && replies->last[stage]->asked_ns == from)
		from = replies->last[stage]->until_ns;
	if (from >= slice->until_ns)
		return;
	if (unlikely(slice->asked_tier != slice->tier) && slice->asked_ns)
		part = ske_shape_part(shape, stage, slice->asked_tier);
	else if (unlikely(part->tier != slice->tier))
		part = ske_shape_part(shape, stage, slice->tier);
	part->call_ns += slice->until_ns - from;
	replies->stages |= 1UL << stage;
	replies->last[stage] = slice;
}

ske_hot void ske_shape_add(struct ske_shape *shape, const struct sketch_sketch *sketch,
			   const struct ske_member *member, u64 *counters)
{
	struct replies replies ske_unzeroed;
	unsigned long i;

	replies.stages = 0;
	if (unlikely(sketch->header.flags & SKETCH_NO_SAMPLE)) {
		add_partial(shape, member, counters);
		return;
	}
	do {
		const struct sketch_slice *slice = member->slice;
		struct ske_part *part;

		if (unlikely(!ske_member_is_slice(member))) {
			add_wait(shape, sketch, member->wait);
			continue;
		}
		i = member->stage;
		part = ske_shape_part(shape, i, sketch->stages[i].tier);
		ske_ports_note(&part->ports, slice);
		add_reply(shape, part, i, slice, &replies);
		ske_part_add(part, slice, counters);
	} while ((member = member->next));
	i = sketch->nr_stages;
	do {
		const struct sketch_stage *stage = &sketch->stages[--i];
		struct ske_part *part = ske_shape_part(shape, i, stage->tier);

		part->true_ns += stage->true_ns;
		part->calls += stage->calls;
	} while (i);
	if (unlikely(sketch->header.flags & SKETCH_UNCERTAIN)) {
		shape->uncertain++;
		shape->unknown_ns += sketch->latency_ns;
	}
	ske_histogram_add(&shape->latency, sketch->latency_ns);
	counters[SKE_SKETCHES]++;
}

/* Add the sketch to its shape, and dispose of its members. */
static __always_inline void add_sketch(struct ske_stitcher *s, struct ske_pending *p, u16 flags)
{
	struct sketch_sketch sketch ske_unzeroed;
	bool stands = false, kept = false;
	struct ske_shape *shape;

	if (unlikely(p->marks)) {
		stands = (p->marks & SKE_MARK_PROVISIONAL) &&
			 p->nr_members == p->published_members && !(flags & SKETCH_UNFINISHED) &&
			 !ske_sketch_is_background(p, flags);
		ske_pending_conclude(s, p, stands);
		s->counters[SKE_MULTIPLEXED] += !!(p->marks & SKE_MARK_MULTIPLEXED);
	}
	if (ske_sketch_is_background(p, flags)) {
		finish_in_background(s, p);
		return;
	}
	shape = ske_shape_of(s, ske_sketch_prepare(s, p, flags, &sketch), &sketch);
	ske_shape_add(shape, &sketch, p->members, s->counters);
	if (unlikely(s->sink) && !stands)
		s->sink->sketch(s->sink->data, &sketch, p->members);
	if (unlikely(flags & SKETCH_UNFINISHED))
		kept = ske_exemplar_keep_stuck(s, &sketch, p->members);
	else if (unlikely(sketch.latency_ns >= shape->threshold_ns) &&
		 !(sketch.header.flags & SKETCH_NO_SAMPLE))
		kept = ske_exemplar_keep(s, shape, &sketch, p->members);
	if (!kept)
		ske_members_free(&s->free_members, p->members);
}

noinline void ske_sketch_finish(struct ske_stitcher *s, struct ske_pending *p, u16 flags)
{
	add_sketch(s, p, flags);
}

/* The compiler drops every test of flags and marks from this copy. */
static noinline void add_whole_sketch(struct ske_stitcher *s, struct ske_pending *p)
{
	if (unlikely(p->marks || (p->flags & RARE_FLAGS)))
		ske_sketch_finish(s, p, 0);
	else
		add_sketch(s, p, 0);
}

/*
 * The fast path for the commonest sketch: an answered call to one other tier, of a
 * known shape, and too fast to be an exemplar. For any other sketch, returns false and
 * changes nothing. It saves a third of what add_sketch() takes.
 */
static __always_inline bool add_call(struct ske_stitcher *s, const struct ske_pending *p)
{
	const struct sketch_slice *root = p->root->slice, *callee = NULL, *slice;
	u64 end = root->sent_ns, latency, callee_ns, key;
	struct ske_member *member = p->members, *last;
	struct ske_shape *shape;
	u16 root_tier = root->tier;
	long i;

	do {
		slice = member->slice;
		if (unlikely(!ske_member_is_slice(member)))
			return false;
		if (slice->header.flags & SKETCH_SLICE_ANSWER)
			end = max(end, slice->until_ns);
		if (slice->tier == root_tier) {
			if (unlikely(slice->asked_ns))
				return false;
		} else {
			callee = likely(!callee) ? slice : wider(callee, slice);
			if (!callee)
				return false;
		}
		member = member->next;
	} while (member);
	if (!callee)
		return false;
	key = (ske_hash64(root_tier) + stage_term(callee->tier, root_tier)) | 1;
	i = ske_table_find(s->shapes.keys, ske_table_home(key, s->shapes.size), key);
	latency = end - root->sent_ns;
	if (unlikely(i < 0 || latency >= s->shapes.shapes[i].threshold_ns))
		return false;

	shape = &s->shapes.shapes[i];
	callee_ns = callee_time(callee, root->sent_ns, end);
	shape->parts[0].true_ns += latency - callee_ns;
	shape->parts[1].true_ns += callee_ns;
	if (p->flags & SKETCH_SLICE_REQUEST) {
		ske_ports_note(&shape->parts[1].ports, callee);
		shape->parts[1].calls++;
		shape->parts[1].call_ns += callee_ns;
	}
	ske_histogram_add(&shape->latency, latency);
	s->counters[SKE_SKETCHES]++;
	member = p->members;
	do {
		slice = member->slice;
		if (slice->tier == root_tier)
			ske_part_add(&shape->parts[0], slice, s->counters);
		else
			ske_part_add(&shape->parts[1], slice, s->counters);
		last = member;
		member = member->next;
	} while (member);
	last->next = s->free_members;
	s->free_members = p->members;
	return true;
}

/* Finish a sketch that is whole, as most are. */
void ske_sketch_finish_whole(struct ske_stitcher *s, struct ske_pending *p)
{
	if (s->sink || p->marks || p->nr_members == 1 ||
	    (p->flags & (RARE_FLAGS | SKETCH_SLICE_ANSWER)) != SKETCH_SLICE_ANSWER ||
	    !add_call(s, p))
		add_whole_sketch(s, p);
}
