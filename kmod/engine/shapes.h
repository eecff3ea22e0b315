/* SPDX-License-Identifier: GPL-2.0 */
/* Per-shape totals; see shapes.c. */
#ifndef SKE_ENGINE_SHAPES_H
#define SKE_ENGINE_SHAPES_H

#include "counters.h"
#include "exemplars.h"
#include "histogram.h"
#include "ports.h"
#include "table.h"

#define SKE_VECTOR_SIZE	64

/* What a tier's true latency was spent on. Up to SKETCH_TIME_FULL, this is enum sketch_time. */
enum ske_doing {
	SKE_DOING_UNREAD = SKETCH_TIME_FULL + 1,
	SKE_DOING_REST,		/* what its threads' accounts do not explain */
	SKE_DOINGS
};

/* The figures of a part that have a recent value. The first ones are by enum ske_doing. */
enum ske_figure {
	SKE_FIGURE_TRUE_NS = SKE_DOING_REST,
	SKE_FIGURE_CALLS,
	SKE_FIGURE_CALL_NS,
	SKE_FIGURES
};

/* One tier's totals. Vector entries are laid out as in a slice, with a wider count. */
struct ske_part {
	u16 tier, caller;
	struct ske_ports ports;
	u64 true_ns, calls;
	u64 call_ns;		/* from each of @calls until its reply, whoever's call it was */
	u64 unread_ns;		/* from a message until its reader was woken or turned to it */
	u64 time_ns[SKETCH_TIMES];
	u64 other_events;
	u64 vector[SKE_VECTOR_SIZE];
	u64 outside_ns[SKE_DOING_REST];	/* of @time_ns and @unread_ns, in no sample's latency */
	struct ske_checkpoints checkpoints[SKE_FIGURES];
};

struct ske_shape {
	u32 id;
	u16 nr_parts;
	bool background;
	u64 partial;
	u64 uncertain, unknown_ns;	/* uncertain samples, and their total latency */
	u64 open, open_ns;	/* previews only: open requests, and the greatest age */
	struct ske_shape *preview;	/* this shape plus its pending sketches, or NULL */
	u64 error_ns;		/* weight inherited from the evicted shape */
	u64 threshold_ns;	/* a sketch this slow becomes an exemplar */
	struct ske_histogram latency;
	struct ske_part parts[SKETCH_MAX_TIERS];
	struct ske_exemplar exemplars[SKE_EXEMPLARS];	/* the slowest first */
	struct ske_shape_checkpoints {
		struct ske_histogram_checkpoints latency;
		struct ske_checkpoints run_ns, partial, unknown_ns;
	} checkpoints;
};

struct ske_shapes {
	u64 *keys;
	struct ske_shape *shapes;	/* and "other" after the last */
	struct ske_shape *previews;
	u32 size, nr_previews;
};

int ske_shapes_init(struct ske_shapes *shapes, u32 size);
void ske_shapes_destroy(struct ske_shapes *shapes);
void ske_shapes_reset(struct ske_shapes *shapes);
void ske_shapes_drop_previews(struct ske_shapes *shapes);
struct ske_shape *ske_shapes_preview(struct ske_shapes *shapes, struct ske_shape *shape);
void ske_shapes_complete_previews(struct ske_shapes *shapes);
void ske_shapes_checkpoint(struct ske_shapes *shapes);
void ske_shapes_fold(struct ske_stitcher *s, u32 index);
void ske_shapes_move(struct ske_stitcher *into, struct ske_stitcher *from);
struct ske_shape *ske_shapes_insert(struct ske_stitcher *s, u64 key,
				    const struct sketch_sketch *sketch);
void ske_part_add_events(struct ske_part *part, const struct sketch_slice *slice,
			 unsigned long count, u64 *counters);
u64 ske_part_figure(const struct ske_part *part, unsigned int figure, bool recent);
u64 ske_shape_run_ns(const struct ske_shape *shape, bool recent);
bool ske_shape_is_empty(const struct ske_shape *shape);

/* A row as the views show it. */
static inline const struct ske_shape *ske_shape_shown(const struct ske_shapes *shapes, u32 row)
{
	return shapes->shapes[row].preview ?: &shapes->shapes[row];
}

static inline u64 ske_shape_count(const struct ske_shape *shape, bool recent)
{
	return ske_total_or_recent(shape->latency.count, &shape->checkpoints.latency.count, recent);
}

static inline u64 ske_shape_latency_ns(const struct ske_shape *shape, bool recent)
{
	return ske_total_or_recent(shape->latency.sum, &shape->checkpoints.latency.sum, recent);
}

static inline u64 ske_shape_partial(const struct ske_shape *shape, bool recent)
{
	return ske_total_or_recent(shape->partial, &shape->checkpoints.partial, recent);
}

static inline u32 ske_shape_id(u64 key)
{
	return key >> 33 | 1;
}

/* An accept belongs to a request, whose own slice covers the same time. */
static __always_inline u64 ske_slice_unread_ns(const struct sketch_slice *slice)
{
	s64 ns = slice->start_ns - slice->sent_ns - slice->time_ns[SKETCH_TIME_QUEUED];

	return ns > 0 && !(slice->header.flags & SKETCH_SLICE_ACCEPT) ? ns : 0;
}

static __always_inline void ske_part_add(struct ske_part *part, const struct sketch_slice *slice,
					 u64 *counters)
{
	u64 *vector = part->vector;
	unsigned long i;

#pragma GCC unroll 8
	for (i = 0; i < SKETCH_TIMES; i++)
		part->time_ns[i] += slice->time_ns[i];
	part->unread_ns += ske_slice_unread_ns(slice);
	for (i = slice->nr_events; i; i--) {
		u64 entry = slice->events[i - 1], *total = vector + entry % SKE_VECTOR_SIZE;

		/* If the event ids match, this leaves only the count. */
		entry -= SKETCH_EVENT_ID(READ_ONCE(*total));
		if (unlikely(SKETCH_EVENT_ID(entry))) {
			ske_part_add_events(part, slice, i, counters);
			return;
		}
		*total += entry;
	}
}

/* The part of @tier. It is at @hint, unless parallel tiers came in another order. */
static __always_inline struct ske_part *ske_shape_part(struct ske_shape *shape, unsigned long hint,
						       u16 tier)
{
	struct ske_part *part = &shape->parts[hint];

	OPTIMIZER_HIDE_VAR(part);
	if (likely(part->tier == tier))
		return part;
	for (part = shape->parts; part < &shape->parts[shape->nr_parts - 1]; part++)
		if (part->tier == tier)
			break;
	return part;
}

#endif
