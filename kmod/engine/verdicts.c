// SPDX-License-Identifier: GPL-2.0
/*
 * Decides a track. A track is sure if its margin is wide enough and nothing else casts
 * doubt on it, such as lost records or an unclaimed call. Each output then gets a
 * verdict (seen, inferred or guessed), which is posted to its sketch's stitcher. The
 * model learns from searched tracks, and the track is freed.
 */
#include "stitcher.h"
#include "tracks.h"

/* The margin that makes a track sure, and the most that is added as more tracks fall short. */
#define LEAST_MARGIN	4
#define MORE_MARGIN	10
#define LOOP_MARGIN	12
/* Extra margin outside loops, where order is no check. Goroutines share threads, so need more. */
#define THREAD_MARGIN	3
#define GOROUTINE_MARGIN	8
/* A service's shares are moving averages over about this many tracks. */
#define MEMORY		32
/* Even if a service's links are direct, search one track in this many to check that. */
#define SAMPLE_EVERY	32

/* The call belongs to no request. It stays a separate sketch, which ends at its result. */
static void post_release(const struct ske_node *call)
{
	struct ske_verdict verdict = { .sketch = call->sketch, .slice = call->slice };
	struct ske_stitcher *s = call->line->linker->stitcher;

	call->line->unowned_ns = max(call->line->unowned_ns, call->ns);
	if (call->type != SKE_IO_CALL)
		return;
	if (call->result) {
		struct ske_verdict end = { .sketch = call->sketch, .slice = call->result->slice };

		end.until_ns = call->result->ns;
		ske_verdict_post(s, end, SKETCH_SLICE_ANSWER);
	}
	ske_verdict_post(s, verdict, 0);
}

/* For a call that can get no track. */
void ske_call_release(struct ske_node *call)
{
	post_release(call);
	if (call->result)
		ske_node_free(call->result);
	ske_node_free(call);
}

static bool is_owned(const struct ske_track *track, const struct ske_node *call)
{
	return track->request && ske_node_precedes(track->request, call) &&
	       ske_track_spans(track, call);
}

static void post_output(struct ske_track *track, const struct ske_node *output)
{
	struct ske_verdict verdict = { .sketch = output->sketch, .slice = output->slice };
	const struct ske_node *cause = output->cause ?: track->request;
	u16 quality = track->is_uncertain ? SKETCH_SLICE_GUESSED : 0;
	struct ske_stitcher *s = output->line->linker->stitcher;

	if (ske_node_is_call(output) && !is_owned(track, output)) {
		post_release(output);
		return;
	}
	if (output->type != SKE_IO_ANSWER && output->type != SKE_IO_CALL)
		return;
	if (cause->slice != output->slice) {
		verdict.parent = cause->slice;
		verdict.from_tier = cause->tier;
	}
	if (output->type == SKE_IO_ANSWER) {
		swap(verdict.balance, track->balance);
	} else {
		verdict.into = track->request->sketch;
		track->balance += ske_verdict_token(output->slice);
		if (!quality && !output->is_seen)
			quality = SKETCH_SLICE_INFERRED;
		s->counters[track->is_uncertain ? SKE_LINKS_GUESSED :
			    quality ? SKE_LINKS_INFERRED : SKE_LINKS_SEEN]++;
	}
	ske_verdict_post(s, verdict, quality);
}

/* Has each of the first @outputs a direct cause, or one that a loop's order confirms? */
bool ske_track_is_direct(const struct ske_track *track, u32 outputs)
{
	u32 i;

	for (i = 0; i < outputs; i++) {
		const struct ske_node *output = track->outputs[i];

		if (output->type == SKE_IO_JOIN || output->is_seen ||
		    (output->is_in_order && !track->is_exchanged))
			continue;
		if (!output->cause || !ske_link_is_direct(output->cause, output))
			return false;
	}
	return track->request;
}

/* Was an unclaimed call sent while the request was open? */
static bool spans_unowned_call(struct ske_timeline *line, const struct ske_track *track)
{
	struct ske_list *node;
	u32 i;

	for (node = line->unowned.next; node != &line->unowned; node = node->next)
		for (i = 0; i < ske_track_of(node)->count; i++)
			if (is_owned(track, ske_track_of(node)->outputs[i]))
				return true;
	return line->unowned_ns > track->request->ns &&
	       (!track->answered_ns || line->unowned_ns < track->answered_ns || track->is_late);
}

/* Is the track uncertain, whatever its margin? */
static bool has_flaw(struct ske_timeline *line, const struct ske_track *track, u32 outputs)
{
	const struct ske_linker *linker = line->linker;
	u32 i;

	for (i = 0; i < outputs; i++) {
		const struct ske_node *call = track->outputs[i];

		if (!ske_node_is_call(call) || !is_owned(track, call))
			continue;
		/* A timer's call straight after a request's call looks like part of the request. */
		if (call->is_shared || !call->cause ||
		    (!call->is_seen && ske_port_is_called_unasked(line, call->port)))
			return true;
	}
	if (max(linker->stitcher->last_loss_ns, linker->lost_ns) >= track->request->ns)
		return true;
	/* Direct links show no missing call, if nobody looked for its owner. */
	return (track->is_late || !ske_track_is_direct(track, outputs) ||
		line->unsearched_ns > track->request->ns) &&
	       spans_unowned_call(line, track);
}

static void free_output(struct ske_track *track, struct ske_node *output)
{
	struct ske_node *result = ske_node_is_call(output) ? output->result : NULL;

	if (result && track->origin && ske_node_precedes(track->origin, result)) {
		result->call = NULL;
		result->track = track;
		swap(result, track->origin);
	}
	if (result && result != track->request)
		ske_node_free(result);
	ske_node_free(output);
}

static void count_share(u16 *share, bool is_such)
{
	*share += ((is_such ? SKE_ALL_TRACKS : 0) - *share) / MEMORY;
}

static void count_indirect(struct ske_timeline *line, const struct ske_track *track, u32 outputs)
{
	count_share(&line->indirect, !ske_track_is_direct(track, outputs));
}

/* Send the request any balance or uncertainty that no answer's verdict has carried. */
static void post_rest(const struct ske_track *track)
{
	struct ske_verdict verdict = { .sketch = track->request->sketch,
				       .balance = track->balance };

	if (track->balance || (track->is_uncertain && !track->answered_ns))
		ske_verdict_post(track->request->line->linker->stitcher, verdict,
				 track->is_uncertain ? SKETCH_SLICE_GUESSED : 0);
}

/* @margin is NULL if there was no search. Frees the track if @outputs is all of its outputs. */
static void conclude_track(struct ske_timeline *line, struct ske_track *track, u32 outputs,
			   const u32 *margin)
{
	bool is_last = outputs == track->count;
	u32 i;

	ske_track_score(line, track);
	if (margin && track->request) {
		if (*margin < SKE_MAX_MARGIN)
			count_share(&line->unsure, *margin <= LEAST_MARGIN);
		count_indirect(line, track, outputs);
	}
	track->is_uncertain |= track->request && has_flaw(line, track, outputs);
	if (margin)
		ske_track_learn(line, track, outputs);
	line->decided++;
	for (i = 0; i < outputs; i++)
		post_output(track, track->outputs[i]);
	for (i = 0; i < outputs; i++)
		free_output(track, track->outputs[i]);
	track->count -= outputs;
	memmove(track->outputs, track->outputs + outputs, track->count * sizeof(struct ske_node *));
	if (!is_last) {
		ske_track_score(line, track);
		return;
	}
	if (track->request)
		post_rest(track);
	ske_track_free(line, track);
}

static bool has_call_of_other_goroutine(const struct ske_track *track, u32 outputs)
{
	while (outputs--) {
		const struct ske_node *call = track->outputs[outputs];

		if (ske_node_is_call(call) && call->goroutine && !call->is_seen)
			return true;
	}
	return false;
}

static bool suffices(const struct ske_timeline *line, const struct ske_track *track, u32 outputs,
		     u32 margin)
{
	u32 more = line->unsure * MORE_MARGIN;

	/*
	 * In a loop, a track that keeps order was checked by its answer. Any other
	 * needs more margin.
	 */
	if (ske_track_is_of_loop(track))
		more = ske_track_is_direct(track, outputs) ? more / 4 :
							     more + line->indirect * LOOP_MARGIN;
	else if (has_call_of_other_goroutine(track, outputs))
		more += GOROUTINE_MARGIN * SKE_ALL_TRACKS;
	else
		more += THREAD_MARGIN * SKE_ALL_TRACKS;
	return margin >= LEAST_MARGIN + more / SKE_ALL_TRACKS;
}

/* Rescores the track. Returns whether its first @outputs all have reliable direct links. */
static bool is_plain(struct ske_timeline *line, struct ske_track *track, u32 outputs)
{
	ske_track_score(line, track);
	return ske_track_is_direct(track, outputs) && !has_call_of_other_goroutine(track, outputs);
}

/*
 * Skip the search if the track has no rival, or if it and nearly all of the service's
 * tracks are direct.
 */
static bool needs_no_search(struct ske_timeline *line, struct ske_track *track, u32 outputs)
{
	if (ske_track_is_unrivalled(track))
		return true;
	if (!ske_timeline_is_direct(line) ||
	    (!(line->decided % SAMPLE_EVERY) && ske_linker_may_search(line->linker)))
		return false;
	return is_plain(line, track, outputs);
}

/*
 * With no allowance to search, a track is sure only if it is direct, as most of the
 * service's are.
 */
static void judge_unsearched(struct ske_timeline *line, struct ske_track *track, u32 outputs)
{
	bool is_sure = is_plain(line, track, outputs);

	count_indirect(line, track, outputs);
	if (is_sure && (track->count == 1 || line->indirect < SKE_ALL_TRACKS / 16))
		return;
	line->linker->stitcher->counters[SKE_CAPPED_LINKS]++;
	track->is_uncertain = true;
}

/* Decide the first @outputs now, sure or not. */
void ske_track_decide(struct ske_timeline *line, struct ske_track *track, u32 outputs)
{
	u32 margin;

	if (!outputs || needs_no_search(line, track, outputs)) {
		conclude_track(line, track, outputs, NULL);
	} else if (ske_linker_may_search(line->linker)) {
		margin = ske_search_margin(line, track, outputs);
		track->is_uncertain |= !suffices(line, track, outputs, margin);
		conclude_track(line, track, outputs, &margin);
	} else {
		if (track->request)
			judge_unsearched(line, track, outputs);
		conclude_track(line, track, outputs, NULL);
	}
}

/*
 * Decide an answered track if it is sure, or if waiting cannot help. Returns whether it
 * was decided.
 */
bool ske_track_try_deciding(struct ske_timeline *line, struct ske_track *track)
{
	u32 margin;

	if (needs_no_search(line, track, track->count) || !ske_linker_may_search(line->linker)) {
		ske_track_decide(line, track, track->count);
		return true;
	}
	margin = ske_search_improve(line, track);
	if (!suffices(line, track, track->count, margin))
		return false;
	conclude_track(line, track, track->count, &margin);
	return true;
}
