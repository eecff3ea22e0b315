// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include "score.h"
#include "truth.h"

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

static int against_point(const void *key, const void *member)
{
	const struct sketch_slice *slice = ((const struct span *)member)->slice;
	const struct point *point = key;

	if (point->tid != slice->tid)
		return point->tid < slice->tid ? -1 : 1;
	return (point->ns > slice->end_ns) - (point->ns < slice->start_ns);
}

static struct holder *holder_of(const struct timeline *line, const struct point *point)
{
	const struct span *span = bsearch(point, line->spans, line->nr_spans, sizeof(*span),
					  against_point);

	return span ? span->holder : NULL;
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
		printf("#  thread %u held it at %llu, in sketch %llx%s\n", point->tid,
		       (unsigned long long)point->ns, holder ? holder->sketch->id : 0,
		       holder && holder->mixed ? " (mixed)" : "");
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
