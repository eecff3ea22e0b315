// SPDX-License-Identifier: GPL-2.0
#include "analysis/report.h"
#include "base/util.h"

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
						earlier(query->limit, MAX_UNFINISHED));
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

void report_free(struct report *report)
{
	shapes_free(&report->shapes);
	details_free(&report->sketches);
	details_free(&report->unfinished);
}
