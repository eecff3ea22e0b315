// SPDX-License-Identifier: GPL-2.0
/*
 * Local search for the likeliest tracks, with the costs of model.c. A call first goes
 * to the track that it fits best. That greedy choice may be wrong, so an answered track
 * then tries exchanging runs of calls with its rivals, the tracks that were active at
 * the same time.
 *
 * The search also yields the track's margin: how much less likely, in bits, all those
 * exchanges together are than the current assignment.
 */
#include "tracks.h"

#define MAX_RIVALS	96
#define MAX_RUNS	16
#define MAX_EXCHANGES	3
/* The most outputs to score for one track. A track that needs more gets a margin of 0. */
#define MAX_WORK	3000
/* Skip a track if the quick estimate of a call's link to it is this much worse. */
#define SLACK		(8 * SKE_BIT)
/* A link's cost above this widens the slack for exchanges. */
#define GOOD_LINK	(10 * SKE_BIT)
/* A bonus for the oldest track, in a service that keeps order. */
#define FIRST_IN_LINE	(3 * SKE_BIT)
/* If an exchange costs less than this extra, the rival becomes uncertain too. */
#define CLOSE_MARGIN	(5 * SKE_BIT)
/* The most that an exchange must gain in a loop. It scales with the share of indirect tracks. */
#define LOOP_GAIN	(24 * SKE_BIT)
/* How many nodes back to look for a direct cause. */
#define DIRECT_STEPS	256
#define NO_LINK		0xffff

struct rivals {
	struct ske_track *tracks[MAX_RIVALS];
	u32 count;
};

/* @given and @taken are bitmaps over the outputs of the track and of @rival. */
struct exchange {
	struct ske_track *rival;
	u16 given, taken;
};

/* Two tracks as they were before an exchange. */
struct pair {
	struct ske_track own, other;
	u32 cost;
};

struct search {
	struct ske_timeline *line;
	struct ske_track *track;
	u32 outputs;		/* exchanges must start within this many outputs */
	bool is_final;
	struct exchange best;
	int best_change;
	u64 likelihood;		/* sum over all exchanges; no change is 1 << SKE_MAX_MARGIN */
};

/* The input that directly caused @call, or NULL. */
const struct ske_node *ske_search_direct_cause(const struct ske_node *call)
{
	const struct ske_node *node = call;
	u32 steps = DIRECT_STEPS;

	while ((node = ske_node_step(node, false)) && steps--)
		if (ske_node_is_input(node) && node->slice == call->input)
			return ske_link_is_direct(node, call) ? node : NULL;
	return NULL;
}

/*
 * A call must end before its request's answer, unless it is seen to be abandoned by
 * that request.
 */
bool ske_track_may_own(const struct ske_track *track, const struct ske_node *call)
{
	u32 i;

	if (call->is_seen || !ske_track_spans(track, call))
		return false;
	if (call->result ? ske_track_spans(track, call->result) :
			   !track->answered_ns || call->type != SKE_IO_CALL)
		return true;
	for (i = 0; i < track->count; i++)
		if (ske_node_is_call(track->outputs[i]) && track->outputs[i]->result &&
		    track->outputs[i]->result->slice == call->input)
			return true;
	return track->origin->slice == call->input;
}

static void add_rival(struct ske_timeline *line, struct rivals *rivals, struct ske_track *track)
{
	if (!track || track->visit == line->visits || rivals->count == MAX_RIVALS)
		return;
	track->visit = line->visits;
	rivals->tracks[rivals->count++] = track;
}

/* Add the tracks with an input shortly before output @from, or a call shortly after input @from. */
static void add_rivals_near(struct rivals *rivals, const struct ske_node *from)
{
	bool forward = ske_node_is_input(from);
	u32 reach = from->line->reach, steps = 4 * reach;
	const struct ske_node *node = from;

	while ((node = ske_node_step(node, forward)) && steps-- &&
	       (forward ? node->number - from->number : from->number - node->number) < reach)
		if (forward ? ske_node_is_call(node) &&
				      ske_track_may_own(ske_node_track(from), node) :
			      ske_node_is_input(node))
			add_rival(from->line, rivals, ske_node_track(node));
	from->line->linker->work += (4 * reach - steps) / 16;
}

static u32 score_one(struct ske_timeline *line, struct ske_track *track)
{
	u32 cost = ske_track_score(line, track);

	return cost + ske_track_score_order(line, track, NULL);
}

static u32 score_both(struct ske_timeline *line, struct ske_track *a, struct ske_track *b)
{
	u32 cost = ske_track_score(line, a) + ske_track_score(line, b);

	return cost + ske_track_score_order(line, a, b) + ske_track_score_order(line, b, a);
}

/*
 * Set @change to the cost of adding @call to @track. Returns false if the call has no
 * cause there.
 */
static bool try_adding(struct ske_track *track, struct ske_node *call, int *change)
{
	struct ske_track was = *track;
	bool has_cause;

	*change = -(int)score_one(call->line, track);
	ske_track_insert(track, call);
	*change += score_one(call->line, track);
	has_cause = call->cause;
	*track = was;
	call->track = NULL;
	call->cause = NULL;
	ske_track_score(call->line, track);
	return has_cause;
}

/* The best track for the unassigned @call, or NULL if it more likely belongs to no request. */
struct ske_track *ske_search_owner(struct ske_node *call)
{
	int bias = ske_timeline_keeps_order(call->line) ? FIRST_IN_LINE : 0, least, change;
	struct ske_track unowned = {}, *best = NULL;
	u32 nearest = ~0U - SLACK, i;
	u16 links[MAX_RIVALS];
	struct rivals rivals;

	try_adding(&unowned, call, &least);
	rivals.count = 0;
	call->line->visits++;
	add_rivals_near(&rivals, call);
	for (i = 0; i < rivals.count; i++) {
		const struct ske_track *track = rivals.tracks[i];

		links[i] = NO_LINK;
		if (track->count < SKE_TRACK_OUTPUTS && ske_track_may_own(track, call))
			links[i] = ske_link_score(track, call);
		if (links[i] < nearest)
			nearest = links[i];
	}
	/* The oldest first. */
	for (i = rivals.count; i--;) {
		if (links[i] == NO_LINK || links[i] >= nearest + SLACK ||
		    !try_adding(rivals.tracks[i], call, &change) || change >= least)
			continue;
		least = change - bias;
		best = rivals.tracks[i];
	}
	return best;
}

/* Set @to to the outputs of @own less @given, plus @taken from @other. Fails if they do not fit. */
static bool merge_outputs(struct ske_track *to, const struct ske_track *own, u16 given,
			  const struct ske_track *other, u16 taken)
{
	u32 i = 0, j = 0;

	for (to->count = 0;; to->outputs[to->count++]->track = to) {
		while (i < own->count && (given >> i & 1))
			i++;
		while (j < other->count && !(taken >> j & 1))
			j++;
		if (i == own->count && j == other->count)
			return true;
		if (to->count == SKE_TRACK_OUTPUTS)
			return false;
		if (j == other->count ||
		    (i < own->count && ske_node_precedes(own->outputs[i], other->outputs[j])))
			to->outputs[to->count] = own->outputs[i++];
		else
			to->outputs[to->count] = other->outputs[j++];
	}
}

static bool make_exchange(struct ske_track *track, const struct pair *was, const struct exchange *x)
{
	return merge_outputs(track, &was->own, x->given, &was->other, x->taken) &&
	       merge_outputs(x->rival, &was->other, x->taken, &was->own, x->given);
}

static void try_exchange(struct search *s, const struct pair *was, const struct exchange *x)
{
	int change;

	if (!make_exchange(s->track, was, x))
		return;
	change = (int)score_both(s->line, s->track, x->rival) - (int)was->cost;
	if (change < s->best_change) {
		s->best_change = change;
		s->best = *x;
	}
	if (change < SKE_MAX_MARGIN * SKE_BIT)
		s->likelihood += 1ULL << SKE_MAX_MARGIN >> max(change, 0) / SKE_BIT;
	if (s->is_final && change < CLOSE_MARGIN)
		x->rival->is_uncertain = true;
}

/*
 * List the empty run, and each run of @from's calls that could start in @to. Returns
 * their number.
 */
static u32 find_runs(const struct ske_track *from, const struct ske_track *to, u32 outputs,
		     u32 slack, u16 runs[MAX_RUNS])
{
	u32 count = 1, first, last;

	runs[0] = 0;
	for (first = 0; first < outputs; first++) {
		const struct ske_node *call = from->outputs[first];
		u16 run = 0;

		if (!ske_node_is_call(call) || !ske_track_may_own(to, call) ||
		    ske_link_score(to, call) > call->cost + slack)
			continue;
		for (last = first; last < from->count && count < MAX_RUNS; last++) {
			if (!ske_node_is_call(from->outputs[last]))
				continue;
			if (!ske_track_may_own(to, from->outputs[last]))
				break;
			run |= 1U << last;
			/* Long runs are tried only if they reach the end of the track. */
			if (last - first < 4 || last + 2 >= from->count)
				runs[count++] = run;
		}
	}
	return count;
}

static u32 excess_cost(const struct ske_track *track)
{
	u16 worst = 0;
	u32 i;

	for (i = 0; i < track->count; i++)
		worst = max(worst, track->outputs[i]->cost);
	return ske_elapsed(GOOD_LINK, worst);
}

static void try_rival(struct search *s, struct ske_track *rival)
{
	u32 slack = SLACK + excess_cost(s->track), nr_given, nr_taken, i, j;
	u16 given[MAX_RUNS], taken[MAX_RUNS];
	struct pair was;

	nr_given = find_runs(s->track, rival, s->outputs, slack, given);
	nr_taken = find_runs(rival, s->track, rival->count, slack, taken);
	if (nr_given + nr_taken == 2)
		return;
	was.cost = score_both(s->line, s->track, rival);
	was.own = *s->track;
	was.other = *rival;
	for (i = s->outputs < was.own.count; i < nr_given; i++)
		for (j = !i; j < nr_taken; j++)
			try_exchange(s, &was, &(struct exchange){ rival, given[i], taken[j] });
	make_exchange(s->track, &was, &(struct exchange){ .rival = rival });
	ske_track_score(s->line, s->track);
	ske_track_score(s->line, rival);
}

/* @unowned is an empty track with no request, or NULL. Returns the margin. */
static u32 try_rivals(struct search *s, struct ske_track *unowned)
{
	struct ske_linker *linker = s->line->linker;
	u64 limit = linker->work + MAX_WORK;
	struct ske_track *track = s->track;
	struct rivals rivals;
	u32 i;

	s->best_change = 0;
	s->likelihood = 0;
	rivals.count = 0;
	track->visit = ++s->line->visits;
	add_rival(s->line, &rivals, unowned);
	if (track->origin)
		add_rivals_near(&rivals, track->origin);
	for (i = s->outputs; i--;) {
		const struct ske_node *output = track->outputs[i];

		add_rivals_near(&rivals, output);
		if (ske_node_is_call(output) && output->result)
			add_rivals_near(&rivals, output->result);
	}
	ske_track_score(s->line, track);
	for (i = 0; i < rivals.count && linker->work < limit; i++)
		try_rival(s, rivals.tracks[i]);
	if (i < rivals.count || rivals.count == MAX_RIVALS)
		return 0;
	return ske_elapsed(fls64(s->likelihood | 1) - 1, SKE_MAX_MARGIN);
}

static u16 calls_of(const struct ske_track *track)
{
	u16 calls = 0;
	u32 i;

	for (i = 0; i < track->count; i++)
		calls |= ske_node_is_call(track->outputs[i]) << i;
	return calls;
}

/* Each track gets all the calls of the other. */
void ske_search_swap(struct ske_timeline *line, struct ske_track *a, struct ske_track *b)
{
	struct pair was = { .own = *a, .other = *b };

	if (!make_exchange(a, &was, &(struct exchange){ b, calls_of(a), calls_of(b) }))
		make_exchange(a, &was, &(struct exchange){ .rival = b });
	a->is_exchanged = true;
	b->is_exchanged = true;
	score_both(line, a, b);
}

/* Make exchanges while they help. Returns the margin of a request's track. */
u32 ske_search_improve(struct ske_timeline *line, struct ske_track *track)
{
	struct search s = { .line = line, .track = track };
	struct ske_track *unowned = ske_track_add(line, NULL);
	u32 margin = 0, i;
	struct pair was;

	for (i = 0; i < MAX_EXCHANGES; i++) {
		s.outputs = track->count;
		margin = try_rivals(&s, unowned);
		if (s.best_change >= -(ske_track_is_of_loop(track) ?
					       LOOP_GAIN * line->indirect / SKE_ALL_TRACKS :
					       0))
			break;
		was.own = *track;
		was.other = *s.best.rival;
		make_exchange(track, &was, &s.best);
		track->is_exchanged = true;
		s.best.rival->is_exchanged = true;
		score_both(line, track, s.best.rival);
	}
	if (unowned && !unowned->count)
		ske_track_free(line, unowned);
	return margin;
}

/*
 * The margin of the first @outputs, which are about to be decided. Close rivals become
 * uncertain.
 */
u32 ske_search_margin(struct ske_timeline *line, struct ske_track *track, u32 outputs)
{
	struct search s = { .line = line, .track = track, .outputs = outputs, .is_final = true };
	struct ske_track unowned = {};

	return try_rivals(&s, track->request ? &unowned : NULL);
}
