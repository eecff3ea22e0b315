// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "report/page.h"
#include "show/report.h"
#include "why/open.h"

#define RECURRING	20

static void count_wait(void *data, const struct sketch_wait *wait)
{
	struct page *page = data;

	density_add(&page->waits, span(page->first->first_ns, wait->ran_ns));
}

static void count_event(void *data, const struct event *event)
{
	struct page *page = data;

	if (lanes_show_event(event))
		density_add(&page->events, span(page->first->first_ns, event->time_ns));
}

struct page *page_new(struct capture *first, struct capture *second, struct focus focus)
{
	struct page *page = must_zalloc(1, sizeof(*page));
	struct visitors *visitors = &page->visitors;

	page->first = first;
	page->second = second;
	page->diagnosis = diagnosis_new(page->first, focus);
	page->use = use_new(page->first);
	page->sched = sched_new(page->second, focus);
	page->waitfor.evidence = &page->diagnosis->evidence;

	visitors_add(visitors, page->diagnosis->visitor);
	visitors_add(visitors, page->use->visitor);
	visitors_add(visitors, (struct visitor){ .sketch = shapes_add, .data = &page->shapes });
	visitors_add(visitors, (struct visitor){ .sketch = rows_add, .data = &page->rows });
	visitors_add(visitors, (struct visitor){ .sketch = census_add, .data = &page->census });
	visitors_add(visitors, (struct visitor){ .wait = waitfor_add, .data = &page->waitfor });
	visitors_add(visitors,
		     (struct visitor){ .wait = count_wait, .event = count_event, .data = page });
	page->first->visitor = &visitors->all;
	return page;
}

static void describe_cluster(struct page *page, const struct cluster *cluster)
{
	struct page_cluster *own = &page->clusters[page->nr_clusters++];
	const struct group *group = &cluster->group;

	own->cluster = cluster;
	for (size_t i = 0; i < group->count; i++) {
		const struct parts *parts = group_parts(group, i);
		const struct row *row = group_row(group, i);

		if (!own->typical && row->latency_ns == cluster->p50_ns)
			own->typical = census_find(&page->census, row->start_ns, row->latency_ns);
		for (unsigned int stage = 0; stage < group->table->example.nr_stages; stage++)
			for (unsigned int part = 0; part < PARTS; part++)
				own->mean_ns[stage][part] += parts[stage].ns[part] / group->count;
	}
}

static int find_clusters(struct page *page, struct error *error)
{
	struct clustering *clustering = &page->clustering;

	*clustering = (struct clustering){ .capture = page->first, .rows = &page->rows };
	if (clustering_mine(clustering, error))
		return -1;
	for (size_t i = 0; i < clustering->nr_families; i++) {
		const struct family *family = &clustering->families[i];

		if (page->nr_clusters + family->count > PAGE_CLUSTERS)
			break;
		for (size_t at = 0; at < family->count; at++)
			describe_cluster(page, &family->clusters[at]);
	}
	return 0;
}

static void grow_flames(struct page *page)
{
	static const enum flame_kind kinds[] = { FLAME_ON_CPU, FLAME_OFF_CPU, FLAME_WAKERS };
	const struct evidence *evidence = &page->diagnosis->evidence;

	if (!has_stacks(&page->first->symbols))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		page->flames[page->nr_flames++] = flame_of(evidence->profile, (struct flame_query){
			.kind = kinds[i], .focus = evidence->focus, .no_idle = true,
		});
}

/* One from every cell, the slow rows first, before a second from any. */
static void choose_from_cells(struct page *page)
{
	const struct heat *heat = &page->heat;

	for (unsigned int nth = 0; nth < HEAT_LISTED; nth++)
		for (unsigned int row = heat->rows; row--;)
			for (unsigned int layer = 0; layer < HEAT_LAYERS; layer++)
				for (unsigned int column = 0; column < heat->columns; column++)
					excerpt_choose(
						&page->excerpt,
						heat->cells[layer][row][column].slowest[nth]);
}

static void choose_sketches(struct page *page)
{
	const struct census *census = &page->census;
	struct excerpt *excerpt = &page->excerpt;

	excerpt->waits = &page->waits;
	excerpt->first_ns = page->first->first_ns;
	for (size_t i = 0; i < min(page->shapes.count, PAGE_SHAPES); i++) {
		const struct census_shape *shape = census_shape(census, &page->shapes.shapes[i]);

		if (shape) {
			excerpt_choose(excerpt, shape->slowest);
			excerpt_choose(excerpt, shape->typical);
		}
	}
	for (size_t i = 0; i < page->nr_clusters; i++)
		excerpt_choose(excerpt, page->clusters[i].typical);
	for (size_t i = 0; i < min(census->nr_unfinished, MAX_UNFINISHED); i++)
		excerpt_choose(excerpt, &census->unfinished[i]);
	choose_from_cells(page);
}

/* The middle of the slowest sketch of the heaviest shape that recurs, or of the capture. */
static __u64 time_of_interest(const struct page *page)
{
	for (size_t i = 0; i < page->shapes.count; i++) {
		const struct sketch_sketch *slowest = page->shapes.shapes[i].example;

		if (page->shapes.shapes[i].count >= RECURRING)
			return span(page->first->first_ns,
				    slowest->start_ns + slowest->latency_ns / 2);
	}
	return page->lanes.length_ns / 2;
}

static void plan_timeline(struct page *page, __u64 at_ns)
{
	struct lanes *lanes = &page->lanes;

	lanes->first_ns = page->first->first_ns;
	lanes->length_ns = span(lanes->first_ns, page->first->last_ns);
	if (at_ns == PAGE_ANY_TIME)
		at_ns = time_of_interest(page);
	lanes->window = density_window(&page->waits, lanes->length_ns, at_ns, LANES_WAITS);
	lanes->event_window = density_window(&page->events, lanes->length_ns, at_ns, LANES_EVENTS);
	lanes_open(lanes, &page->diagnosis->evidence);
	page->sched->saw_run = lanes_add_run;
	page->sched->observer = lanes;
}

static void take_open_wait(void *data, const union off_cpu *record)
{
	struct page *page = data;

	if (record->header.type != SKETCH_REC_WAIT)
		return;
	waitfor_add(&page->waitfor, &record->wait);
	lanes_add_wait(&page->lanes, &record->wait);
}

/* A thread that was stuck to the end has left no record, and may be what a finding is about. */
static void add_open_waits(struct page *page)
{
	struct order *order = order_new(take_open_wait, page);

	open_waits_add(&page->diagnosis->evidence, order);
	order_flush(order);
	free(order);
}

int page_plan(struct page *page, __u64 at_ns, struct error *error)
{
	struct visitors *visitors = &page->visitors;

	diagnosis_finish(page->diagnosis);
	use_finish(page->use);
	shapes_finish(&page->shapes);
	census_finish(&page->census, &page->shapes);
	heat_fill(&page->heat, page->first, &page->census);
	if (find_clusters(page, error))
		return -1;
	grow_flames(page);
	choose_sketches(page);
	plan_timeline(page, at_ns);
	add_open_waits(page);
	waitfor_finish(&page->waitfor);

	visitors_free(visitors);
	visitors_add(visitors, page->sched->visitor);
	visitors_add(visitors, excerpt_visitor(&page->excerpt));
	visitors_add(visitors, (struct visitor){
		.wait = lanes_add_wait, .event = lanes_add_event, .data = &page->lanes,
	});
	page->second->visitor = &visitors->all;
	return 0;
}

bool page_saw_one_capture(const struct page *page)
{
	const struct capture *a = page->first, *b = page->second;

	return a->good_bytes == b->good_bytes && a->first_ns == b->first_ns &&
	       a->last_ns == b->last_ns && a->nr_tiers == b->nr_tiers;
}

void page_finish(struct page *page)
{
	sched_finish(page->sched);
	excerpt_finish(&page->excerpt, page->second);
}

void page_free(struct page *page)
{
	for (size_t i = 0; i < page->nr_flames; i++)
		flame_free(&page->flames[i]);
	lanes_free(&page->lanes);
	excerpt_free(&page->excerpt);
	sched_free(page->sched);
	waitfor_free(&page->waitfor);
	census_free(&page->census);
	clustering_free(&page->clustering);
	rows_free(&page->rows);
	shapes_free(&page->shapes);
	use_free(page->use);
	diagnosis_free(page->diagnosis);
	visitors_free(&page->visitors);
	free(page);
}
