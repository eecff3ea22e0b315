// SPDX-License-Identifier: GPL-2.0
/*
 * The shape table. A shape sums all sketches in which the same tiers call each other: a
 * latency histogram, and for each tier a time account and an event vector. When the
 * table is full it keeps the heavy hitters, as edges.c does, and adds evicted shapes to
 * an "other" row.
 */
#include "stitcher.h"

#define SHAPES_PER_PREVIEW	4

int ske_shapes_init(struct ske_shapes *shapes, u32 size)
{
	shapes->size = size;
	shapes->keys = ske_zalloc(size, sizeof(*shapes->keys));
	shapes->shapes = ske_zalloc(size + 1, sizeof(*shapes->shapes));
	shapes->previews = ske_zalloc(size / SHAPES_PER_PREVIEW, sizeof(*shapes->previews));
	return shapes->keys && shapes->shapes && shapes->previews ? 0 : -ENOMEM;
}

void ske_shapes_destroy(struct ske_shapes *shapes)
{
	ske_zfree(shapes->keys);
	ske_zfree(shapes->shapes);
	ske_zfree(shapes->previews);
}

static void clear_totals(struct ske_shape *shape)
{
	u32 i;

	shape->partial = 0;
	shape->uncertain = 0;
	shape->unknown_ns = 0;
	shape->open = 0;
	shape->open_ns = 0;
	shape->preview = NULL;
	shape->error_ns = 0;
	memset(&shape->latency, 0, sizeof(shape->latency));
	memset(&shape->checkpoints, 0, sizeof(shape->checkpoints));
	for (i = 0; i < shape->nr_parts; i++)
		shape->parts[i] = (struct ske_part) {
			.tier = shape->parts[i].tier,
			.caller = shape->parts[i].caller,
		};
}

/* Exemplars' members are not freed: the caller rebuilds the pool. */
void ske_shapes_reset(struct ske_shapes *shapes)
{
	struct ske_shape *other = &shapes->shapes[shapes->size];
	u32 i;

	for (i = 0; i < shapes->size; i++) {
		if (shapes->keys[i])
			memset(&shapes->shapes[i], 0, sizeof(*shapes->shapes));
		shapes->keys[i] = 0;
		ske_cond_resched(i);
	}
	shapes->nr_previews = 0;
	other->nr_parts = 1;
	other->parts[0].tier = SKETCH_TIER_OTHER;
	clear_totals(other);
}

static void add_event(struct ske_part *part, u64 entry, u64 *counters)
{
	u64 event = SKETCH_EVENT_ID(entry);
	u32 i;

	for (i = 0; i < SKE_VECTOR_SIZE; i++) {
		u64 *total = &part->vector[(event + i) % SKE_VECTOR_SIZE];

		if (!*total)
			*total = event;
		if (SKETCH_EVENT_ID(*total) == event) {
			*total += entry - event;
			return;
		}
	}
	part->other_events += SKETCH_EVENT_COUNT(entry);
	counters[SKE_FOLDED_EVENTS] += SKETCH_EVENT_COUNT(entry);
}

/* The slow path of ske_part_add(), for the first @count entries of the slice's vector. */
noinline void ske_part_add_events(struct ske_part *part, const struct sketch_slice *slice,
				  unsigned long count, u64 *counters)
{
	while (count--)
		add_event(part, slice->events[count], counters);
}

static u64 figure_total(const struct ske_part *part, unsigned int figure)
{
	switch (figure) {
	case SKE_FIGURE_TRUE_NS:
		return part->true_ns;
	case SKE_FIGURE_CALLS:
		return part->calls;
	case SKE_FIGURE_CALL_NS:
		return part->call_ns;
	case SKE_DOING_UNREAD:
		return ske_elapsed(part->outside_ns[figure], part->unread_ns);
	default:
		return ske_elapsed(part->outside_ns[figure], part->time_ns[figure]);
	}
}

/* @figure is an enum ske_figure, or an enum ske_doing other than SKE_DOING_REST. */
u64 ske_part_figure(const struct ske_part *part, unsigned int figure, bool recent)
{
	return ske_total_or_recent(figure_total(part, figure), &part->checkpoints[figure], recent);
}

/* Summed over the shape's tiers. */
u64 ske_shape_run_ns(const struct ske_shape *shape, bool recent)
{
	u64 total = 0;
	u32 i;

	for (i = 0; i < shape->nr_parts; i++)
		total += shape->parts[i].time_ns[SKETCH_TIME_RUN] +
			 shape->parts[i].time_ns[SKETCH_TIME_AFTER];
	return ske_total_or_recent(total, &shape->checkpoints.run_ns, recent);
}

static void checkpoint_shape(struct ske_shape *shape)
{
	struct ske_shape_checkpoints *checkpoints = &shape->checkpoints;
	struct ske_part *part;
	u32 i;

	ske_histogram_checkpoint(&checkpoints->latency, &shape->latency);
	ske_checkpoints_take(&checkpoints->run_ns, ske_shape_run_ns(shape, false));
	ske_checkpoints_take(&checkpoints->partial, shape->partial);
	ske_checkpoints_take(&checkpoints->unknown_ns, shape->unknown_ns);
	for (part = shape->parts; part < shape->parts + shape->nr_parts; part++)
		for (i = 0; i < SKE_FIGURES; i++)
			ske_checkpoints_take(&part->checkpoints[i], figure_total(part, i));
}

void ske_shapes_checkpoint(struct ske_shapes *shapes)
{
	u32 i;

	for (i = 0; i <= shapes->size; i++) {
		if (!shapes->shapes[i].nr_parts)
			continue;
		checkpoint_shape(&shapes->shapes[i]);
		cond_resched();
	}
}

static u64 weight(const struct ske_shape *shape)
{
	return max(shape->latency.sum, ske_shape_run_ns(shape, false)) + shape->error_ns;
}

static bool is_stale(const struct ske_shape *shape)
{
	return !ske_shape_count(shape, true) && !ske_shape_run_ns(shape, true) &&
	       !ske_shape_is_empty(shape);
}

static void add_part(struct ske_part *into, const struct ske_part *from, u64 *counters)
{
	u32 i;

	ske_ports_merge(&into->ports, &from->ports);
	into->true_ns += from->true_ns;
	into->calls += from->calls;
	into->call_ns += from->call_ns;
	into->unread_ns += from->unread_ns;
	into->other_events += from->other_events;
	for (i = 0; i < SKETCH_TIMES; i++)
		into->time_ns[i] += from->time_ns[i];
	for (i = 0; i < SKE_DOING_REST; i++)
		into->outside_ns[i] += from->outside_ns[i];
	for (i = 0; i < SKE_FIGURES; i++)
		ske_checkpoints_add(&into->checkpoints[i], &from->checkpoints[i]);
	for (i = 0; i < SKE_VECTOR_SIZE; i++)
		if (from->vector[i])
			add_event(into, from->vector[i], counters);
}

static void add_totals(struct ske_shape *into, const struct ske_shape *from, u64 *counters)
{
	u32 i;

	into->partial += from->partial;
	into->uncertain += from->uncertain;
	into->unknown_ns += from->unknown_ns;
	ske_histogram_merge(&into->latency, &from->latency);
	ske_histogram_merge_checkpoints(&into->checkpoints.latency, &from->checkpoints.latency);
	ske_checkpoints_add(&into->checkpoints.run_ns, &from->checkpoints.run_ns);
	ske_checkpoints_add(&into->checkpoints.partial, &from->checkpoints.partial);
	ske_checkpoints_add(&into->checkpoints.unknown_ns, &from->checkpoints.unknown_ns);
	for (i = 0; i < from->nr_parts; i++)
		add_part(ske_shape_part(into, 0, from->parts[i].tier), &from->parts[i], counters);
}

/* Add the shape at @index to "other", and free its entry. */
void ske_shapes_fold(struct ske_stitcher *s, u32 index)
{
	struct ske_shapes *shapes = &s->shapes;
	struct ske_shape *shape = &shapes->shapes[index];
	u32 i;

	add_totals(&shapes->shapes[shapes->size], shape, s->counters);
	for (i = 0; i < SKE_EXEMPLARS; i++)
		ske_exemplar_drop(s, &shape->exemplars[i]);
	clear_totals(shape);
	shape->threshold_ns = 0;
	for (i = 0; i < shape->nr_parts; i++)
		shape->parts[i].tier = SKETCH_TIER_NONE;
	shape->nr_parts = 0;
	shapes->keys[index] = 0;
	s->counters[SKE_FOLDED_SHAPES]++;
}

/* Returns an empty entry for @key, evicting another if necessary. */
static struct ske_shape *claim(struct ske_stitcher *s, u64 key)
{
	struct ske_shapes *shapes = &s->shapes;
	u32 home = ske_table_home(key, shapes->size), set = ske_table_set(home);
	long i = ske_table_find(shapes->keys, home, 0);
	u64 weights[SKE_WAYS], inherited;
	u32 stale = 0;

	if (i < 0) {
		for (i = 0; i < SKE_WAYS; i++) {
			weights[i] = weight(&shapes->shapes[set + i]);
			stale |= is_stale(&shapes->shapes[set + i]) << i;
		}
		i = set + ske_table_victim(weights, stale);
		inherited = weight(&shapes->shapes[i]);
		ske_shapes_fold(s, i);
		shapes->shapes[i].error_ns = inherited;
	}
	shapes->keys[i] = key;
	shapes->shapes[i].id = ske_shape_id(key);
	return &shapes->shapes[i];
}

struct ske_shape *ske_shapes_insert(struct ske_stitcher *s, u64 key,
				    const struct sketch_sketch *sketch)
{
	struct ske_shape *shape = claim(s, key);
	u32 i;

	shape->background = sketch->header.flags & SKETCH_BACKGROUND;
	shape->nr_parts = sketch->nr_stages;
	for (i = 0; i < shape->nr_parts; i++) {
		shape->parts[i].tier = sketch->stages[i].tier;
		shape->parts[i].caller = sketch->stages[i].caller;
	}
	return shape;
}

static void copy_identity(struct ske_shape *to, const struct ske_shape *from)
{
	u32 i;

	to->id = from->id;
	to->background = from->background;
	to->nr_parts = from->nr_parts;
	for (i = 0; i < to->nr_parts; i++) {
		to->parts[i].tier = from->parts[i].tier;
		to->parts[i].caller = from->parts[i].caller;
	}
}

void ske_shapes_drop_previews(struct ske_shapes *shapes)
{
	u32 i;

	for (i = 0; shapes->nr_previews && i < shapes->size; i++)
		shapes->shapes[i].preview = NULL;
	shapes->nr_previews = 0;
}

/* Find or create the preview of @shape. Returns NULL if there is no room. */
struct ske_shape *ske_shapes_preview(struct ske_shapes *shapes, struct ske_shape *shape)
{
	if (shape->preview || shapes->nr_previews == shapes->size / SHAPES_PER_PREVIEW)
		return shape->preview;
	shape->preview = &shapes->previews[shapes->nr_previews++];
	copy_identity(shape->preview, shape);
	clear_totals(shape->preview);
	return shape->preview;
}

/* Add each shape's totals to its preview. */
void ske_shapes_complete_previews(struct ske_shapes *shapes)
{
	u64 uncounted[SKE_COUNTERS] = {};
	u32 i;

	for (i = 0; shapes->nr_previews && i < shapes->size; i++) {
		if (!shapes->shapes[i].preview)
			continue;
		add_totals(shapes->shapes[i].preview, &shapes->shapes[i], uncounted);
		cond_resched();
	}
}

static void move_shape(struct ske_stitcher *into, u64 key, struct ske_shape *from)
{
	long i = ske_table_find(into->shapes.keys, ske_table_home(key, into->shapes.size), key);
	struct ske_shape *shape = i >= 0 ? &into->shapes.shapes[i] : claim(into, key);

	if (i < 0)
		copy_identity(shape, from);
	shape->error_ns += from->error_ns;
	add_totals(shape, from, into->counters);
	clear_totals(from);
}

/* Move the totals of @from to @into. Exemplars stay where they are. */
void ske_shapes_move(struct ske_stitcher *into, struct ske_stitcher *from)
{
	struct ske_shapes *shapes = &from->shapes;
	u32 i;

	for (i = 0; i < shapes->size; i++) {
		if (shapes->keys[i] && !ske_shape_is_empty(&shapes->shapes[i]))
			move_shape(into, shapes->keys[i], &shapes->shapes[i]);
		ske_cond_resched(i);
	}
	add_totals(&into->shapes.shapes[into->shapes.size], &shapes->shapes[i], into->counters);
	clear_totals(&shapes->shapes[i]);
}

bool ske_shape_is_empty(const struct ske_shape *shape)
{
	u32 i;

	for (i = 0; i < SKE_VECTOR_SIZE; i++)
		if (shape->parts[0].vector[i])
			return false;
	return !shape->latency.count && !shape->partial && !shape->open &&
	       !ske_shape_run_ns(shape, false);
}
