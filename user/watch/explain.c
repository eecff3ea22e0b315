// SPDX-License-Identifier: GPL-2.0
#include "record/live.h"
#include "watch/output.h"
#include "watch/watch.h"

/* Only the pieces around the sketch are held in memory. */
static int explain_sketch(FILE *out, const struct watch *watch, const struct sketch_sketch *slow,
			  struct error *error)
{
	struct model *model = model_new(capture_new(), (struct focus){});
	struct show *show = show_new(model, (struct query){
		.by_id = true, .sketch = slow->id, .shape = ANY_SHAPE,
	});
	int result;

	model->capture->visitor = NULL;
	result = past_replay(watch->past, slow->start_ns, slow->start_ns + slow->latency_ns + SEC, NULL,
			     capture_sink(model->capture), error) ?:
		 model_replay(model, error) ?: show_finish(show, error);
	if (!result)
		print_saved_sketch(out, show);
	show_free(show);
	input_free(model);
	return result;
}

int explain_past(FILE *out, const struct watch *watch, const char *path, struct error *error)
{
	const struct trigger *latency = &watch->triggers.kinds[TRIGGER_LATENCY];
	struct model *model = model_new(capture_new(), (struct focus){});
	struct diagnosis *diagnosis = diagnosis_new(model);
	int result = past_replay(watch->past, 0, LIVE_FOREVER, NULL, capture_sink(model->capture),
				 error);

	if (!result) {
		model_finish(model);
		diagnosis_finish(diagnosis);
		print_saved_reasons(out, &watch->triggers, diagnosis);
		if (latency->pending)
			result = explain_sketch(out, watch, &latency->sketch, error);
		print_saved_findings(out, &watch->triggers, diagnosis, path);
	}
	diagnosis_free(diagnosis);
	input_free(model);
	return result;
}
