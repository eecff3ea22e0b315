// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "lib/util.h"
#include "score.h"

/* The probes count cycles between readings of the clock that the programs use. */
#define CLOCK_SLACK_NS	20000

/* A slice, and the back end's call that it overlaps. */
struct piece {
	const struct sketch_slice *slice;
	const struct sketch *sketch;
	const struct call *call;
	bool has_two_calls;
};

struct verdict {
	struct call_key key;		/* of the request */
	const struct sketch *sketch;
	const char *fault;		/* NULL while none is found */
	const struct call *at;
	__u64 endpoint;			/* a sum over its calls */
};

struct scorer {
	const struct capture *capture;
	const union calls *calls;
	struct piece *pieces;		/* as capture->slices */
	struct piece **by_thread;	/* and then by time */
	size_t count;
	DECLARE_HASHMAP(struct verdict) verdicts;
};

static int by_thread_and_time(const void *a, const void *b)
{
	const struct sketch_slice *left = (*(struct piece *const *)a)->slice;
	const struct sketch_slice *right = (*(struct piece *const *)b)->slice;

	return compare(left->tid, right->tid) ?: compare(left->start_ns, right->start_ns) ?:
	       compare(left->end_ns, right->end_ns);
}

static void index_slices(struct scorer *s)
{
	const struct capture *capture = s->capture;

	s->pieces = must_zalloc(capture->nr_slices + 1, sizeof(*s->pieces));
	s->by_thread = must_zalloc(capture->nr_slices + 1, sizeof(*s->by_thread));
	for (size_t i = 0; i < capture->nr_sketches; i++) {
		const struct sketch *sketch = &capture->sketches[i];

		for (size_t j = sketch->first_slice; j < sketch->first_slice + sketch->nr_slices;
		     j++) {
			s->pieces[j] =
				(struct piece){ .slice = &capture->slices[j], .sketch = sketch };
			if (sketch->head.id)
				s->by_thread[s->count++] = &s->pieces[j];
		}
	}
	array_sort(s->by_thread, s->count, sizeof(*s->by_thread), by_thread_and_time);
}

/* The place of the thread's first slice that ends at @ns or later. */
static size_t first_from(const struct scorer *s, __u32 tid, __u64 ns)
{
	size_t low = 0, high = s->count;

	while (low < high) {
		size_t middle = (low + high) / 2;
		const struct sketch_slice *slice = s->by_thread[middle]->slice;

		if (slice->tid == tid ? slice->end_ns < ns : slice->tid < tid)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* The slice at that place, if it is of the call's thread, and began before the call ended. */
static struct piece *during(const struct scorer *s, const struct call *call, size_t place)
{
	struct piece *piece = place < s->count ? s->by_thread[place] : NULL;

	return piece && piece->slice->tid == call->tid && piece->slice->start_ns <= call->until_ns ?
	       piece : NULL;
}

#define for_each_piece(piece, s, call)							\
	for (size_t place = first_from(s, (call)->tid, (call)->from_ns);		\
	     ((piece) = during(s, call, place)); place++)

static bool is_in(const struct scorer *s, const struct piece *piece, const char *service)
{
	const char *unit = strrchr(s->capture->tiers[piece->slice->tier].cgroup, '/');
	size_t length = strlen(service);

	return unit && !strncmp(unit + 1, service, length) &&
	       !strcmp(unit + 1 + length, ".service");
}

static const struct piece *parent_of(const struct scorer *s, const struct piece *piece)
{
	const struct piece *first = &s->pieces[piece->sketch->first_slice];

	for (unsigned int i = 0; i < piece->sketch->nr_slices; i++)
		if (first[i].slice->id == piece->slice->parent)
			return &first[i];
	return NULL;
}

static bool serves(const struct scorer *s, const struct piece *piece, const struct call *call)
{
	return is_in(s, piece, call->service) &&
	       (!call->tid || !call->caller || piece->call == call);
}

/* Do its parents lead, out of its own service, to @call's caller; and in the end to the client? */
static bool hangs_from_caller(const struct scorer *s, const struct piece *piece,
			      const struct call *call)
{
	const struct piece *caller = NULL;

	for (unsigned int steps = piece->sketch->nr_slices; piece->slice->parent; steps--) {
		piece = parent_of(s, piece);
		if (!piece || !steps)
			return false;
		if (!caller && !is_in(s, piece, call->service))
			caller = piece;
		/*
		 * A pool's thread logs nothing. It has to hang from the caller's own
		 * thread in turn.
		 */
		else if (caller && !caller->call && is_in(s, caller, call->caller->service) &&
			 is_in(s, piece, call->caller->service))
			caller = piece;
	}
	return caller && serves(s, caller, call->caller) && piece->slice->tid == call->request->tid;
}

/* The front does not log its threads, so any of its slices may be the one that was called. */
static const char *check_front(const struct scorer *s, const struct sketch *sketch,
			       const struct call *call)
{
	const struct piece *first = &s->pieces[sketch->first_slice];

	for (const struct piece *piece = first; piece < first + sketch->nr_slices; piece++)
		if (is_in(s, piece, call->service) && hangs_from_caller(s, piece, call))
			return NULL;
	return "is missing";
}

static const char *check_back_end(const struct scorer *s, const struct sketch *sketch,
				  const struct call *call)
{
	const struct piece *piece, *first = NULL, *last = NULL;

	for_each_piece(piece, s, call) {
		if (piece->sketch != sketch)
			return "is in another sketch";
		first = first ?: piece;
		last = piece;
	}
	if (!first || first->slice->start_ns > call->from_ns + CLOCK_SLACK_NS ||
	    last->slice->end_ns + CLOCK_SLACK_NS < call->until_ns)
		return "is missing";
	if (!hangs_from_caller(s, first, call))
		return "has the wrong parent";
	if (sketch->head.start_ns + sketch->head.latency_ns + CLOCK_SLACK_NS < call->until_ns)
		return "ends after the sketch";
	return NULL;
}

static bool was_called(const struct scorer *s, const struct piece *piece,
		       const struct call *request)
{
	const struct call *call;

	hashmap_for_each(call, s->calls)
		if (call->request == request && is_in(s, piece, call->service))
			return call->caller || piece->slice->tid == call->tid;
	return false;
}

static const char *check_client(const struct scorer *s, const struct sketch *sketch,
				const struct call *request)
{
	const struct piece *first = &s->pieces[sketch->first_slice];

	if (sketch->head.start_ns + CLOCK_SLACK_NS < request->from_ns ||
	    sketch->head.start_ns + sketch->head.latency_ns > request->until_ns + CLOCK_SLACK_NS)
		return "has a sketch that outlasts it";
	for (const struct piece *piece = first; piece < first + sketch->nr_slices; piece++) {
		if (piece->has_two_calls || (piece->call && piece->call->request != request))
			return "has another request's call";
		if (!was_called(s, piece, request))
			return "has a service or a client that had no part in it";
	}
	return NULL;
}

/* A request's sketch is the first that its client began during it. */
static const struct sketch *sketch_of(const struct scorer *s, const struct call *request)
{
	const struct piece *piece;

	for_each_piece(piece, s, request)
		if (!piece->slice->parent &&
		    piece->slice->start_ns + CLOCK_SLACK_NS >= request->from_ns)
			return piece->sketch;
	return NULL;
}

static void label_slices(struct scorer *s, const struct call *call)
{
	struct piece *piece;

	for_each_piece(piece, s, call) {
		piece->has_two_calls |= piece->call && piece->call->request != call->request;
		piece->call = call;
	}
}

/* A hash of the call's service, and of its id less the request's number. */
static __u64 step_of(const struct call *call)
{
	const char *path = strchrnul(call->key.id, '.');

	return XXH3_64bits_withSeed(path, strlen(path),
				    XXH3_64bits(call->service, strlen(call->service)));
}

static void judge(struct scorer *s, const struct call *call)
{
	struct verdict *verdict = hashmap_get(&s->verdicts, call->request->key);

	verdict->endpoint += step_of(call);
	if (verdict->fault)
		return;
	verdict->at = call;
	verdict->sketch = sketch_of(s, call->request);
	if (!verdict->sketch)
		verdict->fault = "is in no sketch of its client";
	else if (!call->caller)
		verdict->fault = check_client(s, verdict->sketch, call);
	else if (!call->tid)
		verdict->fault = check_front(s, verdict->sketch, call);
	else
		verdict->fault = check_back_end(s, verdict->sketch, call);
}

static bool is_doubtful(const struct capture *capture, const struct sketch *sketch)
{
	for (unsigned int i = 0; i < sketch->nr_slices; i++)
		if (capture->slices[sketch->first_slice + i].header.flags &
		    (SKETCH_SLICE_UNLINKED | SKETCH_SLICE_CAPPED))
			return true;
	return sketch->head.header.flags & (SKETCH_NO_SAMPLE | SKETCH_UNCERTAIN);
}

struct shape_count {
	struct endpoint_shape {
		__u64 endpoint;
		__u32 shape;
	} __packed key;
	unsigned int count;
};

static unsigned int count_in_two_shapes(const struct scorer *s)
{
	DECLARE_HASHMAP(struct shape_count) shapes = {};
	const struct shape_count *shape, *other;
	const struct verdict *verdict;
	unsigned int total = 0;

	hashmap_for_each(verdict, &s->verdicts) {
		struct endpoint_shape key = { .endpoint = verdict->endpoint };

		if (!verdict->sketch)
			continue;
		key.shape = verdict->sketch->head.shape;
		hashmap_get(&shapes, key)->count++;
	}
	hashmap_for_each(shape, &shapes) {
		unsigned int commoner = 0;

		hashmap_for_each(other, &shapes)
			commoner += other->key.endpoint == shape->key.endpoint &&
				    (compare(other->count, shape->count) ?:
				     compare(other->key.shape, shape->key.shape)) > 0;
		total += commoner < 2 ? shape->count : 0;
	}
	hashmap_free(&shapes);
	return total;
}

struct link_score score_links(const struct capture *capture, const union calls *calls,
			      unsigned int explain)
{
	struct scorer s = { .capture = capture, .calls = calls };
	struct link_score score = {};
	const struct verdict *verdict;
	const struct call *call;

	index_slices(&s);
	hashmap_for_each(call, calls)
		if (call->caller && call->tid)
			label_slices(&s, call);
	hashmap_for_each(call, calls)
		judge(&s, call);
	hashmap_for_each(verdict, &s.verdicts) {
		bool doubtful = verdict->sketch && is_doubtful(capture, verdict->sketch);

		score.requests++;
		score.exact += !verdict->fault;
		score.doubtful += doubtful;
		score.unmarked += verdict->fault && !doubtful;
		if (verdict->fault && score.requests - score.exact <= explain)
			printf("# sketch %llu: %s's %s %s\n",
			       verdict->sketch ? verdict->sketch->head.id : 0, verdict->at->service,
			       verdict->at->key.id, verdict->fault);
	}
	score.in_two_shapes = count_in_two_shapes(&s);
	hashmap_free(&s.verdicts);
	free(s.by_thread);
	free(s.pieces);
	return score;
}
