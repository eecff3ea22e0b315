// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include "score.h"
#include "truth.h"

/* How far the probes' clock can be behind CLOCK_MONOTONIC. */
#define CLOCK_LAG_NS 1000

/* What the points say of one sketch. */
struct holder {
	const struct sketch_sketch *sketch;
	uint32_t request;
	bool mixed;
};

/* What they say of one request. */
struct verdict {
	const struct holder *holder;
	bool split;
};

struct span {
	const struct sketch_slice *slice;
	struct holder *holder;
};

struct timeline {
	struct holder *holders;
	struct span *spans;
	size_t nr_spans;
};

static void *zeroed(size_t count, size_t size)
{
	void *memory = calloc(count + 1, size);

	if (!memory)
		err(1, "calloc");
	return memory;
}

static int by_thread_and_time(const void *a, const void *b)
{
	const struct sketch_slice *left = ((const struct span *)a)->slice;
	const struct sketch_slice *right = ((const struct span *)b)->slice;

	if (left->tid != right->tid)
		return left->tid < right->tid ? -1 : 1;
	if (left->start_ns != right->start_ns)
		return left->start_ns < right->start_ns ? -1 : 1;
	return (left->end_ns > right->end_ns) - (left->end_ns < right->end_ns);
}

static struct timeline build_timeline(const struct recording *rec)
{
	struct timeline line = { .holders = zeroed(rec->nr_sketches, sizeof(*line.holders)) };
	const struct sketch_slice *slice;
	size_t members = 0;

	for (size_t i = 0; i < rec->nr_sketches; i++)
		for_each_slice(slice, rec->sketches[i])
			members++;
	line.spans = zeroed(members, sizeof(*line.spans));
	for (size_t i = 0; i < rec->nr_sketches; i++) {
		if (rec->sketches[i]->header.flags & SKETCH_BACKGROUND)
			continue;
		line.holders[i].sketch = rec->sketches[i];
		for_each_slice(slice, rec->sketches[i])
			line.spans[line.nr_spans++] = (struct span){ slice, &line.holders[i] };
	}
	qsort(line.spans, line.nr_spans, sizeof(*line.spans), by_thread_and_time);
	return line;
}

/* How many spans sort before the point, or start at it. */
static size_t rank_of(const struct timeline *line, const struct point *point)
{
	size_t low = 0, high = line->nr_spans;

	while (low < high) {
		size_t middle = (low + high) / 2;
		const struct sketch_slice *slice = line->spans[middle].slice;

		if (slice->tid == point->tid ? slice->start_ns <= point->ns :
					       slice->tid < point->tid)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static bool within_call(const struct point *point, uint64_t ns)
{
	return ns + CLOCK_LAG_NS >= point->began_ns && ns <= point->ns;
}

static bool call_began_or_ended(const struct point *point, const struct sketch_slice *slice)
{
	unsigned int flags = slice->header.flags;

	if ((flags & SKETCH_SLICE_ANSWER) && within_call(point, slice->until_ns))
		return true;
	return (flags & SKETCH_SLICE_ROOT) && !(flags & SKETCH_SLICE_UNLINKED) &&
	       within_call(point, slice->sent_ns);
}

/*
 * The slice that holds the point decides. But a thread's part may rightly end with its call,
 * before it can log. So a reply sent within the call comes first, and a sketch that the call
 * began or ended stands in if no slice holds the point.
 */
static struct holder *holder_of(const struct timeline *line, const struct point *point)
{
	struct holder *holder = NULL;

	for (size_t i = rank_of(line, point); i--;) {
		const struct sketch_slice *slice = line->spans[i].slice;

		if (slice->tid != point->tid || slice->end_ns < point->began_ns)
			break;
		if (slice->header.flags & SKETCH_SLICE_RESPONSE && within_call(point, slice->until_ns))
			return line->spans[i].holder;
		if (!holder && (slice->end_ns >= point->ns || call_began_or_ended(point, slice)))
			holder = line->spans[i].holder;
	}
	return holder;
}

static void place(struct verdict *verdict, struct holder *holder, uint32_t request)
{
	if (!holder || (verdict->holder && verdict->holder != holder))
		verdict->split = true;
	if (!holder)
		return;
	verdict->holder = holder;
	if (holder->request && holder->request != request)
		holder->mixed = true;
	holder->request = request;
}

static void explain_request(const struct recording *rec, const struct timeline *line,
			    uint32_t request)
{
	const struct holder *holder, *shown = NULL;
	const struct point *points;
	size_t count = truth_points(&points);

	printf("# request %u of %u is not exact\n", request, truth_requests());
	for (const struct point *point = points; point < points + count; point++) {
		if (point->request != request)
			continue;
		holder = holder_of(line, point);
		printf("#  thread %u held it at %llu..%llu, in sketch %llx%s\n", point->tid,
		       (unsigned long long)point->began_ns, (unsigned long long)point->ns,
		       holder ? holder->sketch->id : 0, holder && holder->mixed ? " (mixed)" : "");
		if (holder && holder != shown) {
			recording_print(rec, holder->sketch);
			shown = holder;
		}
	}
}

struct score score_recording(const struct recording *rec, unsigned int explain)
{
	struct score score = { .requests = truth_requests() };
	struct verdict *verdicts = zeroed(score.requests, sizeof(*verdicts));
	struct timeline line = build_timeline(rec);
	const struct point *points;
	size_t count = truth_points(&points);

	for (const struct point *point = points; point < points + count; point++) {
		if (point->request > score.requests)
			errx(1, "request %u was logged but never made", point->request);
		if (point->request)
			place(&verdicts[point->request], holder_of(&line, point), point->request);
	}
	for (size_t i = 0; i < rec->nr_sketches; i++) {
		score.sketches += line.holders[i].request != 0;
		score.mixed += line.holders[i].mixed;
	}
	for (uint32_t request = 1; request <= score.requests; request++) {
		const struct holder *holder = verdicts[request].holder;
		bool whole = holder && !verdicts[request].split &&
			     !(holder->sketch->header.flags & SKETCH_NO_SAMPLE);

		score.unlinked += !whole;
		if (whole && !holder->mixed) {
			score.exact++;
		} else if (explain) {
			explain_request(rec, &line, request);
			explain--;
		}
	}
	free(line.holders);
	free(line.spans);
	free(verdicts);
	return score;
}
