// SPDX-License-Identifier: GPL-2.0
/* The summary's first section: each service's rate, its latency, and where that went. */
#include "engine/breakdown.h"
#include "labels.h"
#include "probes/probes.h"
#include "summary.h"
#include "workers.h"

#define MOST_ROWS	4
#define MOST_CALLEES	2
/* A gap, the heading, the rate, the rows, what they leave, and what is not measured. */
#define BRIEF_LINES	(3 + 1 + 2)
#define FULL_LINES	(3 + MOST_ROWS + 2 + MOST_CALLEES + 3)
#define LEAST_PERCENT	3
/* Fewer than this are no traffic, but somebody's commands or a daemon's routine. */
#define LEAST_COUNT	10
#define ROW_UNKNOWN	(SKE_BREAKDOWN_TIERS * SKE_DOINGS)

/* Services come before other work, unless they had next to no requests. */
#define BUSY_SERVICE	BIT_ULL(63)
#define BUSY		BIT_ULL(62)

struct section {
	struct ske_line *line;
	const struct ske_period *period;
	struct ske_breakdown_source source;
	struct ske_group shown[2 * SKE_TOP_MAX];
	unsigned int nr_shown;
};

/* Too large for the stack. The tracer's lock is held. */
static struct ske_breakdown breakdown;

static bool is_among(struct ske_group group, const struct ske_group *groups, unsigned int count)
{
	while (count--)
		if (ske_groups_are_equal(group, groups[count]))
			return true;
	return false;
}

static bool is_one_process(struct ske_group group)
{
	char process[SKETCH_PROCESS_LEN];

	strscpy(process, ske_tier_process(ske_tier_or_other(group.sender)), sizeof(process));
	return !strcmp(process, ske_tier_process(ske_tier_or_other(group.server)));
}

/* 0 for a group that is not worth showing. */
static u64 weight_of(const struct section *s, struct ske_group group, u64 count, u64 ns, u64 open)
{
	bool is_service = ske_group_is_service(group);

	if (!count && !open)
		return 0;
	if (is_service && (count >= LEAST_COUNT || open))
		return BUSY_SERVICE + ns;
	if ((count >= LEAST_COUNT || is_service) && ns >= s->period->ns / 100)
		return BUSY + ns;
	/* Shown only in want of others. Even an idle pool passes a job on now and then. */
	if (is_service || count >= LEAST_COUNT * (is_one_process(group) ? LEAST_COUNT : 1))
		return 1 + ns;
	return 0;
}

static bool is_left_out(const struct ske_shape *shape, struct ske_group group)
{
	u16 root = shape->parts[0].tier;

	return ske_tier_is_ours(root) || ske_tier_is_ours(group.server) ||
	       (!ske_group_is_service(group) &&
		(ske_tier_is_kernel(root) || ske_tier_is_kernel(group.server)));
}

/* Find the group of the heaviest shape that is in none of @groups, nor shown already. */
static bool find_next(const struct section *s, struct ske_group *groups, unsigned int count)
{
	const struct ske_shapes *shapes = s->source.shapes;
	bool recent = s->source.recent;
	struct ske_group group;
	u64 most = 0, weight;
	unsigned int i;

	for (i = 0; i < shapes->size; i++) {
		const struct ske_shape *shape = ske_shape_shown(shapes, i);

		ske_cond_resched(i);
		if (!ske_group_of(&s->source, shape, &group) || is_among(group, groups, count) ||
		    is_among(group, s->shown, s->nr_shown))
			continue;
		weight = weight_of(
			s, group, ske_shape_count(shape, recent) + ske_shape_partial(shape, recent),
			ske_shape_latency_ns(shape, recent) + shape->open_ns, shape->open);
		if (weight > most && !is_left_out(shape, group)) {
			most = weight;
			groups[count] = group;
		}
	}
	return most;
}

static void show_heading(struct ske_line *line, struct ske_group group)
{
	ske_line_end(line);
	if (ske_group_is_service(group)) {
		ske_line_server(line, group.server, &breakdown.tiers[0].ports);
	} else if (group.sender == group.server) {
		ske_line_add(line, "Work passed within ");
		ske_line_tier(line, group.server, SKETCH_TIER_NONE, NULL, SKE_COLUMNS);
	} else {
		ske_line_add(line, "Work passed from ");
		ske_line_tier(line, group.sender, group.server, NULL, SKE_COLUMNS / 2 + 6);
		ske_line_add(line, " to ");
		ske_line_tier(line, group.server, SKETCH_TIER_NONE, NULL, SKE_COLUMNS);
	}
	ske_line_end(line);
}

static void add_quantiles(struct ske_line *line, u64 median_ns, u64 p99_ns)
{
	ske_line_add(line, "median ");
	ske_line_time(line, 0, median_ns);
	ske_line_add(line, ", p99 ");
	ske_line_time(line, 0, p99_ns);
}

static const char *noun_of(struct ske_group group)
{
	return ske_group_is_service(group) ? "request" : "job";
}

static void show_rate(const struct section *s, struct ske_group group)
{
	const struct ske_histogram *latency = &breakdown.latency;
	struct ske_line *line = s->line;

	ske_line_add(line, "  ");
	ske_line_ratio(line, latency->count, SKE_SECOND, s->period->ns);
	ske_line_add(line, " %ss/s", noun_of(group));
	if (ske_group_is_service(group) && breakdown.client != SKETCH_TIER_NONE) {
		ske_line_add(line, " from ");
		ske_line_name(line, ske_tier_short_name(ske_tier_or_other(breakdown.client)),
			      line->length + 20);
	}
	if (ske_group_is_service(group) && breakdown.client != SKETCH_TIER_NONE &&
	    breakdown.has_more_clients)
		ske_line_add(line, " and others");
	ske_line_add(line, ": ");
	add_quantiles(line, ske_histogram_quantile(latency, NULL, 50),
		      ske_histogram_quantile(latency, NULL, 99));
	ske_line_add(line, ", mean ");
	ske_line_time(line, 0, latency->sum / latency->count);
	ske_line_add(line, ", spent:");
	ske_line_end(line);
}

static void add_doing(const struct section *s, unsigned int row)
{
	static const char * const phrases[SKE_DOINGS] = {
		[SKETCH_TIME_RUN] = "running in",
		[SKETCH_TIME_QUEUED] = "waiting for a CPU in",
		[SKETCH_TIME_LOCK] = "waiting for a lock in",
		[SKETCH_TIME_IO] = "waiting for I/O or memory in",
		[SKETCH_TIME_SLEEP] = "sleeping in",
		[SKETCH_TIME_FULL] = "waiting for room to write in",
		[SKE_DOING_UNREAD] = "waiting in line, not yet read by",
		[SKE_DOING_REST] = "waiting inside",
	};
	u16 tier = breakdown.tiers[row / SKE_DOINGS].tier;
	bool is_peer = tier == SKETCH_TIER_REMOTE || ske_tier_is_peer(ske_tier_or_other(tier));
	unsigned int doing = row % SKE_DOINGS;
	struct ske_line *line = s->line;

	ske_line_add(line, "%s ", is_peer ? "waiting for" : phrases[doing]);
	ske_line_tier(line, tier, breakdown.tiers[0].tier, NULL, SKE_COLUMNS);
	if (is_peer)
		ske_line_clause(line, ", or for the network");
	else if (doing == SKETCH_TIME_QUEUED)
		ske_summary_add_queue_reason(line, tier, s->source.recent);
	else if (doing == SKE_DOING_REST)
		ske_line_clause(line, ", in no call: its own lock, pool, timer or pause");
	else if (doing >= SKETCH_TIME_LOCK && doing <= SKETCH_TIME_FULL)
		ske_summary_add_waker(line, tier, doing, s->source.recent);
}

static void begin_row(struct ske_line *line, unsigned int percent, u64 ns)
{
	ske_line_add(line, "%6u%%", percent);
	ske_line_time(line, 9, ns / breakdown.latency.count);
	ske_line_add(line, "  ");
}

/* The sum of the rows so far is rounded, and not each row, so that they add up to 100. */
static void show_rows(const struct section *s, unsigned int limit)
{
	u64 all_ns = breakdown.latency.sum, shown_ns = 0;
	struct ske_top top = { .limit = limit };
	struct ske_line *line = s->line;
	unsigned int percent = 0, i;

	for (i = 0; i < breakdown.nr_tiers * SKE_DOINGS; i++)
		ske_top_offer(&top, breakdown.tiers[i / SKE_DOINGS].doing_ns[i % SKE_DOINGS], i);
	ske_top_offer(&top, breakdown.unknown_ns, ROW_UNKNOWN);
	for (i = 0; i < top.count && ske_percent(top.best[i].weight, all_ns) >= LEAST_PERCENT;
	     i++) {
		shown_ns += top.best[i].weight;
		begin_row(line, ske_percent(shown_ns, all_ns) - percent, top.best[i].weight);
		percent = ske_percent(shown_ns, all_ns);
		if (top.best[i].index == ROW_UNKNOWN)
			ske_line_add(line, "unknown: it is uncertain which request made which call");
		else
			add_doing(s, top.best[i].index);
		ske_line_end(line);
	}
	if (percent < 100 && all_ns) {
		begin_row(line, 100 - percent, all_ns - shown_ns);
		ske_line_add(line, "in smaller parts");
		ske_line_end(line);
	}
}

static void show_callees(struct ske_line *line, struct ske_group group)
{
	struct ske_top top = { .limit = MOST_CALLEES };
	unsigned int i;

	for (i = 1; i < breakdown.nr_tiers; i++)
		if (breakdown.tiers[i].calls &&
		    ske_percent(breakdown.tiers[i].call_ns, breakdown.latency.sum) >= LEAST_PERCENT)
			ske_top_offer(&top, breakdown.tiers[i].call_ns, i);
	for (i = 0; i < top.count; i++) {
		const struct ske_breakdown_tier *callee = &breakdown.tiers[top.best[i].index];

		ske_line_add(line, "  A %s makes ", noun_of(group));
		ske_line_ratio(line, callee->calls, 1, breakdown.latency.count);
		ske_line_add(line, " calls of ");
		ske_line_time(line, 0, callee->call_ns / callee->calls);
		ske_line_add(line, " to ");
		ske_line_tier(line, callee->tier, breakdown.tiers[0].tier, &callee->ports,
			      SKE_COLUMNS - 1);
		ske_line_add(line, ".");
		ske_line_end(line);
	}
}

/* A collector or a compiler competes with the requests, and may stop them. */
static void show_side_work(const struct section *s, u16 server)
{
	const struct ske_shapes *shapes = s->source.shapes;
	struct ske_top top = { .limit = 3 };
	struct ske_line *line = s->line;
	unsigned int i;

	for (i = 0; i < shapes->size; i++) {
		const struct ske_shape *shape = &shapes->shapes[i];

		ske_cond_resched(i);
		if (shapes->keys[i] && shape->background &&
		    ske_tiers_share_program(shape->parts[0].tier, server) &&
		    ske_period_matters(s->period, ske_shape_run_ns(shape, s->source.recent) / 2))
			ske_top_offer(&top, ske_shape_run_ns(shape, s->source.recent), i);
	}
	for (i = 0; i < top.count && line->length < SKE_COLUMNS - 28; i++) {
		ske_line_add(line, i ? ", " : "  Outside requests, it keeps ");
		ske_line_ratio(line, top.best[i].weight, 1, s->period->ns);
		ske_line_add(line, i ? " in " : " CPUs busy in ");
		ske_line_name(line, ske_tier_name(shapes->shapes[top.best[i].index].parts[0].tier),
			      SKE_COLUMNS - 1);
	}
	if (top.count) {
		ske_line_add(line, ".");
		ske_line_end(line);
	}
}

/* What the latency leaves out. */
static void show_unmeasured(struct ske_line *line, struct ske_group group)
{
	u64 count = breakdown.latency.count;

	if (breakdown.open) {
		ske_line_add(line, "  Not answered yet: ");
		ske_line_count(line, breakdown.open, noun_of(group));
		ske_line_add(line, ", the oldest for ");
		ske_line_time(line, 0, breakdown.open_ns);
		ske_line_add(line, ".");
	}
	if (breakdown.partial > count / 20) {
		ske_line_add(line, "%sThe latency of ", line->length ? " " : "  ");
		ske_line_count(line, breakdown.partial, NULL);
		ske_line_add(line, "%s is unknown.", count ? " more" : "");
	}
	if (line->length)
		ske_line_end(line);
}

static void show_nested(const struct section *s)
{
	if (breakdown.nested_calls <= breakdown.latency.count / 10)
		return;
	ske_line_add(s->line, "  It also takes ");
	ske_line_ratio(s->line, breakdown.nested_calls, SKE_SECOND, s->period->ns);
	ske_line_add(s->line, " calls/s that count in the requests of other services.");
	ske_line_end(s->line);
}

static bool differ(u64 a, u64 b)
{
	return min(a, b) < max(a, b) - max(a, b) / 3;
}

/* Replaces the breakdown. */
static void show_change(const struct section *s, struct ske_group group)
{
	const struct ske_histogram *latency = &breakdown.latency;
	u64 median_ns = ske_histogram_quantile(latency, NULL, 50);
	u64 p99_ns = ske_histogram_quantile(latency, NULL, 99);
	struct ske_breakdown_source whole = s->source;

	whole.recent = false;
	ske_breakdown_make(&breakdown, &whole, group);
	if (!differ(median_ns, ske_histogram_quantile(latency, NULL, 50)) &&
	    !differ(p99_ns, ske_histogram_quantile(latency, NULL, 99)))
		return;
	ske_line_add(s->line, "  This has changed. Since tracing began: ");
	add_quantiles(s->line, ske_histogram_quantile(latency, NULL, 50),
		      ske_histogram_quantile(latency, NULL, 99));
	ske_line_add(s->line, ".");
	ske_line_end(s->line);
}

static void show_group(const struct section *s, struct ske_group group, bool in_full)
{
	ske_breakdown_make(&breakdown, &s->source, group);
	show_heading(s->line, group);
	if (breakdown.latency.count) {
		show_rate(s, group);
		show_rows(s, in_full ? MOST_ROWS : 1);
	}
	show_unmeasured(s->line, group);
	if (!in_full || !breakdown.latency.count)
		return;
	if (ske_group_is_service(group)) {
		show_side_work(s, group.server);
		show_nested(s);
	}
	show_callees(s->line, group);
	if (s->source.recent)
		show_change(s, group);
}

/* Returns whether some group had no room. @title comes before the first one, and may be NULL. */
static bool show_groups(struct section *s, const char *title, unsigned int last_line)
{
	struct ske_top top = { .limit = SKE_TOP_MAX };
	struct ske_group groups[SKE_TOP_MAX];
	struct ske_line *line = s->line;
	unsigned int i;

	for (i = 0; i < SKE_TOP_MAX && find_next(s, groups, i); i++) {
		ske_breakdown_make(&breakdown, &s->source, groups[i]);
		ske_top_offer(&top,
			      weight_of(s, groups[i], breakdown.latency.count + breakdown.partial,
					breakdown.latency.sum + breakdown.open_ns, breakdown.open),
			      i);
	}
	for (i = 0; i < top.count && (top.best[i].weight >= BUSY || !s->nr_shown); i++) {
		unsigned int room = ske_elapsed(line->number + (title && !i ? 2 : 0), last_line);

		if (room < BRIEF_LINES)
			return true;
		if (title && !i) {
			ske_line_end(line);
			ske_line_add(line, "%s", title);
			ske_line_end(line);
		}
		s->shown[s->nr_shown] = groups[top.best[i].index];
		show_group(s, s->shown[s->nr_shown++], room >= FULL_LINES);
	}
	return false;
}

/**
 * ske_summary_services - show the services, and then other work that threads pass on
 * @line: the next line
 * @period: what to show
 * @whole: if @period is recent, all the time. Services that have since fallen idle are shown too.
 * @last_line: the number of the last line that may be used
 *
 * Return: how many were shown.
 */
unsigned int ske_summary_services(struct ske_line *line, const struct ske_period *period,
				  const struct ske_period *whole, unsigned int last_line)
{
	struct section s = {
		.line = line,
		.period = period,
		.source = { &ske_workers[0].stitcher->shapes, period->recent,
			    ske_tiers_share_program },
	};
	bool has_more = show_groups(&s, NULL, last_line - 2);

	if (period->recent && !has_more) {
		s.period = whole;
		s.source.recent = false;
		has_more = show_groups(&s, "Idle now, with figures since tracing began:",
				       last_line - 2);
	}
	if (has_more) {
		ske_line_end(line);
		ske_line_add(line, "There are more services. /proc/sketch/sketches lists them all.");
		ske_line_end(line);
	}
	return s.nr_shown;
}
