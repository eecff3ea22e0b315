// SPDX-License-Identifier: GPL-2.0
/* Hands the model's records to the detectors, and says what goes beside their findings. */
#include <stdlib.h>
#include <string.h>

#include "lib/reorder.h"
#include "why/why.h"

static void describe_time(struct diagnosis *diagnosis)
{
	static const char *const names[ACTIVITIES] = {
		[TIME_QUEUED] = "queued", [TIME_LOCK] = "on locks",
		[TIME_DEVICE] = "on I/O", [TIME_FULL] = "on full buffers",
	};
	const struct evidence *evidence = &diagnosis->evidence;
	const struct losses *losses = &evidence->model->losses;
	__u64 total[ACTIVITIES] = {};
	size_t busiest = 0, longest = TIME_QUEUED;

	for (size_t i = 0; i < evidence->capture->nr_tiers; i++) {
		const struct tier *tier = &evidence->tiers[i];

		diagnosis->saw_focus |= tier->threads != 0;
		if (tier->time_ns[TIME_RUN] > evidence->tiers[busiest].time_ns[TIME_RUN])
			busiest = i;
		for (unsigned int j = 0; j < ACTIVITIES; j++)
			total[j] += tier->time_ns[j];
	}
	for (unsigned int i = 0; i < ACTIVITIES; i++)
		if (names[i] && total[i] > total[longest])
			longest = i;
	if (diagnosis->no_data) {
		append(&diagnosis->time_spent, "nothing was traced");
		return;
	}
	if (!is_measured(losses, ON_SWITCHES, evidence->busy_ns)) {
		append(&diagnosis->time_spent, "unknown, as no run on a CPU was recorded");
		return;
	}
	append(&diagnosis->time_spent, "CPUs %.0f%% busy%s; ",
	       share_of(evidence->busy_ns, evidence->busy_ns + evidence->spare_ns),
	       is_patchy(losses, ON_SWITCHES) ? " while they were seen" : "");
	if (!total[TIME_RUN]) {
		append(&diagnosis->time_spent, "no %s %s",
		       has_focus(evidence) ? "such thread" : "program",
		       is_patchy(losses, ON_SWITCHES) ? "was seen to run" : "ran");
		return;
	}
	append(&diagnosis->time_spent, "%s running (%.0f%% %s), ", time_str(total[TIME_RUN]).text,
	       share_of(evidence->tiers[busiest].time_ns[TIME_RUN], total[TIME_RUN]),
	       name_of(evidence, busiest).text);
	if (is_measured(losses, ON_WAKEUPS, total[longest]))
		append(&diagnosis->time_spent, "%s %s, ", time_str(total[longest]).text,
		       names[longest]);
	append(&diagnosis->time_spent, "the rest %s",
	       has_all(losses, ON_WAKEUPS) ? "idle or asleep" : "unknown");
}

static void list_losses(struct diagnosis *diagnosis)
{
	const struct losses *losses = &diagnosis->evidence.model->losses;
	char **caveat = NULL;

	for (unsigned int i = 0; i < losses->count; i++) {
		if (losses->items[i].is_of_views ||
		    !strcmp(losses->items[i].name, "lost_budget_ns"))
			continue;
		if (!caveat)
			caveat = texts_add(&diagnosis->caveats,
					   "Detail was lost, so times may be low and a cause missed:");
		append(caveat, " %s=%llu", losses->items[i].name, losses->items[i].count);
	}
}

static void list_lacks(struct diagnosis *diagnosis)
{
	const struct losses *losses = &diagnosis->evidence.model->losses;
	char **caveat = texts_add(&diagnosis->caveats,
				  "A cause may be missed, as the imported recording lacks");

	for (enum lack lack = 0; lack < LACKS; lack++)
		if (lacks(losses, lack))
			append(caveat, " %s (%s)%s", lack_texts[lack].what, lack_texts[lack].effect,
			       losses->lacks >> lack > 1 ? ";" : ".");
}

static void list_caveats(struct diagnosis *diagnosis)
{
	const struct model *model = diagnosis->evidence.model;
	const struct capture *capture = model->capture;
	__u64 unlinked = counted(capture, "unlinked"), sketches = counted(capture, "sketches");
	__u64 folded = diagnosis->evidence.folded + model->folded + capture->facts.folded_cgroups +
		       diagnosis->evidence.services->folded;

	if (diagnosis->no_data)
		texts_add(&diagnosis->caveats, "There is no data: %s.", diagnosis->no_data);
	if (capture->filter)
		texts_add(&diagnosis->caveats, "A cause may be missed: %s.",
			  filter_str(capture->filter).text);
	if (was_sampled(&model->losses))
		texts_add(&diagnosis->caveats,
			  "Partial %s. Times are of that part, and a wait that outlasts a window is missed.",
			  coverage_str(&model->losses).text);
	if (was_sched_only(capture))
		texts_add(&diagnosis->caveats,
			  "The module was in scheduler-only mode, and so saw no lock, pipe or socket.");
	if (model->losses.lacks)
		list_lacks(diagnosis);
	list_losses(diagnosis);
	if (model->losses.uncertain)
		texts_add(&diagnosis->caveats, "%s.", uncertain_str(&model->losses).text);
	if (unlinked >= 10 && unlinked > sketches / 20)
		texts_add(&diagnosis->caveats,
			  "%llu messages had no known sender, beside %llu sketches: a slow tier may be missed.",
			  unlinked, sketches);
	if (counted(capture, "unattributed"))
		texts_add(&diagnosis->caveats,
			  "%llu calls, as on io_uring or MPTCP, did I/O that is not followed.",
			  counted(capture, "unattributed"));
	if (folded)
		texts_add(&diagnosis->caveats, "%llu records or cgroups did not fit the analysis.",
			  folded);
	if (capture->state != CAPTURE_WHOLE)
		texts_add(&diagnosis->caveats,
			  "The capture has no end, so open waits are unknown.");
	else if (!capture->facts.recorder && !model->losses.lacks)
		texts_add(&diagnosis->caveats,
			  "The capture has no evidence on queueing or limits; record again.");
}

#define NR_DETECTORS	ARRAY_SIZE(detectors)

/* Of those that start from the requests, an earlier one has the first pick of the charges. */
static const struct detector *const detectors[] = {
	&affinity_detector, &quota_detector, &neighbour_detector, &saturation_detector,
	&idle_cpu_detector, &steal_detector, &lock_detector, &inversion_detector,
	&slow_stage_detector, &herd_detector, &tcp_delay_detector, &disk_detector,
	&memory_detector, &straggler_detector, &chatter_detector,
	&network_detector, &tcp_loss_detector, &hidden_lock_detector, &stuck_detector,
	&pool_detector, &gc_detector, &repeated_calls_detector, &slow_tier_detector,
};

struct held_record {
	const struct thread *thread;
	union {
		struct sketch_header header;
		struct sketch_wait wait;
		struct sketch_queue queue;
	};
};

static void take_sketch(void *data, const struct sketch *sketch, const struct sketch_slice *slices,
			const struct sketch_wait *copies)
{
	struct diagnosis *diagnosis = data;

	if (is_open(&sketch->head))
		return;
	evidence_add_sketch(&diagnosis->evidence, &sketch->head);
	if (is_uncertain(&sketch->head) || !is_sample(&sketch->head))
		return;
	for (size_t i = 0; i < NR_DETECTORS; i++)
		if (detectors[i]->sketch)
			detectors[i]->sketch(&diagnosis->evidence, diagnosis->states[i], sketch,
					     slices);
}

static struct held_record *hold(struct diagnosis *diagnosis, const struct thread *thread, __u64 ns)
{
	struct held_record *held = reorder_add(diagnosis->by_wakeup, ns);

	held->thread = thread;
	return held;
}

static void take_queue(void *data, struct thread *thread, const struct sketch_queue *queue)
{
	hold(data, thread, queue->ran_ns)->queue = *queue;
}

/* A thread that was still queued at the end has no queue record, so one is made up. */
static void add_starved(struct diagnosis *diagnosis, const struct wait *wait)
{
	const struct capture *capture = diagnosis->evidence.capture;
	const struct thread_facts *runner = open_runner(capture, wait->record.cpu);

	if (!runner)
		return;
	hold(diagnosis, wait->thread, capture->last_ns + 1)->queue = (struct sketch_queue){
		.header = { .type = SKETCH_REC_QUEUE, .flags = RECORD_IS_OPEN },
		.tid = wait->record.tid,
		.tier = wait->record.tier,
		.behind_tier = open_tier(capture, runner),
		.behind_tid = runner->tid,
		.prio = wait->record.prio,
		.behind_prio = runner->prio,
		.cpu = wait->record.cpu,
		.ran_ns = wait->record.ran_ns,
		.part_ns[SKETCH_QUEUE_NEIGHBOUR] = wait_queued_ns(wait),
	};
}

static void take_wait(void *data, const struct wait *wait)
{
	const struct sketch_wait *record = &wait->record;
	struct held_record *held;

	if (wait->is_open && span(record->start_ns, record->ran_ns) < STUCK_NS)
		return;
	held = hold(data, wait->thread, wait->is_open ? record->ran_ns : record->woken_ns);
	held->wait = *record;
	held->header.flags |= wait->is_open ? RECORD_IS_OPEN : 0;
	if (wait->is_open && record->reason == SKETCH_WHY_CPU)
		add_starved(data, wait);
}

/* The graph needs a waker's past, so records come here in the order of their wake-ups. */
static void weigh(void *data, void *record)
{
	struct diagnosis *diagnosis = data;
	struct evidence *evidence = &diagnosis->evidence;
	const struct held_record *held = record;
	const struct waiter *waiter;

	if (held->header.type == SKETCH_REC_QUEUE) {
		graph_add_queue(evidence, held->thread, &held->queue);
		queues_add(evidence, held->thread, &held->queue);
		return;
	}
	waiter = graph_add_wait(evidence, held->thread, &held->wait);
	for (size_t i = 0; i < NR_DETECTORS; i++)
		if (detectors[i]->wait)
			detectors[i]->wait(evidence, diagnosis->states[i], waiter, &held->wait);
}

struct diagnosis *diagnosis_of_host(struct model *model, struct services *services,
				    const struct host *host)
{
	struct diagnosis *diagnosis = must_zalloc(1, sizeof(*diagnosis));

	diagnosis->evidence.model = model;
	diagnosis->evidence.capture = model->capture;
	diagnosis->evidence.services = services;
	diagnosis->evidence.host = host;
	diagnosis->evidence.profile = profile_new(model);
	diagnosis->by_wakeup = reorder_new(sizeof(struct held_record), weigh, diagnosis);
	diagnosis->states = must_zalloc(NR_DETECTORS, sizeof(*diagnosis->states));
	for (size_t i = 0; i < NR_DETECTORS; i++)
		diagnosis->states[i] = must_zalloc(detectors[i]->size, 1);
	model_observe(model, (struct observer){
		.sketch = take_sketch, .wait = take_wait, .queue = take_queue, .data = diagnosis,
	});
	return diagnosis;
}

struct diagnosis *diagnosis_new(struct model *model)
{
	return diagnosis_of_host(model, services_new(model), NULL);
}

void diagnosis_sum_up(struct diagnosis *diagnosis)
{
	struct evidence *evidence = &diagnosis->evidence;

	if (!evidence->host)
		services_finish(evidence->services);
	reorder_flush(diagnosis->by_wakeup);
	evidence_sum_up(evidence);
	queues_sum_up(evidence);
	profile_finish(evidence->profile);
}

static void conclude(struct diagnosis *diagnosis, bool of_requests)
{
	for (size_t i = 0; i < NR_DETECTORS; i++)
		if (detectors[i]->is_of_requests == of_requests)
			detectors[i]->conclude(&diagnosis->evidence, diagnosis->states[i],
					       &diagnosis->findings);
}

void diagnosis_judge_requests(struct diagnosis *diagnosis)
{
	conclude(diagnosis, true);
	findings_rank(&diagnosis->findings);
	findings_state_costs(&diagnosis->findings, diagnosis->evidence.capture);
}

void diagnosis_finish(struct diagnosis *diagnosis)
{
	struct evidence *evidence = &diagnosis->evidence;

	diagnosis_sum_up(diagnosis);
	conclude(diagnosis, false);
	findings_weigh(&diagnosis->findings, evidence);
	if (!evidence->host)
		diagnosis_judge_requests(diagnosis);
	diagnosis->no_data = why_no_data(evidence->capture);
	describe_time(diagnosis);
	list_caveats(diagnosis);
}

void diagnosis_free(struct diagnosis *diagnosis)
{
	for (size_t i = 0; i < NR_DETECTORS; i++) {
		if (detectors[i]->free)
			detectors[i]->free(diagnosis->states[i]);
		free(diagnosis->states[i]);
	}
	findings_free(&diagnosis->findings);
	profile_free(diagnosis->evidence.profile);
	if (!diagnosis->evidence.host)
		services_free(diagnosis->evidence.services);
	evidence_free(&diagnosis->evidence);
	texts_free(&diagnosis->caveats);
	free(diagnosis->time_spent);
	free(diagnosis->states);
	free(diagnosis->by_wakeup);
	free(diagnosis);
}
