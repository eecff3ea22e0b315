// SPDX-License-Identifier: GPL-2.0
/* Reads the module's stream without end, and cuts it into the segments of the history. */
#include <stdlib.h>
#include <string.h>

#include "capture/records.h"
#include "kmod/export/labels.h"
#include "lib/util.h"
#include "watch/history.h"

#define STEP_NS	(200 * MSEC)	/* between checks of the size of the segment */

static int segmenter_put(void *target, const struct chunk *chunk, struct error *error)
{
	struct segmenter *segmenter = target;
	bool streamed = chunk->type == CHUNK_RECORDS && !segmenter->naming;

	history_add(segmenter->history, chunk, streamed ? SEGMENT_BODY : segmenter->part);
	if (capture_put(segmenter->capture, chunk, error))
		return -1;
	if (segmenter->capture->state == CAPTURE_DAMAGED)
		return fail(error, STATUS_INPUT, "the module sent a malformed record");
	return 0;
}

static void open_segment(struct segmenter *segmenter, const struct visitor *visitor)
{
	segmenter->capture = capture_new();
	segmenter->capture->visitor = visitor;
	segmenter->capture->loss = segmenter->loss;
	segmenter->part = SEGMENT_OPENING;
	history_open_segment(segmenter->history, &segmenter->loss);
}

static void begin_body(struct segmenter *segmenter)
{
	segmenter->opening_tiers = segmenter->capture->nr_tiers;
	segmenter->part = SEGMENT_BODY;
}

int segmenter_open(struct segmenter *segmenter, const char *folder, struct history_buffer *history,
		   const struct visitor *visitor, struct error *error)
{
	*segmenter = (struct segmenter){ .live = live_open(folder, error), .history = history };
	if (!segmenter->live)
		return -1;
	history_clear(history);
	open_segment(segmenter, visitor);
	if (live_begin(segmenter->live, (struct sink){ segmenter_put, segmenter, true }, error)) {
		segmenter_close(segmenter);
		return -1;
	}
	begin_body(segmenter);
	return 0;
}

void segmenter_close(struct segmenter *segmenter)
{
	if (!segmenter->live)
		return;
	live_close(segmenter->live);
	records_end(segmenter->capture);
	capture_free(segmenter->capture);
	*segmenter = (struct segmenter){};
}

static size_t new_tiers(const struct segmenter *segmenter)
{
	return segmenter->capture->nr_tiers - segmenter->opening_tiers;
}

enum live_end segmenter_run(struct segmenter *segmenter, __u64 deadline_ns, int wake_fd,
			    struct error *error)
{
	enum live_end end;

	do {
		if (history_segment_is_full(segmenter->history, new_tiers(segmenter)))
			return LIVE_FULL;
		end = live_run(segmenter->live, min(deadline_ns, monotonic_ns() + STEP_NS), wake_fd,
			       error);
	} while (end == LIVE_DEADLINE && monotonic_ns() < deadline_ns);
	return end;
}

int segmenter_cut(struct segmenter *segmenter, struct error *error)
{
	struct sketch_loss before = segmenter->loss;

	segmenter->part = SEGMENT_CLOSING;
	if (live_cut(segmenter->live, error))
		return -1;
	history_close_segment(segmenter->history, new_tiers(segmenter));
	segmenter->capture->state = CAPTURE_WHOLE;
	segmenter->loss = segmenter->capture->loss;
	loss_rebase(&segmenter->capture->loss, &before);
	/* The outcomes of the provisional sketches may be among the records that were lost. */
	if (segmenter->capture->loss.lost)
		records_end(segmenter->capture);
	return 0;
}

static int flush_names(struct segmenter *segmenter, struct chunk *chunk, struct error *error)
{
	int result = segmenter_put(segmenter, chunk, error);

	chunk->size = 0;
	return result;
}

/* A newer module's record may have been longer than the part of it that was kept. */
static int add_name(struct segmenter *segmenter, struct chunk *chunk, const void *record,
		    size_t size, struct error *error)
{
	struct sketch_header *copy;

	if (chunk->size + size > CHUNK_MAX_DATA && flush_names(segmenter, chunk, error))
		return -1;
	copy = memcpy(chunk->data + chunk->size, record, size);
	copy->size = size;
	chunk->size += size;
	return 0;
}

static int add_open_gap(struct segmenter *segmenter, struct chunk *chunk, const struct gaps *gaps,
			struct error *error)
{
	struct sketch_gap gap = { .header.type = SKETCH_REC_GAP };

	if (!gaps->count || gaps->items[gaps->count - 1].until_ns != GAP_OPEN)
		return 0;
	gap.from_ns = gaps->items[gaps->count - 1].from_ns;
	return add_name(segmenter, chunk, &gap, sizeof(gap), error);
}

/* Of the tiers that shared one slot in the module, only the last is still in use. */
static int add_live_tiers(struct segmenter *segmenter, struct chunk *chunk,
			  const struct capture *last, struct error *error)
{
	__u16 *holders = must_zalloc(CAPTURE_TIERS, sizeof(*holders));
	int result = 0;

	for (size_t i = SKETCH_FIXED_TIERS; i < last->nr_tiers; i++)
		holders[(__u16)(last->tiers[i].place ?: last->tiers[i].id)] = i;
	for (size_t i = SKETCH_FIXED_TIERS; !result && i < last->nr_tiers; i++) {
		const struct sketch_tier *tier = &last->tiers[i];

		if (holders[(__u16)(tier->place ?: tier->id)] == i)
			result = add_name(segmenter, chunk, tier,
					  SKETCH_TIER_SIZE(ske_tier_text_length(tier)), error);
	}
	free(holders);
	return result;
}

/* The stream sends each name once, so a segment repeats those that are still in use. */
static int put_names(struct segmenter *segmenter, const struct capture *last, struct error *error)
{
	struct chunk *chunk = must_alloc(sizeof(*chunk));
	struct sketch_hello hello = last->hello;
	int result;

	chunk->type = CHUNK_RECORDS;
	chunk->size = 0;
	chunk->now_ns = monotonic_ns();
	hello.now_ns = last->last_ns;
	segmenter->naming = true;
	result = add_name(segmenter, chunk, &hello, sizeof(hello), error);
	for (size_t i = 0; !result && i < CAPTURE_EVENTS; i++)
		if (last->events[i].header.type)
			result = add_name(segmenter, chunk, &last->events[i], sizeof(*last->events),
					  error);
	result = result ?: add_live_tiers(segmenter, chunk, last, error) ?:
		 add_open_gap(segmenter, chunk, &last->gaps, error) ?:
		 flush_names(segmenter, chunk, error);
	segmenter->naming = false;
	free(chunk);
	return result;
}

int segmenter_resume(struct segmenter *segmenter, struct error *error)
{
	struct capture *last = segmenter->capture;
	int result;

	open_segment(segmenter, last->visitor);
	segmenter->capture->provisional = last->provisional;
	last->provisional = (struct provisional){};
	result = live_resume(segmenter->live, error) ?: put_names(segmenter, last, error);
	begin_body(segmenter);
	capture_free(last);
	return result;
}
