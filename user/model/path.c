// SPDX-License-Identifier: GPL-2.0
/*
 * The path follows the chain of messages that led to the sketch's end. Within
 * each slice on that chain, a blocked stretch is replaced by what its waker did
 * meanwhile, and so on. A cursor that only moves forward makes the steps add
 * up to the latency, even when records overlap or are missing.
 */
#include <stdlib.h>

#include "model/path.h"
#include "lib/util.h"
#include "capture/records.h"

struct walk {
	const struct timeline *timeline;
	const struct tree *tree;
	struct path path;
	__u64 at_ns;
};

static bool same_step(const struct step *a, const struct step *b)
{
	return a->state == b->state && a->tid == b->tid && a->slice == b->slice &&
	       a->wait == b->wait && a->via == b->via;
}

static void advance(struct walk *walk, struct step step, __u64 to_ns)
{
	struct path *path = &walk->path;

	if (to_ns <= walk->at_ns)
		return;
	step.start_ns = walk->at_ns;
	step.ns = to_ns - walk->at_ns;
	walk->at_ns = to_ns;
	if (path->count && same_step(&path->steps[path->count - 1], &step))
		path->steps[path->count - 1].ns += step.ns;
	else
		*array_add(path->steps, path->count) = step;
}

static struct step in_state(struct step step, enum step_state state, const struct sketch_wait *wait)
{
	step.state = state;
	step.wait = wait;
	return step;
}

/*
 * A waker with no waits on record may have been filtered out, so it cannot be
 * said to have run. Whoever wakes a thread for other work has no part in this.
 */
static bool can_follow(const struct walk *walk, const struct step *step,
		       const struct sketch_wait *wait)
{
	const struct timeline *timeline = walk->timeline;
	__u32 waker = wait->waker_tid;

	return waker && waker != wait->tid && step->depth < PATH_MAX_DEPTH &&
	       step->state != STEP_BUSY && timeline->whole_threads &&
	       timeline_at(timeline, timeline_seek(timeline, waker, 0), waker, ~0ULL);
}

static void follow_thread(struct walk *walk, struct step step, __u64 to_ns);

static void follow_waker(struct walk *walk, struct step step, const struct sketch_wait *wait,
			 __u64 to_ns)
{
	__u64 known_ns = can_follow(walk, &step, wait) ? walk->timeline->from_ns : to_ns;

	advance(walk, in_state(step, STEP_BLOCKED, wait), earlier(known_ns, to_ns));
	if (to_ns <= walk->at_ns)
		return;
	step.tid = wait->waker_tid;
	step.tier = wait->waker_tier;
	step.via = wait;
	step.depth++;
	follow_thread(walk, in_state(step, STEP_RUN, NULL), to_ns);
}

/* @step stands for the time between the thread's waits. An inbox shows only queueing apart. */
static void follow_thread(struct walk *walk, struct step step, __u64 to_ns)
{
	size_t index = timeline_seek(walk->timeline, step.tid, walk->at_ns);
	const struct sketch_wait *wait;

	while (walk->at_ns < to_ns &&
	       (wait = timeline_at(walk->timeline, index++, step.tid, to_ns))) {
		__u64 woken_ns = earlier(wait->woken_ns, to_ns);

		if (step.state == STEP_INBOX) {
			advance(walk, step, woken_ns);
		} else {
			/* Before its first wake-up, a task's history is its parent's. */
			if (wait->kind != SKETCH_KIND_FORK || !step.depth)
				advance(walk, step, wait->start_ns);
			follow_waker(walk, step, wait, woken_ns);
		}
		advance(walk, in_state(step, STEP_QUEUED, wait), earlier(wait->ran_ns, to_ns));
	}
	advance(walk, step, to_ns);
}

/* Whether the slice's own account agrees that it ran whenever no wait is on record. */
static bool waits_are_known(const struct walk *walk, const struct sketch_slice *slice)
{
	size_t index = timeline_seek(walk->timeline, slice->tid, slice->start_ns);
	__u64 known = slice_cpu_ns(slice);
	__u64 length = span(slice->start_ns, slice->end_ns);
	const struct sketch_wait *wait;

	while ((wait = timeline_at(walk->timeline, index++, slice->tid, slice->end_ns)))
		known += span(later(wait->start_ns, slice->start_ns),
			      earlier(wait->ran_ns, slice->end_ns));
	return known >= length - length / 10;
}

static struct step step_in(const struct sketch_slice *slice, enum step_state state)
{
	return (struct step){
		.state = state, .tid = slice->tid, .tier = slice->tier, .slice = slice
	};
}

/* Cover the time up to @to_ns with a slice and the chain of messages that led to it. */
static void follow_slice(struct walk *walk, const struct tree_node *node, __u64 to_ns)
{
	const struct tree_node *parent = node->parent < 0 ? NULL : &walk->tree->nodes[node->parent];
	const struct sketch_slice *slice = node->slice;
	__u64 start_ns = earlier(slice->start_ns, to_ns), sent_ns = start_ns;

	if (slice->sent_ns && !(slice->header.flags & SKETCH_SLICE_CONTINUED))
		sent_ns = earlier(slice->sent_ns, start_ns);
	/* A job taken from a queue in user space sat there once its sender had moved on. */
	if (parent && parent->slice->tid != slice->tid)
		sent_ns = earlier(sent_ns, parent->slice->end_ns);
	if (parent)
		follow_slice(walk, parent, sent_ns);
	else
		advance(walk, (struct step){ .state = STEP_UNKNOWN }, sent_ns);

	if (is_stand_in(slice)) {
		advance(walk, step_in(slice, STEP_REMOTE), to_ns);
		return;
	}
	if (slice->header.flags & SKETCH_SLICE_NETWORK) {
		advance(walk, step_in(slice, STEP_NETWORK), to_ns);
		return;
	}
	follow_thread(walk, step_in(slice, STEP_INBOX), start_ns);
	follow_thread(walk, step_in(slice, waits_are_known(walk, slice) ? STEP_RUN : STEP_UNKNOWN),
		      earlier(slice->end_ns, to_ns));
	follow_thread(walk,
		      step_in(slice, walk->timeline->whole_threads ? STEP_BUSY : STEP_UNKNOWN),
		      to_ns);
}

/* The slice that read the answer, or else the last one to pass the work on. */
static const struct tree_node *find_last(const struct tree *tree, __u64 end_ns)
{
	const struct tree_node *best = NULL;

	for (unsigned int i = 0; i < tree->count; i++) {
		const struct sketch_slice *a = tree->nodes[i].slice, *b = best ? best->slice : a;

		if ((compare(a->until_ns == end_ns, b->until_ns == end_ns) ?:
		     compare(a->header.flags & SKETCH_SLICE_ANSWER,
			     b->header.flags & SKETCH_SLICE_ANSWER) ?:
		     compare(a->until_ns <= end_ns, b->until_ns <= end_ns) ?:
		     compare(a->until_ns, b->until_ns)) >= 0)
			best = &tree->nodes[i];
	}
	return best;
}

/* The last wake-up of the root by another task, between the cursor and @end_ns. */
static const struct sketch_wait *find_wakeup(const struct walk *walk, __u32 tid, __u64 end_ns)
{
	size_t index = timeline_seek(walk->timeline, tid, walk->at_ns);
	const struct sketch_wait *wait, *last = NULL;

	while ((wait = timeline_at(walk->timeline, index++, tid, end_ns)))
		if (wait->waker_tid && wait->reason == SKETCH_WHY_EMPTY &&
		    wait->woken_ns > walk->at_ns && wait->woken_ns <= end_ns)
			last = wait;
	return last;
}

/*
 * No record names the slice that answered a root which stayed open. The best
 * sign is a response in the tier that the root called, then having woken the
 * root, then having passed work on in time. Among equals the latest wins.
 */
static const struct tree_node *find_replier(const struct walk *walk, const struct sketch *sketch,
					    __u32 root_tid, __u64 end_ns)
{
	const struct sketch_wait *wakeup = find_wakeup(walk, root_tid, end_ns);
	const struct tree_node *best = NULL;
	unsigned int best_rank = 0;

	for (unsigned int i = 0; i < walk->tree->count; i++) {
		const struct sketch_slice *slice = walk->tree->nodes[i].slice;
		unsigned int rank = slice->until_ns <= end_ns;

		if (slice->tid == root_tid || slice->start_ns > end_ns)
			continue;
		if (wakeup && wakeup->waker_tid == slice->tid &&
		    slice->start_ns <= wakeup->woken_ns)
			rank = 2;
		if (slice->header.flags & SKETCH_SLICE_RESPONSE && sketch->head.nr_stages > 1 &&
		    slice->tier == sketch->head.stages[1].tier && slice->asked_ns &&
		    slice->asked_ns <= sketch->head.start_ns)
			rank += 3;
		if (!best || (compare(rank, best_rank) ?:
			      compare(slice->until_ns, best->slice->until_ns)) > 0) {
			best = &walk->tree->nodes[i];
			best_rank = rank;
		}
	}
	return best;
}

static void follow_sketch(struct walk *walk, const struct sketch *sketch, __u64 end_ns)
{
	const struct tree_node *last = find_last(walk->tree, end_ns), *replier = NULL;
	const struct sketch_slice *slice;

	if (!last)
		return;
	slice = last->slice;
	/* A reply names its sender, and a response to another machine has no reader here. */
	if (slice->header.flags & SKETCH_SLICE_ANSWER &&
	    !(slice->header.flags & (SKETCH_SLICE_REPLY | SKETCH_SLICE_RESPONSE)))
		replier = find_replier(walk, sketch, slice->tid, end_ns);
	if (replier) {
		follow_slice(walk, replier, earlier(replier->slice->until_ns, end_ns));
		follow_thread(walk, step_in(slice, STEP_INBOX), end_ns);
	} else {
		follow_slice(walk, last, earlier(later(slice->until_ns, slice->end_ns), end_ns));
	}
}

struct path path_of(const struct timeline *timeline, const struct sketch *sketch,
		    const struct tree *tree)
{
	struct walk walk = { .timeline = timeline, .tree = tree, .at_ns = sketch->head.start_ns };
	__u64 end_ns = sketch->head.start_ns + sketch->head.latency_ns;
	bool open = sketch->head.header.flags & SKETCH_UNFINISHED;

	if (!is_uncertain(&sketch->head))
		follow_sketch(&walk, sketch, end_ns);
	advance(&walk, (struct step){ .state = open ? STEP_OPEN : STEP_UNKNOWN }, end_ns);
	return walk.path;
}

void path_free(struct path *path)
{
	free(path->steps);
}
