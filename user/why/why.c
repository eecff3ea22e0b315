// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "flame/flame.h"
#include "model/once.h"
#include "why/detector.h"
#include "why/open.h"
#include "why/queues.h"
#include "why/why.h"

#define NR_DETECTORS	ARRAY_SIZE(detectors)

static const struct detector *const detectors[] = {
	&affinity_detector, &quota_detector, &neighbour_detector, &saturation_detector,
	&idle_cpu_detector, &lock_detector, &inversion_detector, &slow_stage_detector,
	&slow_tier_detector, &herd_detector, &tcp_delay_detector, &disk_detector,
	&memory_detector, &straggler_detector, &chatter_detector,
};

/* It has no latency yet, but its threads ran. Some slices may be older than the recording. */
static void take_open_sketch(struct evidence *evidence, const struct sketch *sketch,
			     const struct sketch_slice *slices)
{
	const struct sketch one = { .nr_slices = 1 };

	for (unsigned int i = 0; i < sketch->nr_slices; i++)
		if (slices[i].start_ns >= evidence->capture->first_ns)
			evidence_add_sketch(evidence, &one, &slices[i]);
}

static void take_sketch(void *data, const struct sketch *sketch, const struct sketch_slice *slices,
			const struct sketch_wait *copies)
{
	struct diagnosis *diagnosis = data;

	if (!sketch_is_new(&diagnosis->unfinished, sketch))
		return;
	if (sketch->head.header.flags & SKETCH_EXEMPLAR) {
		take_open_sketch(&diagnosis->evidence, sketch, slices);
		return;
	}
	evidence_add_sketch(&diagnosis->evidence, sketch, slices);
	if (is_uncertain(&sketch->head))
		return;
	for (size_t i = 0; i < NR_DETECTORS; i++)
		if (detectors[i]->sketch)
			detectors[i]->sketch(&diagnosis->evidence, &diagnosis->notes[i], sketch,
					     slices);
}

/* Time before the recording began is not counted. */
static void take_wait(void *data, const struct sketch_wait *wait)
{
	struct diagnosis *diagnosis = data;
	__u64 first_ns = diagnosis->evidence.capture->first_ns;
	struct sketch_wait *copy;

	if (wait->ran_ns < first_ns)
		return;
	profile_add_wait(diagnosis->evidence.profile, wait);
	copy = &order_add(diagnosis->order, wait->woken_ns)->wait;
	*copy = *wait;
	copy->start_ns = max(wait->start_ns, first_ns);
	copy->woken_ns = max(wait->woken_ns, first_ns);
}

static void take_queue(void *data, const struct sketch_queue *queue)
{
	struct diagnosis *diagnosis = data;
	__u64 left_ns = span(diagnosis->evidence.capture->first_ns, queue->ran_ns);
	struct sketch_queue *copy = &order_add(diagnosis->order, queue->ran_ns)->queue;

	*copy = *queue;
	for (unsigned int i = 0; i < SKETCH_QUEUE_REASONS; i++) {
		copy->part_ns[i] = min(queue->part_ns[i], left_ns);
		left_ns -= copy->part_ns[i];
	}
}

static void take_event(void *data, const struct event *event)
{
	profile_add_event(((struct diagnosis *)data)->evidence.profile, event);
}

static void weigh_wait(struct diagnosis *diagnosis, const struct sketch_wait *wait)
{
	struct evidence *evidence = &diagnosis->evidence;
	struct thread *thread = evidence_thread(evidence, wait->tid, wait->tier);

	evidence_add_wait(thread, wait);
	graph_add_wait(evidence, thread, wait);
	for (size_t i = 0; i < NR_DETECTORS; i++)
		if (detectors[i]->wait)
			detectors[i]->wait(evidence, &diagnosis->notes[i], thread, wait);
}

static void weigh(void *data, const union off_cpu *record)
{
	struct diagnosis *diagnosis = data;
	struct thread *thread;

	if (record->header.type == SKETCH_REC_WAIT) {
		weigh_wait(diagnosis, &record->wait);
		return;
	}
	thread = evidence_thread(&diagnosis->evidence, record->queue.tid, record->queue.tier);
	graph_add_queue(thread, &record->queue);
	queues_add(&diagnosis->evidence, thread, &record->queue);
}

struct diagnosis *diagnosis_new(struct capture *capture, struct focus focus)
{
	struct diagnosis *diagnosis = must_zalloc(1, sizeof(*diagnosis));

	diagnosis->evidence.capture = capture;
	diagnosis->evidence.focus = focus;
	diagnosis->evidence.profile = profile_new(capture);
	diagnosis->visitor = (struct visitor){
		.sketch = take_sketch, .wait = take_wait, .queue = take_queue, .event = take_event,
		.data = diagnosis,
	};
	diagnosis->order = order_new(weigh, diagnosis);
	diagnosis->notes = must_zalloc(NR_DETECTORS, sizeof(*diagnosis->notes));
	capture->visitor = &diagnosis->visitor;
	return diagnosis;
}

void diagnosis_finish(struct diagnosis *diagnosis)
{
	struct evidence *evidence = &diagnosis->evidence;

	open_waits_add(evidence, diagnosis->order);
	order_flush(diagnosis->order);
	evidence_sum_up(evidence);
	queues_sum_up(evidence);
	profile_finish(evidence->profile);
	for (size_t i = 0; i < NR_DETECTORS; i++)
		detectors[i]->conclude(evidence, &diagnosis->notes[i], &diagnosis->findings);
	findings_rank(&diagnosis->findings);
	losses_of(evidence->capture, &diagnosis->losses);
	diagnosis->no_data = why_no_data(evidence->capture);
	describe_time(diagnosis);
	list_caveats(diagnosis);
}

void diagnosis_free(struct diagnosis *diagnosis)
{
	for (size_t i = 0; i < NR_DETECTORS; i++)
		map_free(&diagnosis->notes[i]);
	map_free(&diagnosis->unfinished);
	findings_free(&diagnosis->findings);
	profile_free(diagnosis->evidence.profile);
	evidence_free(&diagnosis->evidence);
	texts_free(&diagnosis->caveats);
	free(diagnosis->time_spent);
	free(diagnosis->notes);
	free(diagnosis->order);
	free(diagnosis);
}
