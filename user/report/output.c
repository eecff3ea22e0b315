// SPDX-License-Identifier: GPL-2.0
/* A page holds the other commands' own JSON, cut to size, and a little more to link it together. */
#include <stdlib.h>
#include <string.h>

#include "clusters/output.h"
#include "diff/output.h"
#include "model/text.h"
#include "report/data.h"
#include "report/output.h"
#include "sched/output.h"
#include "show/output.h"
#include "use/output.h"
#include "why/output.h"

#define MOST_FINDINGS	50
#define MOST_ROWS	100	/* of a table */
#define MOST_RESOURCES	32	/* of one kind */
#define MOST_CHANGES	300

/* A path, unlike a name in a capture, keeps its spaces. */
static json_t *typed_json(const char *text)
{
	return json_string(text) ?: json_string(escape(text).text);
}

static json_t *begin_page(const struct report_source *source)
{
	json_t *root, *list;

	json_set_alloc_funcs(must_alloc, free);
	root = json_object();
	for (unsigned int side = 0; side < SIDES; side++) {
		list = put_child(root, side == SIDE_A ? "files" : "files_b", json_array());
		for (size_t i = 0; i < source->counts[side]; i++)
			json_array_append_new(list, typed_json(source->files[side][i]));
	}
	list = put_child(root, "focus", json_array());
	if (source->focus.pid)
		json_array_append_new(list, json_sprintf("--pid %u", source->focus.pid));
	if (source->focus.comm)
		json_array_append_new(
			list, json_sprintf("--comm %s", escape(source->focus.comm).text));
	if (source->focus.cgroup)
		json_array_append_new(
			list, json_sprintf("--cgroup %s", escape(source->focus.cgroup).text));
	put(root, "notes", json_array());
	return root;
}

static void put_findings(json_t *root, const struct diagnosis *diagnosis)
{
	const struct capture *capture = diagnosis->evidence.capture;
	struct catcher catcher;
	json_t *list;

	print_why_json(catch_output(&catcher), diagnosis);
	list = json_object_get(put_child(root, "why", caught_json(&catcher)), "findings");
	for (size_t i = 0; i < diagnosis->findings.count; i++) {
		const struct finding *finding = &diagnosis->findings.items[i];
		json_t *object = json_array_get(list, i);

		put_string(object, "victim_tier", tier_str(capture, finding->victim_tier).text);
		put_string(object, "culprit_tier", tier_str(capture, finding->culprit_tier).text);
	}
	trim_and_note(root, "findings", list, MOST_FINDINGS, 128 * KIB, "findings");
}

static void put_typical(json_t *object, const struct stub *typical)
{
	if (typical)
		put_id(object, "typical", typical->id);
}

static void put_shapes(json_t *root, const struct page *page)
{
	struct report report = {
		.capture = page->first,
		.query.subject = SUBJECT_SHAPES,
		.losses = page->diagnosis->losses,
		.shapes = page->shapes,
	};
	struct catcher catcher;
	json_t *list;

	print_json(catch_output(&catcher), &report, true);
	list = json_object_get(put_child(root, "show", caught_json(&catcher)), "shapes");
	trim_and_note(root, "shapes", list, PAGE_SHAPES, 256 * KIB, "shapes");
	for (size_t i = 0; i < json_array_size(list); i++) {
		const struct census_shape *shape =
			census_shape(&page->census, &page->shapes.shapes[i]);

		put_typical(json_array_get(list, i), shape ? shape->typical : NULL);
	}
}

static void put_sketches(json_t *root, const struct page *page)
{
	struct report report = {
		.capture = page->second,
		.query.subject = SUBJECT_SKETCH,
		.sketches = page->excerpt.details,
	};
	size_t all = page->census.nr_finished + page->census.nr_unfinished;
	struct catcher catcher;
	json_t *printed, *list;

	print_json(catch_output(&catcher), &report, true);
	printed = caught_json(&catcher);
	list = put_child(root, "sketches", json_incref(json_object_get(printed, "sketches")));
	json_decref(printed);
	trim_list(list, EXCERPT_SKETCHES, 3072 * KIB);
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
	struct catcher catcher;
	json_t *printed, *list;

	print_clusters_json(catch_output(&catcher), &page->clustering);
	printed = caught_json(&catcher);
	list = put_child(root, "clusters", json_incref(json_object_get(printed, "clusters")));
	json_decref(printed);
	trim_and_note(root, "clusters", list, page->nr_clusters, 256 * KIB, "clusters");
	for (size_t i = 0; i < json_array_size(list); i++) {
		put_typical(json_array_get(list, i), page->clusters[i].typical);
		put_means(json_array_get(list, i), page->first, &page->clusters[i]);
	}
}

static void put_sched(json_t *root, const struct sched *sched)
{
	static const char *const tables[][2] = {
		{ "tiers", "tiers" },	  { "cgroups", "cgroups" },	{ "by_cpu", "CPUs" },
		{ "threads", "threads" }, { "preempted", "pairs that preempted" },
	};
	struct catcher catcher;
	json_t *printed;

	print_sched_json(catch_output(&catcher), sched, NULL, 0);
	printed = put_child(root, "sched", caught_json(&catcher));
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

/* The notes that every other command prints. */
static void put_gaps(json_t *root, const struct capture *capture, const struct losses *all)
{
	json_t *list = put_child(root, "gaps", json_array());
	struct losses losses = *all;
	struct catcher catcher;
	char *rest, *line;

	if (capture->state != CAPTURE_WHOLE)
		json_array_append_new(
			list,
			json_sprintf("the capture is %s; what came before is here",
				     capture->state == CAPTURE_CUT ? "cut short" : "damaged"));
	losses.count = 0;
	for (unsigned int i = 0; i < all->count; i++) {
		if (loss_is_of_views(all->items[i].name))
			add_note(root, "module", "%s=%llu: %s", all->items[i].name, all->items[i].count,
				 "the module's own tables were full, which takes no sketch from the capture.");
		else
			losses.items[losses.count++] = all->items[i];
	}
	print_losses(catch_output(&catcher), &losses);
	rest = caught_text(&catcher);
	while ((line = strsep(&rest, "\n")))
		if (*line)
			json_array_append_new(
				list, json_string(strncmp(line, "NOTE ", 5) ? line : line + 5));
	free(catcher.text);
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

void print_report(FILE *out, const struct report_source *source, const struct page *page,
		  const struct diagnosis *diagnosis)
{
	json_t *root = begin_page(source), *read = put_child(root, "read", json_object());

	put_number(root, "origin_ns", page->first->first_ns);
	put_number(read, "sketches", page->census.nr_finished);
	put_number(read, "unfinished", page->census.nr_unfinished);
	put_number(read, "slices", page->census.slices);
	put_number(read, "waits", page->waits.total);
	put_number(read, "events", page->events.total);
	put_gaps(root, page->first, &diagnosis->losses);
	put_findings(root, diagnosis);
	put_shapes(root, page);
	put_sketches(root, page);
	put_clusters(root, page);
	put_heat(root, page);
	put_waits(root, page);
	put_timeline(root, page);
	if (page->first->hosts) {
		trim_hosts(root);
	} else {
		put_flames(root, page);
		put_use(root, page->use);
		put_sched(root, page->sched);
	}
	print_html(out, root);
}

void print_diff_report(FILE *out, const struct report_source *source, const struct diff *diff)
{
	static const char *const lists[][2] = {
		{ "end_to_end", "latencies" },	{ "scheduler", "scheduler figures" },
		{ "parts", "parts" },		{ "totals", "totals" },
		{ "came", "shapes that came" }, { "went", "shapes that went" },
	};
	json_t *root = begin_page(source), *printed;
	struct catcher catcher;

	print_diff_json(catch_output(&catcher), diff);
	printed = put_child(root, "diff", caught_json(&catcher));
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		trim_and_note(root, "verdict", json_object_get(printed, lists[i][0]), MOST_CHANGES,
			      1024 * KIB, lists[i][1]);
	print_html(out, root);
}
