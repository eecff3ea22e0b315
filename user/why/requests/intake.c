// SPDX-License-Identifier: GPL-2.0
/*
 * Takes the model's sketches, and picks the exchanges to split. A sketch may be read before the
 * waits around it, so it is held back until one more batch of records has come.
 */
#include <stdlib.h>

#include "why/requests/internal.h"

#define BATCH_SLICES	16384
#define BATCH_WAITS	65536
#define STUCK_REQUEST_NS	SEC
/* Two weeks. The sums of many such latencies still fit. */
#define MAX_LATENCY_NS	(1ULL << 50)

struct batch {
	struct sketch *sketches;
	struct sketch_slice *slices;
	size_t nr_sketches, nr_slices, nr_waits;
	size_t sketches_room, slices_room;
	__u64 first_ns;		/* when its first wait ended */
};

struct backlog {
	struct batch old, new;
	struct call calls[SKETCH_MAX_MEMBERS];
	struct exchange exchange;
};

static const struct sketch_slice *parent_of(const struct exchange *exchange,
					    const struct sketch_slice *slice)
{
	for (unsigned int i = 0; i < exchange->sketch.nr_slices; i++)
		if (exchange->slices[i].id == slice->parent)
			return &exchange->slices[i];
	return NULL;
}

static void add_stage(struct sketch_sketch *head, const struct sketch_slice *request)
{
	unsigned int at = stage_of(head, request->tier);

	if (head->stages[at].tier != request->tier && head->nr_stages < SKETCH_MAX_TIERS) {
		at = head->nr_stages;
		head->stages[at] = (struct sketch_stage){
			request->tier, stage_of(head, request->from_tier),
		};
		head->nr_stages++;
	}
	head->stages[at].calls++;
}

/* Narrow the exchange to one call. False if some link between its request and reply is a guess. */
static bool narrow(struct exchange *exchange, const struct call *call)
{
	const struct sketch_slice *chain[SKETCH_MAX_MEMBERS], *slice = call->response;
	struct sketch_sketch *head = &exchange->sketch.head;
	unsigned int count = 0;

	for (; slice && slice != call->request && count + 1 < SKETCH_MAX_MEMBERS;
	     slice = parent_of(exchange, slice))
		chain[count++] = slice;
	if (!slice || slice != call->request)
		return false;
	chain[count++] = slice;
	head->header.flags = 0;
	head->start_ns = call->from_ns;
	head->latency_ns = min(call->until_ns - call->from_ns, MAX_LATENCY_NS);
	head->stages[0] = (struct sketch_stage){ slice->parent ? slice->from_tier : slice->tier };
	head->nr_stages = 1;
	exchange->has_client = slice->parent;
	while (count--) {
		if (chain[count]->header.flags & (SKETCH_SLICE_GUESSED | SKETCH_SLICE_FOLDED))
			return false;
		if (chain[count]->header.flags & SKETCH_SLICE_REQUEST)
			add_stage(head, chain[count]);
	}
	return true;
}

static void take_exchange(struct services *services, struct exchange *exchange)
{
	exchange_split(services, exchange);
	services_add(services, exchange);
}

static bool take_call(struct services *services, struct exchange *exchange,
		      const struct sketch *sketch, const struct call *call)
{
	bool is_sure = call->from_ns >= services->model->capture->first_ns &&
		       narrow(exchange, call);

	if (is_sure)
		take_exchange(services, exchange);
	exchange->sketch = *sketch;
	return is_sure;
}

/* A victim that others call is not to answer for their time. False if it cannot be set apart. */
static bool take_victims_calls(struct services *services, struct exchange *exchange,
			       const struct sketch *sketch)
{
	__u64 until_ns = 0;

	for (const struct call *c = exchange->calls; c < exchange->calls + exchange->nr_calls;
	     c++) {
		if (c->from_ns < until_ns || !slice_is_in_focus(services, c->request))
			continue;
		if (c->from_ns <= sketch->head.start_ns)
			return false;
		if (!take_call(services, exchange, sketch, c) && !until_ns)
			return false;
		until_ns = c->until_ns;
	}
	return until_ns;
}

/* Whose call it was may be a guess, but not how long it took, or why. */
static void take_guessed_calls(struct services *services, struct exchange *exchange,
			       const struct sketch *sketch)
{
	for (const struct call *c = exchange->calls; c < exchange->calls + exchange->nr_calls;
	     c++) {
		const struct sketch_slice *sender = parent_of(exchange, c->request);

		if (sender && sender->header.flags & SKETCH_SLICE_GUESSED)
			take_call(services, exchange, sketch, c);
	}
}

/* A hand-off between threads is no request, and a child that is waited for serves none. */
static bool is_request(const struct capture *capture, const struct sketch *sketch,
		       const struct sketch_slice *slices)
{
	const unsigned int inner = 1 << SKETCH_KIND_FUTEX | 1 << SKETCH_KIND_EVENTFD |
				   1 << SKETCH_KIND_FORK | 1 << SKETCH_KIND_SIGNAL;
	bool is_answered = false, has_root = false;

	for (const struct sketch_slice *s = slices; s < slices + sketch->nr_slices; s++) {
		is_answered |= !!(s->header.flags & SKETCH_SLICE_ANSWER);
		has_root |= s->header.flags & SKETCH_SLICE_ROOT && !(inner >> s->kind & 1) &&
			    !is_recorder(capture, s->tid, 0);
	}
	return has_root && is_answered;
}

/* A job from a pipe or a queue gets no answer, but the calls that are made for it do. */
static void take_outer_calls(struct services *services, struct exchange *exchange,
			     const struct sketch *sketch)
{
	__u64 until_ns = 0;

	for (size_t i = 0; i < exchange->nr_calls; i++) {
		const struct call *call = &exchange->calls[i];

		if (call->from_ns >= until_ns && take_call(services, exchange, sketch, call))
			until_ns = call->until_ns;
	}
}

static void take_request(struct services *services, const struct sketch *sketch,
			 const struct sketch_slice *slices)
{
	const struct sketch_slice *end = slices + sketch->nr_slices, *root = slices;
	bool has_focus = focus_is_set(&services->model->focus), is_wanted = !has_focus;
	bool is_whole = is_request(services->model->capture, sketch, slices);
	bool needs_calls = has_focus || !is_whole || is_uncertain(&sketch->head) ||
			   sketch->head.latency_ns >= SLOW_NS;
	struct backlog *backlog = services->backlog;
	struct exchange *exchange = &backlog->exchange;
	const struct sketch_sketch *head = &sketch->head;

	for (const struct sketch_slice *s = slices; s < end; s++) {
		root = s->header.flags & SKETCH_SLICE_ROOT ? s : root;
		is_wanted = is_wanted || slice_is_in_focus(services, s);
		needs_calls |= s->header.flags & SKETCH_SLICE_INFERRED ||
			       s->kind == SKETCH_KIND_FUTEX;
	}
	if (!is_wanted)
		return;
	exchange->sketch = *sketch;
	exchange->slices = slices;
	exchange->calls = backlog->calls;
	exchange->nr_calls = needs_calls ? list_calls(backlog->calls, slices, end) : 0;
	for (size_t i = 0; head->latency_ns >= SLOW_NS && i < exchange->nr_calls; i++)
		turns_add(services, &exchange->calls[i]);
	if (has_focus && !slice_is_in_focus(services, root) &&
	    take_victims_calls(services, exchange, sketch))
		return;
	if (!is_whole) {
		take_outer_calls(services, exchange, sketch);
		return;
	}
	exchange->has_client = !(root->header.flags & SKETCH_SLICE_REQUEST);
	take_exchange(services, exchange);
	if (is_uncertain(head))
		take_guessed_calls(services, exchange, sketch);
}

static void take_batch(struct services *services, struct batch *batch)
{
	for (size_t i = 0; i < batch->nr_sketches; i++)
		take_request(services, &batch->sketches[i],
			     batch->slices + batch->sketches[i].first_slice);
	batch->nr_sketches = 0;
	batch->nr_slices = 0;
	batch->nr_waits = 0;
}

/* A capture that is held in memory gives all its sketches first, and has no use for batches. */
static void end_batch_if_full(struct services *services)
{
	struct backlog *backlog = services->backlog;
	struct batch spare;

	if ((backlog->new.nr_slices < BATCH_SLICES && backlog->new.nr_waits < BATCH_WAITS) ||
	    services->model->capture->nr_sketches)
		return;
	take_batch(services, &backlog->old);
	workers_trim(services, backlog->old.first_ns);
	spare = backlog->old;
	backlog->old = backlog->new;
	backlog->new = spare;
}

static void hold(struct batch *batch, const struct sketch *sketch,
		 const struct sketch_slice *slices)
{
	struct sketch *held = array_reuse(batch->sketches, batch->nr_sketches,
					  batch->sketches_room);

	*held = (struct sketch){ sketch->head, batch->nr_slices, .nr_slices = sketch->nr_slices };
	held->head.latency_ns = min(held->head.latency_ns, MAX_LATENCY_NS);
	for (unsigned int i = 0; i < sketch->nr_slices; i++)
		*array_reuse(batch->slices, batch->nr_slices, batch->slices_room) = slices[i];
}

static void add_stuck(struct services *services, const struct sketch *sketch,
		      const struct sketch_slice *slices)
{
	const struct sketch_slice *last = slices, *request = NULL;
	const struct capture *capture = services->model->capture;
	__u64 end_ns = sketch->head.start_ns + sketch->head.latency_ns;
	bool is_wanted = false, has_timed_out = false;
	struct stuck *stuck;

	for (const struct sketch_slice *s = slices; s < slices + sketch->nr_slices; s++) {
		if (s->header.flags & SKETCH_SLICE_ANSWER)
			return;
		if (s->header.flags & SKETCH_SLICE_REQUEST && s->tid &&
		    (!request || s->start_ns > request->start_ns))
			request = s;
		if (s->start_ns > last->start_ns || is_stand_in(s))
			last = is_stand_in(last) && last->start_ns > s->start_ns ? last : s;
		is_wanted = is_wanted || slice_is_in_focus(services, s);
	}
	if (!request || request->tier != sketch->head.stages[0].tier)
		program_of(services, sketch->head.stages[0].tier)->open_calls++;
	if (!request || !is_wanted || !(request->header.flags & SKETCH_SLICE_DUE) ||
	    span(last->tid ? last->end_ns : last->start_ns, end_ns) < STUCK_REQUEST_NS ||
	    services->nr_stuck == MAX_ENTRIES)
		return;
	for (const struct sketch_slice *s = slices; s < slices + sketch->nr_slices; s++)
		has_timed_out |= s->tid == last->tid && s->time_ns[SKETCH_TIME_SLEEP];
	stuck = array_add(services->stuck, services->nr_stuck);
	*stuck = (struct stuck){
		.tid = last->tid, .tier = last->tier, .caller = sketch->head.stages[0].tier,
		.has_timed_out = has_timed_out,
	};
	loss_add(&stuck->loss, 1, recorded_ns(capture, last->start_ns, end_ns),
		 sketch->head.start_ns, end_ns);
}

static bool has_reply(const struct sketch *sketch, const struct sketch_slice *slices)
{
	for (unsigned int i = 0; i < sketch->nr_slices; i++)
		if (slices[i].header.flags & SKETCH_SLICE_RESPONSE)
			return true;
	return false;
}

static void take_sketch(void *data, const struct sketch *sketch, const struct sketch_slice *slices,
			const struct sketch_wait *copies)
{
	const struct sketch_sketch *head = &sketch->head;
	struct services *services = data;
	const struct capture *capture = services->model->capture;

	if (!head->nr_stages || !sketch->nr_slices)
		return;
	roles_add_signals(services, sketch, slices);
	if (is_open(head))
		add_stuck(services, sketch, slices);
	/* The stream begins with what the module still had from before the capture. */
	if (!is_sample(head) || head->start_ns + head->latency_ns < capture->first_ns ||
	    !(is_request(capture, sketch, slices) || has_reply(sketch, slices)))
		return;
	roles_add_sketch(services, sketch, slices);
	hold(&services->backlog->new, sketch, slices);
	end_batch_if_full(services);
}

static void take_wait(void *data, const struct sketch_wait *wait)
{
	struct services *services = data;
	struct batch *batch = &services->backlog->new;

	if (!batch->nr_waits++)
		batch->first_ns = wait->ran_ns;
	workers_add_wait(services, wait);
	roles_add_wait(services, wait);
	end_batch_if_full(services);
}

struct services *services_new(struct model *model)
{
	struct services *services = must_zalloc(1, sizeof(*services));

	services->model = model;
	services->roles = must_zalloc(CAPTURE_TIERS, sizeof(*services->roles));
	services->backlog = must_zalloc(1, sizeof(*services->backlog));
	model_observe(model, (struct observer){
		.sketch = take_sketch, .raw_wait = take_wait, .data = services,
	});
	return services;
}

void services_finish(struct services *services)
{
	take_batch(services, &services->backlog->old);
	take_batch(services, &services->backlog->new);
	for (size_t i = 0; i < services->model->capture->nr_tiers; i++)
		turns_finish(services->roles[i].turns);
	services_sum_up(services);
}

void services_free(struct services *services)
{
	struct service *service;

	for (size_t i = 0; i < services->model->capture->nr_tiers; i++)
		free(services->roles[i].turns);
	hashmap_for_each(service, &services->all)
		free(service->parts);
	hashmap_free(&services->all);
	hashmap_free(&services->parts);
	hashmap_free(&services->charges);
	hashmap_free(&services->programs);
	hashmap_free(&services->signals);
	workers_free(services);
	free(services->backlog->old.sketches);
	free(services->backlog->old.slices);
	free(services->backlog->new.sketches);
	free(services->backlog->new.slices);
	free(services->backlog);
	free(services->stuck);
	free(services->roles);
	free(services);
}
