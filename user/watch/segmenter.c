// SPDX-License-Identifier: GPL-2.0
/* Reads the module's stream without end, and cuts it into the segments of the history. */
#include <stdlib.h>
#include <string.h>

#include "lib/util.h"
#include "watch/history.h"

#define STEP_NS	(200 * MSEC)	/* between looks at the size of the piece */

static int tape_put(void *target, const struct chunk *chunk, struct error *error)
{
	struct tape *tape = target;
	bool streamed = chunk->type == CHUNK_RECORDS && !tape->naming;

	past_add(tape->past, chunk, streamed ? PIECE_BODY : tape->part);
	if (capture_put(tape->capture, chunk, error))
		return -1;
	if (tape->capture->state == CAPTURE_DAMAGED)
		return fail(error, STATUS_INPUT, "the module sent a malformed record");
	return 0;
}

static void open_piece(struct tape *tape, const struct visitor *visitor)
{
	tape->capture = capture_new();
	tape->capture->visitor = visitor;
	tape->capture->loss = tape->loss;
	tape->part = PIECE_OPENING;
	past_open(tape->past, &tape->loss);
}

static void begin_body(struct tape *tape)
{
	tape->opening_tiers = tape->capture->nr_tiers;
	tape->part = PIECE_BODY;
}

int tape_open(struct tape *tape, const char *folder, struct past *past,
	      const struct visitor *visitor, struct error *error)
{
	*tape = (struct tape){ .live = live_open(folder, error), .past = past };
	if (!tape->live)
		return -1;
	past_forget(past);
	open_piece(tape, visitor);
	if (live_begin(tape->live, (struct sink){ tape_put, tape, true }, error)) {
		tape_close(tape);
		return -1;
	}
	begin_body(tape);
	return 0;
}

void tape_close(struct tape *tape)
{
	if (!tape->live)
		return;
	live_close(tape->live);
	capture_free(tape->capture);
	*tape = (struct tape){};
}

static size_t new_tiers(const struct tape *tape)
{
	return tape->capture->nr_tiers - tape->opening_tiers;
}

enum live_end tape_run(struct tape *tape, __u64 deadline_ns, int wake_fd, struct error *error)
{
	enum live_end end;

	do {
		if (past_is_due(tape->past, new_tiers(tape)))
			return LIVE_FULL;
		end = live_run(tape->live, min(deadline_ns, monotonic_ns() + STEP_NS), wake_fd,
			       error);
	} while (end == LIVE_DEADLINE && monotonic_ns() < deadline_ns);
	return end;
}

int tape_cut(struct tape *tape, struct error *error)
{
	struct sketch_loss before = tape->loss;

	tape->part = PIECE_CLOSING;
	if (live_cut(tape->live, error))
		return -1;
	past_close(tape->past, new_tiers(tape));
	tape->capture->state = CAPTURE_WHOLE;
	tape->loss = tape->capture->loss;
	loss_rebase(&tape->capture->loss, &before);
	return 0;
}

static int flush_names(struct tape *tape, struct chunk *chunk, struct error *error)
{
	int result = tape_put(tape, chunk, error);

	chunk->size = 0;
	return result;
}

/* A newer module's record may have been longer than the part of it that was kept. */
static int add_name(struct tape *tape, struct chunk *chunk, const void *record, size_t size,
		    struct error *error)
{
	struct sketch_header *copy;

	if (chunk->size + size > CHUNK_MAX_DATA && flush_names(tape, chunk, error))
		return -1;
	copy = memcpy(chunk->data + chunk->size, record, size);
	copy->size = size;
	chunk->size += size;
	return 0;
}

static int add_open_gap(struct tape *tape, struct chunk *chunk, const struct gaps *gaps,
			struct error *error)
{
	struct sketch_gap gap = { .header.type = SKETCH_REC_GAP };

	if (!gaps->count || gaps->items[gaps->count - 1].until_ns != GAP_OPEN)
		return 0;
	gap.from_ns = gaps->items[gaps->count - 1].from_ns;
	return add_name(tape, chunk, &gap, sizeof(gap), error);
}

/* Of the tiers that have had one place in the module, only the last lives. */
static int add_living_tiers(struct tape *tape, struct chunk *chunk, const struct capture *last,
			    struct error *error)
{
	__u16 *holders = must_zalloc(CAPTURE_TIERS, sizeof(*holders));
	int result = 0;

	for (size_t i = SKETCH_FIXED_TIERS; i < last->nr_tiers; i++)
		holders[(__u16)(last->tiers[i].place ?: last->tiers[i].id)] = i;
	for (size_t i = SKETCH_FIXED_TIERS; !result && i < last->nr_tiers; i++) {
		const struct sketch_tier *tier = &last->tiers[i];

		if (holders[(__u16)(tier->place ?: tier->id)] == i)
			result = add_name(tape, chunk, tier, SKETCH_TIER_SIZE(strlen(tier->cgroup)), error);
	}
	free(holders);
	return result;
}

/* The stream says each name once, so a piece opens with those that held at the last one's end. */
static int put_names(struct tape *tape, const struct capture *last, struct error *error)
{
	struct chunk *chunk = must_alloc(sizeof(*chunk));
	struct sketch_hello hello = last->hello;
	int result;

	chunk->type = CHUNK_RECORDS;
	chunk->size = 0;
	chunk->now_ns = monotonic_ns();
	hello.now_ns = last->last_ns;
	tape->naming = true;
	result = add_name(tape, chunk, &hello, sizeof(hello), error);
	for (size_t i = 0; !result && i < CAPTURE_EVENTS; i++)
		if (last->events[i].header.type)
			result = add_name(tape, chunk, &last->events[i], sizeof(*last->events), error);
	result = result ?: add_living_tiers(tape, chunk, last, error) ?:
		 add_open_gap(tape, chunk, &last->gaps, error) ?: flush_names(tape, chunk, error);
	tape->naming = false;
	free(chunk);
	return result;
}

int tape_resume(struct tape *tape, struct error *error)
{
	struct capture *last = tape->capture;
	int result;

	open_piece(tape, last->visitor);
	result = live_resume(tape->live, error) ?: put_names(tape, last, error);
	begin_body(tape);
	capture_free(last);
	return result;
}
