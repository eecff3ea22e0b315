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
#define QUEUED_NAME_END	(SK_NAME_END - 10)

/* The commonest reason, with its share of the time queued. */
static void add_reason(struct sk_line *line, const struct sk_queueing *queueing)
{
	const u64 *parts = queueing->part_ns;
	u64 brief = queueing->total_ns;
	unsigned int best = 0, i;

	for (i = 0; i < SKETCH_QUEUE_REASONS; i++) {
		brief = sk_elapsed(parts[i], brief);
		if (parts[i] > parts[best])
			best = i;
	}
	sk_line_share(line, 5, min(max(brief, parts[best]), queueing->total_ns), queueing->total_ns);
	sk_line_add(line, " %-12s", brief > parts[best] ? "brief" : sk_queue_reason_name(best));
}

static void show_queued_tier(struct sk_line *line, const struct sk_queueing *queueing, u64 now)
{
	u64 total = queueing->total_ns, longest = queueing->max_ns;
	u32 threads = 0, i;
	struct sk_thread_info t;

	for (i = 0; i < sk_params.threads; i++) {
		cond_resched();
		if (!sk_probes_thread_info(i, now, &t) || t.tier != queueing->tier)
			continue;
		threads++;
		if (t.account.state == SK_QUEUED) {
			total += t.account.state_ns;
			longest = max(longest, t.account.state_ns);
		}
	}
	sk_line_name(line, sk_tier_name(queueing->tier), sk_line_names_end(line, QUEUED_NAME_END));
	sk_line_recent(line, QUEUED_NAME_END, sk_recent(total, &queueing->marks));
	sk_line_count(line, 10, threads);
	sk_line_time(line, 9, total);
	sk_line_time(line, 9, longest);
	if (queueing->nr_allowed)
		sk_line_count(line, 6, queueing->nr_allowed);
	else
		sk_line_add(line, "     -");
	add_reason(line, queueing);
	/* It was the idle task: the time went in waking the CPU up. */
	if (queueing->behind == SKETCH_TIER_NONE)
		sk_line_add(line, "[idle]");
	else
		sk_line_name(line, sk_tier_name(queueing->behind), SK_COLUMNS);
	sk_line_end(line);
}

void sk_summary_queued(struct sk_line *line, const struct sk_edges *edges)
{
	struct sk_top top = { .limit = 4 };
	u64 now = sk_tracer_now();
	unsigned int i;

	for (i = 0; i < edges->nr_tiers; i++) {
		const struct sk_queueing *queueing = &edges->queueing[i];

		sk_top_offer_recent(&top, sk_recent(queueing->total_ns, &queueing->marks),
				    queueing->total_ns, i);
		sk_give_way(i);
	}
	if (sk_line_heading(line, &top, "QUEUED", " by time lost", QUEUED_NAME_END,
			    "   threads    total      max  CPUs  why             behind"))
		for (i = 0; i < top.count; i++)
			show_queued_tier(line, &edges->queueing[top.best[i].index], now);
}

static u64 waiting_weight(const struct sk_thread_info *t)
{
	if (t->account.state == SK_RUNNING)
		return 0;
	if (t->account.state == SK_QUEUED)
		return t->account.state_ns < SK_FLUSH_NS ? 0 : HARMFUL + t->account.state_ns;
	if (t->reason != SKETCH_WHY_EMPTY && t->reason != SKETCH_WHY_SLEEP)
		return HARMFUL + t->account.state_ns;
	return t->kernel ? 0 : t->account.state_ns;
}

void sk_summary_waiting(struct sk_line *line)
{
	struct sk_top top = { .limit = 5 };
	u64 now = sk_tracer_now();
	struct sk_thread_info t;
	unsigned int i;

	for (i = 0; i < sk_params.threads; i++) {
		cond_resched();
		if (sk_probes_thread_info(i, now, &t))
			sk_top_offer(&top, waiting_weight(&t), i);
	}
	if (!sk_line_heading(line, &top, "STILL WAITING", NULL, SK_NAME_END, "       tid      for  on"))
		return;
	for (i = 0; i < top.count; i++) {
		char age[SK_DURATION_TEXT + 1] = ">";

		if (!sk_probes_thread_info(top.best[i].index, now, &t) || !waiting_weight(&t))
			continue;
		sk_line_name(line, t.comm, SK_NAME_END);
		sk_line_pad(line, SK_NAME_END);
		sk_duration_text(age + 1, t.account.state_ns);
		sk_line_add(line, "%10u%9s  ", t.tid, age + !t.partial);
		if (t.account.state == SK_QUEUED)
			sk_line_add(line, "a CPU");
		else
			sk_line_object(line, t.kind, t.object, t.reason);
		sk_line_end(line);
	}
}

void sk_summary_cpus(struct sk_line *line)
{
	u64 elapsed = sk_tracer_elapsed_ns();
	struct sk_top top = { .limit = 5 };
	struct sk_cpu_info info;
	unsigned int i;

	for (i = 0; i < nr_cpu_ids; i++)
		if (sk_read_cpu(i, &info))
			sk_top_offer_recent(&top, info.recent_busy_ns, info.busy_ns + 1, i);
	if (!sk_line_heading(line, &top, "CPU", "", SK_NAME_END,
			     "      busy   queued     switches  migrations"))
		return;
	for (i = 0; i < top.count; i++) {
		sk_read_cpu(top.best[i].index, &info);
		sk_line_add(line, "%u", top.best[i].index);
		sk_line_recent(line, SK_NAME_END, info.recent_busy_ns);
		sk_line_share(line, 10, min(info.busy_ns, elapsed), elapsed);
		sk_line_time(line, 9, info.queued_ns);
		sk_line_count(line, 13, info.switches);
		sk_line_count(line, 12, info.migrations);
		sk_line_end(line);
	}
}
