// SPDX-License-Identifier: GPL-2.0
/*
 * The linker decides which request each deferred call belongs to. Each stitcher has
 * one, for its share of the services. It puts a service's reports on a timeline, and
 * keeps a track of outputs for each request:
 *
 *   timeline  read A, read B, call 1, call 2, result 2, answer B, result 1, answer A
 *   track A   call 1, answer A
 *   track B   call 2, answer B
 *
 * The connection tells whose each answer is, but not whose each call is. Here the order
 * of the reads suggests the tracks. Each result is then followed by its own request's
 * answer, which confirms them.
 *
 * So the evidence comes after the call. A cursor trails the newest report, and assigns
 * each call a track once the following answers are known: by goroutine, by loop order
 * (align.c), or by search (search.c, with the costs of model.c). When the cursor is
 * well past a track's answer, verdicts.c decides the track and reparent.c moves the
 * calls. This file schedules those steps.
 */
#include "stitcher.h"
#include "tracks.h"

/* Each wait for evidence ends after a time, or after a number of further reports. */
#define LOOK_AHEAD_NS	(2 * SKE_SECOND)
#define LOOK_AHEAD	1024
#define FIRST_TRY_NS	(200 * SKE_MS)
#define FIRST_TRY	256
#define LAST_TRY_NS	(1500 * SKE_MS)
#define LAST_TRY	1024
#define RETRY_NS	(500 * SKE_MS)
/* Searches may score one output per NS_PER_WORK. Bursts are short, as the rings fill meanwhile. */
#define NS_PER_WORK	4000
#define SAVING_NS	(400 * SKE_MS)
/* When a track is nearly full, this many of its outputs are decided ahead of the answer. */
#define OUTPUTS_DECIDED_EARLY	(SKE_TRACK_OUTPUTS / 4)
#define BATCH_INPUTS	256

static bool is_past(const struct ske_timeline *line, u32 seq, u32 reports)
{
	return (line->last_seq - seq) / 2 >= reports;
}

/*
 * If @node is an input from the same iteration as @call, and may have caused it, return
 * its track.
 */
static struct ske_track *sharer_of(const struct ske_node *node, const struct ske_node *call)
{
	struct ske_track *track = ske_node_is_input(node) ? ske_node_track(node) : NULL;

	if (!track || (node == track->request && track->calls_itself))
		return NULL;
	return ske_nodes_share_iteration(node, call) && ske_track_spans(track, call) ? track : NULL;
}

/* The node before @node, or NULL if that is too far back to be batched with @call. */
static const struct ske_node *step_back_from(const struct ske_node *call,
					     const struct ske_node *node)
{
	node = ske_node_step(node, false);
	return node && call->number - node->number < BATCH_INPUTS ? node : NULL;
}

/*
 * A loop that batches its writes sends one call for all the requests of an iteration,
 * which makes those requests uncertain. Batching is ruled out for a port once two calls
 * to it are seen in one iteration, or in flight together.
 */
static void judge_batching(struct ske_node *call)
{
	struct ske_track *first = NULL, *sharer;
	const struct ske_node *node;
	bool is_batch = false;

	if (call->goroutine || !ske_port_may_batch(call->line, call->port))
		return;
	for (node = call; (node = step_back_from(call, node));) {
		bool is_in_flight = node->type != SKE_IO_OVERLAP && call->type != SKE_IO_OVERLAP &&
				    !(node->result && ske_node_precedes(node->result, call));

		if (ske_node_is_call(node) && node->port == call->port &&
		    (is_in_flight || ske_nodes_share_iteration(node, call))) {
			ske_port_cannot_batch(call->line, call->port);
			return;
		}
		sharer = sharer_of(node, call);
		first = first ?: sharer;
		is_batch |= sharer && sharer != first;
	}
	if (!is_batch)
		return;
	call->is_shared = true;
	for (node = call; (node = step_back_from(call, node));) {
		sharer = sharer_of(node, call);
		if (sharer)
			sharer->is_uncertain = true;
	}
}

/* Caches the search for a call's direct cause, during one step of the cursor. */
struct direct_cause {
	const struct ske_node *input;
	bool is_known;
};

/* The track is not cached, since alignment can move the input to another. */
static struct ske_track *direct_owner(const struct ske_node *call, struct direct_cause *cause)
{
	if (!cause->is_known)
		*cause = (struct direct_cause){ ske_search_direct_cause(call), true };
	return cause->input ? ske_node_track(cause->input) : NULL;
}

/* Give @call a track, unless none is free. */
static void place_call(struct ske_node *call, struct direct_cause *cause)
{
	struct ske_timeline *line = call->line;
	bool may_search = ske_linker_may_search(line->linker);
	struct ske_track *track = NULL;

	if (ske_timeline_is_direct(line) || !may_search)
		track = direct_owner(call, cause);
	if (track && track->count == SKE_TRACK_OUTPUTS)
		track = NULL;
	if (!track && !may_search)
		line->unsearched_ns = max(line->unsearched_ns, call->ns);
	track = track ?: (may_search ? ske_search_owner(call) : NULL) ?: ske_track_add(line, NULL);
	if (track)
		ske_track_insert(track, call);
}

/* Move the cursor past one node. */
static void advance(struct ske_timeline *line, struct direct_cause *cause)
{
	struct ske_node *node = line->cursor;
	struct ske_track *track;

	line->cursor = ske_node_step(node, true);
	if (ske_node_is_input(node))
		return;
	if (node->is_of_loop && !node->is_aligned)
		ske_iteration_align(node);
	if (ske_node_is_call(node))
		judge_batching(node);
	if (!node->track)
		place_call(node, cause);
	track = node->track;
	if (!track) {
		line->linker->stitcher->counters[SKE_CAPPED_LINKS]++;
		ske_call_release(node);
		return;
	}
	if (ske_node_is_call(node))
		ske_port_count_call(node);
	if (!ske_timeline_is_direct(line) && ske_linker_may_search(line->linker) &&
	    !ske_track_is_unrivalled(track)) {
		ske_track_score(line, track);
		/* Correct mistakes now, before they mislead later calls. */
		if (node->type == SKE_IO_ANSWER && !node->is_in_order)
			ske_search_improve(line, track);
	}
	if (track->count >= SKE_TRACK_OUTPUTS - OUTPUTS_DECIDED_EARLY &&
	    !ske_node_is_ahead(track->outputs[OUTPUTS_DECIDED_EARLY]))
		ske_track_decide(line, track, OUTPUTS_DECIDED_EARLY);
	cond_resched();
}

/* A NULL @stop means the end of the timeline. */
static void advance_until(struct ske_timeline *line, const struct ske_node *stop)
{
	while (line->cursor != stop)
		advance(line, &(struct direct_cause){});
}

/*
 * Should the cursor wait at @call? A call with no direct cause waits for its result,
 * for the answers of all requests that may own it, and for search allowance.
 */
static bool awaits_evidence(struct ske_timeline *line, const struct ske_node *call,
			    struct direct_cause *cause, u64 now)
{
	if (call->is_seen || ske_elapsed(call->ns, now) >= LOOK_AHEAD_NS ||
	    is_past(line, call->seq, LOOK_AHEAD) ||
	    (ske_timeline_is_direct(line) && direct_owner(call, cause)))
		return false;
	if (ske_list_empty(&line->open))
		return false;
	return (!call->result && call->type != SKE_IO_OVERLAP) ||
	       !ske_linker_may_search(line->linker) ||
	       ske_node_precedes(ske_track_of(line->open.next)->request, call);
}

static bool may_post(const struct ske_linker *linker)
{
	return ske_inbox_has_room(linker->stitcher, 4 * SKE_TRACK_OUTPUTS);
}

static void advance_while_ready(struct ske_timeline *line, u64 now)
{
	while (line->cursor && may_post(line->linker)) {
		struct direct_cause cause = {};

		if (ske_node_is_call(line->cursor) &&
		    awaits_evidence(line, line->cursor, &cause, now))
			return;
		advance(line, &cause);
	}
}

/* Make room for an output that is known to belong to @track. The cursor may advance to @stop. */
static void make_room_in_track(struct ske_timeline *line, struct ske_track *track,
			       const struct ske_node *stop)
{
	if (track->count >= SKE_TRACK_OUTPUTS / 2)
		advance_until(line, stop);
	if (track->count == SKE_TRACK_OUTPUTS)
		ske_track_decide(line, track, OUTPUTS_DECIDED_EARLY);
}

/* Add @call to the track of the request that its goroutine read. Returns false if there is none. */
static bool join_goroutine(struct ske_node *call)
{
	struct ske_track *track = ske_track_of_goroutine(call);

	if (!track || track->has_shared_reader)
		return false;
	make_room_in_track(call->line, track, call);
	call->is_seen = true;
	ske_track_insert(track, call);
	return true;
}

static void take_call(struct ske_timeline *line, const struct ske_io *io)
{
	struct ske_node *known = ske_node_find(line, io->sketch, true);

	/*
	 * A call starts at its connect, except in Go, where a dialler connects for any
	 * waiting call.
	 */
	if (io->header.flags == SKE_IO_CONNECT && io->goroutine)
		return;
	if (known && io->header.flags == SKE_IO_CALL) {
		known->type = SKE_IO_CALL;
		known->slice = io->slice;
	} else if (io->header.flags == SKE_IO_OVERLAP) {
		ske_node_add(line, io)->is_shared = true;
		if (known)
			known->is_shared = true;
	} else if (join_goroutine(ske_node_add(line, io))) {
		return;
	}
	line->unseen_ns = max(line->unseen_ns, io->ns);
}

/* The result of a call that was not deferred. It becomes the origin of the request's track. */
static void take_own_result(struct ske_timeline *line, const struct ske_io *io)
{
	struct ske_node *request = ske_node_find(line, io->sketch, false);
	struct ske_track *track = request ? request->track : NULL;

	if (!track || !track->calls_itself || track->count)
		return;
	if (track->origin != request)
		ske_node_free(track->origin);
	track->origin = ske_node_add(line, io);
	track->origin->track = track;
}

/*
 * A later piece of a result replaces the earlier piece, unless that has already caused
 * an output.
 */
static void take_result(struct ske_timeline *line, const struct ske_io *io)
{
	struct ske_node *call = ske_node_find(line, io->sketch, true);
	struct ske_node *old = call ? call->result : NULL, *node;
	u32 steps = FIRST_TRY;

	if (!call) {
		take_own_result(line, io);
		return;
	}
	for (node = old; node && (node = ske_node_step(node, true));)
		if (!steps-- ||
		    (!ske_node_is_input(node) && node->input == old->slice &&
		     node->tid == old->tid && node->track && node->track == call->track))
			return;
	call->result = ske_node_add(line, io);
	call->result->call = call;
	if (!old)
		return;
	ske_node_free(old);
	if (call->track)
		ske_track_score(line, call->track);
}

static void take_own_output(struct ske_timeline *line, const struct ske_io *io)
{
	struct ske_node *request = ske_node_find(line, io->sketch, false), *output;
	struct ske_track *track = request ? request->track : NULL;
	u32 type = io->header.flags;

	if (!track && type != SKE_IO_ANSWER)
		return;
	track = track ?: ske_track_add_late(line, io);
	if (type == SKE_IO_OWN_CALL) {
		track->calls_itself = true;
		request->is_aligned = true;
		return;
	}
	if (type == SKE_IO_DROP) {
		if (track->count)
			advance_until(line, NULL);
		ske_track_decide(line, track, track->count);
		return;
	}
	make_room_in_track(line, track, NULL);
	output = ske_node_add(line, io);
	ske_track_insert(track, output);
	if (type != SKE_IO_ANSWER)
		return;
	track->answered_ns = output->ns;
	track->answered_seq = output->seq;
	track->tried_ns = 0;
	ske_list_remove(&track->list);
	ske_list_append(&line->answered, &track->list);
}

/* Free memory by deciding the oldest track. Returns false if there is none. */
static bool evict_track(struct ske_linker *linker)
{
	struct ske_node *first = NULL;
	struct ske_timeline *line;
	struct ske_track *track;

	for (line = linker->lines; line < linker->lines + SKE_TIMELINES; line++) {
		struct ske_node *node;

		if (!line->tgid || ske_list_empty(&line->nodes))
			continue;
		node = container_of(line->nodes.next, struct ske_node, list);
		if (!first || node->ns < first->ns)
			first = node;
	}
	if (!first)
		return false;
	line = first->line;
	track = ske_node_track(first);
	if (line->cursor && (!track || track->count)) {
		advance_until(line, NULL);
		return true;
	}
	linker->stitcher->counters[SKE_CAPPED_LINKS] += track->count && !track->answered_ns;
	ske_track_decide(line, track, track->count);
	return true;
}

static void decide_all(struct ske_timeline *line)
{
	struct ske_list *lists[] = { &line->answered, &line->open, &line->unowned };
	u32 i;

	advance_until(line, NULL);
	for (i = 0; i < ARRAY_SIZE(lists); i++) {
		while (!ske_list_empty(lists[i]) && may_post(line->linker)) {
			struct ske_track *track = ske_track_of(lists[i]->next);

			if (lists[i] != &line->answered || !ske_track_try_deciding(line, track))
				ske_track_decide(line, track, track->count);
			cond_resched();
		}
	}
}

/* The slice of a call or an answer waits for a verdict, so it gets one at once. */
static void drop_report(struct ske_linker *linker, const struct ske_io *io)
{
	struct ske_verdict verdict = { .sketch = io->sketch, .slice = io->slice };

	linker->stitcher->counters[SKE_CAPPED_LINKS]++;
	linker->lost_ns = io->ns;
	if (io->header.flags == SKE_IO_CALL || io->header.flags == SKE_IO_ANSWER)
		ske_verdict_post(linker->stitcher, verdict, SKETCH_SLICE_GUESSED);
}

static void take_report(struct ske_linker *linker, const struct ske_io *io)
{
	struct ske_timeline *line = NULL;
	u32 type = io->header.flags;

	/* A late request and its answer need two nodes. Keep a few tracks free for the search. */
	while ((linker->nr_free_nodes < 2 || linker->nr_free_tracks < linker->nr_tracks / 16) &&
	       evict_track(linker))
		;
	if (linker->nr_free_tracks)
		line = ske_timeline_get(linker, io);
	if (!line) {
		drop_report(linker, io);
		return;
	}
	line->reported_ns = io->ns;
	if (type == SKE_IO_REQUEST)
		ske_track_add(line, ske_node_add(line, io));
	else if (type == SKE_IO_RESULT)
		take_result(line, io);
	else if (type <= SKE_IO_OVERLAP)
		take_call(line, io);
	else if (type == SKE_IO_LAST)
		decide_all(line);
	else
		take_own_output(line, io);
}

static bool awaits_result(const struct ske_track *track)
{
	const struct ske_node *last = track->count ? track->outputs[track->count - 1] : NULL;

	return last && ske_node_is_call(last) && last->type != SKE_IO_OVERLAP && !last->result;
}

/* @now is the cursor's time. With no open request or unlinked call, waiting brings no evidence. */
static void decide_answered(struct ske_timeline *line, u64 now)
{
	bool is_idle = !line->cursor && (ske_list_empty(&line->open) || !line->unseen_ns);
	u32 behind = line->cursor ? (line->last_seq - line->cursor->seq) / 2 : 0;
	struct ske_list *node, *next;

	for (node = line->answered.next; node != &line->answered && may_post(line->linker);
	     node = next) {
		struct ske_track *track = ske_track_of(node);
		u64 age = ske_elapsed(track->answered_ns, now);
		bool is_crowded = is_past(line, track->answered_seq, behind + LAST_TRY);
		bool is_last_try = is_idle || is_crowded || age >= LAST_TRY_NS;

		next = node->next;
		if (!is_idle && age < FIRST_TRY_NS &&
		    !is_past(line, track->answered_seq, behind + FIRST_TRY))
			break;
		/* A call made after the first piece of a reply may lead to another piece. */
		if (awaits_result(track) && age < line->linker->stitcher->config.max_age_ns)
			continue;
		if (!is_last_try && (ske_elapsed(track->tried_ns, now) < RETRY_NS ||
				     !ske_linker_may_search(line->linker)))
			continue;
		track->tried_ns = now;
		if (!ske_track_try_deciding(line, track) && is_last_try)
			ske_track_decide(line, track, track->count);
		cond_resched();
	}
}

/* No request will claim the calls once all earlier requests are decided, or after a timeout. */
static bool is_unclaimable(const struct ske_timeline *line, const struct ske_track *track, u64 now)
{
	const struct ske_node *call = track->outputs[track->count - 1];
	u64 age = ske_elapsed(call->result ? call->result->ns : call->ns, now);

	if (awaits_result(track))
		return age >= line->linker->stitcher->config.max_age_ns;
	if (age >= LAST_TRY_NS || is_past(line, call->seq, LOOK_AHEAD + LAST_TRY))
		return true;
	if (!ske_list_empty(&line->answered) || call->ns <= line->began_ns + FIRST_TRY_NS)
		return false;
	return ske_list_empty(&line->open) ||
	       ske_node_precedes(call, ske_track_of(line->open.next)->request);
}

static void decide_unowned(struct ske_timeline *line, u64 now)
{
	struct ske_list *node = line->unowned.next;

	while (node != &line->unowned && may_post(line->linker)) {
		struct ske_track *track = ske_track_of(node);

		node = node->next;
		if (!track->count || is_unclaimable(line, track, now))
			ske_track_decide(line, track, track->count);
	}
}

static int by_time(const void *a, const void *b)
{
	u64 left = ((const struct ske_io *)a)->ns, right = ((const struct ske_io *)b)->ns;

	return left < right ? -1 : left > right;
}

/* Process the oldest @count staged reports. They are ordered per CPU only, so sort them first. */
static void take_staged(struct ske_linker *linker, u32 count)
{
	u32 i;

	for (i = 1; i < linker->nr_staged && linker->staged[i - 1].ns <= linker->staged[i].ns; i++)
		;
	if (i < linker->nr_staged)
		ske_sort(linker->staged, linker->nr_staged, sizeof(*linker->staged), by_time);
	for (i = 0; i < count; i++) {
		take_report(linker, &linker->staged[i]);
		ske_cond_resched(i);
	}
	linker->nr_staged -= count;
	memmove(linker->staged, linker->staged + count,
		linker->nr_staged * sizeof(*linker->staged));
}

static void renew_allowance(struct ske_linker *linker)
{
	u64 now = linker->stitcher->now;
	u64 earned = min(ske_elapsed(linker->allowed_ns, now), SAVING_NS);

	linker->allowed_ns = now;
	linker->allowance = min(linker->allowance + earned / NS_PER_WORK,
				linker->work + SAVING_NS / NS_PER_WORK);
}

void ske_linker_add(struct ske_linker *linker, const struct ske_io *io)
{
	if (linker->nr_staged == SKE_STAGED_REPORTS)
		take_staged(linker, SKE_STAGED_REPORTS / 2);
	linker->staged[linker->nr_staged++] = *io;
}

bool ske_linker_is_crowded(const struct ske_linker *linker)
{
	return linker->nr_staged > SKE_STAGED_REPORTS / 2;
}

/* Post the verdicts that are due, or @all of them once tracing stops. A full inbox delays them. */
void ske_linker_decide(struct ske_linker *linker, bool all)
{
	u64 now = linker->stitcher->now;
	struct ske_timeline *line;

	renew_allowance(linker);
	take_staged(linker, linker->nr_staged);
	if (linker->nr_free_nodes == linker->nr_nodes &&
	    linker->nr_free_tracks == linker->nr_tracks)
		return;
	for (line = linker->lines; line < linker->lines + SKE_TIMELINES; line++) {
		if (!line->tgid)
			continue;
		advance_while_ready(line, now);
		/* A service that is killed, or whose reporting expires, sends no last report. */
		if (all || ske_elapsed(line->reported_ns, now) >= SKE_REPORTING_NS)
			decide_all(line);
		decide_answered(line, line->cursor ? line->cursor->ns : now);
		decide_unowned(line, line->cursor ? line->cursor->ns : now);
	}
}
