// SPDX-License-Identifier: GPL-2.0
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "capture/capture.h"
#include "capture/records.h"
#include "kmod/engine/members.h"
#include "lib/text.h"
#include "lib/util.h"

/* More than the module's stitchers can hold at once. */
#define MAX_BYTES	(256UL << 20)

static int by_id(const void *a, const void *b)
{
	return compare(((const struct sketch_sketch *)a)->id,
		       ((const struct sketch_sketch *)b)->id);
}

/* Keep a copy of a sketch's record. Returns false if too many are held. */
static bool provisional_hold(struct provisional *held, const void *record, size_t size)
{
	struct sketch_sketch *copy, **place;

	if (held->bytes + size > MAX_BYTES)
		return false;
	copy = memcpy(must_alloc(size), record, size);
	place = must_have(tsearch(copy, &held->tree, by_id));
	if (*place != copy) {
		free(copy);
		return false;
	}
	held->bytes += size;
	return true;
}

/* The record of that id, which the caller frees; or NULL. */
static struct sketch_sketch *provisional_take(struct provisional *held, __u64 id)
{
	struct sketch_sketch **place =
		tfind(&(struct sketch_sketch){ .id = id }, &held->tree, by_id);
	struct sketch_sketch *record = place ? *place : NULL;

	if (record) {
		tdelete(record, &held->tree, by_id);
		held->bytes -= record->header.size;
	}
	return record;
}

struct record {
	struct sketch_header header;
	const unsigned char *data;
};

/* Copy the known part of a record, which must be at least @least bytes long. */
static __always_inline bool take(const struct record *record, void *out, size_t size, size_t least)
{
	/* A copy of a constant size is several times as fast. */
	if (record->header.size >= size) {
		memcpy(out, record->data, size);
		return true;
	}
	memset(mempcpy(out, record->data, record->header.size), 0, size - record->header.size);
	return record->header.size >= least;
}

static void map_tier(const struct capture *capture, __u16 *tier)
{
	*tier = capture_tier(capture, *tier);
}

static __u8 known_kind(__u8 kind)
{
	return kind < SKETCH_KINDS ? kind : SKETCH_KIND_OTHER;
}

static bool add_hello(struct capture *capture, const struct record *record)
{
	struct sketch_hello *hello = &capture->hello;
	__u64 opened_ns = hello->now_ns;
	bool whole = take(record, hello, sizeof(*hello), sizeof(*hello));

	/* The exemplars bring a second hello, but the stream began at the first. */
	hello->now_ns = opened_ns ?: hello->now_ns;
	end_name(hello->arch);
	end_name(hello->release);
	return whole;
}

static bool add_event(struct capture *capture, const struct record *record)
{
	struct sketch_event event;

	if (!take(record, &event, sizeof(event), sizeof(event)) || event.id >= CAPTURE_EVENTS)
		return false;
	end_name(event.name);
	capture->events[event.id] = event;
	return true;
}

static bool same_tier(const struct sketch_tier *a, const struct sketch_tier *b)
{
	return a->id == b->id && !strcmp(a->name, b->name) && !strcmp(a->program, b->program) &&
	       !memcmp(a->cgroup, b->cgroup, sizeof(a->cgroup));
}

static bool add_tier(struct capture *capture, const struct record *record)
{
	struct sketch_tier tier;
	__u16 *index;

	if (!take(record, &tier, sizeof(tier), SKETCH_TIER_SIZE(0)) || tier.id >= CAPTURE_TIERS)
		return false;
	end_name(tier.name);
	end_name(tier.program);
	end_name(tier.cgroup);

	index = &capture->tier_of_id[tier.id];
	if (tier.id < SKETCH_FIXED_TIERS || same_tier(&capture->tiers[*index], &tier))
		return true;
	*index = SKETCH_TIER_OTHER;
	if (capture->nr_tiers < capture->max_tiers) {
		*index = capture->nr_tiers;
		*array_add(capture->tiers, capture->nr_tiers) = tier;
	}
	return true;
}

static bool add_wait(struct capture *capture, const struct record *record, bool copy)
{
	struct sketch_wait wait;

	if (!take(record, &wait, sizeof(wait), offsetof(struct sketch_wait, futex)) ||
	    wait.reason >= SKETCH_REASONS)
		return false;
	wait.kind = known_kind(wait.kind);
	map_tier(capture, &wait.tier);
	map_tier(capture, &wait.waker_tier);
	map_tier(capture, &wait.behind_tier);
	if (copy)
		*array_reuse(capture->copies, capture->nr_copies, capture->copies_room) = wait;
	else if (!capture->visitor)
		*array_add(capture->waits, capture->nr_waits) = wait;
	else if (capture->visitor->wait)
		capture->visitor->wait(capture->visitor->data, &wait);
	return true;
}

static bool add_queue(struct capture *capture, const struct record *record)
{
	struct sketch_queue queue;

	if (!take(record, &queue, sizeof(queue), sizeof(queue)))
		return false;
	map_tier(capture, &queue.tier);
	map_tier(capture, &queue.behind_tier);
	map_tier(capture, &queue.pinned_by);
	if (capture->visitor && capture->visitor->queue)
		capture->visitor->queue(capture->visitor->data, &queue);
	return true;
}

static bool add_message(struct capture *capture, const struct record *record)
{
	struct sketch_message message;

	if (!take(record, &message, sizeof(message), offsetof(struct sketch_message, client_isn)))
		return false;
	if (!capture->visitor)
		*array_add(capture->messages, capture->nr_messages) = message;
	else if (capture->visitor->message)
		capture->visitor->message(capture->visitor->data, &message);
	return true;
}

static bool add_slice(struct capture *capture, const struct record *record)
{
	const size_t fixed = offsetof(struct sketch_slice, events);
	struct sketch_slice *slice =
		array_reuse(capture->slices, capture->nr_slices, capture->slices_room);

	/* Only the events in use are copied. */
	if (!take(record, slice, fixed, fixed) || slice->nr_events > ARRAY_SIZE(slice->events) ||
	    fixed + slice->nr_events * sizeof(slice->events[0]) > record->header.size) {
		capture->nr_slices--;
		return false;
	}
	for (unsigned int i = 0; i < slice->nr_events; i++)
		memcpy(&slice->events[i], record->data + fixed + i * sizeof(__u32), sizeof(__u32));
	slice->kind = known_kind(slice->kind);
	map_tier(capture, &slice->tier);
	map_tier(capture, &slice->from_tier);
	map_tier(capture, &slice->asked_tier);
	ske_ports_note(&capture->tier_notes[slice->tier].ports, slice);
	return true;
}

static bool add_members(struct capture *capture, const struct record *record, unsigned int count)
{
	const unsigned char *end = record->data + record->header.size;
	struct record member = { .data = record->data + sizeof(struct sketch_sketch) };

	for (; count; count--, member.data += member.header.size) {
		if (record_size(member.data, end - member.data, &member.header) <= 0)
			return false;
		if (member.header.type == SKETCH_REC_SLICE && !add_slice(capture, &member))
			return false;
		if (member.header.type == SKETCH_REC_WAIT && !add_wait(capture, &member, true))
			return false;
	}
	return true;
}

/* The first release left the count out, so it is always taken from the slices. */
static void count_calls(const struct capture *capture, struct sketch *sketch)
{
	struct sketch_sketch *head = &sketch->head;

	for (unsigned int i = 0; i < head->nr_stages; i++)
		head->stages[i].calls = 0;
	for (size_t i = sketch->first_slice; i < capture->nr_slices; i++)
		head->stages[stage_of(head, capture->slices[i].tier)].calls +=
			ske_slice_calls(&capture->slices[i]);
}

/* Even an empty list has an address, for loops to count from. */
void visit_sketch(const struct capture *capture, const struct visitor *visitor,
		  const struct sketch *sketch)
{
	static const struct sketch_slice no_slice;
	static const struct sketch_wait no_wait;

	visitor->sketch(visitor->data, sketch,
			sketch->nr_slices ? &capture->slices[sketch->first_slice] : &no_slice,
			sketch->nr_copies ? &capture->copies[sketch->first_copy] : &no_wait);
}

static bool wants_heads_only(const struct capture *capture)
{
	return capture->visitor && capture->visitor->heads_only;
}

static __always_inline bool take_head(struct capture *capture, const struct record *record,
				      struct sketch_sketch *head)
{
	if (!take(record, head, sizeof(*head), sizeof(*head)) ||
	    head->nr_stages > SKETCH_MAX_TIERS ||
	    head->start_ns + head->latency_ns < head->start_ns)
		return false;
	for (unsigned int i = 0; i < head->nr_stages; i++) {
		if (head->stages[i].caller >= head->nr_stages)
			return false;
		map_tier(capture, &head->stages[i].tier);
	}
	return true;
}

static bool add_sketch(struct capture *capture, const struct record *record)
{
	struct sketch sketch = {
		.first_slice = capture->nr_slices,
		.first_copy = capture->nr_copies,
	};
	struct sketch_sketch *head = &sketch.head;

	if (!take_head(capture, record, head))
		return false;
	if (!wants_heads_only(capture)) {
		if (!add_members(capture, record, head->nr_members))
			return false;
		count_calls(capture, &sketch);
		head->header.flags &= ~SKETCH_PROVISIONAL;
	}
	count_sample(capture, head);
	sketch.nr_slices = capture->nr_slices - sketch.first_slice;
	sketch.nr_copies = capture->nr_copies - sketch.first_copy;
	if (!capture->visitor) {
		*array_add(capture->sketches, capture->nr_sketches) = sketch;
		return true;
	}
	if (capture->visitor->sketch)
		visit_sketch(capture, capture->visitor, &sketch);
	capture->nr_slices = 0;
	capture->nr_copies = 0;
	return true;
}

static bool add_provisional(struct capture *capture, const struct record *record)
{
	const struct visitor *visitor = capture->visitor;
	struct sketch_sketch head;

	if (!take_head(capture, record, &head))
		return false;
	if (visitor && visitor->provisional)
		visitor->provisional(visitor->data, &head);
	return provisional_hold(&capture->provisional, record->data, record->header.size) ||
	       add_sketch(capture, record);
}

/* Frees @held. */
static bool add_held(struct capture *capture, struct sketch_sketch *held)
{
	bool good =
		add_sketch(capture, &(struct record){ held->header, (const unsigned char *)held });

	free(held);
	return good;
}

static bool add_outcome(struct capture *capture, const struct record *record)
{
	struct sketch_outcome outcome;
	struct sketch_sketch *held;

	if (!take(record, &outcome, sizeof(outcome), sizeof(outcome)))
		return false;
	held = provisional_take(&capture->provisional, outcome.sketch);
	if (held && !(outcome.header.flags & SKETCH_OUTCOME_WITHDRAWN))
		return add_held(capture, held);
	free(held);
	return true;
}

void records_end(struct capture *capture)
{
	struct provisional *held = &capture->provisional;

	while (held->tree) {
		const struct sketch_sketch *root = *(struct sketch_sketch **)held->tree;

		if (!add_held(capture, provisional_take(held, root->id)))
			capture->state = CAPTURE_DAMAGED;
	}
}

static bool add_loss(struct capture *capture, const struct record *record)
{
	struct sketch_loss loss;

	if (!take(record, &loss, sizeof(loss), sizeof(loss)))
		return false;
	capture->loss = loss;
	if (capture->visitor && capture->visitor->loss)
		capture->visitor->loss(capture->visitor->data, &loss);
	return true;
}

static bool add_gap(struct capture *capture, const struct record *record)
{
	struct sketch_gap gap;

	if (!take(record, &gap, sizeof(gap), sizeof(gap)))
		return false;
	gaps_add(&capture->gaps, &gap);
	return true;
}

static bool add_record(struct capture *capture, const struct record *record)
{
	if (record->header.type == SKETCH_REC_HELLO)
		return add_hello(capture, record);
	if (!capture->hello.version)
		return false;

	switch (record->header.type) {
	case SKETCH_REC_EVENT:
		return add_event(capture, record);
	case SKETCH_REC_TIER:
		return add_tier(capture, record);
	case SKETCH_REC_SKETCH:
		return record->header.flags & SKETCH_PROVISIONAL ? add_provisional(capture, record) :
								   add_sketch(capture, record);
	case SKETCH_REC_OUTCOME:
		return add_outcome(capture, record);
	case SKETCH_REC_WAIT:
		return wants_heads_only(capture) || add_wait(capture, record, false);
	case SKETCH_REC_QUEUE:
		return add_queue(capture, record);
	case SKETCH_REC_MESSAGE:
		return add_message(capture, record);
	case SKETCH_REC_GAP:
		return add_gap(capture, record);
	case SKETCH_REC_LOSS:
		return add_loss(capture, record);
	default:
		return true;
	}
}

int records_add(struct capture *capture, const unsigned char *data, size_t size,
		struct error *error)
{
	struct record record = { .data = data };

	for (; size; size -= record.header.size, record.data += record.header.size) {
		bool good = record_size(record.data, size, &record.header) > 0 &&
			    add_record(capture, &record);

		if (capture->hello.version > SKETCH_ABI_VERSION)
			return fail(error, STATUS_INPUT,
				    "the records are of a newer version (%u); this sketch reads %u",
				    capture->hello.version, SKETCH_ABI_VERSION);
		if (!good) {
			capture->state = CAPTURE_DAMAGED;
			break;
		}
	}
	return 0;
}
