// SPDX-License-Identifier: GPL-2.0
/*
 * Carries out the linker's verdicts. A call's sketch and its request's may be in any two shards, so
 * verdicts and grafted records travel through the shards' inboxes. A grafted call's entry stays,
 * and passes on whatever comes late.
 */
#include "stitcher.h"

static struct sk_stitcher *shard_of(struct sk_stitcher *s, u64 sketch)
{
	return s->shards ? s->shards[sketch & s->shard_mask] : s;
}

static bool has_room(const struct sk_ring *inbox, u32 bytes)
{
	return READ_ONCE(inbox->head) + bytes <= sk_load_acquire(&inbox->tail) + inbox->mask + 1;
}

/* Under the inbox's lock. The reader sees it at the next commit. */
static void *append(struct sk_ring *inbox, unsigned long *used, const struct sketch_header *record)
{
	void *copy = memcpy(sk_ring_at(inbox, inbox->head + *used), record, record->size);

	*used += record->size;
	return copy;
}

/* Is there room for so many verdicts, wherever they go? Half of an inbox is kept for them. */
bool sk_inbox_has_room(struct sk_stitcher *s, u32 verdicts)
{
	u32 i;

	for (i = 0; i <= s->shard_mask; i++)
		if (!has_room(&shard_of(s, i)->inbox,
			      verdicts * sizeof(struct sk_verdict) + s->inbox.mask / 4))
			return false;
	return true;
}

void sk_verdict_post(struct sk_stitcher *s, struct sk_verdict verdict, u16 flags)
{
	struct sk_stitcher *to = shard_of(s, verdict.sketch);
	unsigned long used = 0;

	verdict.header = (struct sketch_header){ SK_REC_VERDICT, flags, sizeof(verdict) };
	sk_task_lock(&to->inbox_lock);
	if (has_room(&to->inbox, sizeof(verdict)))
		append(&to->inbox, &used, &verdict.header);
	else
		s->counters[SK_CAPPED_LINKS]++;
	sk_ring_commit(&to->inbox, used);
	sk_task_unlock(&to->inbox_lock);
}

static void apply(struct sk_pending *p, struct sketch_slice *slice,
		  const struct sk_verdict *verdict)
{
	const u16 has_parent = SKETCH_SLICE_REQUEST | SKETCH_SLICE_REPLY | SKETCH_SLICE_CONTINUED;

	slice->header.flags |= verdict->header.flags;
	if (verdict->header.flags & SKETCH_SLICE_ANSWER) {
		slice->until_ns = verdict->until_ns;
		return;
	}
	slice->header.flags &= ~SKETCH_SLICE_UNDECIDED;
	p->balance -= sk_verdict_token(slice->id);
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
	p->forwarded_balance = sk_verdict_token(slice->id);
}

/* Apply those whose slices have come. The members are copies. */
void sk_verdicts_apply(struct sk_stitcher *s, struct sk_pending *p)
{
	struct sk_member *member, *verdict, **link;

	p->flags = 0;
	for (member = p->members; member; member = member->next) {
		if (!sk_member_is_slice(member))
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
bool sk_graft_forward(struct sk_stitcher *s, struct sk_pending *p)
{
	struct sk_stitcher *to = shard_of(s, p->into);
	struct sk_release rest = {
		.header = { .type = SK_REC_RELEASE, .size = sizeof(rest) },
		.sketch = p->into,
		.balance = p->balance - p->forwarded_balance,
		.holds = p->holds - p->forwarded_holds,
		.marks = p->marks & SK_MARK_UNCERTAIN,
	};
	const struct sk_member *member;
	unsigned long used = 0;

	/* A verdict on a tier below will come here, and not to the request. */
	if (p->flags & SKETCH_SLICE_UNDECIDED)
		return true;
	sk_task_lock(&to->inbox_lock);
	if (!has_room(&to->inbox, sk_sketch_size(p->members) + to->inbox.mask / 2)) {
		sk_task_unlock(&to->inbox_lock);
		return false;
	}
	for (member = p->members; member; member = member->next) {
		struct sketch_slice *slice = append(&to->inbox, &used, member->header);

		if (!sk_member_is_slice(member)) {
			((struct sketch_wait *)slice)->sketch = p->into;
			continue;
		}
		slice->sketch = p->into;
		slice->balance = 0;
		slice->holds = 0;
	}
	append(&to->inbox, &used, &rest.header);
	sk_ring_commit(&to->inbox, used);
	sk_task_unlock(&to->inbox_lock);

	sk_members_free(&s->free_members, p->members);
	p->members = NULL;
	p->nr_members = 0;
	p->flags &= SKETCH_SLICE_DUE;
	p->forwarded_balance = p->balance;
	p->forwarded_holds = p->holds;
	return true;
}
