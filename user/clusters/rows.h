/* SPDX-License-Identifier: GPL-2.0 */
/* What clustering keeps of a capture: a table for each shape, with a short row for each sketch. */
#ifndef SKETCH_CLUSTERS_ROWS_H
#define SKETCH_CLUSTERS_ROWS_H

#include "model/parts.h"
#include "model/requests.h"

/* One event of one stage. */
#define COLUMNS			(SKETCH_MAX_TIERS * CAPTURE_EVENTS)
#define COLUMN(stage, event)	((stage) * CAPTURE_EVENTS + (event))
#define COLUMN_STAGE(column)	((column) / CAPTURE_EVENTS)
#define COLUMN_EVENT(column)	((column) % CAPTURE_EVENTS)
#define CELL_MAX_COUNT		((1U << 19) - 1)

struct vector_cell {
	__u32 column : 13;
	__u32 count : 19;	/* never 0 */
};

struct row {
	__u64 start_ns, latency_ns;
	__u32 first_cell, nr_cells;
};

struct shape_rows {
	struct rows_key {
		struct shape_key shape;
		__u16 nr_stages;
	} __packed key;
	struct sketch_sketch example;	/* numbers the stages, of which it has at least one */
	struct row *rows;
	struct parts *parts;		/* for each row, one for each stage */
	struct vector_cell *cells;
	size_t nr_rows, nr_parts, nr_cells;
};

/* Some rows of one table. */
struct group {
	const struct shape_rows *table;
	__u32 *members;
	size_t count;
};

/* Starts zeroed. */
struct rows {
	DECLARE_HASHMAP(struct shape_rows) tables;
	__u64 count;
	size_t most_bytes;	/* past this, a random half is dropped; 0 for no limit */
	size_t bytes;
	unsigned int halvings;
	__u64 unsampled;	/* partial and unfinished sketches, which have no latency */
	__u64 clipped;		/* counts cut to CELL_MAX_COUNT */
	__u64 sums[COLUMNS];	/* zero between sketches */
};

/* An observer's sketch(), whose data is a struct rows. */
void rows_add(void *data, const struct sketch *sketch, const struct sketch_slice *slices,
	      const struct sketch_wait *copies);
void rows_free(struct rows *rows);

static inline const struct row *group_row(const struct group *group, size_t i)
{
	return &group->table->rows[group->members[i]];
}

static inline const struct parts *group_parts(const struct group *group, size_t i)
{
	return &group->table->parts[(size_t)group->members[i] * group->table->example.nr_stages];
}

static inline const struct vector_cell *group_cell(const struct group *group, const struct row *row,
						   unsigned int i)
{
	return &group->table->cells[row->first_cell + i];
}

/* Keeps the members that pass, and returns the others, which then follow them in memory. */
struct group group_divide(struct group *group,
			  bool (*passes)(const struct group *group, size_t i, const void *data),
			  const void *data);

/* The same, keeping those that took at most @latency_ns. */
struct group group_divide_at(struct group *group, __u64 latency_ns);

/* The group must not be empty. The caller frees the array. */
__u64 *group_latencies(const struct group *group);
__u64 group_median(const struct group *group);

#endif
