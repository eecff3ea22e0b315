// SPDX-License-Identifier: GPL-2.0
/*
 * The view for people. Its sections' limits add up to 60 lines: 4 of heading, 22
 * of sketches and outside them, 8 of waits, 6 of hand-offs, 6 queued, 7 still
 * waiting and 7 of CPUs. Once there is a past, rows are ranked by their recent figures.
 */
#include <linux/cpumask.h>

#include "budget.h"
#include "probes/probes.h"
#include "summary.h"
#include "tracer.h"
#include "workers.h"

#define NOTE_LINES	2
#define EVENTS_SHOWN	6

static void show_notes(struct sk_line *line, const u64 *counters)
{
	unsigned int i, lines = 0;

	for (i = SK_UNATTRIBUTED; i < SK_COUNTERS; i++) {
		char note[48];
		size_t length = scnprintf(note, sizeof(note), " %s=%llu", sk_counter_name(i),
					  counters[i]);

		if (!counters[i])
			continue;
		if (line->length + length > SK_COLUMNS - 4) {
			if (++lines + sk_scope_is_filtered() >= NOTE_LINES) {
				sk_line_add(line, " ...");
				break;
			}
			sk_line_end(line);
		}
		sk_line_add(line, "%s%s", line->length ? "" : "NOTE", note);
	}
	if (line->length)
		sk_line_end(line);
}

/* The kernel counts busy time in ticks, so that of an idle machine may be less than our own. */
static void add_percent(struct sk_line *line, u64 part, u64 whole)
{
	u64 tenths = part ? mul_u64_u64_div_u64(part, 1000, max(part, whole)) : 0;

	sk_line_add(line, "%llu.%llu%%", tenths / 10, tenths % 10);
}

static void show_cost(struct sk_line *line)
{
	struct sk_cost cost = sk_tracer_cost();
	unsigned int budget = sk_budget_get();

	sk_line_add(line, "coverage ");
	add_percent(line, sk_tracer.coverage_ppm, SK_PPM);
	sk_line_add(line, "; estimated cost ");
	sk_line_time(line, 0, cost.own_ns + cost.readers_ns);
	sk_line_add(line, ", ");
	add_percent(line, cost.own_ns + cost.readers_ns, cost.busy_ns);
	sk_line_add(line, " of busy CPU time");
	if (budget)
		sk_line_add(line, "; budget %u.%02u%%", budget / 100, budget % 100);
	if (sk_budget_is_held())
		sk_line_add(line, ", suspended by a reader");
	sk_line_end(line);
}

/* Of a path that is too long, the end says most. */
static void show_scope(struct sk_line *line)
{
	/* The tracer's lock is held. */
	static char path[SK_ESCAPED(SKETCH_CGROUP_LEN)];
	const char *raw = sk_control_cgroup();

	sk_line_add(line, "filter:");
	if (sk_scope.pid)
		sk_line_add(line, " pid=%d", sk_scope.pid);
	if (sk_scope.comm[0]) {
		sk_line_add(line, " comm=");
		sk_line_name(line, sk_scope.comm, SK_COLUMNS / 2);
	}
	if (sk_scope.cgroup) {
		sk_line_add(line, " cgroup=");
		if (line->length + sk_escape(path, sizeof(path), raw) > SK_COLUMNS)
			sk_line_add(line, "...");
		while (line->length + sk_escape(path, sizeof(path), raw) > SK_COLUMNS)
			raw++;
		sk_line_add(line, "%s", path);
	}
	sk_line_end(line);
}

static void show_heading(struct sk_line *line)
{
	static const struct {
		enum sk_counter counter;
		const char *noun;
	} shown[] = {
		{ SK_EVENTS, "events" }, { SK_SLICES, "slices" }, { SK_SKETCHES, "sketches" },
		{ SK_UNLINKED, "unlinked" },
	};
	u64 counters[SK_COUNTERS];
	unsigned int i;

	sk_read_counters(counters);
	sk_line_time(line, 0, sk_tracer_elapsed_ns());
	sk_line_add(line, " on %u CPU%s%s: ", num_online_cpus(), num_online_cpus() > 1 ? "s" : "",
		    sk_tracer.state == SK_STOPPED ? ", stopped" : "");
	for (i = 0; i < ARRAY_SIZE(shown); i++) {
		sk_line_count(line, 0, counters[shown[i].counter]);
		sk_line_add(line, " %s, ", shown[i].noun);
	}
	sk_line_count(line, 0, counters[SK_LOST_RING] + counters[SK_LOST_WAITS]);
	sk_line_add(line, " lost");
	if (sk_scope_is_filtered())
		sk_line_add(line, "; filtered");
	if (sk_scope.sched_only)
		sk_line_add(line, "; scheduler only");
	sk_line_end(line);
	show_notes(line, counters);
	if (sk_scope_is_filtered())
		show_scope(line);
	show_cost(line);
}

static void add_path(struct sk_line *line, const struct sk_shape *shape)
{
	size_t end = sk_line_names_end(line, SK_NAME_END);
	unsigned int i;

	for (i = 0; i < shape->nr_parts && line->length < end; i++) {
		if (i)
			sk_line_add(line, ">");
		sk_line_name(line, sk_tier_name(shape->parts[i].tier), end);
	}
}

/* How the shape's threads spent their time, but for waiting on each other. */
static void add_shares(struct sk_line *line, const struct sk_shape *shape, bool recent)
{
	unsigned int time;
	u64 whole = 0;

	for (time = 0; time < SKETCH_TIME_PEER; time++)
		whole += sk_shape_time_ns(shape, time, recent);
	for (time = 0; time < SKETCH_TIME_PEER; time++)
		sk_line_share(line, time == SKETCH_TIME_QUEUED ? 7 : 6 - !time,
			      sk_shape_time_ns(shape, time, recent), whole);
}

static void show_latency(struct sk_line *line, const struct sk_shape *shape, bool recent)
{
	const struct sk_histogram_marks *marks = recent ? &shape->marks.latency : NULL;
	u64 count = marks ? sk_recent(shape->latency.count, &marks->count) : shape->latency.count;

	sk_line_period(line, SK_NAME_END, recent);
	sk_line_count(line, 10, count);
	if (count) {
		sk_line_time(line, 9, sk_histogram_quantile(&shape->latency, marks, 50));
		sk_line_time(line, 9, sk_histogram_quantile(&shape->latency, marks, 99));
		add_shares(line, shape, recent);
	}
	sk_line_end(line);
}

static u64 count_of(const struct sk_shape *shape, unsigned int parts, unsigned int event)
{
	unsigned int i, j;
	u64 count = 0;

	for (i = 0; i < parts; i++)
		for (j = 0; j < SK_VECTOR_SIZE; j++)
			if (SKETCH_EVENT_ID(shape->parts[i].vector[j]) == event)
				count += SKETCH_EVENT_COUNT(shape->parts[i].vector[j]);
	return count;
}

/* The commonest events, as a mean over @sketches, or in all if that is 0. */
static void add_events(struct sk_line *line, const struct sk_shape *shape, u64 sketches)
{
	struct sk_top top = { .limit = EVENTS_SHOWN };
	unsigned int i, j, event;

	for (i = 0; i < shape->nr_parts; i++)
		for (j = 0; j < SK_VECTOR_SIZE; j++) {
			event = SKETCH_EVENT_ID(shape->parts[i].vector[j]);
			if (event && !count_of(shape, i, event))
				sk_top_offer(&top, count_of(shape, shape->nr_parts, event), event);
		}
	for (i = 0; i < top.count; i++) {
		const char *name = sk_event_name(top.best[i].index);
		u64 tenths = sketches ? div64_u64(top.best[i].weight * 10 + sketches / 2, sketches) : 1;

		if (!tenths || line->length + strlen(name) + 16 > SK_COLUMNS)
			break;
		sk_line_add(line, "  %s ", name);
		if (sketches)
			sk_line_add(line, "%llu.%llu", tenths / 10, tenths % 10);
		else
			sk_line_count(line, 0, top.best[i].weight);
	}
}

static void show_true_latency(struct sk_line *line, const struct sk_shape *shape)
{
	unsigned int known = shape->uncertain < shape->latency.count ? shape->nr_parts : 0, i;

	sk_line_add(line, "    true latency");
	if (shape->uncertain) {
		sk_line_add(line, "  unknown ");
		sk_line_share(line, 0, shape->unknown_ns, shape->latency.sum);
		sk_line_add(line, " (");
		sk_line_count(line, 0, shape->uncertain);
		sk_line_add(line, " uncertain)");
	}
	for (i = 0; i < known && line->length < SK_COLUMNS - 12; i++) {
		sk_line_add(line, "  ");
		sk_line_name(line, sk_tier_name(shape->parts[i].tier), SK_COLUMNS - 5);
		sk_line_add(line, " ");
		sk_line_share(line, 0, shape->parts[i].true_ns, shape->latency.sum);
	}
	sk_line_end(line);
}

static void show_shape(struct sk_line *line, const struct sk_shape *shape)
{
	add_path(line, shape);
	if (line->has_past)
		show_latency(line, shape, true);
	show_latency(line, shape, false);
	if (shape->latency.count && (shape->nr_parts > 1 || shape->uncertain))
		show_true_latency(line, shape);
	sk_line_add(line, "    ");
	if (shape->open) {
		sk_line_count(line, 0, shape->open);
		sk_line_add(line, " open, for up to ");
		sk_line_time(line, 0, shape->open_ns);
		sk_line_add(line, "; ");
	}
	sk_line_add(line, "each");
	add_events(line, shape, shape->latency.count + shape->partial + shape->open);
	sk_line_end(line);
}

static void show_shapes(struct sk_line *line, const struct sk_shapes *shapes)
{
	struct sk_top sketches = { .limit = 5 - line->has_past }, outside = { .limit = 3 - line->has_past };
	unsigned int i;

	for (i = 0; i <= shapes->size; i++) {
		const struct sk_shape *shape = sk_shape_shown(shapes, i);

		sk_give_way(i);
		sk_top_offer_recent(&sketches, sk_recent(shape->latency.sum, &shape->marks.latency.sum),
				    shape->latency.sum + shape->open_ns, i);
		if (!shape->latency.count && !shape->open)
			sk_top_offer_recent(&outside, sk_shape_run_ns(shape, true),
					    sk_shape_run_ns(shape, false), i);
	}
	if (sk_line_heading(line, &sketches,
			    line->has_past ? "SKETCHES by recent time" : "SKETCHES by total time", NULL,
			    SK_NAME_END, "     count      p50      p99  run queued  lock   i/o sleep  full"))
		for (i = 0; i < sketches.count; i++)
			show_shape(line, sk_shape_shown(shapes, sketches.best[i].index));
	if (!sk_line_heading(line, &outside, "OUTSIDE SKETCHES", " by CPU", SK_NAME_END,
			     "       run  events"))
		return;
	for (i = 0; i < outside.count; i++) {
		const struct sk_shape *shape = sk_shape_shown(shapes, outside.best[i].index);

		add_path(line, shape);
		sk_line_recent(line, SK_NAME_END, sk_shape_run_ns(shape, true));
		sk_line_time(line, 10, sk_shape_run_ns(shape, false));
		add_events(line, shape, 0);
		sk_line_end(line);
	}
}

static void show_top_edges(struct sk_line *line, const struct sk_edges *edges, const struct sk_top *top,
			   const char *title, const char *order)
{
	unsigned int i;

	if (!sk_line_heading(line, top, title, order, SK_NAME_END,
			     "     count    total      max  waiter <- waker"))
		return;
	for (i = 0; i < top->count; i++) {
		const struct sk_edge *edge = &edges->edges[top->best[i].index];

		sk_line_object(line, edge->kind, edge->object, edge->reason);
		sk_line_recent(line, SK_NAME_END, sk_recent(edge->wait_ns, &edge->waited));
		sk_line_count(line, 10, edge->count);
		sk_line_time(line, 9, edge->wait_ns);
		sk_line_time(line, 9, edge->max_ns);
		sk_line_add(line, "  ");
		sk_line_name(line, sk_tier_name(edge->wakee), SK_COLUMNS - 19);
		sk_line_add(line, " <- ");
		if (edge->waker == SKETCH_TIER_NONE)
			sk_line_add(line, "[%s]", sk_kind_name(edge->kind));
		else
			sk_line_name(line, sk_tier_name(edge->waker), SK_COLUMNS);
		sk_line_end(line);
	}
}

/* An idle daemon's long sleeps lose nobody any time, so they rank nowhere. */
static void show_waits(struct sk_line *line, const struct sk_edges *edges)
{
	struct sk_top waits = { .limit = 6 }, hand_offs = { .limit = 4 };
	unsigned int i;

	for (i = 0; i < edges->size; i++) {
		const struct sk_edge *edge = &edges->edges[i];
		u64 recent_ns = sk_recent(edge->wait_ns, &edge->waited);

		sk_give_way(i);
		if (!edges->keys[i])
			continue;
		if (edge->reason == SKETCH_WHY_SLEEP)
			sk_top_offer_recent(&waits, sk_recent(edge->delay_ns, &edge->delayed),
					    edge->delay_ns, i);
		else if (edge->reason != SKETCH_WHY_EMPTY)
			sk_top_offer_recent(&waits, recent_ns, edge->wait_ns, i);
		else if (edge->kind >= SKETCH_KIND_FUTEX && edge->kind <= SKETCH_KIND_SYSV)
			sk_top_offer_recent(&hand_offs, recent_ns, edge->wait_ns, i);
	}
	show_top_edges(line, edges, &waits, "WAITS", " by time lost");
	show_top_edges(line, edges, &hand_offs, "HAND-OFFS", " by time waited");
}

void sk_show_summary(struct seq_file *m, unsigned int row)
{
	const struct sk_stitcher *stitcher = sk_workers[0].stitcher;
	struct sk_line line = { .m = m, .has_past = sk_tracer.marked_ns.older > sk_tracer.since_ns };

	show_heading(&line);
	show_shapes(&line, &stitcher->shapes);
	show_waits(&line, &stitcher->edges);
	sk_summary_queued(&line, &stitcher->edges);
	sk_summary_waiting(&line);
	sk_summary_cpus(&line);
}
