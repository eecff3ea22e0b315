// SPDX-License-Identifier: GPL-2.0
/*
 * How likely a track is. Each output has four traits: what it is, after the outputs before it; how
 * it is tied to the input that caused it; how many inputs came between the two; and whether it
 * keeps the order of the causes. Their odds start from priors, and then follow the tracks that the
 * service has had. One walk over a track both weighs and counts.
 */
#include "probability.h"

/* The counts halve after this many outputs, so that they follow a change. */
#define HALF_LIFE	8192
/* After this many outputs, only the last is a guide to the next. */
#define HISTORY		8
/* Of a track's inputs, the latest few may be an output's cause. */
#define CAUSES		3
#define MAX_LAG		5U
/* Distances come in buckets, each twice as wide as the last. */
#define DISTANCES	8U

/*
 * The costs of what nothing explains: a call, an answer, a wake-up, and a request that
 * stands still.
 */
#define CAUSELESS_CALL		(16 * SKE_BIT)
#define CAUSELESS_ANSWER	(28 * SKE_BIT)
#define CAUSELESS_JOIN		(6 * SKE_BIT)
#define STALL			(12 * SKE_BIT)
/* Calls that have no track yet may lead to an answer. This is what they are expected to cost. */
#define UNSEEN_CALLS		(6 * SKE_BIT)
/* Calls that are in flight together mostly have one cause. */
#define SECOND_CAUSE		(3 * SKE_BIT)

/* How an output is tied to an input. The first three are traces. */
enum relation {
	REL_GOROUTINE,		/* the goroutine that read the request makes the call */
	REL_LATEST,		/* it is the last that the thread read */
	REL_WOKEN,		/* the thread was last woken by one that had read it */
	REL_ENDS_BATCH,		/* the last that it read, but straight after another */
	REL_POLLED,		/* the last that it read, but it has polled since */
	REL_OVERTAKEN,		/* the last that it read, but another thread has woken it since */
	REL_NONE,		/* another thread read it */
	REL_EARLIER,		/* the thread has read others since. Add the polls. */
	RELATIONS = REL_EARLIER + MAX_LAG + 1
};

enum nearness { OTHER_THREAD, OTHER_ITERATION, SAME_ITERATION };

static __always_inline enum relation relation_of(const struct ske_node *input,
						 const struct ske_node *output)
{
	u32 lag = (u16)(output->polls - input->polls);

	if (output->is_seen)
		return REL_GOROUTINE;
	if (output->tid != input->tid)
		return output->input == input->slice ? REL_WOKEN : REL_NONE;
	if (output->input == input->slice)
		return lag ? REL_POLLED : input->ends_batch ? REL_ENDS_BATCH : REL_LATEST;
	return output->read == input->slice ? REL_OVERTAKEN : REL_EARLIER + min(lag, MAX_LAG);
}

bool ske_link_is_direct(const struct ske_node *input, const struct ske_node *output)
{
	return relation_of(input, output) <= REL_WOKEN;
}

static __always_inline u32 distance_of(u32 from, u32 to)
{
	return min((u32)fls64((u64)max((s32)(to - from), 0) + 1) - 1, DISTANCES - 1);
}

static u32 distance_prior(u32 distance)
{
	return CERTAIN / (distance + 2) / (distance + 1);
}

/* A link's traits, packed to be a memo's question. */
union link_traits {
	struct {
		u8 relation, distance, age;
		bool from_result, to_call;
	};
	u64 word;
};

static const u32 relation_priors[RELATIONS] = {
	[REL_GOROUTINE] = ONE_IN(2), [REL_LATEST] = ONE_IN(2), [REL_WOKEN] = ONE_IN(2),
	[REL_ENDS_BATCH ... REL_NONE] = ONE_IN(16),
	[REL_EARLIER] = ONE_IN(8), ONE_IN(8), ONE_IN(12), ONE_IN(16), ONE_IN(64), ONE_IN(128),
};

static noinline u32 score_traits(const struct walk *w, union link_traits link, u64 position)
{
	u32 prob = estimate(w, RELATION, 0, link.relation, relation_priors[link.relation]), cost;

	prob = estimate(w, RELATION, 1 + link.from_result * 2 + link.to_call, link.relation, prob);
	if (position)
		prob = estimate(w, RELATION, position, link.relation, prob);
	cost = smoothed_cost(prob, relation_priors[link.relation], 2);
	if (link.relation == REL_GOROUTINE)
		return cost;
	cost += cost_of(estimate(w, AGE, link.to_call, link.age, CERTAIN >> 3 * link.age));
	/*
	 * Distances are counted only to know how far to look. Those of sure tracks are
	 * too short.
	 */
	estimate(w, DISTANCE, 0, link.distance, 0);
	return cost +
	       cost_of(link.relation <= REL_POLLED ? distance_prior(link.distance) :
						     ONE_IN(DISTANCES)) +
	       link.distance * SKE_BIT / 2;
}

/* @input is the track's latest but @age. @position says what @output is, and where in the track. */
static __always_inline u32 score_link(const struct walk *w, const struct ske_node *input,
				      const struct ske_node *output, u32 age, u64 position)
{
	union link_traits link = { .word = 0 };

	link.relation = relation_of(input, output);
	link.distance = distance_of(input->number, output->number);
	link.age = age;
	link.from_result = input->type == SKE_IO_RESULT;
	link.to_call = ske_node_is_call(output);
	return memoized(w, RELATION, link.word ^ position, score_traits(w, link, position));
}

/* A track's state at some place. */
struct state {
	const struct ske_node *inputs[CAUSES];	/* the latest first */
	u32 nr_inputs;
	bool awaits;				/* some call has no result yet */
};

static void add_input(struct state *state, const struct ske_node *input)
{
	u32 i = min(state->nr_inputs, CAUSES - 1U);

	if (state->nr_inputs == CAUSES && ske_node_precedes(input, state->inputs[i]))
		return;
	for (; i && ske_node_precedes(state->inputs[i - 1], input); i--)
		state->inputs[i] = state->inputs[i - 1];
	state->inputs[i] = input;
	state->nr_inputs += state->nr_inputs < CAUSES;
}

/* Just before @output; or without one, at the end. */
static __always_inline void find_state(const struct ske_track *track, const struct ske_node *output,
				       struct state *state)
{
	u32 i;

	state->nr_inputs = track->origin && (!output || ske_node_precedes(track->origin, output));
	state->inputs[0] = track->origin;
	state->awaits = false;
	for (i = 0; i < track->count && (!output || ske_node_precedes(track->outputs[i], output));
	     i++) {
		const struct ske_node *call = track->outputs[i];

		if (!ske_node_is_call(call))
			continue;
		if (call->result && (!output || ske_node_precedes(call->result, output)))
			add_input(state, call->result);
		else
			state->awaits = true;
	}
}

/* The cheapest link to @output, from the input that is left in @cause, or from none. */
static u32 score_cause(const struct walk *w, const struct ske_track *track,
		       const struct state *state, const struct ske_node *output, u64 position,
		       const struct ske_node **cause)
{
	u32 best = ske_node_is_call(output) ? CAUSELESS_CALL : CAUSELESS_ANSWER, chosen = CAUSES, i;
	struct walk trial = { w->line, 0 };

	/* However many results there have been, the goroutine is still the request's. */
	if (output->is_seen) {
		*cause = state->nr_inputs ? state->inputs[0] : track->request;
		return score_link(w, track->request, output, 0, 0);
	}
	for (i = 0; i < state->nr_inputs; i++) {
		u32 cost = score_link(&trial, state->inputs[i], output, i, position);

		if (cost < best) {
			best = cost;
			chosen = i;
		}
	}
	*cause = chosen < CAUSES ? state->inputs[chosen] : NULL;
	if (w->weight && *cause)
		score_link(w, *cause, output, chosen, position);
	return best;
}

/* A first look: how well would @output be tied to what @track had read by then? */
u32 ske_link_score(const struct ske_track *track, const struct ske_node *output)
{
	const struct ske_node *cause;
	struct state state;

	find_state(track, output, &state);
	output->line->linker->work++;
	return score_cause(&(struct walk){ output->line, 0 }, track, &state, output, 0, &cause);
}

/* What has gone before an output. */
struct history {
	u64 all;		/* in any order */
	u32 last, length;
};

static noinline u32 estimate_symbol(const struct walk *w, const struct history *h, u32 symbol,
				    bool awaits)
{
	u32 prior = symbol == ANSWER ? ONE_IN(3) : ONE_IN(4), prob;

	/*
	 * A request seldom answers ahead of a result, and one that makes calls itself
	 * seldom has help.
	 */
	if (awaits)
		prior /= symbol == ANSWER ? 1024 : 8;
	if (symbol != ANSWER && (h->last == ANSWER || h->last == START_CALLING_ITSELF))
		prior /= 256;
	prob = estimate(w, SYMBOL, h->last, symbol * 2 + awaits, prior);
	if (h->length < HISTORY)
		prob = estimate(w, SYMBOL, h->all, symbol * 2 + awaits, prob);
	return smoothed_cost(prob, prior, 8);
}

static __always_inline u32 score_symbol(const struct walk *w, const struct history *h, u32 symbol,
					bool awaits)
{
	u64 question =
		(h->length < HISTORY ? h->all : 0) ^ ((u64)h->last << 32 | symbol << 1 | awaits);

	return memoized(w, SYMBOL, question, estimate_symbol(w, h, symbol, awaits));
}

/* The odds that an output lies at least @distance from its cause. */
static u32 tail_probability(const struct walk *w, u32 distance)
{
	u32 prob = 0;

	for (; distance < DISTANCES; distance++)
		prob += estimate(w, DISTANCE, 0, distance, distance_prior(distance));
	return prob;
}

/* A request that awaits nothing goes on soon. This is how unlikely it is that it has not yet. */
static u32 score_stall(const struct walk *w, const struct ske_track *track)
{
	const struct ske_timeline *line = w->line;
	struct state state;
	u32 distance;

	find_state(track, NULL, &state);
	if (w->weight || track->answered_ns || state.awaits || !state.nr_inputs)
		return 0;
	distance = distance_of(state.inputs[0]->number,
			       line->cursor ? line->cursor->number : line->inputs);
	if (!distance)
		return 0;
	return memoized(w, DISTANCE, distance,
			min(cost_of(tail_probability(w, distance)), STALL + 0U));
}

/* Was the thread that woke the request's own at work on one of that request's results? */
static u32 score_join(const struct walk *w, const struct ske_track *track,
		      const struct ske_node *join)
{
	bool is_own = false;
	u32 i;

	for (i = 0; i < track->count; i++) {
		const struct ske_node *result =
			ske_node_is_call(track->outputs[i]) ? track->outputs[i]->result : NULL;

		is_own |= result && (result->slice == join->input || result->slice == join->read);
	}
	return memoized(w, JOIN, is_own,
			cost_of(estimate(w, JOIN, 0, is_own, ONE_IN(2))) +
				(is_own ? 0 : CAUSELESS_JOIN));
}

/* Some servers are called by timers, and others only for requests. */
static u32 score_owning(const struct walk *w, const struct ske_node *call)
{
	bool is_owned = call->cause;

	return memoized(w, OWNING, call->port * 2 + is_owned,
			cost_of(estimate(w, OWNING, call->port, is_owned,
					 is_owned ? CERTAIN : ONE_IN(16))));
}

static u32 walk_outputs(const struct walk *w, struct ske_track *track, u32 outputs)
{
	u32 start = track->calls_itself ? START_CALLING_ITSELF : START;
	u32 cost = 0, step, later, symbol, i;
	struct history h = { start, start, track->origin == track->request ? 0 : HISTORY };
	const struct ske_node *last_cause = NULL;
	struct state state;

	w->line->linker->work += outputs;
	for (i = 0; i < outputs; i++) {
		struct ske_node *output = track->outputs[i];

		if (output->type == SKE_IO_JOIN) {
			cost += score_join(w, track, output);
			continue;
		}
		symbol = symbol_of(output);
		find_state(track, output, &state);
		output->cost = score_cause(w, track, &state, output,
					   ske_mix(h.length < HISTORY ? h.all : h.last, symbol),
					   &output->cause);
		step = output->cost + score_symbol(w, &h, symbol, state.awaits);
		if (symbol != ANSWER) {
			step += score_owning(w, output) +
				(state.awaits && output->cause != last_cause ? SECOND_CAUSE : 0);
		} else if (ske_node_is_ahead(output) && !state.awaits && state.nr_inputs) {
			later = UNSEEN_CALLS +
				distance_of(state.inputs[0]->number, output->number) * SKE_BIT;
			output->cause = later < step ? NULL : output->cause;
			step = min(step, later);
		}
		cost += step;
		last_cause = output->cause;
		h.all += ske_hash64(ske_hash64(symbol + 1) >> 17);
		h.last = symbol;
		h.length++;
	}
	return outputs == track->count ? cost + score_stall(w, track) : cost;
}

/* Also sets the causes of its outputs. Their order is weighed apart. */
u32 ske_track_score(struct ske_timeline *line, struct ske_track *track)
{
	return walk_outputs(&(struct walk){ line, 0 }, track, track->count);
}

/* The nearest call or answer that way which has a track, or NULL. */
static const struct ske_node *neighbour(const struct ske_node *node, bool forward)
{
	u32 steps = 1 << DISTANCES / 4 * 3;

	while ((node = ske_node_step(node, forward)) && steps--)
		if (!ske_node_is_input(node) && node->type != SKE_IO_JOIN && node->track)
			return node;
	return NULL;
}

/* Within one turn of one thread's loop, outputs are expected to keep the order of their causes. */
static u32 score_order(const struct walk *w, enum nearness nearness, bool is_kept)
{
	u32 broken = nearness == SAME_ITERATION ? ONE_IN(8) : ONE_IN(2);
	u32 prior = is_kept ? CERTAIN - broken : broken;

	return memoized(w, ORDER, nearness * 2 + is_kept,
			smoothed_cost(estimate(w, ORDER, nearness, is_kept, prior), prior, 16));
}

static u32 score_pair(const struct walk *w, const struct ske_node *first,
		      const struct ske_node *second)
{
	enum nearness nearness = first->tid != second->tid ? OTHER_THREAD :
				 first->polls != second->polls || first->goroutine ?
							     OTHER_ITERATION :
							     SAME_ITERATION;

	if (!first->cause || !second->cause)
		return SKE_BIT;
	if (first->cause == second->cause)
		return 0;
	return score_order(w, nearness, ske_node_precedes(first->cause, second->cause));
}

static u32 walk_order(const struct walk *w, const struct ske_track *track,
		      const struct ske_track *rival, u32 outputs)
{
	u32 cost = 0, i;

	for (i = 0; i < outputs; i++) {
		const struct ske_node *output = track->outputs[i], *other;

		if (output->type == SKE_IO_JOIN)
			continue;
		other = neighbour(output, false);
		if (other)
			cost += score_pair(w, other, output);
		other = neighbour(output, true);
		if (other && other->track != track && other->track != rival)
			cost += score_pair(w, output, other);
	}
	return cost;
}

/*
 * Of its outputs against their neighbours. What it shares with @rival is counted once
 * between them.
 */
u32 ske_track_score_order(struct ske_timeline *line, const struct ske_track *track,
			  const struct ske_track *rival)
{
	return walk_order(&(struct walk){ line, 0 }, track, rival, track->count);
}

bool ske_timeline_keeps_order(struct ske_timeline *line)
{
	return score_order(&(struct walk){ line, 0 }, SAME_ITERATION, false) >= 5 * SKE_BIT / 2;
}

/* Forget the service's memos, and work out its reach. */
void ske_timeline_refresh(struct ske_timeline *line)
{
	u32 distance = 6;

	while (distance > 1 && tail_probability(&(struct walk){ line, 0 }, distance) < ONE_IN(64))
		distance--;
	line->reach = 4U << distance;
	line->updates_memoized = line->updates;
	line->generation = ++line->linker->generations;
}

/* So many more @outputs have been counted. */
void ske_timeline_note_update(struct ske_timeline *line, u32 outputs)
{
	struct ske_linker *linker = line->linker;
	u32 i;

	line->updates++;
	if (line->updates - line->updates_memoized > min(line->updates / 16, 256U))
		ske_timeline_refresh(line);
	linker->updates += outputs;
	if (linker->updates < HALF_LIFE)
		return;
	linker->updates = 0;
	for (i = 0; i < ARRAY_SIZE(linker->counts); i++)
		linker->counts[i].value /= 2;
}

/* Count the first @outputs of a track that is being decided. */
void ske_track_learn(struct ske_timeline *line, struct ske_track *track, u32 outputs)
{
	struct walk w = { line, track->is_uncertain ? UNCERTAIN_WEIGHT : SURE_WEIGHT };

	/* A loop's tracks that kept its order are enough to learn from. */
	if (track->is_uncertain && ske_track_is_of_loop(track))
		w.weight = ske_track_is_direct(track, outputs) ? SURE_WEIGHT : 0;
	if (track->is_late || !w.weight)
		return;
	walk_outputs(&w, track, outputs);
	walk_order(&w, track, NULL, outputs);
	ske_timeline_note_update(line, outputs);
}

/* @call has just got its first track. */
void ske_port_count_call(const struct ske_node *call)
{
	bool is_unasked = !call->track->request || !ske_track_spans(call->track, call) ||
			  (call->is_of_loop && !call->run);

	estimate(&(struct walk){ call->line, SURE_WEIGHT }, UNASKED, call->port, is_unasked, 0);
}

/* Have a good part of the service's calls to @port seemed to be no request's? */
bool ske_port_is_called_unasked(struct ske_timeline *line, u16 port)
{
	return estimate(&(struct walk){ line, 0 }, UNASKED, port, true, 0) > ONE_IN(8);
}

/* May the service gather the calls of several requests to @port into one write? */
bool ske_port_may_batch(struct ske_timeline *line, u16 port)
{
	struct walk w = { line, 0 };

	return !count_of(&w, context_of(&w, BATCHING, port));
}

void ske_port_cannot_batch(struct ske_timeline *line, u16 port)
{
	struct walk w = { line, 0x8000 };

	add_count(&w, context_of(&w, BATCHING, port));
}
