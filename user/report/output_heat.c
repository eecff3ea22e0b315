// SPDX-License-Identifier: GPL-2.0
#include "report/data.h"

static void add_cell(json_t *cells, const struct page *page, unsigned int layer, unsigned int row,
		     unsigned int column)
{
	const struct heat_cell *cell = &page->heat.cells[layer][row][column];
	const __u64 place[] = { layer, row, column, cell->count };
	json_t *list;

	if (!cell->count)
		return;
	list = add_numbers(cells, place, ARRAY_SIZE(place));
	for (unsigned int i = 0; i < HEAT_LISTED && cell->slowest[i]; i++) {
		const struct stub *stub = cell->slowest[i];
		const __u64 facts[] = { stub->shape->rank, stub->latency_ns };

		json_array_append_new(add_numbers(list, facts, ARRAY_SIZE(facts)),
				      json_sprintf("%llu", stub->id));
	}
}

void put_heat(json_t *root, const struct page *page)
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
