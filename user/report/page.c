// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "report/page.h"

#define RECURRING	20
#define CLUSTER_BYTES	(64 << 20)

static void count_event(void *data, const struct event *event)
{
	struct page *page = data;

	if (lanes_show_event(event))
		density_add(&page->events, span(page->model->capture->first_ns, event->time_ns));
}

struct page *page_new(struct model *model)
{
	struct page *page = must_zalloc(1, sizeof(*page));

	page->model = model;
	page->diagnosis = diagnosis_new(model);
	page->use = use_new(model);
	page->sched = sched_new(model);
	page->show = show_new(model, (struct query){ .shape = ANY_SHAPE });
	page->rows.most_bytes = CLUSTER_BYTES;
	model_observe(model, (struct observer){ .sketch = rows_add, .data = &page->rows });
	model_observe(model, (struct observer){
		.event = count_event, .data = page, .needs = MODEL_WAITS | MODEL_IDLE_WAITS,
	});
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

		if (!own->typical_start_ns && row->latency_ns == cluster->p50_ns)
			own->typical_start_ns = row->start_ns;
		for (unsigned int stage = 0; stage < group->table->example.nr_stages; stage++)
			for (unsigned int part = 0; part < PARTS; part++)
				own->mean_ns[stage][part] += parts[stage].ns[part] / group->count;
	}
}

static int find_clusters(struct page *page, struct error *error)
{
	struct clustering *clustering = &page->clustering;

	*clustering = (struct clustering){ .capture = page->model->capture, .rows = &page->rows };
	if (clustering_mine(clustering, error))
		return -1;
	for (size_t i = 0; i < clustering->nr_shapes; i++) {
		const struct shape_clusters *shape = &clustering->shapes[i];

		if (page->nr_clusters + shape->count > PAGE_CLUSTERS)
			break;
		for (size_t at = 0; at < shape->count; at++)
			describe_cluster(page, &shape->clusters[at]);
	}
	return 0;
}

static void make_flames(struct page *page)
{
	static const enum flame_kind kinds[] = { FLAME_ON_CPU, FLAME_OFF_CPU, FLAME_WAKERS };

	if (!has_stacks(&page->model->capture->symbols))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		page->flames[page->nr_flames++] = flame_of(page->diagnosis->evidence.profile,
			(struct flame_query){ .kind = kinds[i], .no_idle = true });
}

static void take_request(void *data, const struct sketch *sketch, const struct sketch_slice *slices,
			 const struct sketch_wait *copies)
{
	const struct sketch_sketch *head = &sketch->head;
	struct page *page = data;
	const struct shape *shape = hashmap_find(&page->model->requests.shapes, shape_key(head));
	struct typical own;

	if (!is_sample(head) || !shape || !shape->count)
		return;
	own = (struct typical){ request_of(sketch, slices), true };
	heat_add(&page->heat, page->model->capture, own.request, shape->rank);
	if (shape->rank < PAGE_SHAPES && head->latency_ns == shape->p50_ns)
		page->typical[shape->rank] = own;
	for (struct page_cluster *at = page->clusters; at < page->clusters + page->nr_clusters;
	     at++)
		if (head->start_ns == at->typical_start_ns &&
		    head->latency_ns == at->cluster->p50_ns)
			at->typical = own;
}

/* The middle of the slowest sketch of the heaviest shape that recurs, or of the capture. */
static __u64 time_of_interest(const struct model *model)
{
	const struct capture *capture = model->capture;
	const struct shape *shape;

	hashmap_for_each(shape, &model->requests.shapes)
		if (shape->count >= RECURRING)
			return span(capture->first_ns, shape->example.start_ns + shape->max_ns / 2);
	return span(capture->first_ns, capture->last_ns) / 2;
}

static int read_again(struct page *page, __u64 at_ns, struct error *error)
{
	struct model *first = page->model, *second = model_new(first->capture, first->focus);
	int result;

	heat_open(&page->heat, first);
	lanes_open(&page->lanes, first, second, &page->events, &page->sched->worst,
		   at_ns == PAGE_ANY_TIME ? time_of_interest(first) : at_ns);
	model_observe(second, (struct observer){ .sketch = take_request, .data = page });
	result = model_replay(second, error);
	model_free(second);
	return result;
}

static void choose(struct page *page, bool exists, const struct request *request)
{
	if (exists && page->excerpt.details.count < PAGE_SKETCHES)
		excerpt_choose(&page->excerpt, page->model, request);
}

/* The @nth slowest of every cell, the slow rows first. */
static void choose_from_cells(struct page *page, unsigned int nth)
{
	const struct heat *heat = &page->heat;

	for (unsigned int row = heat->rows; row--;) {
		for (unsigned int layer = 0; layer < HEAT_LAYERS; layer++) {
			const struct heat_cell *cells = heat->cells[layer][row];

			for (unsigned int column = 0; column < heat->columns; column++)
				choose(page, nth < cells[column].count,
				       &cells[column].slowest[nth]);
		}
	}
}

static void choose_sketches(struct page *page)
{
	const struct requests *requests = &page->model->requests;

	for (size_t i = 0; i < min(requests->shapes.count, PAGE_SHAPES); i++) {
		const struct shape *shape = requests->shapes.entries[i];

		choose(page, shape->count, shape->slowest);
		choose(page, page->typical[i].found, &page->typical[i].request);
	}
	for (size_t i = 0; i < page->nr_clusters; i++)
		choose(page, page->clusters[i].typical.found, &page->clusters[i].typical.request);
	for (size_t i = 0; i < min(requests->nr_unfinished, MAX_UNFINISHED); i++)
		choose(page, true, &requests->unfinished[i]);
	for (unsigned int nth = 0; nth < HEAT_LISTED; nth++)
		choose_from_cells(page, nth);
}

int page_finish(struct page *page, __u64 at_ns, struct error *error)
{
	use_finish(page->use);
	sched_finish(page->sched);
	make_flames(page);
	if (show_finish(page->show, error) || find_clusters(page, error) ||
	    read_again(page, at_ns, error))
		return -1;
	choose_sketches(page);
	return excerpt_read(&page->excerpt, error);
}

void page_free(struct page *page)
{
	for (size_t i = 0; i < page->nr_flames; i++)
		flame_free(&page->flames[i]);
	lanes_free(&page->lanes);
	excerpt_free(&page->excerpt);
	clustering_free(&page->clustering);
	rows_free(&page->rows);
	show_free(page->show);
	sched_free(page->sched);
	use_free(page->use);
	diagnosis_free(page->diagnosis);
	free(page);
}
