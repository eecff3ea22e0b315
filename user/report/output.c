// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "clusters/clusters.h"
#include "hosts/hosts.h"
#include "model/labels.h"
#include "report/output.h"

#define MOST_FINDINGS	50
#define MOST_ROWS	100	/* of a table */
#define MOST_RESOURCES	32	/* of one kind */
#define MOST_CHANGES	300
#define MOST_STEPS	1000	/* in one path */
#define MOST_FRAMES	6000	/* of each graph */
#define MOST_FUNCTIONS	30	/* likewise */
#define MOST_NAME	200	/* bytes */
/* Every recorder takes a moment to stop. Less than this part of the capture is no gap. */
#define NOTABLE_PART	20

/* A child is never wider than its parent, so the frames that are this wide still form a tree. */
static __u64 narrowest_kept(const struct flame *flame)
{
	for (__u64 least_ns = 1;; least_ns *= 2) {
		size_t count = 0;

		for (size_t i = 0; i < flame->count; i++)
			count += flame->nodes[i].ns >= least_ns;
		if (count <= MOST_FRAMES || least_ns >> 63)
			return least_ns;
	}
}

/* The name of a C++ template can run to pages. */
static struct str frame_str(const char *name)
{
	int length = MOST_NAME;

	if (strlen(name) <= MOST_NAME)
		return strf("%s", name);
	while ((name[length] & 0xc0) == 0x80)
		length--;
	return strf("%.*s...", length, name);
}

static void add_frame(json_t *list, struct names *names, const struct flame_node *node)
{
	const __u64 row[] = {
		node->depth,
		node->offset_ns,
		node->ns,
		name_index(names, frame_str(node->name).text),
		name_index(names, flame_frame_name(node->frame)),
		node->of_waker,
	};

	add_numbers(list, row, ARRAY_SIZE(row));
}

static void put_functions(json_t *list, const struct flame *flame)
{
	union flame_functions functions = flame_functions(flame);

	for (size_t i = 0; i < min(functions.count, MOST_FUNCTIONS); i++) {
		const struct flame_function *function = functions.entries[i];
		json_t *object;

		if (!function->own_ns)
			break;
		object = add_object(list);
		put_string(object, "name", frame_str(function->name).text);
		put_string(object, "frame", flame_frame_name(function->frame));
		put_number(object, "total_ns", function->ns);
		put_number(object, "own_ns", function->own_ns);
	}
	hashmap_free(&functions);
}

static void put_flame(json_t *root, json_t *object, const struct flame *flame)
{
	const char *kind = flame_kind_name(flame->query.kind);
	__u64 least_ns = narrowest_kept(flame);
	struct names names = names_new(object);
	json_t *list = put_child(object, "nodes", json_array());

	put_string(object, "kind", kind);
	for (size_t i = 0; i < flame->count; i++)
		if (!i || flame->nodes[i].ns >= least_ns)
			add_frame(list, &names, &flame->nodes[i]);
	if (least_ns > 1)
		add_note(
			root, "flames",
			"The %s graph leaves out %zu frames of under %s each; their time is in their callers.",
			kind, flame->count - json_array_size(list), time_str(least_ns).text);
	put_functions(put_child(object, "functions", json_array()), flame);
	put_notes(object, "notes", &flame->notes);
	names_free(&names);
}

static void put_flames(json_t *root, const struct page *page)
{
	json_t *list = put_child(root, "flames", json_array());

	for (size_t i = 0; i < page->nr_flames; i++)
		put_flame(root, add_object(list), &page->flames[i]);
}

static void add_cell(json_t *cells, const struct page *page, unsigned int layer, unsigned int row,
		     unsigned int column)
{
	const struct heat_cell *cell = &page->heat.cells[layer][row][column];
	const __u64 place[] = { layer, row, column, cell->count };
	json_t *list;

	if (!cell->count)
		return;
	list = add_numbers(cells, place, ARRAY_SIZE(place));
	for (unsigned int i = 0; i < min(cell->count, HEAT_LISTED); i++) {
		const struct request *request = &cell->slowest[i];
		const __u64 facts[] = { request->shape, request->key.latency_ns };

		json_array_append_new(add_numbers(list, facts, ARRAY_SIZE(facts)),
				      json_sprintf("%llu", request->key.id));
	}
}

static void put_heat(json_t *root, const struct page *page)
{
	const struct heat *heat = &page->heat;
	json_t *object = put_child(root, "heat", json_object()), *list;

	put_number(object, "columns", heat->columns);
	put_number(object, "column_ns", heat->column_ns);
	put_number(object, "layers", HEAT_LAYERS);
	list = put_child(object, "edges_ns", json_array());
	for (unsigned int row = 0; heat->rows && row <= heat->rows; row++)
		json_array_append_new(
			list, json_integer(!row && heat->has_less ? 0 : heat->edges_ns[row]));
	list = put_child(object, "cells", json_array());
	for (unsigned int layer = 0; layer < HEAT_LAYERS; layer++)
		for (unsigned int row = 0; row < heat->rows; row++)
			for (unsigned int column = 0; column < heat->columns; column++)
				add_cell(list, page, layer, row, column);
}

/* A path, unlike a name in a capture, keeps its spaces. */
static json_t *typed_json(const char *text)
{
	return json_string(text) ?: json_string(escape(text).text);
}

static json_t *begin_page(const struct input *input)
{
	const struct files *files = &input->files;
	json_t *root = json_object(), *list = put_child(root, "files", json_array());
	json_t *after_vs = put_child(root, "files_b", json_array());

	for (unsigned int i = 0; i < files->count; i++)
		json_array_append_new(i >= side_end(files, 0) ? after_vs : list,
				      typed_json(files->names[i]));
	list = put_child(root, "focus", json_array());
	if (input->focus.pid)
		json_array_append_new(list, json_sprintf("--pid %u", input->focus.pid));
	if (input->focus.comm)
		json_array_append_new(
			list, json_sprintf("--comm %s", escape(input->focus.comm).text));
	if (input->focus.cgroup)
		json_array_append_new(
			list, json_sprintf("--cgroup %s", escape(input->focus.cgroup).text));
	put(root, "notes", json_array());
	return root;
}

static void put_findings(json_t *root, const struct diagnosis *diagnosis)
{
	const struct capture *capture = diagnosis->evidence.capture;
	json_t *list = json_object_get(put_child(root, "why", why_json(diagnosis)), "findings");

	for (size_t i = 0; i < diagnosis->findings.count; i++) {
		const struct finding *finding = &diagnosis->findings.items[i];
		json_t *object = json_array_get(list, i);

		put_string(object, "culprit", finding->culprit);
		put_string(object, "object", cgroup_label(capture, finding->object).text);
		put_string(object, "victim_tier", tier_str(capture, finding->victim_tier).text);
		put_string(object, "culprit_tier", tier_str(capture, finding->culprit_tier).text);
	}
	trim_and_note(root, "findings", list, MOST_FINDINGS, 128 * KIB, "findings");
}

static void put_breakdown(json_t *root)
{
	json_t *why = json_object_get(root, "why");
	json_t *phrases = put_child(root, "doings", json_object());
	json_int_t more = json_integer_value(json_object_get(why, "more_services"));

	for (enum doing doing = 0; doing < DOINGS; doing++)
		put_string(phrases, doing_name(doing), doing_phrase(doing));
	trim_and_note(root, "breakdown", json_object_get(why, "services"), MOST_ROWS, 512 * KIB,
		      "busiest services");
	if (more)
		add_note(root, "breakdown", "%lld lesser services are not here.", more);
}

static void put_places(json_t *root, const struct capture *capture)
{
	struct legend legend = legend_of(capture);
	json_t *list = put_child(root, "places", json_array());

	for (size_t i = 0; i < legend.labels.count; i++)
		json_array_append_new(
			list, json_pack("[ss]", legend.labels.items[i], legend.places.items[i]));
	trim_and_note(root, "findings", list, MOST_ROWS, 64 * KIB, "places");
	legend_free(&legend);
}

static void put_typical(json_t *object, const struct typical *typical)
{
	if (typical->found)
		put_id(object, "typical", typical->request.key.id);
}

static void put_shapes(json_t *root, const struct page *page)
{
	json_t *list = json_object_get(put_child(root, "show", show_json(page->show)), "shapes");

	trim_and_note(root, "shapes", list, PAGE_SHAPES, 256 * KIB, "shapes");
	for (size_t i = 0; i < json_array_size(list); i++)
		put_typical(json_array_get(list, i), &page->typical[i]);
}

/* Two hosts may use one thread id, so the timeline's lanes go by the joined ids. */
static json_t *with_lanes(json_t *sketch, const struct capture *capture,
			  const struct detail *detail)
{
	json_t *slices = json_object_get(sketch, "slices");
	json_t *steps = json_object_get(sketch, "critical_path");

	for (size_t i = 0; capture->hosts && i < detail->tree.count; i++)
		put_number(json_array_get(slices, i), "lane", detail->tree.nodes[i].slice->tid);
	for (size_t i = 0; capture->hosts && i < detail->path.count; i++)
		put_number(json_array_get(steps, i), "lane", detail->path.steps[i].tid);
	return sketch;
}

static void put_sketches(json_t *root, const struct page *page)
{
	size_t all = page->show->nr_requests + page->show->nr_unfinished, room = 3072 * KIB;
	json_t *list = put_child(root, "sketches", json_array());
	const struct capture *capture = page->model->capture;
	const struct detail *detail;

	hashmap_for_each(detail, &page->excerpt.details)
		if (detail->with_waits && detail->path.count <= MOST_STEPS &&
		    !append_within(list, with_lanes(sketch_json(capture, detail), capture, detail),
				   &room))
			break;
	if (json_array_size(list) < all)
		add_note(
			root, "sketch",
			"%zu of %zu sketches are here in full: the slowest and the typical of shapes and clusters, and the slowest of heat-map cells. Counts and latencies cover them all.",
			json_array_size(list), all);
}

static void put_means(json_t *object, const struct capture *capture, const struct page_cluster *own)
{
	const struct sketch_sketch *example = &own->cluster->group.table->example;
	json_t *tiers = put_child(object, "tiers", json_array());

	for (unsigned int stage = 0; stage < example->nr_stages; stage++) {
		json_t *tier = add_object(tiers), *means;

		put_string(tier, "name", tier_str(capture, example->stages[stage].tier).text);
		means = put_child(tier, "mean_ns", json_object());
		for (unsigned int part = 0; part < PARTS; part++)
			put_number(means, part == PART_INBOX ? "inbox" :
					  part == PART_REST  ? "rest" : time_name(part),
				   own->mean_ns[stage][part] > 0 ? own->mean_ns[stage][part] : 0);
	}
}

static void put_clusters(json_t *root, const struct page *page)
{
	json_t *all = clusters_json(&page->clustering);
	json_t *list = put_child(root, "clusters", json_incref(json_object_get(all, "clusters")));

	json_decref(all);
	if (page->rows.halvings)
		add_note(root, "clusters",
			 "These and their counts are of one sketch in %llu, taken at random. 'sketch clusters' takes them all.",
			 1ULL << page->rows.halvings);
	trim_and_note(root, "clusters", list, page->nr_clusters, 256 * KIB, "clusters");
	for (size_t i = 0; i < json_array_size(list); i++) {
		put_typical(json_array_get(list, i), &page->clusters[i].typical);
		put_means(json_array_get(list, i), page->model->capture, &page->clusters[i]);
	}
}

static void put_sched(json_t *root, const struct sched *sched)
{
	static const char *const tables[][2] = {
		{ "tiers", "tiers" },	  { "cgroups", "cgroups" },	{ "by_cpu", "CPUs" },
		{ "threads", "threads" }, { "preempted", "pairs that preempted" },
	};
	json_t *printed = put_child(root, "sched", sched_json(sched, NULL, 0));

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		trim_and_note(root, "sched", json_object_get(printed, tables[i][0]), MOST_ROWS,
			      96 * KIB, tables[i][1]);
}

static void put_use(json_t *root, const struct use *use)
{
	json_t *list = json_object_get(put_child(root, "use", use_json(use)), "resources");
	size_t count = json_array_size(list);

	/* Each resource has its hottest rows first. */
	for (size_t i = count; i-- > MOST_RESOURCES;)
		if (use->rows[i].resource == use->rows[i - MOST_RESOURCES].resource)
			json_array_remove(list, i);
	if (json_array_size(list) < count)
		add_note(root, "use",
			 "Only the hottest %d of each resource are here; %zu more are not.",
			 MOST_RESOURCES, count - json_array_size(list));
}

/* All that 'sketch why' warns of, and what else the page lacks for want of records. */
static void put_gaps(json_t *root, const struct page *page)
{
	const struct texts *caveats = &page->diagnosis->caveats;
	const struct losses *losses = &page->model->losses;
	const struct capture *capture = page->model->capture;
	__u64 unknown_ns = span(page->model->until_ns, capture->last_ns);
	struct texts gaps = {};

	if (capture->state != CAPTURE_WHOLE)
		texts_add(&gaps, "The capture is %s; what came before is here.",
			  capture->state == CAPTURE_CUT ? "cut short" : "damaged");
	if (capture->hosts)
		list_unjoined(&gaps, capture->hosts);
	for (size_t i = 0; i < caveats->count; i++)
		texts_add(&gaps, "%s", caveats->items[i]);
	if (unknown_ns > span(capture->first_ns, capture->last_ns) / NOTABLE_PART)
		texts_add(&gaps, "For the last %s, it is not on record which threads ran.",
			  time_str(unknown_ns).text);
	put_notes(root, "gaps", &gaps);
	texts_free(&gaps);
	for (unsigned int i = 0; i < losses->count; i++)
		if (losses->items[i].is_of_views)
			add_note(root, "module", "%s=%llu: %s", losses->items[i].name,
				 losses->items[i].count,
				 "the module's own tables were full, which takes no sketch from the capture.");
}

static void trim_hosts(json_t *root)
{
	json_t *show = json_object_get(root, "show"), *why = json_object_get(root, "why");

	json_object_del(why, "hosts");
	json_object_del(why, "links");
	trim_and_note(root, "hosts", json_object_get(show, "links"), MOST_ROWS, 96 * KIB, "links");
	add_note(
		root, "hosts",
		"Resources, scheduler figures, stacks and single events hold for one host: see the report on its file alone.");
}

void print_report(FILE *out, const struct input *input, const struct page *page)
{
	const struct requests *requests = &page->model->requests;
	json_t *root = begin_page(input), *read = put_child(root, "read", json_object());

	put_number(root, "origin_ns", page->model->capture->first_ns);
	put_number(read, "sketches", requests->count);
	put_number(read, "unfinished", requests->nr_unfinished);
	put_number(read, "slices", requests->slices);
	put_number(read, "waits", requests->waits.total);
	put_number(read, "events", page->events.total);
	put_gaps(root, page);
	put_findings(root, page->diagnosis);
	put_breakdown(root);
	put_shapes(root, page);
	put_sketches(root, page);
	put_clusters(root, page);
	put_heat(root, page);
	put_waits(root, page);
	put_timeline(root, page);
	if (page->model->capture->hosts) {
		trim_hosts(root);
	} else {
		put_flames(root, page);
		put_use(root, page->use);
		put_sched(root, page->sched);
	}
	put_places(root, page->model->capture);
	print_html(out, root);
}

void print_diff_report(FILE *out, const struct input *input, const struct diff *diff)
{
	static const char *const lists[][2] = {
		{ "end_to_end", "latencies" },	{ "scheduler", "scheduler figures" },
		{ "parts", "parts" },		{ "totals", "totals" },
		{ "came", "shapes that came" }, { "went", "shapes that went" },
		{ "balance", "counters of the load balancer" },
	};
	json_t *root = begin_page(input), *printed = put_child(root, "diff", diff_json(diff));

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		trim_and_note(root, "verdict", json_object_get(printed, lists[i][0]), MOST_CHANGES,
			      1024 * KIB, lists[i][1]);
	print_html(out, root);
}
