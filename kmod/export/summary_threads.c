// SPDX-License-Identifier: GPL-2.0
/* The sections of the summary that are about threads, whether or not they serve requests. */
#include <linux/sched.h>

#include "labels.h"
#include "params.h"
#include "probes/probes.h"
#include "summary.h"
#include "tracer.h"
#include "workers.h"

#define MOST_LOST	5
#define MOST_STUCK	4
#define MOST_RUNNING	3
/* The column at which a thread's name must end, so that what follows it has room. */
#define NAME_END	62
#define PLACE_WIDTH	20
#define QUEUED_ROW	BIT(31)

static const struct ske_edges *all_edges(void)
{
	return &ske_workers[0].stitcher->edges;
}

static bool is_program(u16 tier)
{
	return !ske_tier_is_kernel(tier) && !ske_tier_is_ours(tier);
}

/* Leaves the line as it is if there is no room for a name after @clause. */
static void add_other_tier(struct ske_line *line, const char *clause, u16 tier, u16 beside)
{
	const char *article = tier == beside ? "another " : "";
	size_t length = strlen(ske_tier_short_name(ske_tier_or_other(tier)));

	if (line->length + strlen(clause) + strlen(article) + length > SKE_COLUMNS)
		return;
	ske_line_add(line, "%s%s", clause, article);
	/* With little room for the place, the name alone says more than pieces of both. */
	ske_line_tier(line, tier, line->length + length > SKE_COLUMNS - PLACE_WIDTH ? tier : beside,
		      NULL, SKE_COLUMNS);
}

static void add_device(struct ske_line *line, u8 kind, u64 object)
{
	char clause[40];

	snprintf(clause, sizeof(clause), ", on block device %u:%u", MAJOR(object), MINOR(object));
	if (kind == SKETCH_KIND_BLOCK && object)
		ske_line_clause(line, clause);
}

static void add_cause(struct ske_line *line, const struct ske_edge *edge)
{
	add_device(line, edge->kind, edge->object);
	if (edge->waker == SKETCH_TIER_NONE)
		return;
	if (edge->reason == SKETCH_WHY_LOCK)
		add_other_tier(line, ", held by ", edge->waker, edge->wakee);
	else if (edge->reason == SKETCH_WHY_FULL)
		add_other_tier(line, ", until it is read by ", edge->waker, edge->wakee);
	else
		add_other_tier(line, ", until woken by ", edge->waker, edge->wakee);
}

/* Say what ended @tier's waits of this kind inside requests, if one thing ended most of them. */
void ske_summary_add_waker(struct ske_line *line, u16 tier, enum sketch_time time, bool recent)
{
	const struct ske_edges *edges = all_edges();
	struct ske_top top = { .limit = 1 };
	unsigned int i;
	u64 all_ns = 0;

	for (i = 0; i < edges->size; i++) {
		const struct ske_edge *edge = &edges->edges[i];
		u64 ns = ske_total_or_recent(edge->delay_ns, &edge->delayed, recent);

		ske_cond_resched(i);
		if (!edges->keys[i] || edge->wakee != tier ||
		    ske_time_of_reason(edge->reason) != time)
			continue;
		all_ns += ns;
		ske_top_offer(&top, ns, i);
	}
	if (top.count && top.best[0].weight > all_ns / 2)
		add_cause(line, &edges->edges[top.best[0].index]);
}

/* A total cannot tell what is recent. A lead in the vote can, and is at most the reason's time. */
static bool is_main_reason(const struct ske_queueing *queueing, unsigned int reason, bool recent)
{
	if (!recent)
		return queueing->part_ns[reason] > queueing->total_ns / 2;
	return queueing->reason == reason &&
	       queueing->reason_vote_ns >
		       ske_recent(queueing->total_ns, &queueing->checkpoints) / 2;
}

/* Say why @tier was queued, if one reason explains most of that time. */
void ske_summary_add_queue_reason(struct ske_line *line, u16 tier, bool recent)
{
	static const char * const clauses[SKETCH_QUEUE_REASONS] = {
		[SKETCH_QUEUE_QUOTA] = ", throttled by its quota",
		[SKETCH_QUEUE_IDLE_CPU] = ", though a CPU was idle",
		[SKETCH_QUEUE_AFFINITY] = ", pinned to busy CPUs",
		[SKETCH_QUEUE_NEIGHBOUR] = ", behind other programs",
		[SKETCH_QUEUE_SATURATION] = ", behind its own threads",
		[SKETCH_QUEUE_WAKING] = ", as idle CPUs woke slowly",
	};
	const struct ske_edges *edges = all_edges();
	const struct ske_queueing *queueing = &edges->queueing[tier & (edges->nr_tiers - 1)];
	unsigned int i;

	for (i = 0; i < SKETCH_QUEUE_REASONS && queueing->tier == tier; i++) {
		if (!is_main_reason(queueing, i, recent))
			continue;
		if (i == SKETCH_QUEUE_NEIGHBOUR && queueing->behind != SKETCH_TIER_NONE &&
		    queueing->behind != tier)
			add_other_tier(line, ", behind ", queueing->behind, tier);
		else
			ske_line_clause(line, clauses[i]);
		return;
	}
}

/* Returns false, and shows nothing, if the section is empty. */
static bool show_title(struct ske_line *line, const struct ske_top *top, const char *title,
		       const char *when)
{
	if (!top->count)
		return false;
	ske_line_end(line);
	ske_line_add(line, "%s%s", title, when);
	if (top->offered > top->count)
		ske_line_add(line, " (the first %u of %u)", top->count, top->offered);
	ske_line_add(line, ":");
	ske_line_end(line);
	return true;
}

static void add_wait(struct ske_line *line, u8 reason, u8 kind, u64 object)
{
	char text[SKE_OBJECT_TEXT];
	bool has_object = ske_object_text(text, kind, object)[0] != '-';

	if (reason == SKETCH_WHY_LOCK)
		ske_line_add(line, " for a lock (%s)", has_object ? text : ske_kind_name(kind));
	else if (reason == SKETCH_WHY_FULL)
		ske_line_add(line, " for room in %s", has_object ? text : "a buffer");
	else if (reason == SKETCH_WHY_MEMORY)
		ske_line_add(line, " for memory");
	else if (kind == SKETCH_KIND_BLOCK)
		ske_line_add(line, " for I/O");
	else
		ske_line_add(line, " for %s", kind == SKETCH_KIND_IRQ ? "a device" : "the kernel");
}

static bool is_lost(u8 reason)
{
	return reason != SKETCH_WHY_EMPTY && reason != SKETCH_WHY_SLEEP;
}

static void show_lost_row(struct ske_line *line, unsigned int row, u64 ns, bool recent)
{
	const struct ske_edges *edges = all_edges();
	const struct ske_edge *edge = row & QUEUED_ROW ? NULL : &edges->edges[row];
	u16 tier = edge ? edge->wakee : edges->queueing[row & ~QUEUED_ROW].tier;

	ske_line_time(line, 10, ns);
	ske_line_add(line, "  ");
	ske_line_tier(line, tier, SKETCH_TIER_NONE, NULL, NAME_END);
	if (edge) {
		add_wait(line, edge->reason, edge->kind, edge->object);
		add_cause(line, edge);
	} else {
		ske_line_add(line, " for a CPU");
		ske_summary_add_queue_reason(line, tier, recent);
	}
	ske_line_end(line);
}

/* Waits for locks, devices, room and CPUs. Those for work, and sleeps, lose nothing. */
bool ske_summary_lost(struct ske_line *line, const struct ske_period *period, const char *when)
{
	const struct ske_edges *edges = all_edges();
	struct ske_top top = { .limit = MOST_LOST };
	unsigned int i;

	for (i = 0; i < edges->size; i++) {
		const struct ske_edge *edge = &edges->edges[i];
		u64 ns = ske_total_or_recent(edge->wait_ns, &edge->waited, period->recent);

		if (edges->keys[i] && is_lost(edge->reason) && ske_period_matters(period, ns) &&
		    is_program(edge->wakee))
			ske_top_offer(&top, ns, i);
		ske_cond_resched(i);
	}
	for (i = 0; i < edges->nr_tiers; i++) {
		const struct ske_queueing *queueing = &edges->queueing[i];
		u64 ns = ske_total_or_recent(queueing->total_ns, &queueing->checkpoints,
					     period->recent);

		if (ske_period_matters(period, ns) && is_program(queueing->tier))
			ske_top_offer(&top, ns, QUEUED_ROW | i);
		ske_cond_resched(i);
	}
	if (!show_title(line, &top, "Who waited, summed over threads", when))
		return false;
	for (i = 0; i < top.count; i++)
		show_lost_row(line, top.best[i].index, top.best[i].weight, period->recent);
	return true;
}

bool ske_summary_running(struct ske_line *line, const struct ske_period *period, const char *when)
{
	const struct ske_shapes *shapes = &ske_workers[0].stitcher->shapes;
	struct ske_top top = { .limit = MOST_RUNNING };
	unsigned int i;

	for (i = 0; i < shapes->size; i++) {
		const struct ske_shape *shape = &shapes->shapes[i];
		u64 ns = ske_shape_run_ns(shape, period->recent);

		if (shapes->keys[i] && shape->background && ske_period_matters(period, ns / 2) &&
		    !ske_tier_is_ours(shape->parts[0].tier))
			ske_top_offer(&top, ns, i);
		ske_cond_resched(i);
	}
	if (!show_title(line, &top, "Who ran, outside any request", when))
		return false;
	for (i = 0; i < top.count; i++) {
		ske_line_time(line, 10, top.best[i].weight);
		ske_line_add(line, "  ");
		ske_line_tier(line, shapes->shapes[top.best[i].index].parts[0].tier,
			      SKETCH_TIER_NONE, NULL, SKE_COLUMNS - 20);
		ske_line_add(line, ", or ");
		ske_line_ratio(line, top.best[i].weight, 1, period->ns);
		ske_line_add(line, " CPUs");
		ske_line_end(line);
	}
	return true;
}

/* How long the thread has waited for anything but work, if that is long. Else 0. */
static u64 stuck_ns(unsigned int index, u64 now, struct ske_thread_info *t)
{
	if (!ske_probes_thread_info(index, now, t) || t->account.state == SKE_RUNNING ||
	    (t->account.state == SKE_BLOCKED && !is_lost(t->reason)) ||
	    t->account.state_ns < SKE_FLUSH_NS || ske_tier_is_ours(t->tier))
		return 0;
	return t->account.state_ns;
}

/* Waits that have not ended are in no total yet. */
void ske_summary_stuck(struct ske_line *line)
{
	struct ske_top top = { .limit = MOST_STUCK };
	u64 now = ske_tracer_now();
	struct ske_thread_info t;
	unsigned int i;

	for (i = 0; i < ske_params.threads; i++) {
		cond_resched();
		ske_top_offer(&top, stuck_ns(i, now, &t), i);
	}
	if (!show_title(line, &top, "Who is still waiting", ""))
		return;
	for (i = 0; i < top.count; i++) {
		char age[SKE_DURATION_TEXT + 1] = ">";

		if (!stuck_ns(top.best[i].index, now, &t))
			continue;
		ske_duration_text(age + 1, t.account.state_ns);
		ske_line_add(line, "%10s  thread %u, ", age + !t.partial, t.tid);
		ske_line_tier(line, t.tier, SKETCH_TIER_NONE, NULL, NAME_END + 8);
		if (t.account.state == SKE_QUEUED) {
			ske_line_add(line, " for a CPU");
		} else {
			add_wait(line, t.reason, t.kind, t.object);
			add_device(line, t.kind, t.object);
		}
		ske_line_end(line);
	}
}
