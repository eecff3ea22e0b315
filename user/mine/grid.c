// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <stdint.h>
#include <stdlib.h>

#include "mine/grid.h"
#include "mine/mine.h"

#define PAGE_CELLS	256
#define MAX_PAGES	(128 * 1024)
#define MAX_CELLS	(4 * MINE_MAX_WINDOWS)
/* Bounds the work for one slice, however long it claims to be. */
#define MAX_PARTS	1024

static __u64 common_divisor(__u64 a, __u64 b)
{
	return b ? common_divisor(b, a % b) : a;
}

bool overlap_fits(__u64 window_ns, __u64 overlap_ns)
{
	return overlap_ns < window_ns &&
	       window_ns / common_divisor(window_ns, overlap_ns) <= MINE_MAX_CUTS;
}

struct ruler ruler_of(__u64 window_ns, __u64 overlap_ns)
{
	__u64 cell_ns = common_divisor(window_ns, overlap_ns);
	struct ruler ruler = { cell_ns, window_ns / cell_ns,
			       (window_ns - overlap_ns) / cell_ns, 0 };

	ruler.nr_cells = min((MINE_MAX_WINDOWS - 1) * ruler.step + ruler.length, MAX_CELLS);
	return ruler;
}

static struct series *series_of(struct grid *grid, __u16 tier, __u16 kind)
{
	__u16 **places = &grid->places[tier];

	if (*places && (*places)[kind])
		return &grid->series[(*places)[kind] - 1];
	if (grid->nr_series == GRID_MAX_SERIES)
		return NULL;
	*places = *places ?: must_zalloc(KINDS, sizeof(**places));
	*array_add(grid->series, grid->nr_series) = (struct series){ .tier = tier, .kind = kind };
	(*places)[kind] = grid->nr_series;
	return &grid->series[grid->nr_series - 1];
}

static __u32 *cell_of(struct grid *grid, struct series *series, size_t cell)
{
	size_t page = cell / PAGE_CELLS;

	while (series->nr_pages <= page)
		*array_add(series->pages, series->nr_pages) = NULL;
	if (!series->pages[page]) {
		if (grid->nr_pages == MAX_PAGES)
			return NULL;
		grid->nr_pages++;
		series->pages[page] = must_zalloc(PAGE_CELLS, sizeof(__u32));
	}
	return &series->pages[page][cell % PAGE_CELLS];
}

static void add_to_cell(struct grid *grid, __u16 tier, __u16 kind, __u64 count, __u64 cell)
{
	struct series *series;
	__u32 *sum;

	if (cell >= grid->ruler.nr_cells) {
		grid->late += count;
		return;
	}
	series = series_of(grid, tier, kind);
	sum = series ? cell_of(grid, series, cell) : NULL;
	if (!sum) {
		grid->crowded += count;
		return;
	}
	*sum = min(*sum + count, UINT32_MAX);
	series->count += count;
	grid->count += count;
}

void grid_add(struct grid *grid, __u16 tier, __u16 kind, __u64 count, __u64 from_ns,
	      __u64 until_ns)
{
	double cell_ns = grid->ruler.cell_ns, gap_ns;
	__u64 first = from_ns / grid->ruler.cell_ns, before = grid->count;

	if (!count)
		return;
	if (until_ns <= from_ns || first == (until_ns - 1) / grid->ruler.cell_ns) {
		add_to_cell(grid, tier, kind, count, first);
		return;
	}
	/* Each event goes in the middle of an equal part of the time, and so in one cell alone. */
	gap_ns = (double)(until_ns - from_ns) / count;
	for (__u64 done = 0, part; done < count; done += part) {
		double at_ns = from_ns + (done + 0.5) * gap_ns;
		__u64 cell = fmin(at_ns / cell_ns, MAX_CELLS);

		part = fmin(fmax(ceil(((cell + 1) * cell_ns - at_ns) / gap_ns), 1), count);
		part = min(max(part, count / MAX_PARTS), count - done);
		add_to_cell(grid, tier, kind, part, cell);
	}
	grid->spread += grid->count - before;
}

void grid_free(struct grid *grid)
{
	for (size_t i = 0; i < grid->nr_series; i++) {
		struct series *series = &grid->series[i];

		for (size_t page = 0; page < series->nr_pages; page++)
			free(series->pages[page]);
		free(series->pages);
		free(grid->places[series->tier]);
		grid->places[series->tier] = NULL;
	}
	free(grid->series);
}

__u32 series_sum(const struct series *series, const struct ruler *ruler, size_t cell)
{
	size_t end = min(cell + ruler->length, series->nr_pages * PAGE_CELLS);
	__u64 sum = 0;

	for (; cell < end; cell++)
		if (series->pages[cell / PAGE_CELLS])
			sum += series->pages[cell / PAGE_CELLS][cell % PAGE_CELLS];
	return min(sum, UINT32_MAX);
}
