// SPDX-License-Identifier: GPL-2.0
/*
 * Weighs and counts a loop's habits, by the kind of an input, and then by the path that
 * led to it.
 */
#include "habits.h"

static enum sk_input_kind kind_of(const struct sk_node *input)
{
	const struct sk_track *track = sk_node_track(input);
	u32 i;

	if (input->type == SK_IO_REQUEST)
		return SK_REQUEST;
	for (i = 0; track && input->call && i < track->count; i++) {
		const struct sk_node *call = track->outputs[i];

		if (sk_node_is_call(call) && call->run == input->call->run &&
		    call->type != SK_IO_OVERLAP &&
		    (!call->result || sk_node_precedes(input, call->result)))
			return SK_EARLY_RESULT;
	}
	return SK_LAST_RESULT;
}

/* In the turn that follows so many @polls of its thread. */
struct sk_cue sk_cue_of(const struct sk_node *input, u16 polls)
{
	return (struct sk_cue) {
		.path = input->type == SK_IO_RESULT && input->call ? input->call->path : 0,
		.turns = polls - input->polls,
		.kind = kind_of(input),
	};
}

static u64 whole_cue(struct sk_cue cue)
{
	return (u64)cue.path << 16 | 1 << 15 | cue.kind << 8 | cue.turns;
}

static noinline u32 estimate_acting(const struct walk *w, struct sk_cue cue, bool acts)
{
	u32 acting = cue.kind == SK_EARLY_RESULT ? ONE_IN(128) : ONE_IN(2);
	u32 prior = acts ? acting : CERTAIN - acting;
	u32 odds = estimate(w, ACTING, cue.kind << 8 | cue.turns, acts, prior);

	return hedged_cost(estimate(w, ACTING, whole_cue(cue), acts, odds), prior, 16);
}

/* Whether the loop @acts on the input in this turn. */
u32 sk_habit_weigh_acting(const struct walk *w, struct sk_cue cue, bool acts)
{
	return memoized(w, ACTING, whole_cue(cue) * 2 + acts, estimate_acting(w, cue, acts));
}

static noinline u32 estimate_next(const struct walk *w, struct sk_cue cue, u64 run, u32 symbol)
{
	u32 prior = !run ? ONE_IN(3) : symbol == END ? ONE_IN(2) : ONE_IN(4);
	u32 odds = estimate(w, RUN, run ^ cue.kind, symbol, prior);

	return hedged_cost(estimate(w, RUN, run ^ whole_cue(cue), symbol, odds), prior, 32);
}

/* That @symbol follows @run. */
u32 sk_habit_weigh_next(const struct walk *w, struct sk_cue cue, u64 run, u32 symbol)
{
	return memoized(w, RUN, sk_mix(run ^ whole_cue(cue), symbol),
			estimate_next(w, cue, run, symbol));
}

/* The loop has sent @length @outputs for the input, or none. Returns their run. */
u64 sk_habit_count_run(const struct walk *w, struct sk_cue cue, struct sk_node *const *outputs,
		       u32 length)
{
	u64 run = 0;
	u32 i;

	sk_habit_weigh_acting(w, cue, length);
	for (i = 0; i < length; i++) {
		sk_habit_weigh_next(w, cue, run, symbol_of(outputs[i]));
		run = sk_node_is_call(outputs[i]) ? sk_run_extend(run, outputs[i]) : 0;
	}
	if (run)
		sk_habit_weigh_next(w, cue, run, END);
	return run;
}

/*
 * Count its runs again, as sure, if the alignments alone have led from its request to
 * its answer.
 */
void sk_habit_count_track(struct sk_timeline *line, const struct sk_track *track)
{
	struct walk w = { line, SURE_WEIGHT };
	struct sk_cue cue = { .kind = SK_REQUEST };
	u32 first, end;

	for (first = 0; first < track->count; first++)
		if (!track->outputs[first]->is_in_order || track->is_exchanged)
			return;
	for (first = 0; first < track->count; first = end) {
		const struct sk_node *output = track->outputs[first];

		for (end = first; end < track->count && track->outputs[end]->run == output->run;
		     end++)
			;
		for (; cue.turns < output->turns; cue.turns++)
			sk_habit_count_run(&w, cue, NULL, 0);
		sk_habit_count_run(&w, cue, track->outputs + first, end - first);
		cue = (struct sk_cue){ .path = output->path, .kind = SK_LAST_RESULT };
	}
}
