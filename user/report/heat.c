// SPDX-License-Identifier: GPL-2.0
/* The heat map: requests by when they ended and how long they took. */
#include "report/page.h"

/* No latency is told apart below the one, or above the other, which is about three years. */
#define LEAST_NS	100
#define MOST_NS		(100000000 * SEC)

/* Round numbers within a decade, in tenths: the finest first. */
static const unsigned int scales[][11] = {
	{ 10, 12, 15, 20, 25, 30, 40, 50, 60, 80 },
	{ 10, 15, 20, 30, 50, 70 },
	{ 10, 20, 50 },
	{ 10, 30 },
	{ 10 },
};

static const unsigned int *const column_scale = scales[0];

static __u64 round_above(const unsigned int *scale, __u64 ns)
{
	for (__u64 tenth = LEAST_NS / 10;; tenth *= 10)
		for (const unsigned int *step = scale; *step; step++)
			if (*step * tenth > ns)
				return *step * tenth;
}

static bool fit_rows(struct heat *heat, const unsigned int *scale, __u64 least_ns, __u64 most_ns)
{
	__u64 edge = LEAST_NS;

	while (round_above(scale, edge) <= least_ns)
		edge = round_above(scale, edge);
	heat->edges_ns[0] = edge;
	for (heat->rows = 0; heat->rows < HEAT_ROWS;) {
		edge = round_above(scale, edge);
		heat->edges_ns[++heat->rows] = edge;
		if (edge > most_ns)
			return true;
	}
	return false;
}

static void choose_rows(struct heat *heat, const struct requests *requests)
{
	__u64 least_ns = MOST_NS, most_ns = 0;
	const struct shape *shape;

	hashmap_for_each(shape, &requests->shapes) {
		least_ns = shape->count ? min(least_ns, shape->min_ns) : least_ns;
		most_ns = max(most_ns, shape->max_ns);
	}
	for (size_t i = 0; i < ARRAY_SIZE(scales); i++)
		if (fit_rows(heat, scales[i], least_ns, min(most_ns, MOST_NS)))
			break;
	heat->has_less = least_ns < heat->edges_ns[0];
}

void heat_open(struct heat *heat, const struct model *model)
{
	__u64 length_ns = min(span(model->capture->first_ns, model->capture->last_ns), MOST_NS);

	if (!model->requests.count)
		return;
	choose_rows(heat, &model->requests);
	heat->column_ns = round_above(column_scale, length_ns / HEAT_COLUMNS);
	heat->columns = length_ns / heat->column_ns + 1;
}

void heat_add(struct heat *heat, const struct capture *capture, struct request request, size_t rank)
{
	__u64 end_ns = span(capture->first_ns, request.key.start_ns + request.key.latency_ns);
	unsigned int column = min(end_ns / heat->column_ns, heat->columns - 1), row = 0;
	struct heat_cell *cell;

	while (row + 1 < heat->rows && request.key.latency_ns >= heat->edges_ns[row + 1])
		row++;
	cell = &heat->cells[min(rank, HEAT_LAYERS - 1)][row][column];
	request.shape = rank;
	keep_slowest(cell->slowest, cell->count++, HEAT_LISTED, &request);
}
