// SPDX-License-Identifier: GPL-2.0
/*
 * The path follows the chain of messages that led to the sketch's end. Within
 * each slice on that chain, a blocked stretch is replaced by what its waker did
 * meanwhile, and so on. A cursor that only moves forward makes the steps add
 * up to the latency, even when records overlap or are missing.
 */
#include <stdlib.h>

#include "model/path.h"

struct builder {
	struct tree tree;
	const struct sketch_slice **left;	/* by time; NULL once placed */
	unsigned int count;
};

static int by_start(const void *left, const void *right)
{
	const struct sketch_slice *const *a = left, *const *b = right;

	return compare((*b)->header.flags & SKETCH_SLICE_ROOT,
		       (*a)->header.flags & SKETCH_SLICE_ROOT) ?:
	       compare((*a)->start_ns, (*b)->start_ns) ?: compare((*a)->id, (*b)->id);
}

static bool has_parent(const struct builder *builder, const struct sketch_slice *slice)
{
	for (unsigned int i = 0; i < builder->count; i++)
		if (builder->left[i] && builder->left[i]->id == slice->parent)
			return true;
	return false;
}

static void place(struct builder *builder, unsigned int index, int parent, unsigned int depth)
{
	const struct sketch_slice *slice = builder->left[index];
	int self = builder->tree.count++;

	if (parent >= 0 && !(slice->header.flags & SKETCH_SLICE_CONTINUED))
		depth++;
	builder->tree.nodes[self] = (struct tree_node){ slice, parent, depth };
	builder->left[index] = NULL;
	for (unsigned int i = 0; i < builder->count; i++)
		if (builder->left[i] && builder->left[i]->parent == slice->id)
			place(builder, i, self, depth);
}

struct tree tree_of(const struct sketch *sketch, const struct sketch_slice *slices)
{
	struct builder builder = {
		.tree.nodes = must_zalloc(sketch->nr_slices, sizeof(struct tree_node)),
		.left = must_zalloc(sketch->nr_slices, sizeof(*builder.left)),
		.count = sketch->nr_slices,
	};

	for (unsigned int i = 0; i < builder.count; i++)
		builder.left[i] = &slices[i];
	array_sort(builder.left, builder.count, sizeof(*builder.left), by_start);

	for (unsigned int i = 0; i < builder.count; i++)
		if (builder.left[i] && !has_parent(&builder, builder.left[i]))
			place(&builder, i, -1, 0);
	/* Only a cycle of parents is left. */
	for (unsigned int i = 0; i < builder.count; i++)
		if (builder.left[i])
			place(&builder, i, -1, 0);
	free(builder.left);
	return builder.tree;
}

static int order(const struct sketch_wait *wait, __u32 tid, __u64 ns)
{
	return compare(wait->tid, tid) ?: compare(wait->start_ns, ns);
}

static int by_thread(const void *left, const void *right)
{
	const struct sketch_wait *const *a = left, *const *b = right;

	return order(*a, (*b)->tid, (*b)->start_ns) ?: compare((*a)->ran_ns, (*b)->ran_ns);
}

struct timeline timeline_of(const struct sketch_wait **waits, size_t count)
{
	struct timeline timeline = { .waits = waits };

	array_sort(waits, count, sizeof(*waits), by_thread);
	for (size_t i = 0; i < count; i++)
		if (!timeline.count || by_thread(&waits[timeline.count - 1], &waits[i]))
			waits[timeline.count++] = waits[i];
	return timeline;
}

/* The index of the thread's last wait to start by @ns, or else of its first. */
static size_t timeline_seek(const struct timeline *timeline, __u32 tid, __u64 ns)
{
	size_t low = 0, high = timeline->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (order(timeline->waits[middle], tid, ns) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low && timeline->waits[low - 1]->tid == tid ? low - 1 : low;
}

/* The wait at @index, if it is the thread's and starts before @before_ns. */
static const struct sketch_wait *timeline_at(const struct timeline *timeline, size_t index,
					     __u32 tid, __u64 before_ns)
{
	const struct sketch_wait *wait = index < timeline->count ? timeline->waits[index] : NULL;

	return wait && wait->tid == tid && wait->start_ns < before_ns ? wait : NULL;
}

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

	advance(walk, in_state(step, STEP_BLOCKED, wait), min(known_ns, to_ns));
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
		__u64 woken_ns = min(wait->woken_ns, to_ns);

		if (step.state == STEP_INBOX) {
			advance(walk, step, woken_ns);
		} else {
			/* Before its first wake-up, a task's history is its parent's. */
			if (wait->kind != SKETCH_KIND_FORK || !step.depth)
				advance(walk, step, wait->start_ns);
			follow_waker(walk, step, wait, woken_ns);
		}
		advance(walk, in_state(step, STEP_QUEUED, wait), min(wait->ran_ns, to_ns));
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
		known += span(max(wait->start_ns, slice->start_ns),
			      min(wait->ran_ns, slice->end_ns));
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
	__u64 start_ns = min(slice->start_ns, to_ns), sent_ns = start_ns;

	if (slice->sent_ns && !(slice->header.flags & SKETCH_SLICE_CONTINUED))
		sent_ns = min(slice->sent_ns, start_ns);
	/* A job taken from a queue in user space sat there once its sender had moved on. */
	if (parent && parent->slice->tid != slice->tid)
		sent_ns = min(sent_ns, parent->slice->end_ns);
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
		      min(slice->end_ns, to_ns));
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
		follow_slice(walk, replier, min(replier->slice->until_ns, end_ns));
		follow_thread(walk, step_in(slice, STEP_INBOX), end_ns);
	} else {
		follow_slice(walk, last, min(max(slice->until_ns, slice->end_ns), end_ns));
	}
}

void detail_trace(struct detail *detail, const struct timeline *timeline)
{
	const struct sketch_sketch *head = &detail->sketch.head;
	struct walk walk = { .timeline = timeline, .tree = &detail->tree, .at_ns = head->start_ns };
	__u64 end_ns = head->start_ns + head->latency_ns;
	bool open = head->header.flags & SKETCH_UNFINISHED;

	detail->tree = tree_of(&detail->sketch, detail->slices);
	if (!is_uncertain(head))
		follow_sketch(&walk, &detail->sketch, end_ns);
	advance(&walk, (struct step){ .state = open ? STEP_OPEN : STEP_UNKNOWN }, end_ns);
	detail->path = walk.path;
}

const char *step_name(enum step_state state)
{
	static const char *const names[] = {
		[STEP_RUN] = "run",	    [STEP_QUEUED] = "queued", [STEP_BLOCKED] = "blocked",
		[STEP_INBOX] = "inbox",	    [STEP_BUSY] = "busy",     [STEP_REMOTE] = "remote",
		[STEP_OPEN] = "unfinished", [STEP_UNKNOWN] = "unknown", [STEP_NETWORK] = "network",
	};

	return names[state];
}
