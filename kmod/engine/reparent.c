// SPDX-License-Identifier: GPL-2.0
/*
 * Applies the linker's verdicts. A deferred call is collected as a separate sketch. Its
 * verdict names the request that it belongs to, and the call's records are then moved
 * into that request's sketch.
 *
 * The two sketches may be in different shards, so verdicts and moved records travel
 * through the shards' inboxes. The call's pending entry stays behind, and forwards any
 * records that arrive late.
 */
#include "stitcher.h"

static struct ske_stitcher *shard_of(struct ske_stitcher *s, u64 sketch)
{
	return s->shards ? s->shards[sketch & s->shard_mask] : s;
}

static bool has_room(const struct ske_ring *inbox, u32 bytes)
{
	return READ_ONCE(inbox->head) + bytes <= ske_load_acquire(&inbox->tail) + inbox->mask + 1;
}

/* The caller holds the inbox's lock, and commits afterwards. */
static void *append(struct ske_ring *inbox, unsigned long *used, const struct sketch_header *record)
{
	void *copy = memcpy(ske_ring_at(inbox, inbox->head + *used), record, record->size);

	*used += record->size;
	return copy;
}

/*
 * Does every shard's inbox have room for @verdicts? Moved records leave half of it free
 * for them.
 */
bool ske_inbox_has_room(struct ske_stitcher *s, u32 verdicts)
{
	u32 i;

	for (i = 0; i <= s->shard_mask; i++)
		if (!has_room(&shard_of(s, i)->inbox,
			      verdicts * sizeof(struct ske_verdict) + s->inbox.mask / 4))
			return false;
	return true;
}

void ske_verdict_post(struct ske_stitcher *s, struct ske_verdict verdict, u16 flags)
{
	struct ske_stitcher *to = shard_of(s, verdict.sketch);
	unsigned long used = 0;

	verdict.header = (struct sketch_header){ SKE_REC_VERDICT, flags, sizeof(verdict) };
	ske_task_lock(&to->inbox_lock);
	if (has_room(&to->inbox, sizeof(verdict)))
		append(&to->inbox, &used, &verdict.header);
	else
		s->counters[SKE_CAPPED_LINKS]++;
	ske_ring_commit(&to->inbox, used);
	ske_task_unlock(&to->inbox_lock);
}

static void apply(struct ske_pending *p, struct sketch_slice *slice,
		  const struct ske_verdict *verdict)
{
	const u16 has_parent = SKETCH_SLICE_REQUEST | SKETCH_SLICE_REPLY | SKETCH_SLICE_CONTINUED;

	slice->header.flags |= verdict->header.flags;
	if (verdict->header.flags & SKETCH_SLICE_ANSWER) {
		slice->until_ns = verdict->until_ns;
		return;
	}
	slice->header.flags &= ~SKETCH_SLICE_UNDECIDED;
	p->balance -= ske_verdict_token(slice->id);
	if (verdict->parent && !(slice->header.flags & has_parent)) {
		slice->parent = verdict->parent;
		slice->from_tier = verdict->from_tier;
	}
	if (!verdict->into)
		return;
	slice->header.flags &= ~SKETCH_SLICE_ROOT;
	p->root = NULL;
	p->into = verdict->into;
	/* The request's balance includes this token, which makes it wait for the call. */
	p->forwarded_balance = ske_verdict_token(slice->id);
}

/* Apply the verdicts whose slices have arrived. The members must be copies. */
void ske_verdicts_apply(struct ske_stitcher *s, struct ske_pending *p)
{
	struct ske_member *member, *verdict, **link;

	p->flags = 0;
	for (member = p->members; member; member = member->next) {
		if (!ske_member_is_slice(member))
			continue;
		for (link = &p->verdicts; (verdict = *link);) {
			if (verdict->copy.verdict.slice != member->slice->id) {
				link = &verdict->next;
				continue;
			}
			apply(p, &member->copy.slice, &verdict->copy.verdict);
			*link = verdict->next;
			verdict->next = s->free_members;
			s->free_members = verdict;
		}
		p->flags |= member->header->flags;
	}
}

/* Move the call's members to its request. Returns false if the inbox is full; retry later. */
bool ske_call_reparent(struct ske_stitcher *s, struct ske_pending *p)
{
	struct ske_stitcher *to = shard_of(s, p->into);
	struct ske_release rest = {
		.header = { .type = SKE_REC_RELEASE, .size = sizeof(rest) },
		.sketch = p->into,
		.balance = p->balance - p->forwarded_balance,
		.open_replies = p->open_replies - p->forwarded_replies,
		.marks = p->marks & SKE_MARK_UNCERTAIN,
	};
	const struct ske_member *member;
	unsigned long used = 0;

	/* Wait for the verdicts on nested calls, which are addressed to this sketch. */
	if (p->flags & SKETCH_SLICE_UNDECIDED)
		return true;
	ske_task_lock(&to->inbox_lock);
	if (!has_room(&to->inbox, ske_sketch_size(p->members) + to->inbox.mask / 2)) {
		ske_task_unlock(&to->inbox_lock);
		return false;
	}
	for (member = p->members; member; member = member->next) {
		struct sketch_slice *slice = append(&to->inbox, &used, member->header);

		if (!ske_member_is_slice(member)) {
			((struct sketch_wait *)slice)->sketch = p->into;
			continue;
		}
		slice->sketch = p->into;
		slice->balance = 0;
		slice->holds = 0;
	}
	append(&to->inbox, &used, &rest.header);
	ske_ring_commit(&to->inbox, used);
	ske_task_unlock(&to->inbox_lock);

	ske_members_free(&s->free_members, p->members);
	p->members = NULL;
	p->nr_members = 0;
	p->flags &= SKETCH_SLICE_DUE;
	p->forwarded_balance = p->balance;
	p->forwarded_replies = p->open_replies;
	return true;
}
