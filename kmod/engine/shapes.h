/* SPDX-License-Identifier: GPL-2.0 */
/* A shape sums up the sketches that pass through the same tiers in the same way. */
#ifndef SK_ENGINE_SHAPES_H
#define SK_ENGINE_SHAPES_H

#include "counters.h"
#include "exemplars.h"
#include "histogram.h"
#include "table.h"

#define SK_VECTOR_SIZE	64

/* One tier's totals. Vector entries are laid out as in a slice, with a wider count. */
struct sk_part {
	u16 tier, caller;
	u64 true_ns, calls;
	u64 time_ns[SKETCH_TIMES];
	u64 other_events;
	u64 vector[SK_VECTOR_SIZE];
};

struct sk_shape {
	u32 id;
	u16 nr_parts;
	bool background;
	u64 partial;
	u64 uncertain, unknown_ns;	/* of the latency samples, and their time */
	u64 open, open_ns;	/* only in a preview: requests that go on, and the oldest one's age */
	struct sk_shape *preview;	/* with the sketches that may yet go on; or NULL */
	u64 error_ns;		/* the weight of the shape that it replaced */
	u64 threshold_ns;	/* a sketch this slow becomes an exemplar */
	struct sk_histogram latency;
	struct sk_part parts[SKETCH_MAX_TIERS];
	struct sk_exemplar exemplars[SK_EXEMPLARS];	/* the slowest first */
	struct sk_shape_marks {
		struct sk_histogram_marks latency;
		struct sk_marks time_ns[SKETCH_TIMES];	/* of all the parts */
	} marks;
};

struct sk_shapes {
	u64 *keys;
	struct sk_shape *shapes;	/* and "other" after the last */
	struct sk_shape *previews;
	u32 size, nr_previews;
};

int sk_shapes_init(struct sk_shapes *shapes, u32 size);
void sk_shapes_destroy(struct sk_shapes *shapes);
void sk_shapes_reset(struct sk_shapes *shapes);
void sk_shapes_drop_previews(struct sk_shapes *shapes);
struct sk_shape *sk_shapes_preview(struct sk_shapes *shapes, struct sk_shape *shape);
void sk_shapes_complete_previews(struct sk_shapes *shapes);
void sk_shapes_mark(struct sk_shapes *shapes);
void sk_shapes_fold(struct sk_stitcher *s, u32 index);
void sk_shapes_move(struct sk_stitcher *into, struct sk_stitcher *from);
struct sk_shape *sk_shapes_insert(struct sk_stitcher *s, u64 key, const struct sketch_sketch *sketch);
void sk_part_add_events(struct sk_part *part, const struct sketch_slice *slice, unsigned long count,
			u64 *counters);
u64 sk_shape_time_ns(const struct sk_shape *shape, enum sketch_time time, bool recent);
u64 sk_shape_run_ns(const struct sk_shape *shape, bool recent);
bool sk_shape_is_empty(const struct sk_shape *shape);

/* What the views show of a row. */
static inline const struct sk_shape *sk_shape_shown(const struct sk_shapes *shapes, u32 row)
{
	return shapes->shapes[row].preview ?: &shapes->shapes[row];
}

static inline u32 sk_shape_id(u64 key)
{
	return key >> 33 | 1;
}

static __always_inline void sk_part_add(struct sk_part *part, const struct sketch_slice *slice,
					u64 *counters)
{
	u64 *vector = part->vector;
	unsigned long i;

#pragma GCC unroll 8
	for (i = 0; i < SKETCH_TIMES; i++)
		part->time_ns[i] += slice->time_ns[i];
	for (i = slice->nr_events; i; i--) {
		u64 entry = slice->events[i - 1], *total = vector + entry % SK_VECTOR_SIZE;

		/* Where the ids are the same, this leaves only the count. */
		entry ^= SKETCH_EVENT_ID(*total);
		if (unlikely(SKETCH_EVENT_ID(entry))) {
			sk_part_add_events(part, slice, i, counters);
			return;
		}
		*total += entry;
	}
}

/* The part of @tier. It is at @hint, unless parallel tiers came in another order. */
static __always_inline struct sk_part *sk_shape_part(struct sk_shape *shape, unsigned long hint,
						     u16 tier)
{
	struct sk_part *part = &shape->parts[hint];

	if (likely(part->tier == tier))
		return part;
	for (part = shape->parts; part < &shape->parts[shape->nr_parts - 1]; part++)
		if (part->tier == tier)
			break;
	return part;
}

#endif
