/* SPDX-License-Identifier: GPL-2.0 */
/* Sketches counted by when they ended and how long they took. */
#ifndef SKETCH_REPORT_HEAT_H
#define SKETCH_REPORT_HEAT_H

#include "report/census.h"

#define HEAT_COLUMNS	36
#define HEAT_ROWS	16
#define HEAT_LAYERS	9	/* the heaviest shapes have one each, and the rest share the last */
#define HEAT_LISTED	3

struct heat_cell {
	__u64 count;
	const struct stub *slowest[HEAT_LISTED];	/* NULL past the count */
};

struct heat {
	unsigned int columns, rows;
	__u64 column_ns;
	__u64 edges_ns[HEAT_ROWS + 1];	/* a row has its lower one; the first may have less */
	bool has_less;
	struct heat_cell cells[HEAT_LAYERS][HEAT_ROWS][HEAT_COLUMNS];
};

/* Starts zeroed, and ends up pointing into the census. */
void heat_fill(struct heat *heat, const struct capture *capture, const struct census *census);

#endif
