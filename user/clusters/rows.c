// SPDX-License-Identifier: GPL-2.0
/* Reducing each sketch to a row of times and event counts, and dividing groups of rows. */
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "clusters/rows.h"

/* Two years. Sums of the parts of such a latency still fit a signed number. */
#define MAX_LATENCY_NS	(1ULL << 56)

/* Rows are laid out by the number of stages, so even a collision must not mix two of those. */
static struct shape_rows *table_of(struct rows *rows, const struct sketch_sketch *head)
{
	struct shape_rows *table =
		hashmap_get(&rows->tables, (struct rows_key){ shape_key(head), head->nr_stages });

	if (!table->nr_rows)
		table->example = *head;
	return table;
}

static void add_cells(struct rows *rows, struct shape_rows *table,
		      const struct sketch_slice *slices, unsigned int nr_slices)
{
	size_t first = table->nr_cells;

	for (const struct sketch_slice *slice = slices; nr_slices--; slice++) {
		unsigned int stage = stage_of(&table->example, slice->tier);

		for (unsigned int i = 0; i < slice->nr_events; i++) {
			unsigned int column = COLUMN(stage, SKETCH_EVENT_ID(slice->events[i]));
			unsigned int count = SKETCH_EVENT_COUNT(slice->events[i]);

			if (count && !rows->sums[column])
				array_add(table->cells, table->nr_cells)->column = column;
			rows->sums[column] += count;
		}
	}
	for (size_t i = first; i < table->nr_cells; i++) {
		__u64 *sum = &rows->sums[table->cells[i].column];

		table->cells[i].count = min(*sum, CELL_MAX_COUNT);
		rows->clipped += *sum > CELL_MAX_COUNT;
		*sum = 0;
	}
}

/* Sample by a hash: keeping every second request could keep only one kind. */
static bool is_kept(const struct rows *rows, __u64 start_ns)
{
	return !rows->halvings ||
	       !(XXH3_64bits(&start_ns, sizeof(start_ns)) >> (64 - rows->halvings));
}

static size_t row_bytes(const struct shape_rows *table, const struct row *row)
{
	return sizeof(*row) + table->example.nr_stages * sizeof(*table->parts) +
	       row->nr_cells * sizeof(*table->cells);
}

static void halve_table(struct rows *rows, struct shape_rows *table)
{
	size_t count = table->nr_rows, stages = table->example.nr_stages;

	table->nr_rows = 0;
	table->nr_cells = 0;
	for (size_t i = 0; i < count; i++) {
		struct row row = table->rows[i];

		if (!is_kept(rows, row.start_ns)) {
			rows->bytes -= row_bytes(table, &row);
			rows->count--;
			continue;
		}
		memmove(&table->parts[table->nr_rows * stages], &table->parts[i * stages],
			stages * sizeof(*table->parts));
		for (size_t at = 0; at < row.nr_cells; at++)
			table->cells[table->nr_cells + at] = table->cells[row.first_cell + at];
		row.first_cell = table->nr_cells;
		table->nr_cells += row.nr_cells;
		table->rows[table->nr_rows++] = row;
	}
	table->nr_parts = table->nr_rows * stages;
}

void rows_add(void *data, const struct sketch *sketch, const struct sketch_slice *slices,
	      const struct sketch_wait *copies)
{
	struct parts parts[SKETCH_MAX_TIERS];
	struct sketch own = *sketch;
	struct sketch_sketch *head = &own.head;
	struct rows *rows = data;
	struct shape_rows *table;
	size_t first_cell;

	if (!is_sample(head)) {
		rows->unsampled += !(head->header.flags & SKETCH_BACKGROUND);
		return;
	}
	if (is_uncertain(head) || !is_kept(rows, head->start_ns))
		return;
	head->latency_ns = min(head->latency_ns, MAX_LATENCY_NS);
	if (!head->nr_stages)
		head->stages[head->nr_stages++] = (struct sketch_stage){
			.tier = SKETCH_TIER_OTHER, .true_ns = head->latency_ns,
		};
	table = table_of(rows, head);

	parts_of(parts, &table->example, &own, slices, copies);
	for (unsigned int i = 0; i < head->nr_stages; i++)
		*array_add(table->parts, table->nr_parts) = parts[i];
	first_cell = table->nr_cells;
	add_cells(rows, table, slices, sketch->nr_slices);
	*array_add(table->rows, table->nr_rows) = (struct row){
		head->start_ns, head->latency_ns, first_cell, table->nr_cells - first_cell,
	};
	rows->count++;
	rows->bytes += row_bytes(table, &table->rows[table->nr_rows - 1]);
	if (!rows->most_bytes || rows->bytes <= rows->most_bytes || rows->halvings == 63)
		return;
	rows->halvings++;
	hashmap_for_each(table, &rows->tables)
		halve_table(rows, table);
}

void rows_free(struct rows *rows)
{
	struct shape_rows *table;

	hashmap_for_each(table, &rows->tables) {
		free(table->rows);
		free(table->parts);
		free(table->cells);
	}
	hashmap_free(&rows->tables);
}

/* Both halves keep their order, so that every later pass reads the table forwards. */
struct group group_divide(struct group *group,
			  bool (*passes)(const struct group *group, size_t i, const void *data),
			  const void *data)
{
	__u32 *others = must_alloc(group->count * sizeof(*others));
	size_t kept = 0, count = 0;

	for (size_t i = 0; i < group->count; i++) {
		if (passes(group, i, data))
			group->members[kept++] = group->members[i];
		else
			others[count++] = group->members[i];
	}
	memcpy(group->members + kept, others, count * sizeof(*others));
	free(others);
	group->count = kept;
	return (struct group){ group->table, group->members + kept, count };
}

static bool is_as_fast(const struct group *group, size_t i, const void *latency_ns)
{
	return group_row(group, i)->latency_ns <= *(const __u64 *)latency_ns;
}

struct group group_divide_at(struct group *group, __u64 latency_ns)
{
	return group_divide(group, is_as_fast, &latency_ns);
}

__u64 *group_latencies(const struct group *group)
{
	__u64 *values = must_zalloc(group->count, sizeof(*values));

	for (size_t i = 0; i < group->count; i++)
		values[i] = group_row(group, i)->latency_ns;
	return values;
}

__u64 group_median(const struct group *group)
{
	__u64 *values = group_latencies(group);
	__u64 median = percentile_of(values, group->count, 50);

	free(values);
	return median;
}
