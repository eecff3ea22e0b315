// SPDX-License-Identifier: GPL-2.0
#include "flame/functions.h"
#include "flame/output.h"
#include "lib/map.h"
#include "model/output.h"

static void put_functions(json_t *list, const struct flame *flame)
{
	struct map functions = flame_functions(flame);
	const struct flame_function *function;

	map_for_each(function, &functions) {
		json_t *object = add_object(list);

		put_string(object, "name", function->name);
		put_string(object, "frame", flame_frame_name(function->frame));
		put_number(object, "total_ns", function->ns);
		put_number(object, "own_ns", function->own_ns);
		if (!flame->query.base)
			continue;
		put_number(object, "base_total_ns", function->base_ns);
		put_number(object, "base_own_ns", function->base_own_ns);
	}
	map_free(&functions);
}

static void put_nodes(json_t *list, const struct flame *flame)
{
	for (const struct flame_node *node = flame->nodes; node < flame->nodes + flame->count; node++) {
		json_t *object = add_object(list);

		put_string(object, "name", node->name);
		put_string(object, "frame", flame_frame_name(node->frame));
		put(object, "parent", node->depth ? json_integer(node->parent) : json_null());
		put_number(object, "total_ns", node->ns);
		put_number(object, "self_ns", node->self_ns);
		if (flame->query.kind == FLAME_WAKERS)
			put(object, "waker", json_boolean(node->of_waker));
		if (flame->query.base)
			put_number(object, "base_total_ns", node->base_ns);
	}
}

static void put_gaps(json_t *object, const struct flame_gaps *gaps)
{
	put_number(object, "stackless_ns", gaps->stackless_ns);
	put_number(object, "unnamed_ns", gaps->unnamed_ns);
	put_number(object, "unnamed_runtime_ns", gaps->unnamed_runtime_ns);
	put_number(object, "incomplete_ns", gaps->incomplete_ns);
	put_number(object, "open_ns", gaps->open_ns);
	put_number(object, "outside_ns", gaps->outside_ns);
	put_number(object, "idle_ns", gaps->idle_ns);
	put_number(object, "background_ns", gaps->background_ns);
}

json_t *flame_json(const struct flame_view *view)
{
	const struct flame *flame = view->flame;
	struct losses losses;
	json_t *root;

	losses_of(view->capture, &losses);
	root = begin_json(view->capture, &losses);
	put_string(root, "kind", flame_kind_name(flame->query.kind));
	put_number(root, "total_ns", flame->nodes[0].ns);
	put_number(root, "samples", flame->samples);
	put_number(root, "waits", flame->waits);
	if (view->choice) {
		put_string(root, "subject", view->choice->only_str.text);
		put_number(root, "sketches", flame->sketches);
	}
	if (view->choice && flame->query.base) {
		put_string(root, "base", view->choice->base_str.text);
		put_number(root, "base_sketches", flame->base_sketches);
	}
	put_gaps(put_child(root, "gaps", json_object()), &flame->gaps);
	put_notes(root, "notes", &flame->notes);
	put_functions(put_child(root, "functions", json_array()), flame);
	put_nodes(put_child(root, "nodes", json_array()), flame);
	return root;
}
