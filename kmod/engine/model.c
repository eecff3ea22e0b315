// SPDX-License-Identifier: GPL-2.0
/*
 * The linker's model: how likely it is that a track's outputs belong to its request. A
 * cost is a negative log probability, so costs add up, and the cheapest assignment is
 * the likeliest. Each output is scored on four traits:
 *
 *  - what it is (a call to some port, or the answer), given the earlier outputs;
 *  - its relation to the input that caused it (enum relation);
 *  - how many other inputs came between the two;
 *  - whether outputs keep the order of their causes.
 *
 * Say a thread reads request A, then request B, and then makes a call. The call's
 * relation to B is REL_ENDS_BATCH, with a prior of 1/16, or 4 bits. Its relation to A
 * is REL_EARLIER, with 1/8, or 3 bits. But one input lies between A and the call, which
 * costs extra, so this call alone decides little.
 *
 * Priors are refined by counting each service's decided tracks. The same walk over a
 * track does both jobs: it always scores, and with a nonzero weight it also counts.
 */
#include "probability.h"

/* Halve the counts after this many outputs, so that the model adapts. */
#define HALF_LIFE	8192
/* Beyond this many outputs, only the previous one predicts the next. */
#define HISTORY		8
/* Only this many of a track's latest inputs are candidate causes. */
#define CAUSES		3
#define MAX_LAG		5U
/* Distances come in buckets, each twice as wide as the last. */
#define DISTANCES	8U

/* The costs of a call, an answer or a wake-up with no cause, and of a stalled request. */
#define CAUSELESS_CALL		(16 * SKE_BIT)
#define CAUSELESS_ANSWER	(28 * SKE_BIT)
#define CAUSELESS_JOIN		(6 * SKE_BIT)
#define STALL			(12 * SKE_BIT)
/* The expected cost of the calls, not yet assigned, that may lead to an answer. */
#define UNSEEN_CALLS		(6 * SKE_BIT)
/* A penalty, since calls that are in flight together usually share a cause. */
#define SECOND_CAUSE		(3 * SKE_BIT)

/* How an output relates to an input. The first three are direct links. */
enum relation {
	REL_GOROUTINE,		/* the goroutine that read the request makes the call */
	REL_LATEST,		/* the input is the thread's latest */
	REL_WOKEN,		/* the thread's last waker had read the input */
	REL_ENDS_BATCH,		/* the latest, but read straight after another */
	REL_POLLED,		/* the latest, but the thread has polled since */
	REL_OVERTAKEN,		/* the latest, but the thread was woken since */
	REL_NONE,		/* another thread read the input */
	REL_EARLIER,		/* not the latest; add the number of polls since */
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

/* A link's traits, packed into a memo key. */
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
	 * Learnt distances only bound the search. They are biased short, so the cost
	 * uses the prior.
	 */
	estimate(w, DISTANCE, 0, link.distance, 0);
	return cost +
	       cost_of(link.relation <= REL_POLLED ? distance_prior(link.distance) :
						     ONE_IN(DISTANCES)) +
	       link.distance * SKE_BIT / 2;
}

/* @age is 0 for the track's latest input. @position hashes the output's symbol and history. */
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

/* A track's state at some point of the timeline. */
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

/* The state just before @output, or at the end of the track if @output is NULL. */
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

/* Returns the cost of the cheapest link to @output. Sets @cause to that link's input, or NULL. */
static u32 score_cause(const struct walk *w, const struct ske_track *track,
		       const struct state *state, const struct ske_node *output, u64 position,
		       const struct ske_node **cause)
{
	u32 best = ske_node_is_call(output) ? CAUSELESS_CALL : CAUSELESS_ANSWER, chosen = CAUSES, i;
	struct walk trial = { w->line, 0 };

	/* The goroutine links the call to the request, whatever results came in between. */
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

/* A cheap estimate: the cost of linking @output to the inputs that @track had by then. */
u32 ske_link_score(const struct ske_track *track, const struct ske_node *output)
{
	const struct ske_node *cause;
	struct state state;

	find_state(track, output, &state);
	output->line->linker->work++;
	return score_cause(&(struct walk){ output->line, 0 }, track, &state, output, 0, &cause);
}

/* The outputs that precede an output in its track. */
struct history {
	u64 all;		/* a hash that ignores their order */
	u32 last, length;
};

static noinline u32 estimate_symbol(const struct walk *w, const struct history *h, u32 symbol,
				    bool awaits)
{
	u32 prior = symbol == ANSWER ? ONE_IN(3) : ONE_IN(4), prob;

	/*
	 * An answer seldom precedes a result, and a thread that makes its own calls
	 * seldom has helpers.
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

/* The probability that an output lies at least @distance from its cause. */
static u32 tail_probability(const struct walk *w, u32 distance)
{
	u32 prob = 0;

	for (; distance < DISTANCES; distance++)
		prob += estimate(w, DISTANCE, 0, distance, distance_prior(distance));
	return prob;
}

/* A request that awaits no result soon acts again. This is the cost of not having done so. */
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

/* A helper woke the request's thread. That is cheap if the helper had read one of its results. */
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

/* Some ports are also called by timers, and others only on behalf of requests. */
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

/* Returns the track's cost without the order term, and sets the cause of each output. */
u32 ske_track_score(struct ske_timeline *line, struct ske_track *track)
{
	return walk_outputs(&(struct walk){ line, 0 }, track, track->count);
}

/* The nearest call or answer in that direction that has a track, or NULL. */
static const struct ske_node *neighbour(const struct ske_node *node, bool forward)
{
	u32 steps = 1 << DISTANCES / 4 * 3;

	while ((node = ske_node_step(node, forward)) && steps--)
		if (!ske_node_is_input(node) && node->type != SKE_IO_JOIN && node->track)
			return node;
	return NULL;
}

/* Within one iteration of a loop, outputs are expected in the order of their causes. */
static u32 score_order(const struct walk *w, enum nearness near, bool is_kept)
{
	u32 broken = near == SAME_ITERATION ? ONE_IN(8) : ONE_IN(2);
	u32 prior = is_kept ? CERTAIN - broken : broken;

	return memoized(w, ORDER, near * 2 + is_kept,
			smoothed_cost(estimate(w, ORDER, near, is_kept, prior), prior, 16));
}

static u32 score_pair(const struct walk *w, const struct ske_node *first,
		      const struct ske_node *second)
{
	enum nearness near = first->tid != second->tid ? OTHER_THREAD :
			     first->polls != second->polls || first->goroutine ? OTHER_ITERATION :
			     SAME_ITERATION;

	if (!first->cause || !second->cause)
		return SKE_BIT;
	if (first->cause == second->cause)
		return 0;
	return score_order(w, near, ske_node_precedes(first->cause, second->cause));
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

/* The order term of the track's cost. Pairs shared with @rival count once across the two tracks. */
u32 ske_track_score_order(struct ske_timeline *line, const struct ske_track *track,
			  const struct ske_track *rival)
{
	return walk_order(&(struct walk){ line, 0 }, track, rival, track->count);
}

bool ske_timeline_keeps_order(struct ske_timeline *line)
{
	return score_order(&(struct walk){ line, 0 }, SAME_ITERATION, false) >= 5 * SKE_BIT / 2;
}

/* Invalidate the service's memoized costs, and recompute how far back to look for causes. */
void ske_timeline_refresh(struct ske_timeline *line)
{
	u32 distance = 6;

	while (distance > 1 && tail_probability(&(struct walk){ line, 0 }, distance) < ONE_IN(64))
		distance--;
	line->reach = 4U << distance;
	line->updates_memoized = line->updates;
	line->generation = ++line->linker->generations;
}

/* Account for @outputs newly learnt outputs: refresh the memos and decay the counts when due. */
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

/* Learn from the first @outputs of a track that is being decided. */
void ske_track_learn(struct ske_timeline *line, struct ske_track *track, u32 outputs)
{
	struct walk w = { line, track->is_uncertain ? UNCERTAIN_WEIGHT : SURE_WEIGHT };

	/* For a loop, learn from an uncertain track only if its links are direct. */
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

/* Did more than an eighth of the service's calls to @port seem to belong to no request? */
bool ske_port_is_called_unasked(struct ske_timeline *line, u16 port)
{
	return estimate(&(struct walk){ line, 0 }, UNASKED, port, true, 0) > ONE_IN(8);
}

/* Could the service be batching several requests' calls to @port into one write? */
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
