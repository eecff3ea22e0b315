// SPDX-License-Identifier: GPL-2.0
#include "lib/util.h"
#include "show/report.h"

static void add_details(struct report *report)
{
	const struct capture *capture = report->capture;
	const struct query *query = &report->query;
	struct timeline timeline = timeline_of(capture);
	unsigned int each = query->shape == ANY_SHAPE ? 1 : SLOWEST_OF_ONE_SHAPE;

	if (query->subject == SUBJECT_SKETCH) {
		report->sketches =
			details_of(capture, &timeline, select_id(capture, query->sketch), 1);
	} else {
		report->sketches =
			details_of(capture, &timeline, select_slowest(capture, query->shape, each),
				   query->limit);
		report->unfinished = details_of(capture, &timeline,
						select_unfinished(capture, query->shape),
						min(query->limit, MAX_UNFINISHED));
	}
	timeline_free(&timeline);
}

void report_make(struct report *report, const struct capture *capture, struct query query)
{
	struct selection unfinished = select_unfinished(capture, query.shape);

	*report = (struct report){
		.capture = capture,
		.query = query,
		.nr_unfinished = unfinished.count,
	};
	selection_free(&unfinished);
	losses_of(capture, &report->losses);
	if (query.subject == SUBJECT_SHAPES)
		report->shapes = shapes_of(capture, query.shape);
	else
		add_details(report);
}

void report_sums_add(void *data, const struct sketch *sketch, const struct sketch_slice *slices,
		     const struct sketch_wait *copies)
{
	const struct sketch_sketch *head = &sketch->head;
	struct report_sums *sums = data;

	if (sums->query.shape != ANY_SHAPE && sums->query.shape != head->shape)
		return;
	shapes_add(&sums->shapes, sketch, slices, copies);
	if (head->header.flags & SKETCH_UNFINISHED)
		map_get(&sums->unfinished, (struct key){ .a = head->id, .b = head->start_ns },
			sizeof(struct key));
}

void report_of_sums(struct report *report, const struct capture *capture, struct report_sums *sums)
{
	shapes_finish(&sums->shapes);
	*report = (struct report){
		.capture = capture,
		.query = sums->query,
		.shapes = sums->shapes,
		.nr_unfinished = sums->unfinished.count,
	};
	losses_of(capture, &report->losses);
	map_free(&sums->unfinished);
}

void report_free(struct report *report)
{
	shapes_free(&report->shapes);
	details_free(&report->sketches);
	details_free(&report->unfinished);
}
