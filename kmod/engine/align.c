// SPDX-License-Identifier: GPL-2.0
/*
 * Links the calls of an event loop by their order. Most loops act on their inputs
 * (requests and call results) in the order in which they read them. So the outputs
 * (calls and answers) of one iteration, between two polls, are aligned with the inputs
 * that the loop has not acted on yet. Each input gets a run of consecutive outputs, or
 * is left for a later iteration.
 *
 * The cheapest alignment is found by dynamic programming with a beam, using the costs
 * of loop_model.c. Answers check the result, since an answer must follow from an input
 * of its own request.
 */
#include "loop_model.h"

#define MAX_RUN		12
#define SCAN_STEPS	1024
/* Drop alignments that cost this much more than the best. */
#define BEAM		(32 * SKE_BIT)
/* The expected future cost of an output not yet aligned, and of a postponed input. */
#define LATER_OUTPUT	(3 * SKE_BIT)
#define LATER_INPUT	(2 * SKE_BIT)
/* The cost of an output that follows from none of the inputs. */
#define LEFT_OUT	(14 * SKE_BIT)
/*
 * The cost of an output that follows from another request's input. An earlier link may
 * be wrong, so the cost is lower if swapping two tracks repairs it.
 */
#define MISMATCH	(5 * SKE_BIT)
#define MENDED_MISMATCH	(2 * SKE_BIT)
#define UNREACHED	(~0U)
#define NO_INPUT	0xff

/* Collect the iteration's outputs, starting with @first. Returns false if they do not all fit. */
static bool find_outputs(struct ske_alignment *a, struct ske_node *first)
{
	struct ske_node *node = first;
	u32 steps = SCAN_STEPS;

	for (a->nr_outputs = 0; node && steps--; node = ske_node_step(node, true)) {
		if (node->tid != first->tid)
			continue;
		if (node->polls != first->polls)
			break;
		if (ske_node_is_input(node) || !node->is_of_loop)
			continue;
		if (a->nr_outputs == SKE_ALIGNED_OUTPUTS)
			return false;
		a->outputs[a->nr_outputs++] = node;
	}
	return true;
}

static void find_inputs(struct ske_alignment *a)
{
	struct ske_node *first = a->outputs[0], *node = first, *next;
	u32 steps = SCAN_STEPS;

	for (; steps && (next = ske_node_step(node, false)); steps--, node = next)
		if (next->tid == first->tid &&
		    (u16)(first->polls - next->polls) >= SKE_MAX_ITERATIONS)
			break;
	first->line->linker->work += (SCAN_STEPS - steps) / 16;
	for (a->nr_inputs = 0;
	     node != a->outputs[a->nr_outputs - 1] && a->nr_inputs < SKE_ALIGNED_INPUTS;
	     node = ske_node_step(node, true))
		if (ske_node_is_input(node) && node->tid == first->tid && !node->is_aligned &&
		    (u16)(first->polls - node->polls) >= node->iterations)
			a->inputs[a->nr_inputs++] = node;
}

/* Could the calls of @other belong to @track? Both requests must have been open at the time. */
static bool may_swap(const struct ske_track *track, const struct ske_track *other)
{
	return other && other->request && other->count &&
	       ske_node_precedes(track->request, other->outputs[0]) &&
	       (u16)(other->outputs[0]->polls - track->request->polls) < SKE_MAX_ITERATIONS;
}

static void offer(struct ske_alignment *a, u32 inputs, u32 outputs, u32 cost, u8 run)
{
	if (cost >= a->costs[inputs][outputs])
		return;
	a->costs[inputs][outputs] = cost;
	a->runs[inputs][outputs] = run;
}

/* Try each run that starts at output @j as the response to input @i. An answer is a run of one. */
static void offer_runs(const struct walk *w, struct ske_alignment *a,
		       struct ske_input_traits traits, u32 i, u32 j)
{
	const struct ske_track *track = ske_node_track(a->inputs[i]);
	const struct ske_track *answered = a->outputs[j]->track;
	u32 cost = a->costs[i][j] + ske_loop_score_acting(w, traits, true), end;
	u64 run = 0;

	if (!ske_node_is_call(a->outputs[j]) && (answered == track || traits.kind != SKE_REQUEST)) {
		if (answered != track)
			cost += may_swap(answered, track) ? MENDED_MISMATCH : MISMATCH;
		offer(a, i + 1, j + 1, cost + ske_loop_score_next(w, traits, 0, ANSWER), 1);
	}
	for (end = j; end < min(j + MAX_RUN, a->nr_outputs) && ske_node_is_call(a->outputs[end]);
	     end++) {
		const struct ske_node *call = a->outputs[end];

		cost += ske_loop_score_next(w, traits, run, call->port);
		/* A request's track is certain, but a result's track was inferred. */
		if (track && !ske_track_may_own(track, call))
			cost += traits.kind == SKE_REQUEST ? 3 * MISMATCH : MISMATCH;
		run = ske_run_extend(run, call);
		offer(a, i + 1, end + 1, cost + ske_loop_score_next(w, traits, run, END),
		      end + 1 - j);
		w->line->linker->work++;
	}
}

static u32 projected_cost(const struct ske_alignment *a, u32 i, u32 j)
{
	return a->costs[i][j] == UNREACHED ? UNREACHED :
					     a->costs[i][j] + (a->nr_outputs - j) * LATER_OUTPUT;
}

static void leave_out(struct ske_alignment *a, u32 i, u32 j)
{
	if (j < a->nr_outputs && a->costs[i][j] != UNREACHED)
		offer(a, i, j + 1, a->costs[i][j] + LEFT_OUT, NO_INPUT);
}

/*
 * costs[i][j] is the lowest cost of aligning the first i inputs with the first j
 * outputs. The last cell is always reachable.
 */
static void fill_table(const struct walk *w, struct ske_alignment *a)
{
	u32 i, j;

	for (i = 0; i <= a->nr_inputs; i++)
		memset(a->costs[i], 0xff, (a->nr_outputs + 1) * sizeof(a->costs[i][0]));
	a->costs[0][0] = 0;
	for (i = 0; i < a->nr_inputs; i++) {
		struct ske_input_traits traits =
			ske_input_traits_of(a->inputs[i], a->outputs[0]->polls);
		u32 leaving = ske_loop_score_acting(w, traits, false) +
			      (traits.kind == SKE_EARLY_RESULT ? 0 : LATER_INPUT);
		u32 best = UNREACHED;

		for (j = 0; j <= a->nr_outputs; j++)
			best = min(best, projected_cost(a, i, j));
		for (j = 0; j <= a->nr_outputs; j++) {
			if (projected_cost(a, i, j) > best + BEAM)
				continue;
			leave_out(a, i, j);
			offer(a, i + 1, j, a->costs[i][j] + leaving, 0);
			if (j < a->nr_outputs && ske_node_precedes(a->inputs[i], a->outputs[j]))
				offer_runs(w, a, traits, i, j);
		}
	}
	for (j = 0; j < a->nr_outputs; j++)
		leave_out(a, i, j);
}

/* A misplaced boundary makes both adjacent runs wrong, even if the other run's answer fits. */
static void mark_neighbours_uncertain(const struct ske_track *track)
{
	u32 i;

	for (i = 0; i < 2U * track->count; i++) {
		const struct ske_node *call = track->outputs[i / 2];
		const struct ske_node *next = ske_node_step(call, i % 2);

		if (!ske_node_is_call(call) || !next || !ske_node_is_call(next) || !next->track ||
		    next->track == track)
			continue;
		next->track->is_exchanged = true;
		next->track->is_uncertain = true;
	}
}

/*
 * The alignment derives @answer from an input of @track. Check that against the
 * answer's own track.
 */
static void check_answer(const struct ske_node *answer, struct ske_track *track)
{
	if (answer->is_in_order) {
		ske_loop_count_track(answer->line, track);
		return;
	}
	mark_neighbours_uncertain(answer->track);
	if (track != answer->track && may_swap(answer->track, track))
		ske_search_swap(answer->line, answer->track, track);
}

/* Record that the loop sent @length @outputs, maybe none, for @input in iteration @polls. */
static void take_run(struct ske_node *input, struct ske_node **outputs, u32 length, u16 polls)
{
	struct ske_track *track = ske_node_track(input);
	struct ske_input_traits traits = ske_input_traits_of(input, polls);
	u64 run = ske_loop_count_run(&(struct walk){ input->line, UNCERTAIN_WEIGHT }, traits,
				     outputs, length);
	u32 i;

	input->is_aligned = length;
	input->iterations = traits.iterations + 1;
	for (i = 0; i < length; i++) {
		struct ske_node *output = outputs[i];

		output->path = ske_mix(traits.path, run) >> 32;
		output->run = outputs[0]->seq;
		output->iterations = traits.iterations;
		if (!output->track && track && track->count < SKE_TRACK_OUTPUTS &&
		    ske_track_may_own(track, output))
			ske_track_insert(track, output);
		output->is_in_order =
			track && output->track == track && traits.kind != SKE_EARLY_RESULT;
	}
	if (length && track)
		ske_track_score(input->line, track);
	if (length && !ske_node_is_call(outputs[0]))
		check_answer(outputs[0], track);
}

/* Assign tracks to the calls of one iteration, from @output on. Some calls may get none. */
void ske_iteration_align(struct ske_node *output)
{
	struct ske_alignment *a = &output->line->linker->alignment;
	bool is_whole = find_outputs(a, output);
	u32 end = a->nr_outputs, i, j, length;

	find_inputs(a);
	fill_table(&(struct walk){ output->line, 0 }, a);
	for (i = a->nr_inputs, j = 0; !is_whole && j < a->nr_inputs; j++)
		if (a->costs[j][end] < a->costs[i][end])
			i = j;
	for (j = end; i || j; j -= length) {
		bool has_input = a->runs[i][j] != NO_INPUT;

		length = has_input ? a->runs[i--][j] : 1;
		/* If the iteration did not fit, its second half is aligned again later. */
		if (!is_whole && j - length >= SKE_ALIGNED_OUTPUTS / 2)
			end = j - length;
		else if (has_input)
			take_run(a->inputs[i], a->outputs + j - length, length, output->polls);
	}
	while (end--)
		a->outputs[end]->is_aligned = true;
	ske_timeline_note_update(output->line, a->nr_outputs);
}
