/* SPDX-License-Identifier: GPL-2.0 */
/* Parsing the module's binary records. */
#ifndef SKETCH_CAPTURE_RECORDS_H
#define SKETCH_CAPTURE_RECORDS_H

#include <string.h>

#include "capture/capture.h"
#include "kmod/export/text.h"
#include "lib/util.h"

/* The size of the record at @data; 0 if it is not all there; -1 if it is no record. */
static inline long record_size(const unsigned char *data, size_t size, struct sketch_header *header)
{
	if (size < sizeof(*header))
		return 0;
	memcpy(header, data, sizeof(*header));
	if (header->size < sizeof(*header) || header->size % 8 || header->size > SKETCH_MAX_RECORD)
		return -1;
	return header->size <= size ? header->size : 0;
}

/* Fails only for records of another version. */
int records_add(struct capture *capture, const unsigned char *data, size_t size,
		struct error *error);

/* No more records come, so the provisional sketches stand. */
void records_end(struct capture *capture);

void visit_sketch(const struct capture *capture, const struct visitor *visitor,
		  const struct sketch *sketch);

/* Its latency is known, but not which tier took it. */
static inline bool is_uncertain(const struct sketch_sketch *head)
{
	return head->header.flags & SKETCH_UNCERTAIN;
}

static inline void count_sample(struct capture *capture, const struct sketch_sketch *head)
{
	if (head->header.flags & (SKETCH_NO_SAMPLE | SKETCH_EXEMPLAR))
		return;
	capture->nr_samples++;
	capture->nr_uncertain += is_uncertain(head);
}

/* Is it the slice with which the module stands in for a server that it does not trace? */
static inline bool is_stand_in(const struct sketch_slice *slice)
{
	return slice->tier == SKETCH_TIER_REMOTE ||
	       (!slice->tid && slice->tier >= SKETCH_FIXED_TIERS &&
		!(slice->header.flags & SKETCH_SLICE_NETWORK));
}

/* It makes a call or gives an answer with no message to open it, as an event loop does. */
static inline bool slice_resumes(const struct sketch_slice *slice)
{
	const __u16 other = SKETCH_SLICE_CONTINUED | SKETCH_SLICE_REQUEST | SKETCH_SLICE_FOLDED |
			    SKETCH_SLICE_REPLY;

	return slice->parent && slice->sent_ns == slice->start_ns &&
	       (slice->header.flags & (SKETCH_SLICE_RESPONSE | SKETCH_SLICE_DUE)) &&
	       !(slice->header.flags & other);
}

static inline bool is_remote_tier(const struct capture *capture, __u16 tier)
{
	return tier == SKETCH_TIER_REMOTE || ske_tier_is_peer(&capture->tiers[tier]);
}

/* Neither work outside any sketch, nor a copy from the module's exemplars. */
static inline bool is_streamed(const struct sketch *sketch)
{
	return !(sketch->head.header.flags & (SKETCH_BACKGROUND | SKETCH_EXEMPLAR));
}

static inline __u64 blocked_ns(const struct sketch_wait *wait)
{
	return span(wait->start_ns, wait->woken_ns);
}

static inline __u64 queued_ns(const struct sketch_queue *queue)
{
	__u64 total = 0;

	for (unsigned int i = 0; i < SKETCH_QUEUE_REASONS; i++)
		total += queue->part_ns[i];
	return total;
}

/* For the sketch, and after passing its work on. */
static inline __u64 slice_cpu_ns(const struct sketch_slice *slice)
{
	return slice->time_ns[SKETCH_TIME_RUN] + slice->time_ns[SKETCH_TIME_AFTER];
}

/* The length of an interval, less what came before the recording. */
static inline __u64 recorded_ns(const struct capture *capture, __u64 from_ns, __u64 until_ns)
{
	return span(max(from_ns, capture->first_ns), until_ns);
}

/* Only the kernel's threads have no program. */
static inline bool is_kernel_tier(const struct capture *capture, __u16 tier)
{
	return tier >= SKETCH_FIXED_TIERS && !capture->tiers[tier].program[0] &&
	       !is_remote_tier(capture, tier);
}

/* Tiers past the last stage count as the last, as in the module. */
static inline unsigned int stage_of(const struct sketch_sketch *head, __u16 tier)
{
	unsigned int i = 0;

	while (i + 1 < head->nr_stages && head->stages[i].tier != tier)
		i++;
	return i;
}

#endif
