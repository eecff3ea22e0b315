// SPDX-License-Identifier: GPL-2.0
#include "capture/hosts.h"
#include "hosts/hosts.h"
#include "model/output.h"
#include "show/show.h"

static void put_account(json_t *object, const __u64 *time_ns)
{
	for (unsigned int time = 0; time < SKETCH_TIMES; time++)
		put_number(object, strf("%s_ns", time_name(time)).text, time_ns[time]);
}

static void put_vector(json_t *object, const struct capture *capture, const struct vector *vector)
{
	json_t *counts = put_child(object, "vector", json_object());

	for (size_t i = 0; i < vector->count; i++) {
		struct str name = event_str(capture, vector->events[i].event);

		put_number(counts, name.text,
			   json_integer_value(json_object_get(counts, name.text)) +
				   vector->events[i].count);
	}
}

static void put_carrier(json_t *object, unsigned int kind, __u64 carrier)
{
	put_string(object, "kind", ske_kind_name(kind));
	put_string(object, "object", object_str(kind, carrier).text);
}

static json_t *add_stage(json_t *tiers, const struct capture *capture,
			 const struct sketch_sketch *head, unsigned int index, __u64 true_ns,
			 bool is_known)
{
	const struct sketch_stage *stage = &head->stages[index];
	const struct sketch_tier *tier = &capture->tiers[stage->tier];
	const struct host *host = host_of_tier(capture, stage->tier);
	json_t *object = add_object(tiers);

	put_string(object, "name", tier_str(capture, stage->tier).text);
	if (host)
		put_string(object, "host", host->label);
	put_string(object, "program", escape(tier->program).text);
	put_string(object, "cgroup", tier_cgroup_str(tier).text);
	if (index)
		put_string(object, "caller",
			   tier_str(capture, head->stages[stage->caller].tier).text);
	if (is_known)
		put_number(object, "true_ns", true_ns);
	else
		put(object, "true_ns", json_null());
	return object;
}

static void put_shape(json_t *object, const struct capture *capture, const struct shape *shape)
{
	json_t *tiers;

	put_number(object, "shape", shape->example.shape);
	put_string(object, "path", path_str(capture, &shape->example).text);
	put(object, "background", json_boolean(shape->key.background));
	put_number(object, "count", shape->count);
	put_number(object, "uncertain", shape->uncertain);
	put_number(object, "partial", shape->partial);
	put_number(object, "p50_ns", shape->p50_ns);
	put_number(object, "p90_ns", shape->p90_ns);
	put_number(object, "p99_ns", shape->p99_ns);
	put_number(object, "max_ns", shape->max_ns);
	put_number(object, "total_ns", shape->total_ns);
	put_number(object, "unknown_ns", shape->unknown_ns);
	if (shape->count)
		put_id(object, "slowest", shape->example.id);
	tiers = put_child(object, "tiers", json_array());
	for (unsigned int i = 0; i < shape->example.nr_stages; i++) {
		const struct shape_tier *part = &shape->tiers[i];
		json_t *tier = add_stage(tiers, capture, &shape->example, i, part->true_ns,
					 !shape->uncertain || shape->uncertain < shape->count);

		put_number(tier, "calls", part->calls);
		put_account(tier, part->time_ns);
		put_vector(tier, capture, &part->vector);
	}
}

static void put_slice(json_t *object, const struct capture *capture, const struct tree_node *node)
{
	const struct sketch_slice *slice = node->slice;
	struct vector vector = {};
	json_t *flags;

	put_number(object, "id", slice->id);
	put_number(object, "parent", slice->parent);
	put_number(object, "depth", node->depth);
	put_string(object, "tier", tier_str(capture, slice->tier).text);
	put_number(object, "tid", own_tid(capture, slice->tid));
	put_carrier(object, slice->kind,
		    slice->header.flags & SKETCH_SLICE_FOLDED ? 0 : slice->object);
	flags = put_child(object, "flags", json_array());
	for (unsigned int bit = 0; slice_flag_name(bit); bit++)
		if (slice->header.flags & 1U << bit)
			add_string(flags, slice_flag_name(bit));
	put_number(object, "sent_ns", slice->sent_ns);
	put_number(object, "start_ns", slice->start_ns);
	put_number(object, "until_ns", slice->until_ns);
	put_number(object, "end_ns", slice->end_ns);
	put_account(object, slice->time_ns);
	vector_add(&vector, slice);
	vector_rank(&vector);
	put_vector(object, capture, &vector);
	vector_free(&vector);
}

static void put_wait(json_t *object, const struct capture *capture, const struct sketch_wait *wait)
{
	put_string(object, "reason", ske_reason_name(wait->reason));
	put_carrier(object, wait->kind, wait->object);
	put_string(object, "waker", waker_str(capture, wait).text);
}

static void put_step(json_t *object, const struct capture *capture, const struct step *step)
{
	put_string(object, "state", step_name(step->state));
	put_number(object, "start_ns", step->start_ns);
	put_number(object, "duration_ns", step->ns);
	put_string(object, "tier", tier_str(capture, step->tier).text);
	put_number(object, "tid", own_tid(capture, step->tid));
	put_number(object, "slice", step->slice ? step->slice->id : 0);
	put_number(object, "depth", step->depth);
	if (step->state == STEP_BLOCKED)
		put_wait(object, capture, step->wait);
	if (step->state == STEP_QUEUED) {
		put_number(object, "cpu", own_cpu(capture, step->wait->cpu));
		put_string(object, "behind", tier_str(capture, step->wait->behind_tier).text);
	}
	if (step->via) {
		json_t *via = put_child(object, "via", json_object());

		put_string(via, "tier", tier_str(capture, step->via->tier).text);
		put_wait(via, capture, step->via);
	}
}

json_t *sketch_json(const struct capture *capture, const struct detail *detail)
{
	const struct sketch_sketch *head = &detail->sketch.head;
	json_t *object = json_object(), *list;

	put_id(object, "id", head->id);
	put_number(object, "shape", head->shape);
	put_string(object, "path", path_str(capture, head).text);
	put_number(object, "start_ns", head->start_ns);
	put_number(object, "latency_ns", head->latency_ns);
	put(object, "partial", json_boolean(head->header.flags & SKETCH_PARTIAL));
	put(object, "unfinished", json_boolean(head->header.flags & SKETCH_UNFINISHED));
	put(object, "uncertain", json_boolean(is_uncertain(head)));
	list = put_child(object, "tiers", json_array());
	for (unsigned int i = 0; i < head->nr_stages; i++)
		put_number(add_stage(list, capture, head, i, head->stages[i].true_ns,
				     !is_uncertain(head)),
			   "calls", head->stages[i].calls);
	list = put_child(object, "slices", json_array());
	for (unsigned int i = 0; i < detail->tree.count; i++)
		put_slice(add_object(list), capture, &detail->tree.nodes[i]);
	list = put_child(object, "critical_path", json_array());
	for (size_t i = 0; i < detail->path.count; i++)
		put_step(add_object(list), capture, &detail->path.steps[i]);
	return object;
}

static void put_sketches(json_t *root, const char *key, const struct capture *capture,
			 const struct details *details)
{
	json_t *list = put_child(root, key, json_array());

	for (size_t i = 0; i < details->count; i++)
		json_array_append_new(list, sketch_json(capture, details->items[i]));
}

json_t *show_json(const struct show *show)
{
	json_t *root = begin_json(show->capture, &show->model->losses);

	put_hosts(root, show->capture);
	if (wants_shapes(&show->query)) {
		json_t *list = put_child(root, "shapes", json_array());

		for (size_t i = 0; i < show->nr_shapes; i++)
			put_shape(add_object(list), show->capture, show->shapes[i]);
	} else {
		put_sketches(root, "sketches", show->capture, &show->sketches);
	}
	if (show->query.slowest)
		put_sketches(root, "unfinished", show->capture, &show->unfinished);
	return root;
}
