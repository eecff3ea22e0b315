// SPDX-License-Identifier: GPL-2.0
/*
 * The summary view, for people. Its sections add up to at most 60 lines: 4 of heading,
 * 22 of sketches and work outside them, 8 of waits, 6 of handoffs, 6 queued, 7 still
 * waiting and 7 of CPUs. Once the totals reach further back than the recent figures,
 * rows are ranked by the latter.
 */
#include <linux/cpumask.h>

#include "budget.h"
#include "probes/probes.h"
#include "summary.h"
#include "tracer.h"
#include "workers.h"

#define NOTE_LINES	2
#define EVENTS_SHOWN	6

static void show_notes(struct ske_line *line, const u64 *counters)
{
	unsigned int i, lines = 0;

	for (i = SKE_UNATTRIBUTED; i < SKE_COUNTERS; i++) {
		char note[48];
		size_t length = scnprintf(note, sizeof(note), " %s=%llu", ske_counter_name(i),
					  counters[i]);

		if (!counters[i])
			continue;
		if (line->length + length > SKE_COLUMNS - 4) {
			if (++lines + ske_scope_is_filtered() >= NOTE_LINES) {
				ske_line_add(line, " ...");
				break;
			}
			ske_line_end(line);
		}
		ske_line_add(line, "%s%s", line->length ? "" : "NOTE", note);
	}
	if (line->length)
		ske_line_end(line);
}

/* The kernel counts busy time in ticks, so on an idle machine @whole may be less than @part. */
static void add_percent(struct ske_line *line, u64 part, u64 whole)
{
	u64 tenths = part ? mul_u64_u64_div_u64(part, 1000, max(part, whole)) : 0;

	ske_line_add(line, "%llu.%llu%%", tenths / 10, tenths % 10);
}

static void show_cost(struct ske_line *line)
{
	struct ske_cost cost = ske_tracer_cost();
	unsigned int budget = ske_budget_get();

	ske_line_add(line, "coverage ");
	add_percent(line, ske_tracer.coverage_ppm, SKE_PPM);
	ske_line_add(line, "; estimated cost ");
	ske_line_time(line, 0, cost.own_ns + cost.readers_ns);
	ske_line_add(line, ", ");
	add_percent(line, cost.own_ns + cost.readers_ns, cost.busy_ns);
	ske_line_add(line, " of busy CPU time");
	if (budget)
		ske_line_add(line, "; budget %u.%02u%%", budget / 100, budget % 100);
	if (ske_budget_is_held())
		ske_line_add(line, ", suspended by a reader");
	ske_line_end(line);
}

/* A cgroup path that is too long is cut at the front, as its end says most. */
static void show_scope(struct ske_line *line)
{
	/* The tracer's lock is held. */
	static char path[SKE_ESCAPED(SKETCH_CGROUP_LEN)];
	const char *raw = ske_control_cgroup();

	ske_line_add(line, "filter:");
	if (ske_scope.pid)
		ske_line_add(line, " pid=%d", ske_scope.pid);
	if (ske_scope.comm[0]) {
		ske_line_add(line, " comm=");
		ske_line_name(line, ske_scope.comm, SKE_COLUMNS / 2);
	}
	if (ske_scope.cgroup) {
		ske_line_add(line, " cgroup=");
		if (line->length + ske_escape(path, sizeof(path), raw) > SKE_COLUMNS)
			ske_line_add(line, "...");
		while (line->length + ske_escape(path, sizeof(path), raw) > SKE_COLUMNS)
			raw++;
		ske_line_add(line, "%s", path);
	}
	ske_line_end(line);
}

static void show_heading(struct ske_line *line)
{
	static const struct {
		enum ske_counter counter;
		const char *noun;
	} shown[] = {
		{ SKE_EVENTS, "events" }, { SKE_SLICES, "slices" }, { SKE_SKETCHES, "sketches" },
		{ SKE_UNLINKED, "unlinked" },
	};
	u64 counters[SKE_COUNTERS];
	unsigned int i;

	ske_counters_read(counters);
	ske_line_time(line, 0, ske_tracer_elapsed_ns());
	ske_line_add(line, " on %u CPU%s%s: ", num_online_cpus(), num_online_cpus() > 1 ? "s" : "",
		     ske_tracer.state == SKE_STOPPED ? ", stopped" : "");
	for (i = 0; i < ARRAY_SIZE(shown); i++) {
		ske_line_count(line, 0, counters[shown[i].counter]);
		ske_line_add(line, " %s, ", shown[i].noun);
	}
	ske_line_count(line, 0, counters[SKE_LOST_RING] + counters[SKE_LOST_WAITS]);
	ske_line_add(line, " lost");
	if (ske_scope_is_filtered())
		ske_line_add(line, "; filtered");
	if (ske_scope.sched_only)
		ske_line_add(line, "; scheduler only");
	ske_line_end(line);
	show_notes(line, counters);
	if (ske_scope_is_filtered())
		show_scope(line);
	show_cost(line);
}

static void add_path(struct ske_line *line, const struct ske_shape *shape)
{
	size_t end = ske_line_names_end(line, SKE_NAME_END);
	unsigned int i;

	for (i = 0; i < shape->nr_parts && line->length < end; i++) {
		if (i)
			ske_line_add(line, ">");
		ske_line_name(line, ske_tier_name(shape->parts[i].tier), end);
	}
}

/* How the shape's threads spent their time, leaving out waits for each other. */
static void add_shares(struct ske_line *line, const struct ske_shape *shape, bool recent)
{
	unsigned int time;
	u64 whole = 0;

	for (time = 0; time < SKETCH_TIME_PEER; time++)
		whole += ske_shape_time_ns(shape, time, recent);
	for (time = 0; time < SKETCH_TIME_PEER; time++)
		ske_line_share(line, time == SKETCH_TIME_QUEUED ? 7 : 6 - !time,
			       ske_shape_time_ns(shape, time, recent), whole);
}

static void show_latency(struct ske_line *line, const struct ske_shape *shape, bool recent)
{
	const struct ske_histogram_checkpoints *checkpoints =
		recent ? &shape->checkpoints.latency : NULL;
	u64 count = checkpoints ? ske_recent(shape->latency.count, &checkpoints->count) :
				  shape->latency.count;

	ske_line_period(line, SKE_NAME_END, recent);
	ske_line_count(line, 10, count);
	if (count) {
		ske_line_time(line, 9, ske_histogram_quantile(&shape->latency, checkpoints, 50));
		ske_line_time(line, 9, ske_histogram_quantile(&shape->latency, checkpoints, 99));
		add_shares(line, shape, recent);
	}
	ske_line_end(line);
}

static u64 count_of(const struct ske_shape *shape, unsigned int parts, unsigned int event)
{
	unsigned int i, j;
	u64 count = 0;

	for (i = 0; i < parts; i++)
		for (j = 0; j < SKE_VECTOR_SIZE; j++)
			if (SKETCH_EVENT_ID(shape->parts[i].vector[j]) == event)
				count += SKETCH_EVENT_COUNT(shape->parts[i].vector[j]);
	return count;
}

/* The commonest events, as a mean over @sketches, or in all if that is 0. */
static void add_events(struct ske_line *line, const struct ske_shape *shape, u64 sketches)
{
	struct ske_top top = { .limit = EVENTS_SHOWN };
	unsigned int i, j, event;

	for (i = 0; i < shape->nr_parts; i++)
		for (j = 0; j < SKE_VECTOR_SIZE; j++) {
			event = SKETCH_EVENT_ID(shape->parts[i].vector[j]);
			if (event && !count_of(shape, i, event))
				ske_top_offer(&top, count_of(shape, shape->nr_parts, event), event);
		}
	for (i = 0; i < top.count; i++) {
		const char *name = ske_event_name(top.best[i].index);
		u64 tenths =
			sketches ? div64_u64(top.best[i].weight * 10 + sketches / 2, sketches) : 1;

		if (!tenths || line->length + strlen(name) + 16 > SKE_COLUMNS)
			break;
		ske_line_add(line, "  %s ", name);
		if (sketches)
			ske_line_add(line, "%llu.%llu", tenths / 10, tenths % 10);
		else
			ske_line_count(line, 0, top.best[i].weight);
	}
}

static void show_true_latency(struct ske_line *line, const struct ske_shape *shape)
{
	unsigned int known = shape->uncertain < shape->latency.count ? shape->nr_parts : 0, i;

	ske_line_add(line, "    true latency");
	if (shape->uncertain) {
		ske_line_add(line, "  unknown ");
		ske_line_share(line, 0, shape->unknown_ns, shape->latency.sum);
		ske_line_add(line, " (");
		ske_line_count(line, 0, shape->uncertain);
		ske_line_add(line, " uncertain)");
	}
	for (i = 0; i < known && line->length < SKE_COLUMNS - 12; i++) {
		ske_line_add(line, "  ");
		ske_line_name(line, ske_tier_name(shape->parts[i].tier), SKE_COLUMNS - 5);
		ske_line_add(line, " ");
		ske_line_share(line, 0, shape->parts[i].true_ns, shape->latency.sum);
	}
	ske_line_end(line);
}

static void show_shape(struct ske_line *line, const struct ske_shape *shape)
{
	add_path(line, shape);
	if (line->has_past)
		show_latency(line, shape, true);
	show_latency(line, shape, false);
	if (shape->latency.count && (shape->nr_parts > 1 || shape->uncertain))
		show_true_latency(line, shape);
	ske_line_add(line, "    ");
	if (shape->open) {
		ske_line_count(line, 0, shape->open);
		ske_line_add(line, " open, for up to ");
		ske_line_time(line, 0, shape->open_ns);
		ske_line_add(line, "; ");
	}
	ske_line_add(line, "each");
	add_events(line, shape, shape->latency.count + shape->partial + shape->open);
	ske_line_end(line);
}

static void show_shapes(struct ske_line *line, const struct ske_shapes *shapes)
{
	struct ske_top sketches = { .limit = 5 - line->has_past },
		       outside = { .limit = 3 - line->has_past };
	unsigned int i;

	for (i = 0; i <= shapes->size; i++) {
		const struct ske_shape *shape = ske_shape_shown(shapes, i);

		ske_cond_resched(i);
		ske_top_offer_recent(
			&sketches, ske_recent(shape->latency.sum, &shape->checkpoints.latency.sum),
			shape->latency.sum + shape->open_ns, i);
		if (!shape->latency.count && !shape->open)
			ske_top_offer_recent(&outside, ske_shape_run_ns(shape, true),
					     ske_shape_run_ns(shape, false), i);
	}
	if (ske_line_heading(line, &sketches,
			     line->has_past ? "SKETCHES by recent time" : "SKETCHES by total time",
			     NULL, SKE_NAME_END,
			     "     count      p50      p99  run queued  lock   i/o sleep  full"))
		for (i = 0; i < sketches.count; i++)
			show_shape(line, ske_shape_shown(shapes, sketches.best[i].index));
	if (!ske_line_heading(line, &outside, "OUTSIDE SKETCHES", " by CPU", SKE_NAME_END,
			      "       run  events"))
		return;
	for (i = 0; i < outside.count; i++) {
		const struct ske_shape *shape = ske_shape_shown(shapes, outside.best[i].index);

		add_path(line, shape);
		ske_line_recent(line, SKE_NAME_END, ske_shape_run_ns(shape, true));
		ske_line_time(line, 10, ske_shape_run_ns(shape, false));
		add_events(line, shape, 0);
		ske_line_end(line);
	}
}

static void show_top_edges(struct ske_line *line, const struct ske_edges *edges,
			   const struct ske_top *top, const char *title, const char *order)
{
	unsigned int i;

	if (!ske_line_heading(line, top, title, order, SKE_NAME_END,
			      "     count    total      max  waiter <- waker"))
		return;
	for (i = 0; i < top->count; i++) {
		const struct ske_edge *edge = &edges->edges[top->best[i].index];

		ske_line_object(line, edge->kind, edge->object, edge->reason);
		ske_line_recent(line, SKE_NAME_END, ske_recent(edge->wait_ns, &edge->waited));
		ske_line_count(line, 10, edge->count);
		ske_line_time(line, 9, edge->wait_ns);
		ske_line_time(line, 9, edge->max_ns);
		ske_line_add(line, "  ");
		ske_line_name(line, ske_tier_name(edge->wakee), SKE_COLUMNS - 19);
		ske_line_add(line, " <- ");
		if (edge->waker == SKETCH_TIER_NONE)
			ske_line_add(line, "[%s]", ske_kind_name(edge->kind));
		else
			ske_line_name(line, ske_tier_name(edge->waker), SKE_COLUMNS);
		ske_line_end(line);
	}
}

/* A sleep ranks only by the time that it delayed sketches, which leaves idle daemons out. */
static void show_waits(struct ske_line *line, const struct ske_edges *edges)
{
	struct ske_top waits = { .limit = 6 }, hand_offs = { .limit = 4 };
	unsigned int i;

	for (i = 0; i < edges->size; i++) {
		const struct ske_edge *edge = &edges->edges[i];
		u64 recent_ns = ske_recent(edge->wait_ns, &edge->waited);

		ske_cond_resched(i);
		if (!edges->keys[i])
			continue;
		if (edge->reason == SKETCH_WHY_SLEEP)
			ske_top_offer_recent(&waits, ske_recent(edge->delay_ns, &edge->delayed),
					     edge->delay_ns, i);
		else if (edge->reason != SKETCH_WHY_EMPTY)
			ske_top_offer_recent(&waits, recent_ns, edge->wait_ns, i);
		else if (edge->kind >= SKETCH_KIND_FUTEX && edge->kind <= SKETCH_KIND_SYSV)
			ske_top_offer_recent(&hand_offs, recent_ns, edge->wait_ns, i);
	}
	show_top_edges(line, edges, &waits, "WAITS", " by time lost");
	show_top_edges(line, edges, &hand_offs, "HAND-OFFS", " by time waited");
}

void ske_summary_show(struct seq_file *m, unsigned int row)
{
	const struct ske_stitcher *stitcher = ske_workers[0].stitcher;
	struct ske_line line = { .m = m,
				 .has_past = ske_tracer.checkpoint_ns.older > ske_tracer.since_ns };

	show_heading(&line);
	show_shapes(&line, &stitcher->shapes);
	show_waits(&line, &stitcher->edges);
	ske_summary_queued(&line, &stitcher->edges);
	ske_summary_waiting(&line);
	ske_summary_cpus(&line);
}
