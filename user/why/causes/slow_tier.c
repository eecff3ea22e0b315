// SPDX-License-Identifier: GPL-2.0
/* One tier holds up requests: they pile up before it, or it takes nearly all of their time. */
#include "why/detector.h"

#define LEAST_REQUESTS		20
#define LEAST_INBOX_NS		(5 * MSEC)
#define LEAST_TRUE_NS		(5 * MSEC)

/* One tier's part in the answered requests of one shape. */
struct part {
	struct part_key {
		__u32 shape;
		__u16 root, tier;
	} __packed key;
	struct loss own;	/* true latency */
	__u64 latency_ns, inbox_ns;
	unsigned int stages;
};

DEFINE_HASHMAP(parts, struct part);

static bool is_wanted(struct evidence *evidence, const struct sketch *sketch,
		      const struct sketch_slice *slices)
{
	bool answered = false, wanted = !has_focus(evidence);

	for (unsigned int i = 0; i < sketch->nr_slices; i++) {
		answered |= (slices[i].header.flags & SKETCH_SLICE_ANSWER) != 0;
		/* A child that is waited for is no tier that serves. */
		if (slices[i].kind == SKETCH_KIND_FORK)
			return false;
		wanted = wanted || tid_is_watched(evidence, slices[i].tid, slices[i].tier);
	}
	return answered && wanted;
}

static void on_sketch(struct evidence *evidence, void *state, const struct sketch *sketch,
		      const struct sketch_slice *slices)
{
	const struct sketch_sketch *head = &sketch->head;

	if (!is_wanted(evidence, sketch, slices))
		return;
	for (unsigned int i = 1; i < head->nr_stages; i++) {
		struct part_key key = { head->shape, head->stages[0].tier, head->stages[i].tier };
		struct part *part = evidence_entry(evidence, (union parts *)state, key);

		if (!part)
			continue;
		loss_add(&part->own, 1, head->stages[i].true_ns, head->start_ns,
			 head->start_ns + head->latency_ns);
		part->latency_ns += head->latency_ns;
		part->stages = head->nr_stages;
		for (const struct sketch_slice *s = slices; s < slices + sketch->nr_slices; s++)
			if (s->tier == key.tier && !(s->header.flags & SKETCH_SLICE_REPLY))
				part->inbox_ns += span(s->sent_ns + s->time_ns[SKETCH_TIME_QUEUED],
						       s->start_ns);
	}
}

static void conclude(const struct evidence *evidence, void *state, struct findings *findings)
{
	const struct part *part;

	hashmap_for_each(part, (union parts *)state) {
		__u64 count = max(part->own.count, 1), inbox_ns = min(part->inbox_ns, part->own.ns);
		bool piles_up =
			inbox_ns > part->latency_ns / 2 && inbox_ns / count >= LEAST_INBOX_NS;
		/* With a client and one server, that server is bound to take the time. */
		bool stands_out = part->stages >= 3 && part->own.ns > part->latency_ns / 5 * 4 &&
				  part->own.ns / count >= LEAST_TRUE_NS;
		struct loss loss = part->own;
		struct finding *finding;

		loss.ns = piles_up ? inbox_ns : span(span(loss.ns, part->latency_ns), loss.ns);
		if (count < LEAST_REQUESTS || !(piles_up || stands_out) ||
		    !loss_matters(evidence, &loss, part->key.root))
			continue;
		finding = finding_add(findings, evidence, "slow-stage", part->key.tier,
				      part->key.root, loss.ns);
		append(&finding->object, "shape %u", part->key.shape);
		append(&finding->evidence,
		       "%llu requests of %s took %s each, and %s took %.0f%% of that; they lay unread "
		       "before it for %.0f%%.",
		       count, finding->victim, time_str(part->latency_ns / count).text,
		       finding->culprit, share_of(part->own.ns, part->latency_ns),
		       share_of(inbox_ns, part->latency_ns));
		append(&finding->next, "%s %s; 'sketch show --shape %u' has its time account.",
		       piles_up ? "Add workers to" : "Look into", finding->culprit,
		       part->key.shape);
		finding->speedup =
			(double)part->latency_ns / max(span(loss.ns, part->latency_ns), 1);
		finding->given = piles_up ? "if requests were read at once" :
					    "if it took no longer than the other tiers together";
		finding->explains = " slow-stage ";
	}
}

const struct detector slow_tier_detector = {
	.size = sizeof(union parts),
	.sketch = on_sketch,
	.conclude = conclude,
	.free = free_hashmap_state,
};
