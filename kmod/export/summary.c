// SPDX-License-Identifier: GPL-2.0
/*
 * The summary view, for somebody who has never seen it. Its 60 lines hold at most 7 of heading and
 * notes, the services up to line 40, 18 about threads, and 2 on the cost. Once the totals reach
 * further back than the recent figures, it shows the latter.
 */
#include <linux/cpumask.h>

#include "budget.h"
#include "probes/probes.h"
#include "summary.h"
#include "tracer.h"
#include "workers.h"

#define MOST_NOTES		4
#define SERVICES_LAST_LINE	40

/* A note appears if its counter is more than @permille of the counter @of, and could so matter. */
static const struct note {
	enum ske_counter counter, of;
	unsigned int permille;
	const char *text;
} notes[] = {
	{ SKE_LOST_RING, SKE_SLICES, 1,
	  "Records came faster than they were read, so rates and times are too low" },
	{ SKE_LOST_WAITS, SKE_SLICES, 1,
	  "Waits came faster than they were read, so waiting times are too low" },
	{ SKE_FOLDED_THREADS, SKE_SLICES, 0,
	  "The table of threads was full, so some threads' work is missing" },
	{ SKE_FOLDED_RUNS, SKE_SLICES, 20,
	  "Threads often ran while another CPU read their records, so work is missing" },
	{ SKE_FOLDED_TIERS, SKE_SLICES, 0,
	  "The table of names was full, so some are shown as \"other programs\"" },
	{ SKE_MULTIPLEXED, SKE_SKETCHES, 20,
	  "Some requests overlap on one connection, so their latency is unknown" },
	{ SKE_UNATTRIBUTED, SKE_SKETCHES, 20,
	  "Some I/O, as by io_uring or MPTCP, was not followed, so requests are missing" },
	{ SKE_FOLDED_OBJECTS, SKE_SKETCHES, 20,
	  "The table of connections was full, so some requests are missing" },
	{ SKE_FOLDED_MESSAGES, SKE_SKETCHES, 20,
	  "Too many messages lay unread to follow all, so rates are too low" },
	{ SKE_FOLDED_PENDING, SKE_SKETCHES, 20,
	  "Too many requests were open to follow all, so slow ones are missing" },
	{ SKE_FOLDED_EDGES, SKE_SLICES, 20,
	  "The table of waits was full, so short waits on many objects are missing" },
};

/* Returns false once there is no room for more. */
static bool show_note(struct ske_line *line, unsigned int *count, const char *text,
		      enum ske_counter counter)
{
	if (++*count == MOST_NOTES)
		ske_line_add(line, "NOTE More was lost. See /proc/sketch/stats.");
	else
		ske_line_add(line, "NOTE %s (%s).", text, ske_counter_name(counter));
	ske_line_end(line);
	return *count < MOST_NOTES;
}

/* Have so many requests been added to the row for folded shapes that a service may be missing? */
static bool has_folded_requests(bool recent, u64 count)
{
	const struct ske_shapes *shapes = &ske_workers[0].stitcher->shapes;

	return ske_shape_count(&shapes->shapes[shapes->size], recent) > count / 50;
}

static void show_notes(struct ske_line *line, const u64 *counters, bool recent)
{
	const struct note *note;
	unsigned int count = 0;

	for (note = notes; note < notes + ARRAY_SIZE(notes); note++)
		if (counters[note->counter] * 1000 > counters[note->of] * note->permille &&
		    !show_note(line, &count, note->text, note->counter))
			return;
	if (has_folded_requests(recent, counters[SKE_SKETCHES]))
		show_note(line, &count,
			  "The table of shapes was full, so some requests are missing",
			  SKE_FOLDED_SHAPES);
}

/* One CPU that is far busier than the rest may be the bottleneck. */
static void add_cpus(struct ske_line *line, const struct ske_period *period)
{
	unsigned int count = num_online_cpus(), all, most, i;
	struct ske_top top = { .limit = 1 };
	struct ske_cpu_info info;
	u64 busy_ns = 0;

	for (i = 0; i < nr_cpu_ids; i++) {
		if (!ske_cpu_read_info(i, &info))
			continue;
		busy_ns += period->recent ? info.recent_busy_ns : info.busy_ns;
		ske_top_offer(&top, period->recent ? info.recent_busy_ns : info.busy_ns, i);
	}
	if (!period->ns)
		return;
	all = ske_percent(busy_ns, count * period->ns);
	most = ske_percent(top.best[0].weight, period->ns);
	ske_line_add(line, " The ");
	ske_line_count(line, count, "CPU");
	ske_line_add(line, " %s %u%% busy", count == 1 ? "was" : "were", all);
	if (most >= 80 && most >= all + 25)
		ske_line_add(line, ", but CPU %u was %u%%", top.best[0].index, most);
	ske_line_add(line, ".");
}

static void show_scope(struct ske_line *line)
{
	ske_line_add(line, "A filter is set, and other threads are not traced:");
	if (ske_scope.pid)
		ske_line_add(line, " pid=%d", ske_scope.pid);
	if (ske_scope.comm[0]) {
		ske_line_add(line, " comm=");
		ske_line_name(line, ske_scope.comm, SKE_COLUMNS - (ske_scope.cgroup ? 20 : 0));
	}
	if (ske_scope.cgroup) {
		ske_line_add(line, " cgroup=");
		ske_line_name(line, ske_control_cgroup(), SKE_COLUMNS);
	}
	ske_line_end(line);
}

static void show_heading(struct ske_line *line, const struct ske_period *period)
{
	u64 counters[SKE_COUNTERS], paused_ns;
	unsigned int i;

	ske_tracer_counters(counters);
	for (i = 0; i < SKE_COUNTERS; i++)
		counters[i] = ske_total_or_recent(counters[i], &ske_tracer.counters[i],
						  period->recent);
	paused_ns = counters[SKE_LOST_BUDGET_NS];
	ske_line_add(line, period->recent ? "Figures for the last " : "Figures for the ");
	ske_line_time(line, 0, period->ns + paused_ns);
	if (ske_tracer.state == SKE_STOPPED)
		ske_line_add(line, " before tracing was stopped");
	else if (!period->recent)
		ske_line_add(line, " since tracing began");
	ske_line_add(line, ".");
	add_cpus(line, period);
	ske_line_end(line);
	if (paused_ns > period->ns / 200) {
		ske_line_add(line, "Only ");
		ske_line_ratio(line, period->ns, 100, period->ns + paused_ns);
		ske_line_add(line, "%% of that time was traced. The rates allow for that, ");
		ske_line_add(line, "but rare events may be missed.");
		ske_line_end(line);
	}
	if (ske_scope_is_filtered())
		show_scope(line);
	show_notes(line, counters, period->recent);
}

/* As for the budget, the base is the busy time or one CPU, whichever is more. */
static void show_cost(struct ske_line *line)
{
	struct ske_cost cost = ske_tracer_cost();
	u64 one_cpu_ns = mul_u64_u64_div_u64(ske_tracer_elapsed_ns(), SKE_PPM,
					     ske_tracer.coverage_ppm ?: 1);
	unsigned int budget = ske_budget_get();

	ske_line_end(line);
	ske_line_add(line, "Tracing cost about ");
	ske_line_ratio(line, cost.own_ns + cost.readers_ns, 100, max(cost.busy_ns, one_cpu_ns));
	ske_line_add(line, "%% of %s.",
		     cost.busy_ns > one_cpu_ns ? "the busy CPU time" : "one CPU");
	if (budget)
		ske_line_add(line, " Its budget is %u.%02u%%%s.", budget / 100, budget % 100,
			     ske_budget_is_held() ? ", suspended by a reader" : "");
	ske_line_clause(line, " To find a cause, run \"sketch why\".");
	ske_line_end(line);
}

/* What has ended is still worth showing, if nothing of its kind goes on now. */
static void show_section(bool (*show)(struct ske_line *line, const struct ske_period *period,
				      const char *when),
			 struct ske_line *line, const struct ske_period *period,
			 const struct ske_period *whole)
{
	if (!show(line, period, "") && period->recent)
		show(line, whole, ", earlier since tracing began");
}

void ske_summary_show(struct seq_file *m, unsigned int row)
{
	struct ske_period whole = { .ns = ske_tracer_elapsed_ns() }, period = whole;
	struct ske_line line = { .m = m };

	if (ske_tracer.checkpoint_ns.older > ske_tracer.since_ns)
		period = (struct ske_period){ true, ske_recent(whole.ns, &ske_tracer.elapsed) };
	show_heading(&line, &period);
	if (ske_scope.sched_only || !ske_summary_services(&line, &period, &whole,
							  SERVICES_LAST_LINE)) {
		ske_line_end(&line);
		ske_line_add(&line, ske_scope.sched_only ?
			     "Only the scheduler is traced, so requests are not seen." :
			     "No service was seen to take a request.");
		ske_line_end(&line);
	}
	ske_summary_stuck(&line);
	show_section(ske_summary_lost, &line, &period, &whole);
	show_section(ske_summary_running, &line, &period, &whole);
	show_cost(&line);
}
