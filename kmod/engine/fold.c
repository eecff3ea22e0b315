// SPDX-License-Identifier: GPL-2.0
/*
 * Bounds the size of a sketch without cutting the request short. At the limit, the
 * first and last slices are kept, and those in between are summed into one folded slice
 * per tier.
 *
 * In a folded slice, start_ns to end_ns covers the whole folded interval. sent_ns to
 * until_ns is as long as the tier had the work. That span is placed inside its caller's
 * span and after its siblings', so that true latency comes out as it would without
 * folding.
 */
#include "stitcher.h"

#define KEPT_FIRST	(SKETCH_MAX_MEMBERS / 4)
#define KEPT_LAST	(SKETCH_MAX_MEMBERS / 8)

static bool is_folded(const struct ske_member *member)
{
	return ske_member_is_slice(member) && (member->header->flags & SKETCH_SLICE_FOLDED);
}

static u64 start_of(const struct ske_member *member)
{
	return ske_member_is_slice(member) ? member->slice->start_ns : member->wait->start_ns;
}

/* Latest first. An insertion sort, as the list is nearly in order. */
static void sort_members(struct ske_pending *p)
{
	struct ske_member *oldest_first = NULL, *member, **link;

	while ((member = p->members)) {
		p->members = member->next;
		member->next = oldest_first;
		oldest_first = member;
	}
	while ((member = oldest_first)) {
		oldest_first = member->next;
		for (link = &p->members; *link && start_of(*link) > start_of(member);
		     link = &(*link)->next)
			;
		member->next = *link;
		*link = member;
	}
}

/*
 * The first folded slice of @tier from @member on. A tier has several only if a vector
 * overflows.
 */
static struct ske_member *find_sum(struct ske_member *member, u16 tier)
{
	while (member && !(is_folded(member) && member->slice->tier == tier))
		member = member->next;
	return member;
}

/* Move as much of @from's vector as fits. */
static void move_events(struct sketch_slice *to, struct sketch_slice *from)
{
	u32 left = 0, i, j;

	for (i = 0; i < from->nr_events; i++) {
		u32 entry = from->events[i], id = SKETCH_EVENT_ID(entry);

		for (j = 0; j < to->nr_events; j++)
			if (SKETCH_EVENT_ID(to->events[j]) == id &&
			    to->events[j] + (entry - id) > to->events[j])
				break;
		if (j < to->nr_events)
			to->events[j] += entry - id;
		else if (j < SKETCH_MAX_EVENTS)
			to->events[to->nr_events++] = entry;
		else
			from->events[left++] = entry;
	}
	from->nr_events = left;
	to->header.size = ske_slice_size(to);
}

/* When the slice's tier got the work. On a connection, the replying slice covers the whole call. */
static u64 busy_from(const struct sketch_slice *slice)
{
	const u32 connections =
		1U << SKETCH_KIND_TCP | 1U << SKETCH_KIND_UDP | 1U << SKETCH_KIND_UNIX;

	if (slice->asked_ns)
		return min(slice->asked_ns, slice->sent_ns);
	return slice->tid && (connections >> slice->kind & 1) ? slice->until_ns : slice->sent_ns;
}

/*
 * Convert @slice to the folded form. Slices are added latest first, and @sum->asked_ns
 * tracks the start of the work added so far, so that overlapping work is not counted
 * twice.
 */
static void make_sum(struct sketch_slice *slice, const struct sketch_slice *sum)
{
	u64 from = busy_from(slice), until = slice->until_ns;

	if (sum && sum->asked_ns)
		until = min(until, sum->asked_ns);
	if (slice->from_tier == slice->tier)
		slice->header.flags |= SKETCH_SLICE_REPLY;
	slice->object = ske_slice_calls(slice);
	slice->header.flags = SKETCH_SLICE_FOLDED | (slice->header.flags & SKETCH_SLICE_REPLY);
	slice->start_ns = min(slice->start_ns, from);
	slice->asked_ns = from < until ? from : 0;
	slice->sent_ns = 0;
	slice->until_ns = ske_elapsed(from, until);
}

static void add_sum(struct sketch_slice *sum, struct sketch_slice *slice)
{
	u32 i;

	if (!(slice->header.flags & SKETCH_SLICE_REPLY)) {
		sum->header.flags &= ~SKETCH_SLICE_REPLY;
		sum->from_tier = slice->from_tier;
	}
	sum->object += slice->object;
	sum->start_ns = min(sum->start_ns, slice->start_ns);
	sum->end_ns = max(sum->end_ns, slice->end_ns);
	sum->until_ns += slice->until_ns - slice->sent_ns;
	sum->asked_ns = slice->asked_ns ?: sum->asked_ns;
	for (i = 0; i < SKETCH_TIMES; i++) {
		sum->time_ns[i] += slice->time_ns[i];
		slice->time_ns[i] = 0;
	}
	slice->header.flags |= SKETCH_SLICE_REPLY;
	slice->object = 0;
	slice->asked_ns = 0;
	slice->until_ns = slice->sent_ns;
}

/* Add @member to its tier's entry in @sums. Returns true if @member can be freed. */
static bool fold_slice(struct ske_member *sums, struct ske_member *member)
{
	struct sketch_slice *slice = &member->copy.slice;
	struct ske_member *sum = find_sum(sums, slice->tier);

	if (!is_folded(member))
		make_sum(slice, sum ? sum->slice : NULL);
	if (!sum)
		return false;
	add_sum(&sum->copy.slice, slice);
	for (; sum && slice->nr_events; sum = find_sum(sum->next, slice->tier))
		move_events(&sum->copy.slice, slice);
	slice->header.size = ske_slice_size(slice);
	return !slice->nr_events;
}

static u64 busy_ns(const struct ske_member *sum)
{
	return sum->slice->until_ns - sum->slice->sent_ns;
}

/* The offset of @sum's span from the start of the folded interval. */
static u64 offset_of_work(struct ske_member *sums, const struct ske_member *sum)
{
	const struct ske_member *sibling;
	u64 offset = 0;
	u32 depth;

	for (depth = 0; sum && busy_ns(sum) && depth < SKETCH_MAX_TIERS; depth++) {
		for (sibling = sums; sibling != sum; sibling = sibling->next)
			if (sibling->slice->from_tier == sum->slice->from_tier)
				offset += busy_ns(sibling);
		sum = find_sum(sums, sum->slice->from_tier);
	}
	return offset;
}

static void place_sums(struct ske_member *sums)
{
	u64 start = ~0ULL, end = 0;
	struct ske_member *sum;

	/*
	 * Use one interval for all tiers: an idle thread's slice stays open, so its
	 * ends mean little.
	 */
	for (sum = sums; sum; sum = sum->next) {
		start = min(start, sum->slice->start_ns);
		end = max(end, sum->slice->end_ns);
	}
	for (sum = sums; sum; sum = sum->next) {
		struct sketch_slice *slice = &sum->copy.slice;
		u64 busy = min(busy_ns(sum), ske_elapsed(start, end));
		u64 from = min(start + offset_of_work(sums, sum), end - busy);

		slice->start_ns = min(start, end);
		slice->end_ns = end;
		slice->sent_ns = from;
		slice->until_ns = from + busy;
		slice->asked_ns = 0;
	}
}

/* Fold the slices that start between @from and @until. The members must be sorted copies. */
static void fold_between(struct ske_stitcher *s, struct ske_pending *p, u64 from, u64 until)
{
	struct ske_member **link = &p->members, *member, *sums = NULL, **last = &sums;
	u16 spared = SKETCH_SLICE_ROOT | SKETCH_SLICE_UNDECIDED | SKETCH_SLICE_ANSWER;

	while ((member = *link)) {
		bool is_spared = !ske_member_is_slice(member) || (member->header->flags & spared);

		/* Keep only the latest piece of the answer, which ends the sketch. */
		if (ske_member_is_slice(member))
			spared &= ~(member->header->flags & SKETCH_SLICE_ANSWER);
		if (!is_folded(member) &&
		    (is_spared || start_of(member) < from || start_of(member) > until)) {
			link = &member->next;
			continue;
		}
		*link = member->next;
		s->counters[SKE_FOLDED_SLICES] += !is_folded(member);
		if (fold_slice(sums, member)) {
			member->next = s->free_members;
			s->free_members = member;
			p->nr_members--;
		} else {
			member->next = NULL;
			*last = member;
			last = &member->next;
		}
	}
	place_sums(sums);
	*link = sums;
	p->flags |= sums ? SKETCH_SLICE_FOLDED : 0;
}

void ske_fold_middle(struct ske_stitcher *s, struct ske_pending *p)
{
	const struct ske_member *member;
	u64 from = 0, until = 0;
	u32 i = 0;

	ske_members_keep(p->members);
	if (p->verdicts)
		ske_verdicts_apply(s, p);
	sort_members(p);
	for (member = p->members; member; member = member->next, i++) {
		if (i == KEPT_LAST)
			until = start_of(member);
		if (i + KEPT_FIRST + 1 == p->nr_members)
			from = start_of(member);
	}
	if (p->flags & SKETCH_SLICE_GUESSED)
		p->marks |= SKE_MARK_UNCERTAIN;
	fold_between(s, p, from, until);
}

static bool has_slice(const struct ske_member *member, u32 id)
{
	for (; member; member = member->next)
		if (ske_member_is_slice(member) && member->slice->id == id)
			return true;
	return false;
}

/* Fold slices that arrived late, and reparent those whose parents were folded. */
void ske_fold_complete(struct ske_stitcher *s, struct ske_pending *p)
{
	struct ske_member *member, *sum;

	ske_members_keep(p->members);
	sort_members(p);
	for (sum = p->members; sum && !is_folded(sum); sum = sum->next)
		;
	if (sum)
		fold_between(s, p, sum->slice->start_ns, sum->slice->end_ns - 1);
	for (member = p->members; member; member = member->next) {
		struct sketch_slice *slice = &member->copy.slice;

		if (is_folded(member)) {
			slice->parent = p->root->slice->id;
		} else if (ske_member_is_slice(member) && slice->parent &&
			   !has_slice(p->members, slice->parent)) {
			sum = find_sum(p->members, slice->from_tier);
			slice->parent = sum ? sum->slice->id : slice->parent;
		}
	}
}
