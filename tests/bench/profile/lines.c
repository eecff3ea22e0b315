// SPDX-License-Identifier: GPL-2.0
/*
 * Requests overlap, and the stitcher works in batches, so an operation has no bounds to be seen.
 * Each side's accesses are therefore cut into as many equal runs as there were operations, and a
 * line counts once in each run.
 */
#include <err.h>
#include <stdlib.h>
#include <string.h>

#include "lines.h"

#define LINE_BYTES	64
#define MOST_ACCESSES	(1UL << 27)
#define TABLE_BITS	21

struct access {
	uint64_t line : 62, side : 1, is_write : 1;
};

struct line {
	uint64_t number;
	uint32_t touched_in[SIDES], written_in[SIDES];	/* the latest run, from 1 */
	bool is_stale[SIDES];
};

static struct access accesses[MOST_ACCESSES];
static struct line table[1 << TABLE_BITS];
static size_t nr_accesses, nr_lines, accesses_of[SIDES];

void lines_log(enum side side, uint64_t address, unsigned int bytes, bool is_write)
{
	for (uint64_t line = address / LINE_BYTES; line * LINE_BYTES < address + bytes; line++) {
		if (nr_accesses == MOST_ACCESSES)
			errx(1, "profile: a run has over %lu accesses", MOST_ACCESSES);
		accesses[nr_accesses++] = (struct access){ line, side, is_write };
		accesses_of[side]++;
	}
}

static struct line *find_line(uint64_t number)
{
	size_t i = number * 0x9e3779b97f4a7c15 >> (64 - TABLE_BITS);

	while (table[i].number && table[i].number != number)
		i = (i + 1) % (1 << TABLE_BITS);
	if (!table[i].number && ++nr_lines > 1 << (TABLE_BITS - 1))
		errx(1, "profile: a run touches over %d lines", 1 << (TABLE_BITS - 1));
	table[i].number = number;
	return &table[i];
}

/* Adds to @lines, and empties the log. */
void lines_count(uint64_t operations, struct lines lines[SIDES])
{
	size_t seen[SIDES] = {};

	for (size_t i = 0; i < nr_accesses; i++) {
		struct line *line = find_line(accesses[i].line);
		enum side side = accesses[i].side;
		uint32_t run = seen[side]++ * operations / accesses_of[side] + 1;

		lines[side].touched += line->touched_in[side] != run;
		line->touched_in[side] = run;
		lines[side].taken += line->is_stale[side];
		line->is_stale[side] = false;
		if (!accesses[i].is_write)
			continue;
		lines[side].written += line->written_in[side] != run;
		line->written_in[side] = run;
		line->is_stale[!side] = true;
	}
	memset(table, 0, sizeof(table));
	memset(accesses_of, 0, sizeof(accesses_of));
	nr_accesses = 0;
	nr_lines = 0;
}
