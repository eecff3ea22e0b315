// SPDX-License-Identifier: GPL-2.0
/*
 * Carries out the linker's verdicts. A call's sketch and its request's may be in any two shards, so
 * verdicts and grafted records travel through the shards' inboxes. A grafted call's entry stays,
 * and passes on whatever comes late.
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

/* Under the inbox's lock. The reader sees it at the next commit. */
static void *append(struct ske_ring *inbox, unsigned long *used, const struct sketch_header *record)
{
	void *copy = memcpy(ske_ring_at(inbox, inbox->head + *used), record, record->size);

	*used += record->size;
	return copy;
}

/* Is there room for so many verdicts, wherever they go? Half of an inbox is kept for them. */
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
	/* The request expects this much, and so waits for the call. */
	p->forwarded_balance = ske_verdict_token(slice->id);
}

/* Apply those whose slices have come. The members are copies. */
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

/* Send the call's members on to its request. Returns false if that has to be tried again. */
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

	/* A verdict on a tier below will come here, and not to the request. */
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
