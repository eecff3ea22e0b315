// SPDX-License-Identifier: GPL-2.0
/*
 * The model that align.c uses for an event loop. It learns two things about each input:
 * after how many iterations the loop acts on it, and which run of outputs the loop then
 * sends. Estimates start from a prior, and are refined by the kind of input and then by
 * the calls that led to it.
 */
#include "loop_model.h"

static enum ske_input_kind kind_of(const struct ske_node *input)
{
	const struct ske_track *track = ske_node_track(input);
	u32 i;

	if (input->type == SKE_IO_REQUEST)
		return SKE_REQUEST;
	for (i = 0; track && input->call && i < track->count; i++) {
		const struct ske_node *call = track->outputs[i];

		if (ske_node_is_call(call) && call->run == input->call->run &&
		    call->type != SKE_IO_OVERLAP &&
		    (!call->result || ske_node_precedes(input, call->result)))
			return SKE_EARLY_RESULT;
	}
	return SKE_LAST_RESULT;
}

/* @polls identifies the iteration. */
struct ske_input_traits ske_input_traits_of(const struct ske_node *input, u16 polls)
{
	return (struct ske_input_traits) {
		.path = input->type == SKE_IO_RESULT && input->call ? input->call->path : 0,
		.iterations = polls - input->polls,
		.kind = kind_of(input),
	};
}

static u64 traits_key(struct ske_input_traits traits)
{
	return (u64)traits.path << 16 | 1 << 15 | traits.kind << 8 | traits.iterations;
}

static noinline u32 estimate_acting(const struct walk *w, struct ske_input_traits traits, bool acts)
{
	u32 acting = traits.kind == SKE_EARLY_RESULT ? ONE_IN(128) : ONE_IN(2);
	u32 prior = acts ? acting : CERTAIN - acting;
	u32 prob = estimate(w, ACTING, traits.kind << 8 | traits.iterations, acts, prior);

	return smoothed_cost(estimate(w, ACTING, traits_key(traits), acts, prob), prior, 16);
}

/* The cost of the loop acting, or not, on the input in this iteration. */
u32 ske_loop_score_acting(const struct walk *w, struct ske_input_traits traits, bool acts)
{
	return memoized(w, ACTING, traits_key(traits) * 2 + acts, estimate_acting(w, traits, acts));
}

static noinline u32 estimate_next(const struct walk *w, struct ske_input_traits traits, u64 run,
				  u32 symbol)
{
	u32 prior = !run ? ONE_IN(3) : symbol == END ? ONE_IN(2) : ONE_IN(4);
	u32 prob = estimate(w, RUN, run ^ traits.kind, symbol, prior);

	return smoothed_cost(estimate(w, RUN, run ^ traits_key(traits), symbol, prob), prior, 32);
}

/* The cost of @symbol following @run. */
u32 ske_loop_score_next(const struct walk *w, struct ske_input_traits traits, u64 run, u32 symbol)
{
	return memoized(w, RUN, ske_mix(run ^ traits_key(traits), symbol),
			estimate_next(w, traits, run, symbol));
}

/* Learn that the loop sent @length @outputs, maybe none, for an input. Returns the run's hash. */
u64 ske_loop_count_run(const struct walk *w, struct ske_input_traits traits,
		       struct ske_node *const *outputs, u32 length)
{
	u64 run = 0;
	u32 i;

	ske_loop_score_acting(w, traits, length);
	for (i = 0; i < length; i++) {
		ske_loop_score_next(w, traits, run, symbol_of(outputs[i]));
		run = ske_node_is_call(outputs[i]) ? ske_run_extend(run, outputs[i]) : 0;
	}
	if (run)
		ske_loop_score_next(w, traits, run, END);
	return run;
}

/* If alignment alone led from the request to its answer, learn the track's runs at full weight. */
void ske_loop_count_track(struct ske_timeline *line, const struct ske_track *track)
{
	struct walk w = { line, SURE_WEIGHT };
	struct ske_input_traits traits = { .kind = SKE_REQUEST };
	u32 first, end;

	for (first = 0; first < track->count; first++)
		if (!track->outputs[first]->is_in_order || track->is_exchanged)
			return;
	for (first = 0; first < track->count; first = end) {
		const struct ske_node *output = track->outputs[first];

		for (end = first; end < track->count && track->outputs[end]->run == output->run;
		     end++)
			;
		for (; traits.iterations < output->iterations; traits.iterations++)
			ske_loop_count_run(&w, traits, NULL, 0);
		ske_loop_count_run(&w, traits, track->outputs + first, end - first);
		traits = (struct ske_input_traits){ .path = output->path, .kind = SKE_LAST_RESULT };
	}
}
