// SPDX-License-Identifier: GPL-2.0
#include "watch/output.h"
#include "watch/watch.h"

/* Only the pieces around the sketch are held in memory. */
static int explain_sketch(FILE *out, const struct watch *watch, const struct sketch_sketch *slow,
			  struct error *error)
{
	struct query query = { SUBJECT_SKETCH, slow->id, ANY_SHAPE, 1 };
	struct capture *capture = capture_new();
	struct report report;
	int result = past_replay(watch->past, slow->start_ns, slow->start_ns + slow->latency_ns + SEC,
				 NULL, capture_sink(capture), error);

	if (!result) {
		report_make(&report, capture, query);
		print_saved_sketch(out, &report);
		report_free(&report);
	}
	capture_free(capture);
	return result;
}

int explain_past(FILE *out, const struct watch *watch, const char *path, struct error *error)
{
	const struct trigger *latency = &watch->triggers.kinds[TRIGGER_LATENCY];
	struct capture *capture = capture_new();
	struct diagnosis *diagnosis = diagnosis_new(capture, (struct focus){});
	int result = past_replay(watch->past, 0, LIVE_FOREVER, NULL, capture_sink(capture), error);

	if (!result) {
		diagnosis_finish(diagnosis);
		print_saved_reasons(out, &watch->triggers, diagnosis);
		if (latency->pending)
			result = explain_sketch(out, watch, &latency->sketch, error);
		print_saved_findings(out, &watch->triggers, diagnosis, path);
	}
	diagnosis_free(diagnosis);
	capture_free(capture);
	return result;
}
