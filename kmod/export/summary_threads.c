// SPDX-License-Identifier: GPL-2.0
/* The sections of the summary that look at threads and CPUs as they are now. */
#include <linux/cpumask.h>
#include <linux/sched.h>

#include "params.h"
#include "probes/probes.h"
#include "summary.h"
#include "tracer.h"

/* Any wait for a lock, a device or room outranks any wait for work. */
#define HARMFUL		BIT_ULL(62)
#define QUEUED_NAME_END	(SKE_NAME_END - 10)

/* The commonest reason, with its share of the time queued. */
static void add_reason(struct ske_line *line, const struct ske_queueing *queueing)
{
	const u64 *parts = queueing->part_ns;
	u64 brief = queueing->total_ns;
	unsigned int best = 0, i;

	for (i = 0; i < SKETCH_QUEUE_REASONS; i++) {
		brief = ske_elapsed(parts[i], brief);
		if (parts[i] > parts[best])
			best = i;
	}
	ske_line_share(line, 5, min(max(brief, parts[best]), queueing->total_ns),
		       queueing->total_ns);
	ske_line_add(line, " %-12s", brief > parts[best] ? "brief" : ske_queue_reason_name(best));
}

static void show_queued_tier(struct ske_line *line, const struct ske_queueing *queueing, u64 now)
{
	u64 total = queueing->total_ns, longest = queueing->max_ns;
	u32 threads = 0, i;
	struct ske_thread_info t;

	for (i = 0; i < ske_params.threads; i++) {
		cond_resched();
		if (!ske_probes_thread_info(i, now, &t) || t.tier != queueing->tier)
			continue;
		threads++;
		if (t.account.state == SKE_QUEUED) {
			total += t.account.state_ns;
			longest = max(longest, t.account.state_ns);
		}
	}
	ske_line_name(line, ske_tier_name(queueing->tier),
		      ske_line_names_end(line, QUEUED_NAME_END));
	ske_line_recent(line, QUEUED_NAME_END, ske_recent(total, &queueing->checkpoints));
	ske_line_count(line, 10, threads);
	ske_line_time(line, 9, total);
	ske_line_time(line, 9, longest);
	if (queueing->nr_allowed)
		ske_line_count(line, 6, queueing->nr_allowed);
	else
		ske_line_add(line, "     -");
	add_reason(line, queueing);
	/* The thread was behind the idle task: the time went into waking the CPU. */
	if (queueing->behind == SKETCH_TIER_NONE)
		ske_line_add(line, "[idle]");
	else
		ske_line_name(line, ske_tier_name(queueing->behind), SKE_COLUMNS);
	ske_line_end(line);
}

void ske_summary_queued(struct ske_line *line, const struct ske_edges *edges)
{
	struct ske_top top = { .limit = 4 };
	u64 now = ske_tracer_now();
	unsigned int i;

	for (i = 0; i < edges->nr_tiers; i++) {
		const struct ske_queueing *queueing = &edges->queueing[i];

		ske_top_offer_recent(&top, ske_recent(queueing->total_ns, &queueing->checkpoints),
				     queueing->total_ns, i);
		ske_cond_resched(i);
	}
	if (ske_line_heading(line, &top, "QUEUED", " by time lost", QUEUED_NAME_END,
			     "   threads    total      max  CPUs  why             behind"))
		for (i = 0; i < top.count; i++)
			show_queued_tier(line, &edges->queueing[top.best[i].index], now);
}

static u64 waiting_weight(const struct ske_thread_info *t)
{
	if (t->account.state == SKE_RUNNING)
		return 0;
	if (t->account.state == SKE_QUEUED)
		return t->account.state_ns < SKE_FLUSH_NS ? 0 : HARMFUL + t->account.state_ns;
	if (t->reason != SKETCH_WHY_EMPTY && t->reason != SKETCH_WHY_SLEEP)
		return HARMFUL + t->account.state_ns;
	return t->kernel ? 0 : t->account.state_ns;
}

void ske_summary_waiting(struct ske_line *line)
{
	struct ske_top top = { .limit = 5 };
	u64 now = ske_tracer_now();
	struct ske_thread_info t;
	unsigned int i;

	for (i = 0; i < ske_params.threads; i++) {
		cond_resched();
		if (ske_probes_thread_info(i, now, &t))
			ske_top_offer(&top, waiting_weight(&t), i);
	}
	if (!ske_line_heading(line, &top, "STILL WAITING", NULL, SKE_NAME_END,
			      "       tid      for  on"))
		return;
	for (i = 0; i < top.count; i++) {
		char age[SKE_DURATION_TEXT + 1] = ">";

		if (!ske_probes_thread_info(top.best[i].index, now, &t) || !waiting_weight(&t))
			continue;
		ske_line_name(line, t.comm, SKE_NAME_END);
		ske_line_pad(line, SKE_NAME_END);
		ske_duration_text(age + 1, t.account.state_ns);
		ske_line_add(line, "%10u%9s  ", t.tid, age + !t.partial);
		if (t.account.state == SKE_QUEUED)
			ske_line_add(line, "a CPU");
		else
			ske_line_object(line, t.kind, t.object, t.reason);
		ske_line_end(line);
	}
}

void ske_summary_cpus(struct ske_line *line)
{
	u64 elapsed = ske_tracer_elapsed_ns();
	struct ske_top top = { .limit = 5 };
	struct ske_cpu_info info;
	unsigned int i;

	for (i = 0; i < nr_cpu_ids; i++)
		if (ske_cpu_read_info(i, &info))
			ske_top_offer_recent(&top, info.recent_busy_ns, info.busy_ns + 1, i);
	if (!ske_line_heading(line, &top, "CPU", "", SKE_NAME_END,
			      "      busy   queued     switches  migrations"))
		return;
	for (i = 0; i < top.count; i++) {
		ske_cpu_read_info(top.best[i].index, &info);
		ske_line_add(line, "%u", top.best[i].index);
		ske_line_recent(line, SKE_NAME_END, info.recent_busy_ns);
		ske_line_share(line, 10, min(info.busy_ns, elapsed), elapsed);
		ske_line_time(line, 9, info.queued_ns);
		ske_line_count(line, 13, info.switches);
		ske_line_count(line, 12, info.migrations);
		ske_line_end(line);
	}
}
