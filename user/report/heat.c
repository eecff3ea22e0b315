// SPDX-License-Identifier: GPL-2.0
#include "report/heat.h"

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

static void choose_rows(struct heat *heat, const struct census *census)
{
	__u64 least_ns = MOST_NS, most_ns = 0;

	for (size_t i = 0; i < census->nr_finished; i++) {
		least_ns = min(least_ns, census->finished[i].latency_ns);
		most_ns = max(most_ns, census->finished[i].latency_ns);
	}
	for (size_t i = 0; i < ARRAY_SIZE(scales); i++)
		if (fit_rows(heat, scales[i], least_ns, min(most_ns, MOST_NS)))
			break;
	heat->has_less = least_ns < heat->edges_ns[0];
}

static void add_to_cell(struct heat_cell *cell, const struct stub *stub)
{
	cell->count++;
	for (unsigned int i = 0; stub && i < HEAT_LISTED; i++) {
		const struct stub *held = cell->slowest[i];

		if (!held || stub->latency_ns > held->latency_ns) {
			cell->slowest[i] = stub;
			stub = held;
		}
	}
}

void heat_fill(struct heat *heat, const struct capture *capture, const struct census *census)
{
	__u64 length_ns = min(span(capture->first_ns, capture->last_ns), MOST_NS);

	if (!census->nr_finished)
		return;
	choose_rows(heat, census);
	heat->column_ns = round_above(column_scale, length_ns / HEAT_COLUMNS);
	heat->columns = length_ns / heat->column_ns + 1;
	for (size_t i = 0; i < census->nr_finished; i++) {
		const struct stub *stub = &census->finished[i];
		__u64 end_ns = span(capture->first_ns, stub->start_ns + stub->latency_ns);
		unsigned int column = min(end_ns / heat->column_ns, heat->columns - 1);
		unsigned int layer = min(stub->shape->rank, HEAT_LAYERS - 1), row = 0;

		while (row + 1 < heat->rows && stub->latency_ns >= heat->edges_ns[row + 1])
			row++;
		add_to_cell(&heat->cells[layer][row][column], stub);
	}
}
