// SPDX-License-Identifier: GPL-2.0
#include "export/prometheus.h"
#include "model/cmd.h"
#include "why/why.h"

/* The file is read once, as it may be a pipe, so the metrics listen in on the diagnosis. */
struct listener {
	struct metrics metrics;
	const struct capture *capture;
	struct visitor diagnosis;
};

static struct listener listener;

static void take_sketch(void *data, const struct sketch *sketch, const struct sketch_slice *slices,
			const struct sketch_wait *copies)
{
	metrics_add_sketch(&listener.metrics, listener.capture, &sketch->head);
	listener.diagnosis.sketch(data, sketch, slices, copies);
}

static void take_queue(void *data, const struct sketch_queue *queue)
{
	metrics_add_queue(&listener.metrics, listener.capture, queue);
	listener.diagnosis.queue(data, queue);
}

static void conclude(struct metrics *metrics, struct diagnosis *diagnosis)
{
	diagnosis_finish(diagnosis);
	for (size_t i = 0; i < diagnosis->findings.count; i++) {
		const struct finding *found = &diagnosis->findings.items[i];

		metrics_add_finding(metrics,
				    finding_label(found->cause, found->culprit, found->victim).text,
				    found->lost_ns);
	}
	series_settle(&metrics->findings);
	metrics_end_capture(metrics, listener.capture);
	metrics_end_round(metrics);
}

int export_prometheus(const struct options *options, struct error *error)
{
	struct diagnosis *diagnosis;
	struct capture *capture;
	int result;

	if (options->query.subject != SUBJECT_SHAPES || options->query.shape != ANY_SHAPE)
		return fail(error, STATUS_INPUT,
			    "prometheus covers every shape; drop --shape, --sketch and --slowest");
	capture = capture_new();
	diagnosis = diagnosis_new(capture, (struct focus){});
	listener = (struct listener){ .capture = capture, .diagnosis = diagnosis->visitor };
	metrics_init(&listener.metrics, METRICS_MAX_PLACES, 1);
	diagnosis->visitor.sketch = take_sketch;
	diagnosis->visitor.queue = take_queue;

	result = read_input(capture, options, error);
	if (!result) {
		conclude(&listener.metrics, diagnosis);
		print_prometheus(stdout, &listener.metrics);
		say_filter(capture);
	}
	metrics_free(&listener.metrics);
	diagnosis_free(diagnosis);
	capture_free(capture);
	return result;
}
